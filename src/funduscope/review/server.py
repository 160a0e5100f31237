"""Serve the review page on loopback."""

import logging
import secrets
import webbrowser
from pathlib import Path

from waitress.server import create_server

from funduscope.errors import FunduscopeError
from funduscope.photos.walk import absolute
from funduscope.review.app import MAX_UPLOAD_BYTES, create_app

HOST = "127.0.0.1"


def serve(
    folder: Path, reviewer: str, port: int, model: Path | None, device: str, open_browser: bool
) -> None:
    token = secrets.token_urlsafe(18)
    app = create_app(absolute(folder), reviewer, token, model, device)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = create_server(app, host=HOST, port=port, max_request_body_size=MAX_UPLOAD_BYTES)
    except (OSError, ValueError, OverflowError) as error:
        raise FunduscopeError(f"Port {port} cannot be used ({error}). Leave out --port.") from error
    address = f"http://{HOST}:{server.effective_port}/{token}/"  # type: ignore[union-attr]
    print(f"Reviewing as {reviewer}. Ctrl-C stops.\n{address}", flush=True)
    if open_browser:
        webbrowser.open(address)
    server.run()
