"""The CSV tables of a results folder. Each visit's rows are kept in the record until it changes."""

import hashlib
import itertools
import os
import time
from collections.abc import Iterator, Mapping, Sequence

import filelock
import msgspec

from funduscope.grading.problems import describe
from funduscope.grading.result import Result
from funduscope.policy.facts import Photograph
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.storage import csv_text, digest_of, printable, put_table, scratch_for
from funduscope.views.summary import notice_for
from funduscope.views.visit import VisitView, text_of, view_of

NAMES = IMAGES, PEOPLE, REGIONS, EARLIER = "images.csv", "people.csv", "regions.csv", "earlier.csv"
FINDINGS = ["p_oedema", "p_other", "side", "macula", "problems", "urgency"]
PEOPLE_COLUMNS = [
    "person", "visit", "left_grade", "right_grade", "decision", "reason", "left_decision",
    "right_decision", "photographs", "file", "notice", "urgency", "retake", "oedema",
    "other_disease", "problems", "reviewed", "still_open", "model_decision", "notes",
]  # fmt: skip
REGION_COLUMNS = ["file", "rank", "x", "y", "width", "height", "share"]
VISITS_AT_ONCE = 1000
Cells = dict[str, object]


def write_tables(record: Record) -> None:
    with filelock.FileLock(record.folder / ".tables.lock"):
        columns = _columns(len(record.task.classes))
        _update_rows(record, columns)
        for name in NAMES:
            _write(record, name, columns[name])


def outcome_cells(visit: Visit, view: VisitView) -> Cells:
    """What people.csv and an export's cases.csv both say."""
    outcome = view.outcome
    notes = [f"{eye.title}: {text_of(eye.notes)}" for eye in view.eyes if eye.notes]
    cells: Cells = {
        "person": view.person,
        "visit": view.identity.visit,
        "decision": outcome.decision,
        "reason": outcome.reason,
        "urgency": outcome.urgency,
        "retake": outcome.retake,
        "oedema": view.eyes_with("oedema", "present"),
        "other_disease": view.eyes_with("other", "present", "possible"),
        "problems": " ".join(view.problems),
        "reviewed": "yes" if view.reviewed else "no",
        "still_open": view.still_open,
        "model_decision": visit.model_outcome.decision,
        "notes": " / ".join(filter(None, [text_of(view.notes), *notes])),
    }
    for eye in view.eyes:
        cells[f"{eye.eye}_grade"] = eye.outcome.grade
        if view.person and outcome.decision:
            cells[f"{eye.eye}_decision"] = eye.outcome.decision
    return cells


def _columns(classes: int) -> dict[str, list[str]]:
    photograph = [
        "file", "status", "reason", "person", "visit", "eye", "grade", "label",
        *(f"p_{index}" for index in range(max(5, classes))),
        "p_referable", "uncertainty", "conflict", "decision", "model", "graded_at", "sha256",
    ]  # fmt: skip
    return {
        IMAGES: [*photograph, "notice", *FINDINGS, "file_gone"],
        PEOPLE: PEOPLE_COLUMNS,
        REGIONS: REGION_COLUMNS,
        EARLIER: [*photograph, "retired", *FINDINGS],
    }


def _update_rows(record: Record, columns: Mapping[str, Sequence[str]]) -> None:
    while record.table_rows.are_behind():
        with record.writing():
            for visit in filter(
                None, map(record.visit, record.table_rows.take_changed(VISITS_AT_ONCE))
            ):
                for name, position, cells in _rows(record, visit):
                    text = csv_text(columns[name], cells).encode(errors="backslashreplace")
                    record.table_rows.add(name, position, visit.revision, text)


def _rows(record: Record, visit: Visit) -> Iterator[tuple[str, bytes, list[Cells]]]:
    """Each table's name, a place in its order, and the rows that go there."""
    notice = notice_for(record.settings(next((p.model for p in visit.photographs), None)))
    if visit.is_case:
        cells = outcome_cells(visit, view_of(record, visit)) | {
            "photographs": len({photograph.subject for photograph in visit.photographs}),
            "file": "" if visit.person else printable(visit.files[0].path),
            "notice": notice,
        }
        name = "\0".join([visit.person, visit.label, str(cells["file"]), visit.key])
        yield PEOPLE, name.encode(errors="replace"), [cells]
    for file in visit.files:
        position = os.fsencode(file.path) + b"\0%012d" % file.id
        cells = _photograph_cells(visit, file, file.result) | {"notice": notice}
        if not file.retired and (earlier := list(_earlier_assessments(record, visit, file))):
            yield EARLIER, position, earlier
        if file.retired:
            yield EARLIER, position + b"+", [cells | {"retired": file.retired}]
        elif not (file.gone and file.result.status == "skipped"):
            yield IMAGES, position, [cells | _filing_cells(visit, file)]
        if file.result.regions and not file.retired:
            regions = enumerate(map(msgspec.structs.asdict, file.result.regions), start=1)
            rows = [{"file": cells["file"], "rank": rank, **region} for rank, region in regions]
            yield REGIONS, position, rows


def _photograph_cells(visit: Visit, file: Photograph, result: Result) -> Cells:
    probabilities = [] if result.probabilities is None else result.probabilities.tolist()
    return {
        **msgspec.structs.asdict(result),
        **{f"p_{index}": value for index, value in enumerate(probabilities)},
        "macula": {True: "yes", False: "no", None: ""}[result.macula],
        "problems": " ".join(result.problems),
        "file": printable(file.path),
        "person": visit.person or file.identity.person,
        "visit": visit.label,
        "eye": file.identity.eye,
        "model": file.model,
        "graded_at": file.graded_at,
        "sha256": file.digest,
        "file_gone": "yes" if file.gone else "",
    }


def _filing_cells(visit: Visit, file: Photograph) -> Cells:
    """What the photograph's visit adds to the model's answer."""
    result, (decision, added) = file.result, visit.as_filed(file)
    reason = "; ".join(filter(None, [result.reason, describe(added)]))
    return {
        "decision": decision,
        "problems": " ".join([*result.problems, *added]),
        "reason": reason,
    }


def _earlier_assessments(record: Record, visit: Visit, file: Photograph) -> Iterator[Cells]:
    for model, at, result in record.files.earlier_assessments(file.digest):
        cells = _photograph_cells(visit, file, result)
        why = "graded again" if model == file.model else "model changed"
        yield cells | {"model": model, "graded_at": at, "retired": why}


def _write(record: Record, name: str, columns: Sequence[str]) -> None:
    path = record.folder / name
    if name == EARLIER and record.table_rows.is_empty(name) and not path.exists():
        return
    digest = hashlib.sha256()
    with scratch_for(path) as scratch:
        with scratch.open("wb") as file:
            header = csv_text(columns, [dict(zip(columns, columns, strict=True))]).encode()
            for part in itertools.chain([header], record.table_rows.text_of(name)):
                digest.update(part)
                file.write(part)
        present = digest_of(path)
        if present == digest.hexdigest():
            return
        ours = (record.fact(name) or "").split()
        is_edited = bool(present and ours) and present not in ours
        # Until the new table is in place, either may be found there.
        record.set_fact(name, f"{digest.hexdigest()} {'' if is_edited else present}")
        kept = path.with_suffix(f".edited-{time.time_ns() // 10**6}.csv") if is_edited else None
        put_table(scratch, path, kept)
