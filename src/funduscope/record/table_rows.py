"""Each visit's rows of the CSV tables, which are kept until the visit changes."""

from collections.abc import Iterator

from funduscope.record.connection import Connection

_IN_ORDER = "SELECT text FROM table_rows WHERE name = ? ORDER BY position"


class TableRows:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def are_behind(self) -> bool:
        return self._tabled < self._database.revision()

    def take_changed(self, most: int) -> list[str]:
        """The keys of visits whose rows must be added, in this same transaction."""
        query = "SELECT key, revision FROM visits WHERE revision > ? ORDER BY revision LIMIT ?"
        found = self._database.rows(query, self._tabled, most)
        reached = self._database.revision() if len(found) < most else found[-1]["revision"]
        self._database.set_fact("tabled", str(reached))
        return [row["key"] for row in found]

    def add(self, table: str, position: bytes, revision: int, text: bytes) -> None:
        self._database.run(
            "INSERT INTO table_rows VALUES (?, ?, ?, ?)", table, position, revision, text
        )

    def is_empty(self, table: str) -> bool:
        return not self._database.rows(f"{_IN_ORDER} LIMIT 1", table)

    def text_of(self, table: str) -> Iterator[bytes]:
        found = self._database.execute(_IN_ORDER, (table,))
        return iter(lambda: b"".join([row[0] for row in found.fetchmany(2000)]), b"")

    @property
    def _tabled(self) -> int:
        return int(self._database.fact("tabled") or 0)
