"""What has left the record, for which folder or archive, and what is still owed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from funduscope.policy.facts import now
from funduscope.record.connection import AMONG, Connection, encode

FAILED = "FROM deliveries WHERE delivered_at IS NULL AND error != ''"
# In place of the revision of a visit that no longer exists.
GONE = 0
Status = Literal["preliminary", "final", "amended"]


class Edition(NamedTuple):
    number: int
    """From 1. It rises whenever what the report says has changed."""
    status: Status


class DeliveryState(NamedTuple):
    """As the table `deliveries` explains it."""

    delivered_at: str | None = None
    attempts: int = 0
    filed: int = 0
    offered: int = 0
    content: bytes | None = None


class Owing(NamedTuple):
    visit: str
    revision: int
    last_seen: str


class Outbox:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def latest_edition(self, visit: str) -> tuple[Edition, str] | None:
        """With its content."""
        query = (
            "SELECT number, status, content FROM editions WHERE visit = ? ORDER BY 1 DESC LIMIT 1"
        )
        row = self._database.row(query, visit)
        return (Edition(row[0], row[1]), row[2]) if row else None

    def note_edition(self, visit: str, content: str, edition: Edition) -> None:
        """Once a report has been written or queued."""
        statement = "INSERT OR IGNORE INTO editions VALUES (?, ?, ?, ?, ?)"
        self._database.run(statement, visit, edition.number, content, edition.status, now())

    def exported(self, destination: str, kind: str) -> dict[str, str]:
        """By visit, the content that this folder last got."""
        query = "SELECT visit, content FROM exports WHERE destination = ? AND kind = ?"
        return dict(map(tuple, self._database.rows(query, destination, kind)))

    def note_exported(self, destination: str, kind: str, visit: str, content: str) -> None:
        self._database.run(
            "REPLACE INTO exports VALUES (?, ?, ?, ?)", destination, kind, visit, content
        )

    def documents(self, visit: str) -> list[str]:
        """As JSON, the newest first."""
        query = "SELECT document FROM documents WHERE visit = ? ORDER BY number DESC"
        return self._database.column(query, visit)

    def note_document(self, visit: str, number: int, document: object) -> None:
        statement = "INSERT OR IGNORE INTO documents VALUES (?, ?, ?)"
        self._database.run(statement, visit, number, encode(document))

    def oldest_filed(self, visit: str) -> int | None:
        """The number of the oldest document that an archive may still take for the current one."""
        query = "SELECT min(filed) FROM deliveries WHERE visit = ? AND offered"
        return self._database.value(query, visit)

    def owing(self, archive: str) -> list[Owing]:
        """The visits of which it may lack the latest. Withdrawals lead, and then the newest."""
        found = self._database.rows(
            """SELECT visit, ?2, '', 0 AS late FROM deliveries WHERE destination = ?1
                AND (revision IS NOT ?2 OR delivered_at IS NULL)
                AND visit NOT IN (SELECT key FROM visits)
            UNION ALL SELECT key, v.revision, last_seen, 1 FROM visits v
                LEFT JOIN deliveries d ON visit = key AND destination = ?1
                WHERE (d.revision IS NOT v.revision OR delivered_at IS NULL)
                AND (visit IS NOT NULL OR is_case AND last_seen != '')
            ORDER BY late, 3 DESC""",
            archive, GONE,
        )  # fmt: skip
        return [Owing(*row[:3]) for row in found]

    def has_changed(self, visit: Owing) -> bool:
        query = "SELECT 1 FROM visits WHERE key = ? AND revision != ?"
        return bool(self._database.value(query, visit.visit, visit.revision))

    def to_retry(self, archive: str) -> set[tuple[str, int]]:
        """Each visit with its revision."""
        query = (
            "SELECT visit, revision FROM deliveries WHERE destination = ? AND delivered_at IS NULL"
        )
        return set(map(tuple, self._database.rows(f"{query} AND NOT held", archive)))

    def note_outage(self, archive: str, visits: Sequence[str], error: str) -> None:
        self._database.run(
            "UPDATE deliveries SET attempts = attempts + 1, error = ? WHERE destination = ? "
            f"AND delivered_at IS NULL AND visit {AMONG}",
            error, archive, encode(visits),
        )  # fmt: skip

    def failures(self, visit: str) -> list[str]:
        query = f"SELECT DISTINCT destination || ': ' || error {FAILED} AND visit = ?"
        return self._database.column(query, visit)

    def delivery(self, visit: str, archive: str) -> DeliveryState:
        query = f"SELECT {', '.join(DeliveryState._fields)} FROM deliveries"
        row = self._database.row(f"{query} WHERE visit = ? AND destination = ?", visit, archive)
        return DeliveryState(*row or ())

    def set_delivery(self, visit: str, archive: str, **cells: object) -> bool:
        """False for someone who has just been forgotten, of whom nothing is written."""
        database, columns = self._database, ", ".join(f"{name} = ?" for name in cells)
        with database.transaction():
            database.run(
                "INSERT OR IGNORE INTO deliveries (visit, destination) "
                "SELECT key, ?2 FROM visits WHERE key = ?1",
                visit, archive,
            )  # fmt: skip
            statement = f"UPDATE deliveries SET {columns} WHERE visit = ? AND destination = ?"
            return bool(database.execute(statement, (*cells.values(), visit, archive)).rowcount)

    def drop_untried(self, visit: str, but: str | None = None) -> None:
        """The deliveries of a visit that never reached their archive."""
        statement = (
            "DELETE FROM deliveries WHERE visit = ? AND destination IS NOT ? AND NOT offered"
        )
        self._database.run(statement, visit, but)

    def shares_study(self, study: str, key: str) -> bool:
        """Whether a header files a photograph of this study under another `person_key`."""
        query = (
            "SELECT 1 FROM photographs CROSS JOIN locations USING (digest) "
            "CROSS JOIN placements ON location = id WHERE json_extract(header, '$.study_uid') = ? "
            "AND json_extract(filing, '$.identity.source') = 'header' "
            "AND person_key >= '=' AND person_key != ? LIMIT 1"
        )
        return bool(self._database.value(query, study, key))
