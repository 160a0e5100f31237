"""People's decisions, kept beside the model's results and never over them.

A decision belongs to a file's content. It so survives grading again and moving the file, and
never passes to another photograph that takes the file's name.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import msgspec

from funduscope.errors import FunduscopeError
from funduscope.grading.result import Decision
from funduscope.grading.rollup import Outcome, Reading, roll_up
from funduscope.grading.task import Task
from funduscope.screening.store import Case, Entry, now
from funduscope.storage import open_database

FILE = "reviews.sqlite"
FORMAT = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS reviews (
    id INTEGER PRIMARY KEY, digest TEXT NOT NULL, grade INTEGER, note TEXT NOT NULL,
    reviewer TEXT NOT NULL, at TEXT NOT NULL, blind INTEGER NOT NULL, picked TEXT NOT NULL,
    undone_by TEXT, undone_at TEXT
);
CREATE INDEX IF NOT EXISTS by_digest ON reviews (digest);
CREATE TABLE IF NOT EXISTS revealed (digest TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS sample (digest TEXT PRIMARY KEY);
"""
_STANDING = (
    "SELECT id, digest, grade, note, reviewer, at, blind, picked FROM reviews "
    "WHERE undone_at IS NULL"
)


class Review(msgspec.Struct, frozen=True):
    id: int
    digest: str
    grade: int | None
    """None for ungradable."""
    note: str
    reviewer: str
    at: str
    blind: bool
    picked: str


class Reviews:
    def __init__(self, folder: Path) -> None:
        self.database = open_database(folder / FILE, FORMAT, SCHEMA)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def latest(self, blind_only: bool = False) -> dict[str, Review]:
        rows = self.database.execute(f"{_STANDING} AND blind >= ? ORDER BY id", (blind_only,))
        return {row["digest"]: Review(*row) for row in rows}

    def of(self, digest: str) -> Review | None:
        query = f"{_STANDING} AND digest = ? ORDER BY id DESC"
        row = self.database.execute(query, (digest,)).fetchone()
        return row and Review(*row)

    def add(self, review: Review, follows: int | None) -> Review:
        """`follows` is the decision that the reviewer saw, which must still be the latest."""
        with self.database:
            self.database.execute("BEGIN IMMEDIATE")
            standing = self.of(review.digest)
            if (standing and standing.id) != follows:
                raise FunduscopeError(
                    "This photograph was reviewed in another tab meanwhile. Yours was not saved."
                )
            query = "SELECT 1 FROM revealed WHERE digest = ?"
            shown = self.database.execute(query, (review.digest,)).fetchone()
            review = msgspec.structs.replace(review, blind=review.blind and not shown)
            added = self.database.execute(
                "INSERT INTO reviews (digest, grade, note, reviewer, at, blind, picked) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                msgspec.structs.astuple(review)[1:],
            )
        return msgspec.structs.replace(review, id=added.lastrowid)

    def undo(self, number: int, reviewer: str) -> None:
        with self.database:
            self.database.execute(
                "UPDATE reviews SET undone_by = ?, undone_at = ? "
                "WHERE id = ? AND undone_at IS NULL",
                (reviewer, now(), number),
            )

    def mark_revealed(self, digests: Iterable[str]) -> None:
        self._note("revealed", digests)

    def add_to_sample(self, digests: Iterable[str]) -> None:
        self._note("sample", digests)

    def sample(self) -> set[str]:
        return {digest for (digest,) in self.database.execute("SELECT digest FROM sample")}

    def _note(self, table: str, digests: Iterable[str]) -> None:
        with self.database:
            self.database.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?)", zip(digests))


def is_reviewable(entry: Entry) -> bool:
    return entry.result.frame is not None


def is_reviewed(entries: Iterable[Entry], reviews: Mapping[str, Review]) -> bool:
    done = [entry.digest in reviews for entry in entries if is_reviewable(entry)]
    return bool(done) and all(done)


def final_reading(entry: Entry, reviews: Mapping[str, Review], task: Task) -> Reading:
    """The reviewer's answer where there is one, else the model's."""
    review = reviews.get(entry.digest)
    if review is None:
        return entry.reading
    decision: Decision | None = None
    if review.grade is None:
        decision = "retake"
    elif task.referable:
        decision = "refer" if review.grade in task.referable else "no-refer"
    return Reading(entry.identity.eye, review.grade, decision)


def final_outcome(case: Case, reviews: Mapping[str, Review], task: Task) -> Outcome:
    return roll_up([final_reading(each, reviews, task) for each in case.entries], bool(case.person))
