"""The connection to a record's database. It never leaves this package."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

PATIENCE_SECONDS = 120
# Tests whether a value is in a list that was `encode`d.
AMONG = "IN (SELECT value FROM json_each(?))"
_encoder = msgspec.json.Encoder(enc_hook=np.ndarray.tolist)


def encode(value: object) -> str:
    return _encoder.encode(value).decode()


def new_uid() -> str:
    return secrets.token_hex(16)


class Connection(sqlite3.Connection):
    """Its queries read to the end, as an open cursor would keep every writer waiting."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, timeout=PATIENCE_SECONDS, isolation_level=None)
        self.row_factory = sqlite3.Row

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        return self.execute(query, values).fetchall()

    def row(self, query: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(query, *values)), None)

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def value(self, query: str, *values: object) -> Any:
        return next(iter(self.column(query, *values)), None)

    def run(self, statement: str, *values: object) -> None:
        self.execute(statement, values)

    def insert(self, table: str, verb: str = "INSERT", /, **cells: object) -> int:
        """Returns the new row's id."""
        places = ", ".join("?" * len(cells))
        statement = f"{verb} INTO {table} ({', '.join(cells)}) VALUES ({places})"
        return self.execute(statement, list(cells.values())).lastrowid or 0

    def run_script(self, path: Path) -> None:
        """Inside the transaction, which `executescript` would end."""
        for statement in path.read_text(encoding="utf-8").split(";\n"):
            self.execute(statement)

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """Inside another one, this is part of it."""
        if self.in_transaction:
            yield
            return
        self.execute(f"BEGIN {mode}")
        with self:
            yield

    @property
    def format(self) -> int:
        return self.value("PRAGMA user_version")

    def fact(self, name: str) -> str | None:
        return self.value("SELECT value FROM facts WHERE name = ?", name)

    def set_fact(self, name: str, value: str) -> None:
        self.run("REPLACE INTO facts VALUES (?, ?)", name, value)

    def revision(self) -> int:
        return self.value("SELECT seq FROM sqlite_sequence WHERE name = 'visits'") or 0

    def note_pending(self, changed: Iterable[int | str]) -> None:
        """With each new fact, so that a kill never leaves the outcomes behind without a trace."""
        self.executemany("INSERT OR IGNORE INTO pending VALUES (?)", zip(changed))
