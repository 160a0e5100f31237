"""The `funduscope` command. Each command imports its work only when it runs, to keep help quick."""

from __future__ import annotations

import signal
import sys

TYPE_CHECKING = False  # As in funduscope/__init__.py.
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Sequence

RESUMABLE = ("grade", "train", "reproduce", "watch")


def build_parser() -> ArgumentParser:
    from argparse import ArgumentParser

    from funduscope import __version__
    from funduscope.cli import clinic, labelled, measuring, research, screening

    parser = ArgumentParser(
        prog="funduscope",
        description="Grade diabetic retinopathy from fundus photographs, with the evidence and "
        "the uncertainty behind each grade. Research use, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"funduscope {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in (screening, clinic, labelled, measuring, research):
        group.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    interrupts = []

    def interrupt(*_: object) -> None:
        interrupts.append(True)
        raise KeyboardInterrupt

    try:
        earlier = signal.signal(signal.SIGINT, interrupt)
    except ValueError:  # Only the main thread gets signals.
        return _run(arguments)
    try:
        return _run(arguments)
    except BaseException as error:
        # A library that is interrupted while it loads may raise an ImportError instead.
        if not (interrupts or isinstance(error, KeyboardInterrupt)):
            raise
        print(f"\nStopped. {_advice(arguments)}".rstrip(), file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGINT, earlier)


def _advice(arguments: Sequence[str]) -> str:
    if arguments and arguments[0] == "export":
        return "The export is not complete. Run the same command again."
    return "The same command goes on from here." if arguments and arguments[0] in RESUMABLE else ""


def _run(arguments: Sequence[str]) -> int:
    from funduscope.errors import FunduscopeError

    options = build_parser().parse_args(arguments)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run(options)
    except FunduscopeError as error:
        print(f"funduscope: {error}", file=sys.stderr)
        return 1
    except Exception as error:
        from funduscope.record.store import STORAGE_ERRORS  # It is slow to import.

        if not isinstance(error, STORAGE_ERRORS):
            raise
        print(f"funduscope: cannot read or write: {error}", file=sys.stderr)
        return 1
    return 0
