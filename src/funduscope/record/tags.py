"""Store each person's tags, and find the other people who bear them."""

import hashlib

from funduscope.policy.tags import CROWD, WATCHES, Neighbour, Role, Tag, is_sole
from funduscope.policy.work_out import Tagged
from funduscope.record.connection import Connection

MAX_NEIGHBOURS = 12
_COLUMNS = "digest, role, photograph, visit, written, is_sole"


def neighbours(database: Connection, key: str, tag: Tag) -> list[Neighbour]:
    found = database.rows(
        "SELECT person_key, photograph, visit, written FROM tags "
        "WHERE digest = ? AND role = ? AND person_key != ? ORDER BY 1, 2 LIMIT ?",
        _digest(tag), tag.role, key, -1 if tag.role == "stray" else MAX_NEIGHBOURS,
    )  # fmt: skip
    return [Neighbour(*row) for row in found]


def in_doubt(database: Connection, doubt: str) -> list[str]:
    """The keys of the people who have this doubt."""
    return _bearers(database, _digest(Tag(doubt, "doubt")), "doubt", "")


def store(database: Connection, key: str, tagged: Tagged) -> set[str]:
    """Returns the keys of the other people who must be worked out again."""
    first: dict[object, tuple[object, ...]] = {}
    for tag, file in sorted(tagged, key=lambda pair: pair[1].id if pair[1] else 0):
        about = (file.id, file.identity.visit, file.written) if file else (0, "", 0)
        # Each stray file matters. Of any other tag, one bearer is enough.
        place = (tag, about) if tag.role == "stray" else tag
        first.setdefault(place, (_digest(tag), tag.role, *about, is_sole(tag)))
    new = set(first.values())
    query = f"SELECT {_COLUMNS} FROM tags WHERE person_key = ?"
    changed = new ^ set(map(tuple, database.rows(query, key)))
    if not changed:
        return set()
    database.run("DELETE FROM tags WHERE person_key = ?", key)
    database.executemany(
        f"INSERT INTO tags (person_key, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((key, *row) for row in new),
    )
    tags = {(digest, role, sole) for digest, role, *_, sole in changed}
    return {other for tag in tags for other in _watchers(database, key, *tag)}  # type: ignore[arg-type]


def _watchers(database: Connection, key: str, digest: int, role: Role, sole: bool) -> list[str]:
    if sole:
        others = _bearers(database, digest, "filed", key, 2)
        return others if len(others) == 1 else []
    watching = [own for own, watched in WATCHES.items() if role in watched]
    # In a crowd, one more or less changes nobody's doubt.
    if role in watching and len(_bearers(database, digest, role, key, CROWD + 2)) > CROWD + 1:
        return []
    return [other for own in watching for other in _bearers(database, digest, own, key)]


def _bearers(database: Connection, digest: int, role: Role, but: str, limit: int = -1) -> list[str]:
    query = "SELECT DISTINCT person_key FROM tags WHERE digest = ? AND role = ? AND person_key != ?"
    return database.column(f"{query} LIMIT ?", digest, role, but, limit)


def _digest(tag: Tag) -> int:
    text = tag.text.encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
