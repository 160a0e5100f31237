"""Add to a results folder, and keep its tables and its report in step with its record."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from funduscope.errors import FunduscopeError
from funduscope.exports import tables
from funduscope.grading.bundle import Bundle, open_bundle
from funduscope.grading.grader import Grader
from funduscope.grading.result import Result
from funduscope.photos.walk import RESULTS_DATABASE
from funduscope.policy.claims import compile_pattern
from funduscope.record.database import PICTURES
from funduscope.record.stamps import stamp_of
from funduscope.record.store import Record
from funduscope.screening.batch import grade_inputs, store_all
from funduscope.screening.intake import Arrival, Intake
from funduscope.screening.manifest import Manifest, read_manifest
from funduscope.storage import exclusive
from funduscope.views.summary import Summary, summarise

REPORT, OUTDATED_REPORT = "report.html", "report.outdated.html"
AnyPath = str | os.PathLike[str]


def create_record(folder: Path) -> Record:
    """Open the folder's record, or begin one where that would overwrite nothing."""
    if not (folder / RESULTS_DATABASE).exists():
        for name in (*tables.NAMES, REPORT, PICTURES):
            if (folder / name).exists():
                raise FunduscopeError(
                    f"{folder / name} exists and would be overwritten. Choose another --out."
                )
    return Record(folder, create=True)


def refresh(record: Record, report: bool = False, after: int = 0) -> Summary:
    """Write the tables, and the report if asked. `after` is as for `summarise`."""
    record.recompute()
    revision = str(record.revision())
    tables.write_tables(record)
    summary = summarise(record, after)
    if report:
        from funduscope.exports.report import write_report

        write_report(record, summary, record.folder / REPORT)
        record.set_fact("reported", revision)
        (record.folder / OUTDATED_REPORT).unlink(missing_ok=True)
    elif record.fact("reported") != revision and (record.folder / REPORT).exists():
        # Under its usual name, a report that lacks the new results would mislead.
        (record.folder / REPORT).replace(record.folder / OUTDATED_REPORT)
    record.set_fact("refreshed", revision)
    return summary


def catch_up(record: Record) -> None:
    """Write again whatever lags behind the record, as it may after a kill."""
    if record.fact("refreshed") != str(record.revision()) and not record.is_read_only:
        refresh(record, report=(record.folder / REPORT).exists())


def grade_into(
    folder: Path,
    grader: Grader,
    inputs: Sequence[Path],
    files: Sequence[str],
    manifest: Manifest | None = None,
    pattern: re.Pattern[str] | None = None,
    report: bool = True,
    regrade: bool = False,
    threads: int | None = None,
) -> tuple[Summary, Counter[str]]:
    """Grade `files`, which `find_files` found under `inputs`. Also returns `Intake.changes`."""
    with _adding(folder, grader.bundle, manifest, pattern, regrade) as (intake, newest):
        intake.roots = [os.path.abspath(path) for path in inputs if path.is_dir()]
        grade_inputs(intake, grader, files, threads)
        return refresh(intake.record, report, newest), +intake.changes


def add_results(
    results: Iterable[Result],
    folder: AnyPath,
    model: AnyPath | None,
    manifest_file: AnyPath | None,
    pattern: str | None,
    report: bool,
) -> None:
    bundle, manifest = open_bundle(model), None
    if manifest_file:
        manifest = read_manifest(Path(manifest_file), None, [])

    compiled = compile_pattern(pattern) if pattern else None

    def arrival(result: Result) -> Arrival:
        if not result.file:
            raise FunduscopeError("A result names no file. Give the grader paths, not pictures.")
        if result.model != bundle.version:
            raise FunduscopeError(
                f"{result.file} was graded by model {result.model}, not by {bundle.version}."
            )
        return Arrival(result.file, stamp_of(result.file), result.sha256, result)

    with _adding(Path(folder), bundle, manifest, compiled) as (intake, _):
        store_all(intake, map(arrival, results))
        refresh(intake.record, report)


@contextmanager
def _adding(
    folder: Path,
    bundle: Bundle,
    manifest: Manifest | None,
    pattern: re.Pattern[str] | None,
    regrade: bool = False,
) -> Iterator[tuple[Intake, int]]:
    """Yield an intake, and the id of the newest photograph so far."""
    with exclusive(folder), create_record(folder) as record:
        intake = Intake(record, bundle, pattern, manifest.identities if manifest else {})
        intake.adopt_model(regrade)
        if manifest:
            with record.adding():
                record.expectations.expect(manifest.missing, manifest.identities.items())
        yield intake, record.files.newest()
