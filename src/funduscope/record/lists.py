"""The lists of cases as one reviewer may know them, their counts, and the search.

A case waits for a blind reading while it is in the random sample and unread, or in the reviewer's
second queue and not read a second time. Until then, all of that person's visits are hidden.
"""

import os
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from funduscope.photos.names import fold
from funduscope.policy.facts import person_key
from funduscope.record.connection import AMONG, Connection, encode
from funduscope.record.outbox import FAILED
from funduscope.record.reviews import Flag

BY_GRAVITY = "gravity, risk DESC, key"
LISTS = {
    "open": "needs_a_reader",
    "refer": "decision = 'refer'",
    "review": "decision = 'review'",
    "retake": "retake != ''",
    "no-refer": "decision = 'no-refer' AND person != ''",
    "nobody": "person = ''",
    "done": "reviewed",
    "all": "1",
    "sample": "key IN (SELECT value FROM json_each(:sample))",
    "second": "key IN (SELECT value FROM json_each(:second))",
    "arbitration": "disputed",
    "undelivered": f"key IN (SELECT visit {FAILED})",
}
_WAITING = """
SELECT DISTINCT kind, v.key, v.person_key FROM {tables}
WHERE subject = digest AND location = l.id AND p.visit = v.key AND p.retired = '' AND {scope}
AND kind IN ('sample', 'second')
AND CASE kind WHEN 'sample' THEN NOT is_read ELSE value = ? AND NOT second_read END
"""
# The order of the tables decides which end the search starts from.
_TABLES = ("marks", "locations l", "placements p", "visits v")
_ALL_WAITING = _WAITING.format(tables=" CROSS JOIN ".join(_TABLES), scope="1")
_PERSON_WAITING = _WAITING.format(
    tables=" CROSS JOIN ".join(reversed(_TABLES)),
    scope="v.person_key = (SELECT person_key FROM visits WHERE key = ?)",
)
# A hidden case has no answer here, and sorts between the urgent ones and the rest. So no filter,
# count or order over this table can give it away.
_CASES = """
WITH sorted AS (
    SELECT key, person, revision, is_read, decision, retake, disputed, reviewed, needs_a_reader,
        gravity, risk,
        person_key IN (SELECT value FROM json_each(:people)) OR (:blind AND NOT is_read) AS hidden
    FROM visits WHERE is_case AND {among}
    LIMIT -1 OFFSET 0 -- Or SQLite would work `hidden` out anew for each use.
), cases AS (
    SELECT key, person, revision, hidden,
        CASE WHEN hidden THEN NULL ELSE decision END AS decision,
        CASE WHEN hidden THEN '' ELSE retake END AS retake,
        CASE WHEN hidden THEN 0 ELSE disputed END AS disputed,
        CASE WHEN hidden THEN is_read ELSE reviewed END AS reviewed,
        CASE WHEN hidden THEN NOT is_read ELSE needs_a_reader END AS needs_a_reader,
        CASE WHEN hidden THEN 0.5 ELSE gravity END AS gravity,
        CASE WHEN hidden THEN 0 ELSE risk END AS risk
    FROM sorted
)
"""
_FILES = "locations JOIN placements ON location = locations.id"
_FLAGGED = f"SELECT visit FROM {_FILES} JOIN marks ON subject = digest WHERE kind = ? AND value = ?"


class Entry(NamedTuple):
    key: str
    revision: int
    is_hidden: bool


class Page(NamedTuple):
    entries: list[Entry]
    has_more: bool
    counts: dict[str, int]


class Lists:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def page(
        self, reviewer: str, blind: bool, name: str, search: str, keep: Sequence[str], ahead: int
    ) -> Page:
        """The cases in `keep`, then `ahead` more. A search looks through every list."""
        database = self._database
        found = self.search(search) if search.strip() else None
        waiting = database.rows(_ALL_WAITING, reviewer)
        values = {
            **{
                kind: encode([row[1] for row in waiting if row[0] == kind])
                for kind in ("sample", "second")
            },
            "people": encode([row["person_key"] for row in waiting]),
            "blind": blind,
            "keep": encode(keep),
        }

        def select(columns: str, keys: Sequence[str] | None, rest: str = "") -> list[sqlite3.Row]:
            among = "1" if keys is None else "key IN (SELECT value FROM json_each(:keys))"
            query = f"{_CASES.format(among=among)} SELECT {columns} FROM cases {rest}"
            return database.execute(query, values | {"keys": encode(keys)}).fetchall()

        (counts,) = select(", ".join(f"total({where})" for where in LISTS.values()), None)
        following = select(
            "key, revision, hidden",
            found,
            f"WHERE ({LISTS[name if found is None else 'all']}) "
            "AND key NOT IN (SELECT value FROM json_each(:keep)) "
            f"ORDER BY {BY_GRAVITY} LIMIT {ahead + 1}",
        )
        kept = {row["key"]: row for row in select("key, revision, hidden", keep)}
        listed = [kept[key] for key in dict.fromkeys(keep) if key in kept] + following[:ahead]
        counted = dict(zip(LISTS, map(int, counts), strict=True))
        return Page([Entry(*row) for row in listed], len(following) > ahead, counted)

    def search(self, text: str) -> list[str]:
        """By this very id; else within ids and names; else by file or date."""
        database, wanted = self._database, fold(text)
        query = "SELECT key FROM visits WHERE person_key = ? AND is_case"
        if exact := database.column(query, person_key(text)):
            return exact
        people = database.rows(
            "SELECT key, label, person, json_extract(particulars, '$.identity.name'), "
            "json_extract(particulars, '$.identity.accession') FROM visits WHERE is_case"
        )
        if named := [
            key
            for key, _, *texts in people
            if any(wanted in fold(words.replace("^", " ")) for words in texts if words)
        ]:
            return named
        files = database.rows(f"SELECT visit, path FROM {_FILES}")
        filed = {key for key, path in files if wanted in fold(os.fsdecode(os.path.basename(path)))}
        return [key for key, label, *_ in people if key in filed or fold(label).startswith(wanted)]

    def waiting_with(self, visit: str, reviewer: str) -> list[tuple[Flag, str]]:
        """The visits of the same person that wait for this reviewer's blind reading, and why."""
        return [(row[0], row[1]) for row in self._database.rows(_PERSON_WAITING, visit, reviewer)]

    def outside_the_sample(self) -> dict[str, bool]:
        """By key, whether each such case has been read."""
        query = f"SELECT key, is_read FROM visits WHERE pictures AND key NOT IN ({_FLAGGED})"
        return {key: bool(is_read) for key, is_read in self._database.rows(query, "sample", "")}

    def read_once_by_others(self, reviewer: str) -> dict[str, str]:
        """By key, the decision of each such case that is not yet in this reviewer's queue."""
        found = self._database.rows(
            f"""SELECT key, decision FROM visits WHERE pictures AND is_read AND NOT second_read
            AND key NOT IN ({_FLAGGED}) AND NOT EXISTS (
                SELECT 1 FROM json_each(visits.reviews) CROSS JOIN reviews r ON r.id = value
                WHERE json_extract(r.review, '$.reviewer') = ?
                AND json_extract(r.review, '$.said.type') IN ('grade', 'ruling')
                AND r.id NOT IN (SELECT review FROM undoings)
            )""",
            "second", reviewer, reviewer,
        )  # fmt: skip
        return dict(map(tuple, found))

    def pictures_of(self, visits: Sequence[str]) -> list[str]:
        """Their subjects."""
        where = f"visit {AMONG} AND placements.camera != '' AND placements.retired = ''"
        return self._database.column(f"SELECT digest FROM {_FILES} WHERE {where}", encode(visits))

    def change_token(self) -> list[int]:
        """Changes whenever a list may have."""
        flagged = "SELECT count(*) FROM marks WHERE kind IN ('sample', 'second')"
        counts = map(self._database.value, (f"SELECT count(*) {FAILED}", flagged))
        return [self._database.revision(), *counts]
