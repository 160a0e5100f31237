"""A results folder. Several processes may use one at once; a `Record` is for one thread."""

import hmac
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from sqlite3 import DatabaseError, OperationalError
from typing import Self

import msgspec

from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import Settings
from funduscope.grading.task import Task
from funduscope.policy.facts import Photograph, person_key
from funduscope.policy.visit import Visit
from funduscope.record import counts, rows
from funduscope.record.connection import AMONG, encode
from funduscope.record.database import is_writable, open_database, start_afresh
from funduscope.record.expectations import Expectations
from funduscope.record.files import Files
from funduscope.record.forget import Eraser
from funduscope.record.lists import BY_GRAVITY, Lists
from funduscope.record.outbox import Outbox
from funduscope.record.pictures import Pictures
from funduscope.record.recompute import recompute_some
from funduscope.record.reviews import Reviews
from funduscope.record.table_rows import TableRows

STORAGE_ERRORS = (OSError, DatabaseError)
# Those of a full disk, a lost share or a held lock, which may pass.
PASSING_ERRORS = (OSError, OperationalError)


@dataclass(frozen=True)
class Selection:
    """Which cases are wanted. What is left out selects all."""

    since: date | None = None
    until: date | None = None
    decisions: Sequence[str] = ()
    reviewed: bool | None = None


class Record:
    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder, self.pictures = folder, Pictures(folder)
        self._settings: dict[str, Settings] = {}
        with ExitStack() as cleanup:
            database = self._database = open_database(folder, create, cleanup)
            self.files, self.expectations = Files(database), Expectations(database)
            self.reviews, self.lists = Reviews(database), Lists(database)
            self.outbox, self.table_rows = Outbox(database), TableRows(database)
            self.eraser = Eraser(database)
            self.fact, self.set_fact = database.fact, database.set_fact
            self.recompute()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def is_read_only(self) -> bool:
        return not is_writable(self.folder)

    def reading(self) -> AbstractContextManager[None]:
        """All that is read inside is of one moment."""
        return self._database.transaction("DEFERRED")

    def adding(self) -> AbstractContextManager[None]:
        """What is written inside is stored together, or not at all. `recompute` is to follow."""
        return self._database.transaction()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """As `adding`, but the outcomes are up to date before it begins and before it ends."""
        if self.is_read_only:
            raise FunduscopeError(f"{self.folder} is read-only, so nothing can be saved.")
        with self.adding():
            self.recompute()
            yield
            self.recompute()

    def recompute(self, afresh: bool = False) -> None:
        """Bring the outcomes up to date with the facts."""
        if afresh:
            with self.adding():
                start_afresh(self._database)
        while self._database.value("SELECT 1 FROM pending LIMIT 1"):
            with self.adding():
                recompute_some(self._database, self.task, self.pictures.path_of)

    def revision(self) -> int:
        """Rises whenever a visit may have changed."""
        return self._database.revision()

    def settings(self, model: str | None = None) -> Settings:
        """Those of one model; by default, of the one that last graded here."""
        model = model or self.fact("model") or ""
        if model not in self._settings:
            if not (
                text := self._database.value("SELECT settings FROM models WHERE version = ?", model)
            ):
                raise FunduscopeError(f"{self.folder} holds no results yet.")
            self._settings[model] = msgspec.json.decode(text, type=Settings)
        return self._settings[model]

    @cached_property
    def task(self) -> Task:
        """All of a folder's models have the same classes."""
        return self.settings().task

    @cached_property
    def secret(self) -> str:
        return self.fact("secret") or ""

    def pseudonym(self, text: str) -> str:
        """Stable, and of no meaning outside this folder."""
        return hmac.digest(self.secret.encode(), text.encode(), "sha256").hex()[:12]

    def counts(self) -> counts.Counts:
        return counts.count(self._database)

    def keys(self, selection: Selection | None = None, by_gravity: bool = False) -> list[str]:
        """Of the selected cases, by their people's ids or else the gravest first."""
        selection = selection or Selection()
        tests = {
            "day >= ?": selection.since and selection.since.isoformat(),
            "day <= ?": selection.until and selection.until.isoformat(),
            f"decision {AMONG}": encode(selection.decisions) if selection.decisions else None,
            "reviewed = ?": selection.reviewed,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        order = BY_GRAVITY if by_gravity else "person, label, title, key"
        query = f"SELECT key FROM visits WHERE {' AND '.join(['is_case', *given])} ORDER BY {order}"
        return self._database.column(query, *given.values())

    def titles(self) -> list[tuple[str, str, str]]:
        """The key, the title and the label of every case."""
        return list(
            map(tuple, self._database.rows("SELECT key, title, label FROM visits WHERE is_case"))
        )

    def visit(self, key: str) -> Visit | None:
        return rows.visit(self._database, key, self.task)

    def visits(
        self, selection: Selection | None = None, by_gravity: bool = False
    ) -> Iterator[Visit]:
        """No lock is held between visits."""
        return filter(None, map(self.visit, self.keys(selection, by_gravity)))

    def visits_by_id(self, person: str) -> list[Visit]:
        """Of everyone who has this id, or of the one person who has this title. Oldest first."""
        query = "SELECT key FROM visits WHERE person_key = ? ORDER BY day, label"
        if keys := self._database.column(query, person_key(person)):
            return list(filter(None, map(self.visit, keys)))
        bare, bracket, _ = person.partition(" (")
        return [v for v in self.visits_by_id(bare) if v.person == person] if bracket else []

    def visits_of(self, visit: Visit) -> list[Visit]:
        """All of the same person's, oldest first."""
        if not visit.person:
            return [visit]
        return [v for v in self.visits_by_id(visit.identity.person) if v.person == visit.person]

    def visit_with(self, photograph: int) -> Visit | None:
        key = self._database.value("SELECT visit FROM placements WHERE location = ?", photograph)
        return self.visit(key) if key else None

    def photograph(self, number: int) -> Photograph | None:
        return next(iter(rows.photographs(self._database, "p.location = ?", number)), None)

    def picture(self, photograph: Photograph) -> bytes | None:
        return self.pictures.read(photograph, self.settings(photograph.model))
