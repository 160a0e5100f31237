"""The CSV tables of a results folder, written afresh from its database."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from funduscope.grading.rollup import EYES
from funduscope.screening.store import Case, Entry, Store
from funduscope.screening.summary import notice_for
from funduscope.storage import printable, write_table

NAMES = IMAGES, PEOPLE, REGIONS, EARLIER = "images.csv", "people.csv", "regions.csv", "earlier.csv"
Row = dict[str, object]


def write_tables(store: Store) -> None:
    task = store.settings().task
    notice, names = notice_for(task), store.person_names()
    image_columns = [
        "file", "status", "reason", "person", "visit", "eye", "grade", "label",
        *(f"p_{index}" for index in range(max(5, len(task.classes)))),
        "p_referable", "uncertainty", "conflict", "decision", "model", "graded_at", "sha256",
    ]  # fmt: skip
    people_columns = [
        "person", "visit", "left_grade", "right_grade", "decision", "reason",
        "left_decision", "right_decision", "photographs", "file", "notice",
    ]  # fmt: skip
    images = (_image_row(entry, names) | {"notice": notice} for entry in store.entries())
    _write(store, IMAGES, [*image_columns, "notice"], images)
    people = (_person_row(case) | {"notice": notice} for case in store.cases())
    _write(store, PEOPLE, people_columns, people)
    _write(store, REGIONS, ["file", "rank", "x", "y", "width", "height", "share"], _regions(store))
    if any(store.retired()):
        earlier = (_image_row(each, names) | {"retired": each.retired} for each in store.retired())
        _write(store, EARLIER, [*image_columns, "retired"], earlier)


def _write(store: Store, name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    path = store.folder / name
    if path.exists() and store.fact(name) not in (None, _digest(path)):
        # Someone has typed into the table since it was written.
        path.rename(path.with_suffix(f".edited-{time.time_ns() // 10**6}.csv"))
    write_table(path, columns, rows)
    store.set_fact(name, _digest(path))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _image_row(entry: Entry, names: Mapping[tuple[str, str], str]) -> Row:
    result, who = entry.result, entry.identity
    probabilities = [] if result.probabilities is None else result.probabilities.tolist()
    return {
        **msgspec.structs.asdict(result),
        **{f"p_{index}": value for index, value in enumerate(probabilities)},
        "file": printable(entry.path),
        "person": names.get((who.person, who.scope), who.person),
        "visit": who.visit,
        "eye": who.eye,
        "model": entry.model,
        "graded_at": entry.graded_at,
        "sha256": entry.digest,
    }


def _person_row(case: Case) -> Row:
    outcome = case.outcome
    row: Row = {
        "person": case.person,
        "visit": case.visit,
        "decision": outcome.decision,
        "reason": outcome.reason,
        "photographs": sum(entry.result.status != "skipped" for entry in case.entries),
        "file": "" if case.person else printable(case.entries[0].path),
    }
    for eye in EYES:
        row[f"{eye}_grade"] = outcome.eyes[eye].grade
        if case.person and outcome.decision:
            row[f"{eye}_decision"] = outcome.eyes[eye].decision
    return row


def _regions(store: Store) -> Iterator[Row]:
    for entry in store.entries():
        for rank, region in enumerate(entry.result.regions, start=1):
            yield {"file": printable(entry.path), "rank": rank, **msgspec.structs.asdict(region)}
