"""From results and reviews of format 1."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from funduscope.photos.names import is_placeholder
from funduscope.policy.claims import DICOM, from_name
from funduscope.policy.facts import Identity, Source
from funduscope.record.connection import Connection, encode
from funduscope.record.stamps import Stamp, unread_key
from funduscope.storage import check_format, digest_of

OLD_REVIEWS = "reviews.sqlite"
# How each of format 1's reasons began.
_REFUSALS = {
    "the model gave no valid answer": "no-answer",
    "part of the picture is missing": "part-missing",
    "the fundus is only": "too-small",
    "the picture is tiny": "too-small",
    "the picture is black": "blank",
    "a red-free": "not-colour",
    "no decoder": "no-decoder",
    "much of the field": "shadow",
    "too dark": "dark",
    "overexposed": "overexposed",
    "blurred": "blurred",
    "washed out": "washed-out",
    "unlike the photographs": "unfamiliar",
    "the model is unsure": "unsure",
    "this does not look like": "not-a-fundus",
    "or this does not look like": "not-a-fundus",
}
_DOUBTS = {
    "dim": "dim",
    "soft focus": "soft-focus",
    "low contrast": "low-contrast",
    "glare": "glare",
    "shadow": "some-shadow",
}
_OTHERWISE = {
    "unreadable": "unreadable",
    "ungradable": "not-a-fundus",
    "skipped": "not-a-photograph",
}


def migrate(database: Connection, folder: Path) -> None:
    for table in ("facts", "models", "photographs", "maps"):
        database.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    database.run_script(Path(__file__).with_name("format_2.sql"))
    database.execute("INSERT INTO facts SELECT * FROM old_facts")
    database.execute("INSERT INTO models SELECT * FROM old_models")
    database.execute("CREATE INDEX old_by_digest ON old_photographs (digest)")
    # Current rows come last, so that theirs are the latest assessments.
    for row in database.execute("SELECT * FROM old_photographs ORDER BY retired IS NULL, id"):
        _take_row(database, row)
    if (folder / OLD_REVIEWS).is_file():
        _take_reviews(database, folder / OLD_REVIEWS)
    for table in ("facts", "models", "photographs", "maps"):
        database.execute(f"DROP TABLE old_{table}")


def remove_old_reviews(database: Connection, folder: Path) -> None:
    old = folder / OLD_REVIEWS
    if old.is_file() and database.fact(OLD_REVIEWS) == digest_of(old):
        old.unlink(missing_ok=True)


def _take_row(database: sqlite3.Connection, row: sqlite3.Row) -> None:
    result = _with_codes(msgspec.json.decode(row["result"]))
    digest = row["digest"] or unread_key(result.get("reason", ""))
    stamp = Stamp.parse(row["stamp"])
    known = database.execute(
        "SELECT id FROM assessments WHERE digest = ? AND model = ?", (digest, row["model"])
    ).fetchone()
    number = known[0] if known else row["id"]
    if not known:
        values = (number, digest, row["model"], row["graded_at"], encode(result))
        database.execute("INSERT INTO assessments VALUES (?, ?, ?, ?, ?)", values)
        database.execute(
            "INSERT INTO maps SELECT id, side, levels, NULL FROM old_maps WHERE id = ?", (number,)
        )
    database.execute(
        "REPLACE INTO photographs VALUES (?, ?, ?, X'', ?, ?, ?)",
        (digest, stamp.size, row["header"], number, row["model"], bool(row["digest"])),
    )
    retired = _retirement(database, row)
    if retired is None:
        return
    written = stamp.written / 1e9
    gone = row["id"] + 1 if row["retired"] and (retired or row["retired"] == "file gone") else None
    retry = not row["digest"] or "no-decoder" in result["problems"]
    database.execute(
        "INSERT INTO locations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            row["id"], digest, row["path"], row["stamp"], written, row["graded_at"], gone,
            retired, retry and result["status"] != "skipped",
        ),
    )  # fmt: skip
    for source, identity in _claims(row).items():
        database.execute(
            "INSERT INTO identities VALUES (NULL, ?, ?, ?, ?)",
            (row["id"], source, row["graded_at"], encode(identity)),
        )


def _retirement(database: sqlite3.Connection, row: sqlite3.Row) -> str | None:
    """Why an old row stays out of the tables, or None where a later row stands for its file.

    Format 1 dropped a person whose files had gone. Such a person comes back.
    """

    def is_later(condition: str, *values: object) -> bool:
        query = f"SELECT 1 FROM old_photographs WHERE {condition}"
        return bool(database.execute(query, values).fetchone())

    if row["retired"] is None:
        return ""
    same_file = "digest = ? AND path = ? AND id > ?", row["digest"], row["path"], row["id"]
    if row["retired"] == "model changed" and row["digest"] and is_later(*same_file):
        return None
    visit = "person = ? AND scope = ? AND visit = ?", row["person"], row["scope"], row["visit"]
    is_lost = (
        row["retired"] != "file changed"
        and row["status"] != "skipped"
        and not (row["digest"] and is_later("digest = ? AND id > ?", row["digest"], row["id"]))
        and not (row["person"] and is_later(f"{visit[0]} AND retired IS NULL", *visit[1:]))
    )
    if is_lost and row["retired"] == "model changed":
        # It was waiting to be graded again, unless another file has taken its place since.
        is_lost = not is_later("path = ? AND retired IS NULL", row["path"])
    return "" if is_lost else row["retired"]


def _claims(row: sqlite3.Row) -> dict[Source, Identity]:
    """Format 1 kept what came out, and not who said it, but the scope tells."""
    if row["status"] == "skipped" and not row["person"]:
        return {}
    stored = Identity(row["person"], row["scope"], row["visit"], row["eye"])
    named = from_name(Path(os.fsdecode(row["path"])))
    if not stored.person or stored.scope.startswith(DICOM):
        return {"name": msgspec.structs.replace(named, eye=stored.eye or named.eye)}
    if not stored.scope:
        if is_placeholder(stored.person):
            stored = Identity(visit=stored.visit, eye=stored.eye, unusable_id=stored.person)
        return {"name": named, "manifest": stored}
    if (stored.person, stored.eye) == (named.person, named.eye):
        return {"name": msgspec.structs.replace(stored, visit=stored.visit or named.visit)}
    return {"name": named, "pattern": stored}


def _with_codes(result: dict[str, Any]) -> dict[str, Any]:
    codes = []
    for part in result.get("reason", "").split("; "):
        if part.startswith("borderline quality: "):
            codes += [_DOUBTS.get(doubt, "") for doubt in part.partition(": ")[2].split(", ")]
        codes += [code for start, code in _REFUSALS.items() if part.startswith(start)]
    codes = list(filter(None, codes))
    if not codes and result["status"] != "graded":
        codes = [_OTHERWISE[result["status"]]]
    if not codes and result.get("decision") == "review":
        codes = ["unsure"]
    added: dict[str, Any] = {"problems": codes}
    if result.get("decision") == "refer" and len(result["probabilities"]) == 5:
        added["urgency"] = {4: "urgent", 3: "soon"}.get(result["grade"], "routine")
    return added | result


def _take_reviews(database: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as old:
        old.row_factory = sqlite3.Row
        found = old.execute("PRAGMA user_version").fetchone()[0]
        check_format(found, 1, path)
        for row in old.execute("SELECT * FROM reviews ORDER BY id") if found else ():
            review = {
                "said": {"type": "eye", "grade": row["grade"], "note": row["note"]},
                "subjects": [row["digest"]],
                "blind": bool(row["blind"]),
                **{name: row[name] for name in ("reviewer", "picked", "at")},
            }
            database.execute("INSERT INTO reviews VALUES (?, '', ?)", (row["id"], encode(review)))
            database.execute(
                "INSERT INTO review_subjects VALUES (?, ?)", (row["digest"], row["id"])
            )
            if row["undone_at"]:
                undoing = (row["id"], row["undone_by"] or "", row["undone_at"])
                database.execute("INSERT INTO undoings VALUES (?, ?, ?)", undoing)
        for kind in ("revealed", "sample") if found else ():
            marks = ((kind, digest) for (digest,) in old.execute(f"SELECT digest FROM {kind}"))
            database.executemany("INSERT INTO marks VALUES (?, ?, '', '')", marks)
    database.execute("REPLACE INTO facts VALUES (?, ?)", (OLD_REVIEWS, digest_of(path)))
