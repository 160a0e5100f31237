"""Delete rows for good. Nothing else in a record ever does."""

import os
from collections.abc import Callable, Collection, Sequence

import msgspec

from funduscope.photos.header import Header
from funduscope.photos.names import fold
from funduscope.policy.facts import Identity, Photograph, now, person_key
from funduscope.policy.reviews import Correction
from funduscope.record import placing, rows
from funduscope.record.connection import AMONG, Connection, encode

IsTheirs = Callable[[Identity], bool]


class Eraser:
    """All but `finish` is for use inside `Record.writing`."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def of_nobody(self) -> list[Photograph]:
        """The files that are in no person's visit."""
        return rows.photographs(self._database, "p.person_key < '='")

    def mentioning(self, person: str) -> list[Photograph]:
        """The files on which any source ever gave this id."""
        found = self._database.rows(
            "SELECT location, json_extract(identity, '$.person') FROM identities UNION ALL "
            "SELECT id, json_extract(header, '$.person') "
            "FROM photographs JOIN locations USING (digest)"
        )
        ids = [number for number, claimed in found if claimed and fold(claimed) == fold(person)]
        return rows.photographs(self._database, f"p.location {AMONG}", encode(ids))

    def rivals_of(self, files: Sequence[Photograph], key: str) -> list[int]:
        """Other people's photographs that are in doubt because of these."""
        return self._database.column(
            "SELECT DISTINCT own.value FROM visits, json_each(particulars, '$.doubts') doubt, "
            "json_each(doubt.value, '$.others') other, json_each(doubt.value, '$.photographs') own "
            f"WHERE person_key != ? AND particulars LIKE '%others%' AND other.value {AMONG}",
            key, encode([file.id for file in files]),
        )  # fmt: skip

    def holds_others_under(self, folder: str, but: Collection[int]) -> bool:
        """Whether a known person's file lies in the folder, or below it."""
        start = os.fsencode(os.path.join(folder, ""))
        query = (
            "SELECT 1 FROM locations JOIN placements ON location = id WHERE path > ? AND path < ? "
            f"AND person_key >= '=' AND id NOT {AMONG} LIMIT 1"
        )
        return bool(self._database.value(query, start, start + b"\xff", encode(list(but))))

    def delete(self, files: Sequence[Photograph], visits: Sequence[str]) -> list[str]:
        """Returns the digests of the contents that have left the record with them."""
        database, ids = self._database, encode([file.id for file in files])
        database.set_fact("forgetting", "yes")
        # No visit takes their place, yet every list changes.
        database.run("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'visits'")
        query = f"SELECT person_key FROM placements WHERE location {AMONG}"
        database.note_pending(database.column(query, ids))
        contents = database.column(f"SELECT DISTINCT digest FROM locations WHERE id {AMONG}", ids)
        statement = f"INSERT OR IGNORE INTO forgotten SELECT uid, ? FROM locations WHERE id {AMONG}"
        database.run(statement, now(), ids)
        database.run(f"DELETE FROM locations WHERE id {AMONG}", ids)
        # The same bytes may be filed under someone else as well.
        query = f"SELECT id, digest FROM locations WHERE digest {AMONG}"
        others = database.rows(query, encode([file.digest for file in files]))
        database.note_pending(number for number, _ in others)
        query = "SELECT 1 FROM locations WHERE digest = ? LIMIT 1"
        digests = [digest for digest in contents if not database.value(query, digest)]

        subjects = encode([*digests, *(file.handle for file in files)])
        for table in ("photographs", "assessments", "fingerprints"):
            database.run(f"DELETE FROM {table} WHERE digest {AMONG}", subjects)
        database.run(
            f"DELETE FROM likenesses WHERE first {AMONG} OR second {AMONG}", subjects, subjects
        )
        for table in ("marks", "review_subjects"):
            database.run(f"DELETE FROM {table} WHERE subject {AMONG}", subjects)
        query = (
            f"SELECT visit FROM documents, json_each(document, '$.photographs') WHERE value {AMONG}"
        )
        self._delete_reports(visits, database.column(query, subjects))
        placing.judge_cameras_again(database)
        return digests

    def delete_mentions(
        self, person: str, is_theirs: IsTheirs, other_visits: Sequence[str]
    ) -> None:
        """Manifests' rows, reviews and reports. `other_visits` are those of namesakes."""
        database, key = self._database, person_key(person)
        query = "SELECT id, expectation FROM expectations WHERE person_key = ?"
        for number, text in database.rows(query, key):
            if is_theirs(rows.decode_expectation(text).identity):
                database.run("DELETE FROM expectations WHERE id = ?", number)
        database.run(
            f"DELETE FROM reviews WHERE visit NOT {AMONG} "
            "AND id IN (SELECT review FROM review_subjects WHERE subject = ?)",
            encode(other_visits), key,
        )  # fmt: skip
        for review in rows.reviews(database, "json_extract(r.review, '$.said.person') != ''"):
            said = review.said
            if isinstance(said, Correction) and is_theirs(
                Identity(said.person or "", said.scope or "")
            ):
                blank = msgspec.structs.replace(said, person="", scope=None)
                stored = msgspec.structs.replace(review, said=blank, undone=None)
                database.run(
                    "UPDATE reviews SET review = ? WHERE id = ?", encode(stored), review.id
                )
        query = "SELECT DISTINCT visit, json_extract(document, '$.patient.id') FROM documents"
        named = [visit for visit, patient in database.rows(query) if fold(patient) == fold(person)]
        self._delete_reports([], named)
        database.note_pending([key])

    def unname(
        self, file: Photograph, is_theirs: IsTheirs, header: Header | None, path: str
    ) -> None:
        """Take a person's claims off a photograph that has since been filed as another's."""
        database = self._database
        for number, text in database.rows(
            "SELECT id, identity FROM identities WHERE location = ?", file.id
        ):
            if is_theirs(rows.decode_identity(text)):
                database.run("DELETE FROM identities WHERE id = ?", number)
        database.run(
            "UPDATE photographs SET header = ? WHERE digest = ?", encode(header), file.digest
        )
        if path != str(file.path):
            statement = "UPDATE locations SET path = ?, gone = coalesce(gone, id + 1) WHERE id = ?"
            database.run(statement, os.fsencode(path), file.id)
        statement = (
            "INSERT OR IGNORE INTO pending SELECT id FROM locations WHERE digest = ? OR id = ?"
        )
        database.run(statement, file.digest, file.id)

    def delete_orphaned_reviews(self) -> None:
        self._database.run(
            "DELETE FROM reviews WHERE id NOT IN (SELECT review FROM review_subjects)"
        )

    @property
    def is_unfinished(self) -> bool:
        """Whether the files may still hold what the rows no longer do."""
        return bool(self._database.fact("forgetting"))

    def finish(self) -> None:
        self._database.run("VACUUM")  # A deleted row's bytes stay in the file until then.
        self._database.run("DELETE FROM facts WHERE name = 'forgetting'")

    def _delete_reports(self, visits: Sequence[str], earlier: Sequence[str]) -> None:
        """`earlier` visits had a report of the person. Any that still exist are another's."""
        database = self._database
        database.run(f"UPDATE deliveries SET content = NULL WHERE visit {AMONG}", encode(earlier))
        vanished = [
            v for v in earlier if not database.value("SELECT 1 FROM visits WHERE key = ?", v)
        ]
        for table in ("editions", "exports", "documents", "deliveries"):
            database.run(f"DELETE FROM {table} WHERE visit {AMONG}", encode([*visits, *vanished]))
