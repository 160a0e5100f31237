"""Read the database's rows as photographs, reviews and visits."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from funduscope.grading.result import Result
from funduscope.grading.task import Task
from funduscope.photos.header import Header
from funduscope.policy.facts import Expectation, Filing, Identity, Photograph, Source
from funduscope.policy.judgement import Particulars
from funduscope.policy.reviews import AnyReview, Undoing
from funduscope.policy.visit import Visit
from funduscope.record.connection import AMONG, Connection, encode

decode_header = msgspec.json.Decoder(Header | None).decode
decode_identity = msgspec.json.Decoder(Identity).decode
decode_expectation = msgspec.json.Decoder(Expectation).decode
decode_result = msgspec.json.Decoder(Result, dec_hook=lambda _, values: np.array(values)).decode
_decode_filing = msgspec.json.Decoder(Filing).decode
_decode_review = msgspec.json.Decoder(AnyReview).decode
_decode_particulars = msgspec.json.Decoder(Particulars).decode

_PHOTOGRAPHS = """
SELECT l.id, l.path, l.digest, l.written, l.first_seen, l.gone, p.retired, p.filing,
    p.earlier_referral, c.header, f.bits, f.lookalikes, a.model, a.at, a.result
FROM placements p JOIN locations l ON l.id = p.location
JOIN photographs c ON c.digest = l.digest JOIN assessments a ON a.id = c.assessment
LEFT JOIN fingerprints f ON f.digest = l.digest
"""


def photographs(database: Connection, where: str, *values: object) -> list[Photograph]:
    return [
        Photograph(
            id=row["id"],
            path=Path(os.fsdecode(row["path"])),
            digest="" if row["digest"].startswith("-") else row["digest"],
            written=row["written"],
            first_seen=row["first_seen"],
            gone=row["gone"],
            retired=row["retired"],
            filing=_decode_filing(row["filing"]),
            header=decode_header(row["header"]),
            result=decode_result(row["result"]),
            model=row["model"],
            graded_at=row["at"],
            fingerprint=row["bits"] or b"",
            lookalikes=row["lookalikes"],
            earlier_referral=row["earlier_referral"],
        )
        for row in database.rows(f"{_PHOTOGRAPHS} WHERE {where} ORDER BY p.location", *values)
    ]


def latest_result(database: Connection, digest: str) -> Result:
    query = "SELECT result FROM photographs c JOIN assessments a ON a.id = assessment"
    return decode_result(database.value(f"{query} WHERE c.digest = ?", digest))


def claims_about(database: Connection, location: int) -> dict[Source, list[Identity]]:
    history = defaultdict(list)
    query = "SELECT source, identity FROM identities WHERE location = ? ORDER BY id"
    for source, claim in database.rows(query, location):
        history[source].append(decode_identity(claim))
    return history


def reviews(database: Connection, where: str, *values: object) -> tuple[AnyReview, ...]:
    """Oldest first, with those that were undone."""
    found = database.rows(
        "SELECT id, r.review, u.reviewer, u.at FROM reviews r "
        f"LEFT JOIN undoings u ON u.review = id WHERE {where} ORDER BY id",
        *values,
    )
    return tuple(
        msgspec.structs.replace(_decode_review(text), id=number, undone=at and Undoing(name, at))
        for number, text, name, at in found
    )


def reviews_about(database: Connection, subjects: Iterable[str]) -> tuple[AnyReview, ...]:
    where = "id IN (SELECT review FROM json_each(?) CROSS JOIN review_subjects ON subject = value)"
    return reviews(database, where, encode(list(subjects)))


def visit(database: Connection, key: str, task: Task) -> Visit | None:
    with database.transaction("DEFERRED"):
        if not (row := database.row("SELECT * FROM visits WHERE key = ?", key)):
            return None
        files = tuple(photographs(database, "p.visit = ?", key))
        history = reviews(database, f"id {AMONG}", row["reviews"]) if row["reviews"] != "[]" else ()
    particulars = _decode_particulars(row["particulars"])
    return Visit(key, row["person"], particulars, files, history, task, row["revision"])
