"""The third law: nothing grave lapses by itself. A visit's facts and reviews give one outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from funduscope.grading.problems import Problem
from funduscope.grading.task import Task
from funduscope.photos.header import Eye
from funduscope.policy import outcome as outcomes
from funduscope.policy import retakes
from funduscope.policy.doubts import Doubt
from funduscope.policy.facts import EYES, Expectation, Identity, Photograph
from funduscope.policy.outcome import Outcome
from funduscope.policy.readings import Reading, by_model, by_reviewers, rank, referring
from funduscope.policy.reviews import (
    FINDINGS,
    AnyReview,
    Finding,
    Grade,
    Mark,
    RetakeRequest,
    Review,
    Ruling,
    of_kind,
    standing,
)


class Particulars(msgspec.Struct, frozen=True, omit_defaults=True):
    """What was worked out about a visit from the record as a whole. Numbers are ids."""

    identity: Identity
    missing: tuple[Expectation, ...] = ()
    undated: tuple[int, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """Those that no reviewer has confirmed."""
    matches: tuple[tuple[int, int], ...] = ()
    """Photographs whose vessels match."""
    originals: dict[int, int] = {}
    """Of each photograph that is a copy."""
    sides_reversed: bool = False
    referred_before: bool = False
    shares_id: bool = False
    """Whether someone else has the id, and not from another issuer."""


@dataclass(frozen=True)
class Judgement:
    photographs: Sequence[Photograph]
    particulars: Particulars
    reviews: Sequence[AnyReview]
    task: Task
    as_given: bool = False
    """Take the reviewers at their word, whatever they were not shown. For comparing readers."""

    @cached_property
    def outcome(self) -> Outcome:
        particulars = self.particulars
        missing = [
            Reading(row.identity.eye, "retake", problems=(Problem.FILE_MISSING,))
            for row in particulars.missing
            if row.file
        ]
        outcome = outcomes.decide([*self.readings, *missing], bool(particulars.identity.person))
        if particulars.sides_reversed:
            outcome = outcomes.remarking(outcome, Problem.SIDES_REVERSED)
        outcome = outcomes.doubted(outcome, [doubt.problem for doubt in self.open_doubts])
        if particulars.referred_before and not self.is_read and outcome.decision != "refer":
            hold = [Problem.REFERRED_BEFORE]
            is_cleared = outcome.decision == "no-refer"
            outcome = (
                outcomes.doubted(outcome, hold)
                if is_cleared
                else outcomes.remarking(outcome, *hold)
            )
        if self.ruling:
            outcome = outcomes.ruled(outcome, self.ruling.said)
        for ruling in self.rulings:
            if ruling.said.decision == "refer":
                outcome = outcomes.at_least(outcome, "refer", ruling.said.urgency or "routine")
                outcome = outcomes.remarking(outcome, Problem.RULED)
        asked = self.asked_again
        if outcome.decision == "retake" and not (outcome.retake or asked) and self.is_ruled:
            asked = set(EYES)
        return outcomes.wanting_again(outcome, asked)

    @cached_property
    def readings(self) -> list[Reading]:
        """In the order of `photographs`."""
        read = [(photograph, self._reading(photograph)) for photograph in self.photographs]
        good = [photograph for photograph, reading in read if reading.is_good]
        return [
            replace(reading, is_made_up_for=True)
            if reading.has_failed and self._is_made_up_for(photograph, reading, good)
            else reading
            for photograph, reading in read
        ]

    @cached_property
    def concerns(self) -> tuple[str, ...]:
        """All that a ruling answers, besides the photographs. A new one opens the case again."""
        particulars = self.particulars
        referrals = (
            f"refer {photograph.subject} {reading.urgency}"
            for photograph in self.photographs
            if (reading := self._by_model(photograph)).decision == "refer"
        )
        concerns = [*self.gaps, *referrals, *(doubt.key for doubt in particulars.doubts)]
        if particulars.referred_before:
            concerns.append(Problem.REFERRED_BEFORE.value)
        return tuple(concerns)

    @property
    def gaps(self) -> tuple[str, ...]:
        """The concerns that even a blind reader is shown."""
        gaps = [f"missing {row.file}" for row in self.particulars.missing if row.file]
        if self.particulars.identity.person:
            seen = {photograph.eye for photograph in self.photographs}
            gaps += [f"no {eye} eye" for eye in EYES if eye not in seen]
        return tuple(gaps)

    @property
    def open_doubts(self) -> tuple[Doubt, ...]:
        return () if self.is_ruled or self.as_given else self.particulars.doubts

    @property
    def is_ruled(self) -> bool:
        return bool(self.ruling and self.ruling.said.decision)

    @property
    def is_read(self) -> bool:
        """Whether a person has set the outcome, or graded every picture."""
        pictures = [photograph for photograph in self.photographs if photograph.has_picture]
        return self.is_ruled or (bool(pictures) and all(map(self.grades_of, pictures)))

    @cached_property
    def rulings(self) -> list[Review[Ruling]]:
        """Those that nobody has taken back. An arbiter also does so by grading every picture."""
        rulings = standing(of_kind(self.reviews, Ruling))
        if not rulings:
            return []
        by_arbiter = [
            {n for grade in self.grades_of(p) if grade.stage == "arbitration" for n in grade.shown}
            for p in self.photographs
            if p.has_picture
        ]
        overruled = set.intersection(*by_arbiter) if by_arbiter else set()
        return [r for r in rulings if r.stage == "arbitration" or r.id not in overruled]

    @cached_property
    def ruling(self) -> Review[Ruling] | None:
        """The gravest of those that were given on the case as it now is."""
        holding = [ruling for ruling in self.rulings if self.as_given or self._holds(ruling)]
        return min(holding, key=lambda r: (not r.said.decision, _rank_of(r.said)), default=None)

    @cached_property
    def standing_requests(self) -> list[tuple[Review[RetakeRequest], Eye]]:
        """Each request for a retake that has not been withdrawn, with the eye that it is now of."""
        by_eye: dict[Eye, list[Review[RetakeRequest]]] = {}
        for request in of_kind(self.reviews, RetakeRequest):
            followed = {p.eye for p in self.photographs if p.subject in request.subjects}
            is_following = request.said.had_photographs and followed
            for eye in followed if is_following else [request.said.eye]:
                by_eye.setdefault(eye or request.said.eye, []).append(request)
        return [
            (request, eye)
            for eye, requests in by_eye.items()
            for request in standing(requests)
            if request.said.is_wanted
        ]

    @cached_property
    def asked_again(self) -> set[Eye]:
        """The eyes of the requests that no good photograph has met."""
        return {eye for request, eye in self.standing_requests if not self._is_met(request, eye)}

    def grades_of(self, photograph: Photograph) -> list[Review[Grade]]:
        """Those that stand."""
        return standing([g for g in self._grades if photograph.subject in g.subjects])

    def marks_of(self, photograph: Photograph, finding: Finding) -> list[Review[Mark]]:
        own = (mark for mark in self._marks if photograph.subject in mark.subjects)
        return standing([mark for mark in own if mark.said.finding == finding])

    def is_marked(self, photograph: Photograph, finding: Finding) -> bool:
        return any(mark.said.is_seen for mark in self.marks_of(photograph, finding))

    @cached_property
    def _grades(self) -> list[Review[Grade]]:
        return of_kind(self.reviews, Grade)

    @cached_property
    def _marks(self) -> list[Review[Mark]]:
        return of_kind(self.reviews, Mark)

    def _by_model(self, photograph: Photograph) -> Reading:
        reading = by_model(photograph.eye, photograph.result)
        if photograph.id in self.particulars.undated:
            reading = replace(reading, problems=(*reading.problems, Problem.UNDATED))
        earlier = photograph.earlier_referral
        if earlier and rank("refer", earlier) < rank(reading.decision, reading.urgency):
            urgency = earlier if self.task.is_retinopathy else None
            return referring(reading, urgency, Problem.REFERRED_BEFORE)
        return reading

    def _reading(self, photograph: Photograph) -> Reading:
        model = self._by_model(photograph)
        if not self.reviews:
            return model
        grades = [grade.said for grade in self.grades_of(photograph)]
        marked = [finding for finding in FINDINGS if self.is_marked(photograph, finding)]
        reading = by_reviewers(model, grades, marked, self.task)
        is_answered = any(photograph.subject in g.subjects and not g.hidden for g in self._grades)
        if model.decision != "refer" or is_answered or self.as_given:
            return reading
        if reading.decision == "refer":
            return referring(reading, model.urgency)
        return referring(reading, model.urgency, *model.problems, Problem.MODEL_REFERS)

    def _holds(self, ruling: Review[Ruling]) -> bool:
        answers = set(ruling.said.answers)
        answers.update(doubt.key for doubt in self.particulars.doubts if doubt.problem in answers)
        if not self._has_seen_all(ruling) or not answers.issuperset(self.concerns):
            return False
        unseen = [r for r in self.reviews if r.id not in ruling.shown]
        for photograph in self.photographs:
            grades = [g.said for g in self.grades_of(photograph) if g in unseen]
            marks = (m for f in FINDINGS for m in self.marks_of(photograph, f) if m in unseen)
            marked = [mark.said.finding for mark in marks if mark.said.is_seen]
            said = by_reviewers(Reading(photograph.eye, None), grades, marked, self.task)
            if rank(said.decision, said.urgency) < _rank_of(ruling.said):
                return False
        return True

    def _has_seen_all(self, review: AnyReview) -> bool:
        subjects = {subject for subject in review.subjects if not subject.startswith("=")}
        return subjects == {photograph.subject for photograph in self.photographs}

    def _original(self, photograph: Photograph) -> int:
        return self.particulars.originals.get(photograph.id, photograph.id)

    def _is_met(self, request: Review[RetakeRequest], eye: Eye) -> bool:
        return any(
            reading.is_good
            and photograph.eye == eye
            and self._original(photograph) > request.newest
            for photograph, reading in zip(self.photographs, self.readings, strict=True)
        )

    def _is_made_up_for(
        self, failed: Photograph, reading: Reading, good: Sequence[Photograph]
    ) -> bool:
        by_id = {photograph.id: photograph for photograph in self.photographs}

        def mends(retake: Photograph) -> bool:
            # A copy is as old as its original, and cannot overrule what a reviewer said of that.
            original = by_id.get(self._original(retake), retake)
            if original.id == self._original(failed):
                return Problem.UNGRADABLE not in reading.problems
            if reading.is_unseen:  # It may be another field, so it is not enough to follow it.
                return retakes.arrived_after(original, failed)
            is_match = tuple(sorted([failed.id, retake.id])) in self.particulars.matches
            return is_match or retakes.came_after(original, failed)

        # A photograph of an unknown eye may be of either.
        eyes = [failed.eye] if failed.eye else EYES
        return all(any(mends(retake) for retake in good if retake.eye == eye) for eye in eyes)


def _rank_of(ruling: Ruling) -> int:
    return rank(ruling.decision, ruling.urgency)
