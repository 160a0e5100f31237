"""The facts about files: their contents, their results, their places and the claims on them."""

import os
import time
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from funduscope.grading.bundle import Bundle
from funduscope.grading.result import Result
from funduscope.photos.header import Header
from funduscope.policy.facts import Identity, Photograph, Source, now
from funduscope.record import rows
from funduscope.record.connection import Connection, encode, new_uid
from funduscope.record.fingerprints import Fingerprints
from funduscope.record.rules import grading_rules

_LOCATIONS = "SELECT id, digest, path, stamp, gone, retired, retry FROM locations"
MAX_COPIES_TRIED = 200


class Location(NamedTuple):
    id: int
    digest: str
    path: str
    stamp: str
    gone: int | None
    retired: str
    retry: bool


class Assessment(NamedTuple):
    model: str
    at: str
    result: Result


class Files:
    """Its writers are for use inside `Record.adding`."""

    def __init__(self, database: Connection) -> None:
        self._database, self._fingerprints = database, Fingerprints(database)

    def adopt(self, bundle: Bundle, regrade: bool) -> None:
        """With `regrade`, what other rules read counts as another model's."""
        database = self._database
        if regrade:
            database.run("UPDATE photographs SET model = '' WHERE rules != ?", grading_rules())
        database.run("REPLACE INTO models VALUES (?, ?)", bundle.version, encode(bundle.settings))
        database.set_fact("model", bundle.version)
        database.set_fact("bundle", str(bundle.folder))

    def newest(self) -> int:
        return self._database.value("SELECT max(id) FROM locations") or 0

    def present(self) -> dict[str, Location]:
        """By path."""
        return {location.path: location for location in self._locations("gone IS NULL")}

    def last_at(self, path: str) -> Location | None:
        where = "path = ? ORDER BY gone IS NULL DESC, id DESC LIMIT 1"
        return next(self._locations(where, os.fsencode(path)), None)

    def holding(self, digest: str) -> list[Location]:
        """Those that have gone come first."""
        where = "digest = ? AND retired = '' ORDER BY gone IS NULL, id LIMIT ?"
        return list(self._locations(where, digest, MAX_COPIES_TRIED))

    def graded_by_another(self, model: str) -> set[str]:
        """The paths of such files."""
        query = (
            "SELECT path FROM photographs CROSS JOIN locations USING (digest) "
            "WHERE (model < ?1 OR model > ?1) AND gone IS NULL"
        )
        return set(map(os.fsdecode, self._database.column(query, model)))

    def has_size(self, size: int, model: str) -> bool:
        query = (
            "SELECT 1 FROM photographs INDEXED BY photographs_by_size WHERE size = ? AND model = ?"
        )
        return bool(self._database.value(f"{query} LIMIT 1", size, model))

    def result_by(self, model: str, digest: str) -> Result | None:
        query = "SELECT 1 FROM photographs WHERE digest = ? AND model = ?"
        return self.result(digest) if self._database.value(query, digest, model) else None

    def result(self, digest: str) -> Result:
        return rows.latest_result(self._database, digest)

    def earlier_assessments(self, digest: str) -> list[Assessment]:
        found = self._database.rows(
            "SELECT a.model, a.at, a.result FROM assessments a JOIN photographs c USING (digest) "
            "WHERE digest = ? AND a.id != c.assessment ORDER BY a.id",
            digest,
        )
        return [Assessment(model, at, rows.decode_result(text)) for model, at, text in found]

    def levels(self, digest: str) -> tuple[np.ndarray | None, np.ndarray | None]:
        """A result's `evidence_levels` and `oedema_levels`."""
        query = "SELECT side, levels, oedema FROM photographs JOIN maps USING (assessment)"
        if not (row := self._database.row(f"{query} WHERE digest = ?", digest)):
            return None, None

        def unpacked(packed: bytes) -> np.ndarray:
            return np.frombuffer(zlib.decompress(packed), np.uint8).reshape(-1, row[0], row[0])

        return unpacked(row["levels"]), unpacked(row["oedema"])[0] if row["oedema"] else None

    def has_levels(self, digest: str) -> tuple[bool, bool]:
        query = (
            "SELECT levels NOT NULL, oedema NOT NULL FROM photographs JOIN maps USING (assessment)"
        )
        levels, oedema = self._database.row(f"{query} WHERE digest = ?", digest) or (False, False)
        return bool(levels), bool(oedema)

    def skipped(self) -> list[Photograph]:
        return rows.photographs(self._database, "p.status = 'skipped' AND l.gone IS NULL")

    def claims(self, location: int) -> dict[Source, list[Identity]]:
        return rows.claims_about(self._database, location)

    def add_result(self, digest: str, size: int, result: Result, fingerprint: bytes) -> None:
        database, model = self._database, self._database.fact("model")
        stored = replace(result.without_bulk(), header=None, file="", sha256="", model="")
        number = database.insert(
            "assessments", digest=digest, model=model, at=now(), result=encode(stored)
        )
        if (levels := result.evidence_levels) is not None:
            packed = [
                None if layers is None else zlib.compress(layers.tobytes(), 1)
                for layers in (levels, result.oedema_levels)
            ]
            database.run("INSERT INTO maps VALUES (?, ?, ?, ?)", number, levels.shape[-1], *packed)
        database.insert(
            "photographs", "REPLACE", digest=digest, size=size, header=encode(result.header),
            assessment=number, model=model, rules=grading_rules(),
        )  # fmt: skip
        self._fingerprints.add(digest, fingerprint)
        self._note_content(digest)

    def add_location(self, digest: str, written: float) -> int:
        """`put_at` is to follow."""
        first_seen = datetime.fromtimestamp(time.time(), UTC).isoformat(timespec="microseconds")
        return self._database.insert(
            "locations", digest=digest, path=b"", stamp="", written=written or time.time(),
            first_seen=first_seen, uid=new_uid(),
        )  # fmt: skip

    def put_at(self, location: int, path: str, stamp: str, retry: bool, is_news: bool) -> None:
        statement = "UPDATE locations SET path = ?, stamp = ?, gone = NULL, retry = ? WHERE id = ?"
        self._database.run(statement, os.fsencode(path), stamp, retry, location)
        if is_news:
            self._database.note_pending([location])

    def note_gone(self, location: int) -> None:
        statement = "UPDATE locations SET gone = ? WHERE id = ? AND gone IS NULL"
        self._database.run(statement, self.newest() + 1, location)
        self._database.note_pending([location])

    def retire(self, location: int, why: str) -> None:
        self._database.run("UPDATE locations SET retired = ? WHERE id = ?", why, location)
        self._database.note_pending([location])

    def add_claim(self, location: int, source: Source, claim: Identity) -> None:
        self._database.insert(
            "identities", location=location, source=source, at=now(), identity=encode(claim)
        )
        self._database.note_pending([location])

    def incomplete(self) -> list[str]:
        """The digests of the photographs that may still lack a picture or a full header."""
        return self._database.column("SELECT digest FROM photographs WHERE incomplete = 1")

    def copies_of(self, digest: str) -> list[Photograph]:
        return rows.photographs(self._database, "l.digest = ?", digest)

    def note_found_again(self, digest: str) -> None:
        self._database.run(
            "UPDATE photographs SET incomplete = 1 WHERE digest = ? AND incomplete", digest
        )

    def note_not_found(self, digest: str) -> None:
        self._database.run("UPDATE photographs SET incomplete = 2 WHERE digest = ?", digest)

    def complete(self, digest: str, header: Header | None, fingerprint: bytes) -> None:
        statement = "UPDATE photographs SET header = ?, incomplete = 0 WHERE digest = ?"
        self._database.run(statement, encode(header), digest)
        self._fingerprints.add(digest, fingerprint)
        self._note_content(digest)

    def _note_content(self, digest: str) -> None:
        statement = "INSERT OR IGNORE INTO pending SELECT id FROM locations WHERE digest = ?"
        self._database.run(statement, digest)

    def _locations(self, where: str, *values: object) -> Iterator[Location]:
        for number, digest, path, *rest in self._database.rows(
            f"{_LOCATIONS} WHERE {where}", *values
        ):
            yield Location(number, digest, os.fsdecode(path), *rest)
