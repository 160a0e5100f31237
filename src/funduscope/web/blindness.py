"""What one reviewer may see of one visit. Every route that could give an answer away asks here."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from funduscope.policy.facts import short_digest
from funduscope.policy.judgement import Judgement
from funduscope.policy.reviews import AnyReview, Correction, Review, Said, Stage
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.web.session import ReviewSession


class Version(NamedTuple):
    """Of the whole case, as far as the reviewer may see it."""

    stage: str
    facts: str
    reviews: str


class ReviewerView:
    def __init__(self, record: Record, session: ReviewSession, visit: Visit) -> None:
        self.record, self.reviewer, self.visit = record, session.reviewer, visit
        waiting = record.lists.waiting_with(visit.key, self.reviewer)
        is_queued = ("second", visit.key) in waiting
        self.is_hidden = bool(waiting) or (session.blind and not visit.is_read)
        self.is_locked = self.is_hidden and visit.is_read and not is_queued
        """It has been read, and is hidden only for the sake of the person's other visit."""
        self.stage: Stage = "first"
        if visit.was_read_twice:
            # The two readings then stay as they were given, which their agreement depends on.
            self.stage = "arbitration"
        elif is_queued or "second" in self.stages_read:
            self.stage = "second"

    @property
    def stages_read(self) -> set[Stage]:
        """Those in which this reviewer has given their word."""
        return {r.stage for r in self.visit.verdicts if r.reviewer == self.reviewer}

    @property
    def is_blind(self) -> bool:
        """Whether an answer given now is one."""
        return self.is_hidden and all(
            self.record.reviews.flagged("revealed", picture.subject).isdisjoint({"", self.reviewer})
            for picture in self.visit.pictures
        )

    def may_see(self, review: AnyReview) -> bool:
        """On a hidden case, only what this reading has said so far without seeing an answer."""
        if not self.is_hidden or isinstance(review.said, Correction):
            return True
        is_harmless = review.blind or review.reviewer == self.reviewer
        return review.stage == self.stage and is_harmless and not self.is_locked

    @cached_property
    def judgement(self) -> Judgement:
        """By the reviews that they may see. On a hidden case, its outcome is not for them."""
        if not self.is_hidden:
            return self.visit.judgement
        return self.visit.judged_by(filter(self.may_see, self.visit.reviews))

    @property
    def concerns(self) -> tuple[str, ...]:
        return self.judgement.gaps if self.is_hidden else self.judgement.concerns

    @property
    def version(self) -> Version:
        photographs = [(photograph.id, photograph.eye) for photograph in self.visit.photographs]
        facts = short_digest(photographs, self.concerns, self.is_hidden)
        return Version(self.stage, facts, short_digest(self._shown))

    def note_revealed(self) -> None:
        if not self.record.is_read_only:
            subjects = (picture.subject for picture in self.visit.pictures)
            self.record.reviews.flag("revealed", subjects, self.reviewer)

    def say(self, said: Said, subjects: Iterable[str], picked: str = "worklist") -> AnyReview:
        """Store it, with what was on the screen."""
        review = Review(
            said=said,
            reviewer=self.reviewer,
            subjects=tuple(subjects),
            visit=self.visit.key,
            stage=self.stage,
            shown=self._shown,
            newest=self.record.files.newest(),
            hidden=self.is_hidden,
            blind=self.is_blind,
            picked=picked,
        )
        return self.record.reviews.add(review)

    @property
    def _shown(self) -> tuple[int, ...]:
        return tuple(review.id for review in self.judgement.reviews)
