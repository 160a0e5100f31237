"""A manifest's rows for which there is no file yet."""

import os
from collections.abc import Iterable, Sequence

from funduscope.photos.names import name_key
from funduscope.policy.facts import Expectation, Identity, now, person_key
from funduscope.record.connection import Connection, encode
from funduscope.record.rows import decode_expectation
from funduscope.storage import printable


class Expectations:
    """For use inside `Record.adding`."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def expect(self, missing: Sequence[Expectation], found: Iterable[tuple[str, Identity]]) -> None:
        """A row is taken back by a manifest that lists the same visit anew, and leaves it out.

        `found` holds the path and the claim of each row that has a file.
        """
        database, wanted, standing = self._database, set(missing), set()
        listed: dict[tuple[str, str, str], set[bytes]] = {}
        for path, claim in [*found, *(("", row.identity) for row in missing)]:
            listed.setdefault(_visit_of(claim), set()).add(os.fsencode(path))
        query = "SELECT id, person_key, expectation FROM expectations WHERE NOT withdrawn"
        for number, key, text in database.rows(query):
            old = decode_expectation(text)
            if old in wanted:
                standing.add(old)
            elif (paths := listed.get(_visit_of(old.identity))) and self._relists(key, paths):
                statement = "UPDATE expectations SET withdrawn = 1, awaited = NULL WHERE id = ?"
                database.run(statement, number)
                database.note_pending([key])
        for row in missing:
            if row not in standing:
                key = person_key(row.identity.person)
                awaited = None if self._has_come(row) else name_key(row.file) or None
                database.insert(
                    "expectations",
                    person_key=key,
                    at=now(),
                    expectation=encode(row),
                    awaited=awaited,
                )
                database.note_pending([key])

    def claim_awaited(self, path: str) -> Identity | None:
        """What a manifest last said of this path before a file was there. It holds for one file."""
        claim, path = None, printable(path)
        query = "SELECT id, expectation FROM expectations WHERE awaited = ? ORDER BY id"
        for number, text in self._database.rows(query, name_key(path)):
            row = decode_expectation(text)
            if os.path.dirname(path) in map(os.path.dirname, row.places):
                self._database.run("UPDATE expectations SET awaited = NULL WHERE id = ?", number)
                claim = row.identity
        return claim

    def _relists(self, key: str, paths: set[bytes]) -> bool:
        """Whether it corrects the earlier manifest. One that lists other files only adds to it."""
        query = "SELECT path FROM placements JOIN locations ON location = id WHERE person_key = ?"
        held = self._database.column(query, key)
        return not held or not paths.isdisjoint(held)

    def _has_come(self, row: Expectation) -> bool:
        """Whether the row is of a file that was graded before, and has been archived since."""
        query = (
            "SELECT 1 FROM locations JOIN placements ON location = id "
            "WHERE path = ? AND person_key = ?"
        )
        key = person_key(row.identity.person)
        return any(self._database.value(query, place.encode(), key) for place in row.places)


def _visit_of(claim: Identity) -> tuple[str, str, str]:
    return person_key(claim.person), claim.scope, claim.visit
