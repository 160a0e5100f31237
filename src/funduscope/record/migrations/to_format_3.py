"""From results of format 2, whose reviews each bundled several facts."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from funduscope.record.connection import AMONG, Connection, encode, new_uid
from funduscope.record.fingerprints import Fingerprints

Json = dict[str, Any]
# The doubts about a photograph itself that format 2 showed, and that an outcome settled.
_SETTLED = ["filed-twice", "side-conflict", "unusable-id"]
_FINDINGS, _EYES = ("oedema", "other"), ("right", "left")


def migrate(database: Connection) -> None:
    fingerprints = database.rows("SELECT digest, fingerprint FROM photographs ORDER BY assessment")
    old_reviews = [*_old_reviews(database), *_drafts(database)]
    database.run("DELETE FROM reviews")
    database.run_script(Path(__file__).with_suffix(".sql"))
    index = Fingerprints(database)
    for digest, bits in fingerprints:
        index.add(digest, bits)
    splitter = _Splitter(database)
    for review, undoing in old_reviews:
        splitter.take(review, undoing)


def _old_reviews(database: Connection) -> Iterator[tuple[Json, sqlite3.Row | None]]:
    for number, text in database.rows("SELECT id, review FROM reviews ORDER BY id"):
        undoing = database.row("SELECT reviewer, at FROM undoings WHERE review = ?", number)
        yield json.loads(text), undoing


def _drafts(database: Connection) -> Iterator[tuple[Json, None]]:
    """The marks and notes that waited for a grade."""
    drafts = defaultdict(list)
    for kind, subject, value, at in database.rows("SELECT * FROM marks WHERE kind LIKE 'draft:%'"):
        drafts[kind.removeprefix("draft:"), value, at].append(subject)
    for (reviewer, value, at), subjects in drafts.items():
        said = json.loads(value) | {"type": "draft"}
        yield {"said": said, "reviewer": reviewer, "subjects": subjects, "at": at}, None


class _Splitter:
    """In format 2, a review replaced the earlier ones of its stage, and an arbiter's all."""

    def __init__(self, database: Connection) -> None:
        self.database = database
        self.earlier: dict[str, list[Json]] = defaultdict(list)

    def take(self, old: Json, undoing: sqlite3.Row | None) -> None:
        database, stage = self.database, old.get("stage", "first")
        files = database.rows(
            "SELECT id, digest, first_seen, json_extract(identity, '$.eye') AS eye, who, visit "
            f"FROM locations LEFT JOIN placements ON location = id WHERE digest {AMONG} "
            "UNION SELECT id, '#' || id, first_seen, json_extract(identity, '$.eye'), who, visit "
            f"FROM locations LEFT JOIN placements ON location = id WHERE id {AMONG}",
            encode(old["subjects"]),
            encode([int(subject[1:]) for subject in old["subjects"] if subject.startswith("#")]),
        )
        places = [*old["subjects"], *filter(None, [old.get("visit")])]
        shown = {
            review["id"]: review
            for place in places
            for review in self.earlier[place]
            if stage in (review.get("stage", "first"), "arbitration")
        }
        common = old | {"shown": sorted(shown), "newest": self._newest(old, files)}
        for part in self._parts(old, files, list(shown.values())):
            review: Json = common | part
            review["id"] = database.insert(
                "reviews", visit=review.get("visit", ""), review=encode(review), uid=new_uid()
            )
            database.executemany(
                "INSERT OR IGNORE INTO review_subjects VALUES (?, ?)",
                [(subject, review["id"]) for subject in review["subjects"]],
            )
            if undoing:
                database.run("INSERT INTO undoings VALUES (?, ?, ?)", review["id"], *undoing)
            for place in places:
                self.earlier[place].append(review)

    def _newest(self, old: Json, files: list[sqlite3.Row]) -> int:
        """The id of the latest photograph that its visit had by then."""
        query = (
            "SELECT max(id) FROM placements JOIN locations ON location = id "
            f"WHERE visit {AMONG} AND first_seen <= ?"
        )
        visits = [file["visit"] for file in files if file["visit"]]
        if not visits:  # Nothing has been worked out yet, as on the way from format 1.
            return self.database.value("SELECT max(id) FROM locations") or 0
        own = [file["id"] for file in files if file["first_seen"] <= old["at"]]
        return max([*own, self.database.value(query, encode(visits), old["at"]) or 0])

    def _parts(self, old: Json, files: list[sqlite3.Row], shown: list[Json]) -> Iterator[Json]:
        said = old["said"]
        if said["type"] == "identity":
            yield {}
            return
        if said["type"] == "visit":
            yield from self._of_ruling(old, files, shown)
            return
        if said["type"] == "eye":
            yield {
                "said": {"type": "grade", "grade": said["grade"], "imported": not old.get("visit")}
            }
        on_eye = [r["said"] for r in shown if not set(r["subjects"]).isdisjoint(old["subjects"])]
        for finding in _FINDINGS:
            if said.get(finding) or any(s.get("finding") == finding for s in on_eye):
                yield {
                    "said": {"type": "mark", "finding": finding, "is_seen": bool(said.get(finding))}
                }
        if said.get("note") or any(s["type"] == "note" and not s.get("of_visit") for s in on_eye):
            yield {"said": {"type": "note", "text": said.get("note", "")}}

    def _of_ruling(self, old: Json, files: list[sqlite3.Row], shown: list[Json]) -> Iterator[Json]:
        database, said, subjects = self.database, old["said"], list(old["subjects"])
        visit = database.row("SELECT * FROM visits WHERE key = ?", old["visit"])
        if visit and visit["person"] and all(subject.startswith("#") for subject in subjects):
            subjects.append(visit["who"])
        missing = json.loads(visit["particulars"]).get("missing", []) if visit else []
        referrals = database.rows(
            f"SELECT digest, json_extract(result, '$.urgency') FROM assessments "
            f"WHERE digest {AMONG} AND at <= ? AND json_extract(result, '$.decision') = 'refer'",
            encode(subjects), old["at"],
        )  # fmt: skip
        answers = [
            *_SETTLED,
            *(f"missing {row['file']}" for row in missing),
            *(f"refer {digest} {urgency}" for digest, urgency in referrals),
        ]
        if visit and visit["person"]:
            answers += [f"no {eye} eye" for eye in _EYES if eye not in {f["eye"] for f in files}]
        ruling = {name: said.get(name) for name in ("decision", "urgency")}
        ruling |= {"type": "ruling", "no_retake": said.get("retake") == "", "answers": answers}
        yield {"said": ruling, "subjects": subjects}
        if said.get("note") or any(review["said"].get("of_visit") for review in shown):
            note = {"type": "note", "text": said.get("note", ""), "of_visit": True}
            yield {"said": note, "subjects": subjects}
        wanted = said.get("retake") or (
            said.get("decision") == "retake" and visit and visit["retake"]
        )
        asked_before = {r["said"]["eye"] for r in shown if r["said"]["type"] == "retake"}
        for eye in _EYES:
            if (is_wanted := wanted in (eye, "both")) or eye in asked_before:
                own = [file["digest"] for file in files if file["eye"] == eye]
                request = {"type": "retake", "eye": eye, "is_wanted": is_wanted}
                yield {
                    "said": request | {"had_photographs": bool(own)},
                    "subjects": own or subjects,
                }
