"""The command `watch`, and the options for an archive that it shares with `export`."""

from __future__ import annotations

import getpass
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import funduscope
from funduscope.cli.options import add_model, add_out, command, positive
from funduscope.clinic import addresses
from funduscope.errors import FunduscopeError

if TYPE_CHECKING:
    from funduscope.record.store import Selection

QUIET_SECONDS = 60


def add_commands(commands: Any) -> None:
    parser = command(commands, watch)
    add = parser.add_argument
    add("inbox", type=Path, nargs="?", metavar="INBOX", help="the folder that the camera writes to")
    add_out(parser, "the results folder")
    add_model(parser)
    add("--pattern", metavar="REGEX", help="finds the groups person, eye and visit in file names")
    add("--regrade", action="store_true", help="first grade again what another model graded")
    add("--reviewer", metavar="NAME", help="recorded with each decision; default: your login")
    add("--port", type=addresses.port, default=0, help="of the pages; default: any free port")
    add("--no-browser", action="store_true", help="only print the pages' addresses")
    add = parser.add_argument_group("from a camera").add_argument
    add("--dicom-port", type=addresses.port, metavar="N",
        help=f"receive photographs on this port, as {addresses.OWN_TITLE}")  # fmt: skip
    add("--dicom-address", metavar="ADDRESS", help="listen here; default: this machine alone")
    add("--dicom-from", type=addresses.sender, action="append", default=[], metavar="[AE@]HOST",
        help="a camera that may send; may be repeated")  # fmt: skip
    add_archive(parser)(
        "--wait", type=positive, default=QUIET_SECONDS, metavar="SECONDS",
        help=f"from a visit's last photograph to its report (default {QUIET_SECONDS})",
    )  # fmt: skip


def add_archive(parser: ArgumentParser) -> Any:
    """Returns the function that adds to their group."""
    add = parser.add_argument_group("to an archive").add_argument
    add("--send", type=addresses.destination, metavar="AE@HOST:PORT",
        help="file each visit's report in this DICOM archive")  # fmt: skip
    add("--evidence", action="store_true", help="add each eye's evidence as a DICOM picture")
    add("--organisation", default="", metavar="NAME", help="named in verified DICOM reports")
    return add


def watch(options: Namespace) -> None:
    """Grade photographs as they arrive, show the answer at the chair, and file it."""
    import webbrowser

    from funduscope.clinic.watcher import Watcher
    from funduscope.exports.documents import DicomOptions, require_highdicom
    from funduscope.policy.claims import compile_pattern
    from funduscope.web.chairside import chairside
    from funduscope.web.server import serving

    if not (options.inbox or options.dicom_port):
        raise FunduscopeError("Give an INBOX to watch, or --dicom-port, or both.")
    if (options.dicom_address is not None or options.dicom_from) and not options.dicom_port:
        raise FunduscopeError("--dicom-address and --dicom-from need --dicom-port.")
    if options.send:
        require_highdicom()
    pattern = compile_pattern(options.pattern) if options.pattern else None
    reviewer = options.reviewer or getpass.getuser()
    grader = funduscope.load(options.model, options.device)
    with Watcher(options.inbox, options.out, grader, _say, pattern, options.regrade) as watcher:
        lines = [f"Watching {options.inbox}."] if options.inbox else []
        if options.dicom_port:
            place = watcher.receive(options.dicom_port, options.dicom_address, options.dicom_from)
            lines.append(f"Receiving as {addresses.OWN_TITLE} on {place}.")
        page = chairside(
            watcher.results, watcher.chair, reviewer, watcher.is_arriving, watcher.trouble
        )
        with serving(options.out, reviewer, options.port, lambda: grader, [page]) as address:
            if options.send:
                watcher.send(
                    options.send, DicomOptions(options.organisation, options.evidence), options.wait
                )
                lines.append(f"Sending to {options.send}.")
            with suppress(ValueError):  # Only the main thread gets signals.
                signal.signal(signal.SIGTERM, lambda *_: watcher.stop())
            lines += [f"Review, as {reviewer}: {address}", f"Chairside: {address}chairside"]
            print(*lines, "Ctrl-C stops.", sep="\n", flush=True)
            for page_address in () if options.no_browser else (address, f"{address}chairside"):
                webbrowser.open(page_address)
            with suppress(KeyboardInterrupt):
                watcher.run()


def send(options: Namespace, selection: Selection) -> None:
    """For `export --send`."""
    from funduscope.clinic.deliveries import deliver_now
    from funduscope.exports.documents import DicomOptions

    dicom_options = DicomOptions(options.organisation, options.evidence)
    done = deliver_now(options.results, options.send, dicom_options, selection)
    print(f"{options.send}: {sum(delivery.state == 'filed' for delivery in done)} filed")
    failed = Counter(delivery.error for delivery in done if delivery.state == "waiting")
    for error, count in Counter(
        delivery.error for delivery in done if delivery.state == "held"
    ).items():
        print(f"{count} {error}. The review page lists them.", file=sys.stderr)
    if failed:
        reasons = "; ".join(f"{count} as {error}" for error, count in failed.items())
        raise FunduscopeError(f"Reports were not delivered: {reasons}. Run this again to retry.")


def _say(words: str) -> None:
    from datetime import datetime

    with suppress(OSError):  # A log on a full disk must not stop the work.
        print(f"{datetime.now():%H:%M:%S} {words}", file=sys.stderr, flush=True)
