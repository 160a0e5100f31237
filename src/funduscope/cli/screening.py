"""Commands for a folder of photographs: grade, review, export and forget."""

import getpass
import sys
from argparse import ArgumentTypeError, BooleanOptionalAction, Namespace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import funduscope
from funduscope.cli import clinic
from funduscope.cli.options import add_model, add_out, add_overwrite, command, positive, protect
from funduscope.errors import FunduscopeError

if TYPE_CHECKING:
    from funduscope.record.store import Selection

EXPORTS = ("labels", "pdf", "fhir")
# As in grading.result, whose import would slow the help down.
DECISIONS = ("refer", "review", "retake", "no-refer")


def add_commands(commands: Any) -> None:
    parser = command(commands, grade)
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="photographs or folders")
    add_out(parser, "the results folder; a second run goes on from what it holds")
    add_model(parser)
    add("--no-report", action="store_true", help="write the tables only")
    add("--manifest", type=Path, metavar="FILE", help="a table of file, person, eye and visit")
    add("--pattern", metavar="REGEX", help="finds the groups person, eye and visit in file names")
    add(
        "--regrade",
        action="store_true",
        help="grade again what another model or other rules graded",
    )
    add("--threads", type=positive, metavar="N", help="default: one for each usable core")

    parser = command(commands, review)
    add = parser.add_argument
    add("results", type=Path, metavar="DIR", help="a results folder")
    add("--reviewer", metavar="NAME", help="recorded with each decision; default: your login")
    add("--port", type=positive, default=0, help="default: any free port")
    add("--no-browser", action="store_true", help="only print the address")
    add("--blind", action="store_true", help="hide the model's answer until yours is in")
    add_model(parser)

    parser = command(commands, export)
    add = parser.add_argument
    add("results", type=Path, metavar="DIR", help="a results folder")
    add("--out", type=Path, metavar="DIR", help="where labels.csv, pdf/, fhir/ and dicom/ go")
    add("--only", choices=(*EXPORTS, "dicom"), action="append", help="default: all but dicom")
    add("--anonymous", action="store_true", help="leave out ids, names, dates and notes")
    add_overwrite(parser)
    clinic.add_archive(parser)
    parser.set_defaults(usage_error=parser.error)
    add = parser.add_argument_group("filters").add_argument
    add("--since", type=_day, metavar="DATE", help="visits on or after this day, as 2025-06-30")
    add("--until", type=_day, metavar="DATE", help="visits on or before this day")
    add("--decision", choices=DECISIONS, action="append", default=[], help="may be repeated")
    add("--reviewed", action=BooleanOptionalAction, help="visits that a person has settled, or not")
    add("--new", action="store_true", help="visits that --out has not had as they now stand")

    parser = command(commands, forget)
    add = parser.add_argument
    add("results", type=Path, metavar="DIR", help="a results folder")
    add(
        "--person", required=True, metavar="ID", help="as in people.csv; for nobody known, the file"
    )


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date such as 2025-06-30") from None


def grade(options: Namespace) -> None:
    """Grade photographs, and write tables and a report."""
    from funduscope.policy.claims import compile_pattern
    from funduscope.screening.batch import find_files
    from funduscope.screening.folder import REPORT, grade_into
    from funduscope.screening.manifest import read_manifest

    pattern = compile_pattern(options.pattern) if options.pattern else None
    files = find_files(options.paths)
    manifest = read_manifest(options.manifest, files, options.paths) if options.manifest else None
    for note in manifest.notes if manifest else ():
        print(note, file=sys.stderr)
    summary, changes = grade_into(
        options.out,
        funduscope.load(options.model, options.device),
        options.paths,
        files,
        manifest,
        pattern,
        report=not options.no_report,
        regrade=options.regrade,
        threads=options.threads,
    )

    statuses = ", ".join(f"{count} {name}" for name, count in sorted(summary.statuses.items()))
    print(f"Files: {statuses}")
    if changes != {"new": summary.statuses.total()}:
        print("This run: " + ", ".join(f"{count} {name}" for name, count in changes.items()))
    if summary.decisions:
        print(
            "Cases: "
            + ", ".join(f"{summary.decisions[decision]} {decision}" for decision in DECISIONS)
        )
    if summary.nobody_cleared:
        print(f"No-refer photographs that name nobody, so clear nobody: {summary.nobody_cleared}")
    if summary.outdated:
        print(f"Files that are gone, and keep an earlier model's result: {summary.outdated}")
    if summary.warning:
        print(summary.warning)
    print(f"Results: {options.out / ('images.csv' if options.no_report else REPORT)}")
    print(f"{summary.notice.capitalize()}.")


def review(options: Namespace) -> None:
    """Confirm or overrule results on a local page."""
    from funduscope.web.dropped import grader_of
    from funduscope.web.server import serve

    serve(
        options.results,
        reviewer=options.reviewer or getpass.getuser(),
        port=options.port,
        load_grader=lambda: grader_of(options.results, options.model, options.device),
        open_browser=not options.no_browser,
        blind=options.blind,
    )


def export(options: Namespace) -> None:
    """Write the reviews as labels, and a PDF and a FHIR bundle for each person and visit."""
    from funduscope.record.store import Selection

    if not options.out and (options.only or not options.send):
        options.usage_error("--out is required, unless you only --send")
    if options.send and options.anonymous:
        raise FunduscopeError("An archive files reports under their patients, so not --anonymous.")
    selection = Selection(options.since, options.until, options.decision, options.reviewed)
    if options.out:
        _write_export(options, selection)
    if options.send:
        clinic.send(options, selection)


def _write_export(options: Namespace, selection: "Selection") -> None:
    from funduscope.exports.destination import INDEX, holds_foreign_index
    from funduscope.exports.documents import DicomOptions
    from funduscope.exports.export import OUTPUTS, export_results

    kinds = list(dict.fromkeys(options.only or EXPORTS))
    protect(options, *(OUTPUTS[kind] for kind in kinds))
    if holds_foreign_index(options.out):
        protect(options, INDEX)
    dicom_options = DicomOptions(options.organisation, options.evidence)
    counts = export_results(
        options.results,
        options.out,
        kinds,
        options.anonymous,
        selection,
        options.new,
        dicom_options,
    )
    for kind, count in counts.items():
        print(f"{options.out / OUTPUTS[kind]}: {count}")


def forget(options: Namespace) -> None:
    """Remove a person from a results folder for good, with their pictures and reviews."""
    from funduscope.screening.forget import forget_person

    forgotten, copies = forget_person(options.results, options.person)
    print(f"Removed: visits {forgotten.visits}, photographs {forgotten.photographs}.")
    if forgotten.originals:
        print("These original files are left. Grading them again would bring the person back:")
        print(*forgotten.originals, sep="\n")
    if copies:
        print("These tables are edited or open, and may still name the person:", *copies, sep="\n")
