"""One person's visit: its photographs, its reviews, and how far its reading has come."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from funduscope.grading.problems import Problem, in_order
from funduscope.grading.result import Decision
from funduscope.grading.task import Task
from funduscope.photos.header import Eye
from funduscope.policy import outcome as outcomes
from funduscope.policy.facts import EYES, Identity, Photograph, person_key
from funduscope.policy.judgement import Judgement, Particulars
from funduscope.policy.outcome import Outcome
from funduscope.policy.readings import gravest
from funduscope.policy.reviews import (
    AnyReview,
    Correction,
    Grade,
    Mark,
    Note,
    RetakeRequest,
    Review,
    Ruling,
    Stage,
    of_kind,
    standing,
)
from funduscope.storage import printable


@dataclass(frozen=True)
class Visit:
    """A photograph of nobody known is a visit of its own."""

    key: str
    person: str
    """The id, with its scope added where another person has the same one."""
    particulars: Particulars
    files: tuple[Photograph, ...]
    """All that are filed here, with those that are skipped or retired."""
    history: tuple[AnyReview, ...]
    """Oldest first, with those that were undone."""
    task: Task
    revision: int = 0

    @property
    def identity(self) -> Identity:
        return self.particulars.identity

    @property
    def label(self) -> str:
        """The visit's date or name, or nothing."""
        return self.identity.visit

    @property
    def title(self) -> str:
        return self.person or printable(self.files[0].path.name)

    @cached_property
    def photographs(self) -> tuple[Photograph, ...]:
        """The files that count."""
        return tuple(file for file in self.files if file.counts)

    @cached_property
    def pictures(self) -> tuple[Photograph, ...]:
        """The photographs that can be looked at."""
        return tuple(photograph for photograph in self.photographs if photograph.has_picture)

    @cached_property
    def reviews(self) -> tuple[AnyReview, ...]:
        return tuple(review for review in self.history if not review.undone)

    @property
    def verdicts(self) -> list[AnyReview]:
        """The reviews that bear on the outcome."""
        return [
            r for r in self.reviews if isinstance(r.said, Grade | Mark | Ruling | RetakeRequest)
        ]

    @property
    def readings_as_given(self) -> list[AnyReview]:
        """Once both readers' verdicts are in, nobody can undo them."""
        return [r for r in self.verdicts if r.stage != "arbitration"] if self.was_read_twice else []

    @property
    def is_case(self) -> bool:
        return bool(self.person or self.photographs)

    @property
    def subjects(self) -> tuple[str, ...]:
        """Of a review of the whole visit. With no picture to follow, that follows the person."""
        subjects = list(dict.fromkeys(photograph.subject for photograph in self.photographs))
        if self.person and not self.pictures:
            subjects.append(person_key(self.identity.person))
        return tuple(subjects)

    def of_eye(self, eye: Eye) -> list[Photograph]:
        return [photograph for photograph in self.photographs if photograph.eye == eye]

    def judged_by(self, reviews: Iterable[AnyReview], as_given: bool = False) -> Judgement:
        return Judgement(self.photographs, self.particulars, tuple(reviews), self.task, as_given)

    def reading_of(self, stage: Stage) -> Judgement:
        """What one reader said, by itself."""
        return self.judged_by((r for r in self.reviews if r.stage == stage), as_given=True)

    @cached_property
    def judgement(self) -> Judgement:
        if not self.is_disputed:
            return self.judged_by(self.reviews)
        # Until the arbiter has read the whole case, nothing that a reader said is taken back.
        own = {review.id for review in self.reviews if review.stage == "arbitration"}
        return self.judged_by(
            replace(review, shown=tuple(own.intersection(review.shown)))
            if review.id in own
            else review
            for review in self.reviews
        )

    @cached_property
    def outcome(self) -> Outcome:
        """The one answer that every output shows."""
        outcome = self.judgement.outcome
        return (
            outcomes.remarking(outcome, Problem.READERS_DISAGREE) if self.is_disputed else outcome
        )

    @cached_property
    def model_outcome(self) -> Outcome:
        return self.judged_by(()).outcome if self.reviews else self.outcome

    def was_read_by(self, stage: Stage) -> bool:
        """Whether that reader finished with the photographs that there were at the time."""
        own = [review for review in self.reviews if review.stage == stage]
        if any(ruling.said.decision for ruling in standing(of_kind(own, Ruling))):
            return True
        graded: set[str] = set()
        for grade in of_kind(own, Grade):
            graded.update(grade.subjects)
            if graded >= {p.subject for p in self.pictures if p.id <= grade.newest}:
                return True
        return False

    @cached_property
    def was_read_twice(self) -> bool:
        return self.was_read_by("second") and self.was_read_by("first")

    @cached_property
    def is_read(self) -> bool:
        """Whether somebody has given their word on every photograph, even if more is to do."""
        ruled = (r for r in self.judgement.rulings if r.said.decision)
        return self.judgement.is_read or any(set(r.subjects) == set(self.subjects) for r in ruled)

    @cached_property
    def is_disputed(self) -> bool:
        """Whether two readers would act differently on an eye, and no arbiter has settled it."""
        if not self.was_read_twice or self.was_read_by("arbitration"):
            return False
        readings = self.reading_of("first"), self.reading_of("second")
        by_eye = not any(reading.is_ruled for reading in readings)

        def actions(outcome: Outcome) -> list[object]:
            eyes = outcome.eyes.values() if by_eye else ()
            return [outcome.gravity, *((eye.decision, eye.urgency) for eye in eyes)]

        return actions(readings[0].outcome) != actions(readings[1].outcome)

    @cached_property
    def left_to_do(self) -> str:
        """Empty once the outcome is a person's, with nothing left open."""
        judgement, outcome = self.judgement, self.outcome
        if self.is_disputed:
            return Problem.READERS_DISAGREE.words
        waiting = {p.eye for p in self.pictures if not judgement.grades_of(p)}
        if waiting and not judgement.is_ruled:
            eyes = " and ".join(f"the {e or 'unknown'} eye" for e in (*EYES, "") if e in waiting)
            return f"{eyes} {'has' if len(waiting) == 1 else 'have'} not been reviewed"
        if judgement.open_doubts:
            return "the filing is in doubt"
        is_unanswered = any(Problem.MODEL_REFERS in r.problems for r in outcome.readings)
        if is_unanswered and not judgement.is_ruled:
            return Problem.MODEL_REFERS.words
        if not judgement.is_read or outcome.decision == "review":
            return "a reviewer must set the outcome"
        return ""

    @property
    def is_reviewed(self) -> bool:
        return bool(self.reviews) and not self.left_to_do

    @property
    def still_open(self) -> str:
        """`left_to_do`, once somebody has begun to review the visit."""
        return self.left_to_do if self.verdicts else ""

    @property
    def needs_a_reader(self) -> bool:
        """A person whom the model has cleared is spared."""
        is_spared = self.person and self.outcome.decision == "no-refer" and not self.still_open
        return not (is_spared or self.is_reviewed or self.is_disputed)

    @property
    def returns_to_routine(self) -> bool:
        return any(ruling.said.routine for ruling in self.judgement.rulings)

    def notes(self, eye: Eye | None = None) -> list[Review[Note]]:
        """On an eye, or else on the visit. Only its author replaces a note."""
        subjects = {photograph.subject for photograph in self.of_eye(eye or "")}
        notes = [
            note
            for note in of_kind(self.reviews, Note)
            if (
                note.said.of_visit
                if eye is None
                else not note.said.of_visit and subjects & {*note.subjects}
            )
        ]
        return [note for note in notes if note.said.text and not _is_rewritten(note, notes)]

    def as_filed(self, photograph: Photograph) -> tuple[Decision | None, tuple[str, ...]]:
        """The model's decision on one photograph, and the problems that its filing adds."""
        doubts = [d.problem for d in self.particulars.doubts if photograph.id in d.photographs]
        undated = [Problem.UNDATED] if photograph.id in self.particulars.undated else []
        decision = photograph.result.decision
        if doubts and decision:
            decision = gravest([decision, "review"])
        return decision, in_order([*doubts, *undated])

    def joining(self, eye: Eye | None = None) -> Correction:
        """The correction that moves a photograph into this visit."""
        who = self.identity
        beside = self.photographs[0].id if self.photographs else None
        return Correction(who.person, who.visit, eye, who.scope, beside)


def _is_rewritten(note: Review[Note], notes: Sequence[Review[Note]]) -> bool:
    return any(
        later.reviewer == note.reviewer
        and note.id in later.shown
        and (note.said.of_visit or not set(note.subjects).isdisjoint(later.subjects))
        for later in notes
    )
