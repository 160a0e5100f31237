"""Serve the review page on loopback."""

import errno
import logging
import secrets
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import flask
from waitress.server import create_server
from waitress.wasyncore import close_all

from funduscope.errors import FunduscopeError
from funduscope.exports.tables import write_tables
from funduscope.grading.grader import Grader
from funduscope.photos.walk import absolute
from funduscope.record.store import STORAGE_ERRORS, Record
from funduscope.screening.folder import catch_up
from funduscope.web.app import create_app
from funduscope.web.guard import MAX_REQUEST_BYTES

HOST, MAX_PORT = "127.0.0.1", 65535
TABLES_EVERY_SECONDS = 30


@contextmanager
def serving(
    folder: Path,
    reviewer: str,
    port: int = 0,
    load_grader: Callable[[], Grader] | None = None,
    blueprints: Sequence[flask.Blueprint] = (),
    blind: bool = False,
) -> Iterator[str]:
    """Serve on other threads, and yield the page's address."""
    if not 0 <= port <= MAX_PORT:
        raise FunduscopeError(f"There is no port {port}. Give one up to {MAX_PORT}, or none.")
    token = secrets.token_urlsafe(18)
    app = create_app(absolute(folder), reviewer, token, load_grader, blueprints, blind)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    sockets: dict[int, Any] = {}
    try:
        server: Any = create_server(
            app, sockets, host=HOST, port=port, max_request_body_size=MAX_REQUEST_BYTES
        )
    except OSError as error:
        close_all(sockets)
        why = "is in use" if error.errno == errno.EADDRINUSE else "is not open to this program"
        raise FunduscopeError(f"Port {port} {why}. Give another one, or none.") from error
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{server.effective_port}/{token}/"
    finally:
        server.task_dispatcher.shutdown()
        # Only the server's own thread may close its sockets. It ends once none is left.
        server.trigger.pull_trigger(lambda: close_all(sockets))
        thread.join()


def serve(
    folder: Path,
    reviewer: str,
    port: int,
    load_grader: Callable[[], Grader],
    open_browser: bool,
    blind: bool,
) -> None:
    """Until Ctrl-C. The folder's tables follow the reviews, and its report does at the end."""
    with Record(folder) as record:
        server = serving(folder, reviewer, port, load_grader, blind=blind)
        with server as address, suppress(KeyboardInterrupt):
            print(f"Reviewing as {reviewer}. Ctrl-C stops.\n{address}", flush=True)
            if open_browser:
                webbrowser.open(address)
            with suppress(*STORAGE_ERRORS):
                catch_up(record)
            _keep_tables(record)
        print("\nBringing the results folder up to date with the reviews.", flush=True)
        catch_up(record)


def _keep_tables(record: Record) -> None:
    written = record.revision()
    while True:
        time.sleep(TABLES_EVERY_SECONDS)
        # A full disk must not stop the server, whose page is what tells the reviewer of it.
        with suppress(*STORAGE_ERRORS):
            if (revision := record.revision()) != written:
                write_tables(record)
                written = revision
