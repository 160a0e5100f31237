"""Store what reviewers say, and what they have been shown."""

from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from funduscope.policy.facts import now
from funduscope.policy.reviews import AnyReview, Confirmation
from funduscope.record import rows, tags
from funduscope.record.connection import AMONG, Connection, encode, new_uid

Flag = Literal["sample", "second", "revealed"]
"""A photograph is in the blind sample, is in a reviewer's second queue, or was shown to one."""


class Reviews:
    """`add` and `undo` are for use inside `Record.writing`."""

    def __init__(self, database: Connection) -> None:
        self._database = database

    def add(self, review: AnyReview) -> AnyReview:
        review = replace(review, at=review.at or now())
        if isinstance(review.said, Confirmation):  # Other visits may share the doubt.
            review = replace(review, subjects=(*review.subjects, f"?{review.said.doubt}"))
        number = self._database.insert(
            "reviews", visit=review.visit, review=encode(review), uid=new_uid()
        )
        self._database.executemany(
            "INSERT OR IGNORE INTO review_subjects VALUES (?, ?)",
            [(subject, number) for subject in review.subjects],
        )
        self._note_pending(review)
        return replace(review, id=number)

    def get(self, number: int) -> AnyReview | None:
        return next(iter(rows.reviews(self._database, "id = ?", number)), None)

    def undo(self, number: int, reviewer: str) -> None:
        if review := self.get(number):
            self._database.run(
                "INSERT OR IGNORE INTO undoings VALUES (?, ?, ?)", number, reviewer, now()
            )
            self._note_pending(review)

    def sharing_doubt(self, doubt: str) -> int:
        """How many people have it."""
        return len(tags.in_doubt(self._database, doubt))

    def flag(self, flag: Flag, subjects: Iterable[str], reviewer: str = "") -> None:
        if new := [subject for subject in subjects if reviewer not in self.flagged(flag, subject)]:
            with self._database.transaction():
                self._database.executemany(
                    "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?)",
                    [(flag, subject, reviewer, now()) for subject in new],
                )

    def flagged(self, flag: Flag, subject: str) -> set[str]:
        """For which reviewers. An empty name stands for them all."""
        query = "SELECT value FROM marks WHERE kind = ? AND subject = ?"
        return set(self._database.column(query, flag, subject))

    def _note_pending(self, review: AnyReview) -> None:
        database = self._database
        query = f"SELECT id FROM locations WHERE digest {AMONG}"
        database.note_pending(database.column(query, encode(review.subjects)))
        for subject in review.subjects:
            if subject.startswith("#"):
                database.note_pending([int(subject[1:])])
            elif subject.startswith("="):
                database.note_pending([subject])
            elif subject.startswith("?"):
                database.note_pending(tags.in_doubt(database, subject[1:]))
