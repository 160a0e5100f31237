"""What one photograph shows, by the model or by the reviewers who have the last word on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from funduscope.grading.conclusion import urgency_of
from funduscope.grading.problems import Effect, Problem, with_effect
from funduscope.grading.result import DECISIONS, URGENCIES, Decision, Result, Urgency
from funduscope.grading.task import Task
from funduscope.photos.header import Eye
from funduscope.policy.reviews import Finding, Grade

ALARMS: tuple[Decision, ...] = ("refer", "review")
MARKED: dict[Finding, Problem] = {"oedema": Problem.SEEN_OEDEMA, "other": Problem.SEEN_OTHER}
# The model's signs of each finding, the surest first.
SIGNS: dict[Finding, tuple[Problem, ...]] = {
    "oedema": (Problem.OEDEMA, Problem.POSSIBLE_OEDEMA),
    "other": (Problem.OTHER_DISEASE,),
}


@dataclass(frozen=True)
class Reading:
    """Of one photograph, or of a listed file that is missing."""

    eye: Eye
    decision: Decision | None
    grade: int | None = None
    urgency: Urgency | None = None
    problems: tuple[str, ...] = ()
    assessed: frozenset[Finding] = frozenset()
    is_made_up_for: bool = False

    def has(self, *effects: Effect) -> bool:
        return bool(with_effect(self.problems, *effects))

    @property
    def is_unseen(self) -> bool:
        return self.has(Effect.UNREAD, Effect.UNSEEN)

    @property
    def has_failed(self) -> bool:
        """It should have shown the eye, and does not. Nor does it show disease."""
        if self.decision == "refer" or self.has(Effect.SIGN, Effect.UNFAMILIAR):
            return False
        if Problem.NOT_COLOUR in self.problems:  # Another kind of picture, taken on purpose.
            return False
        return self.is_unseen or self.has(Effect.UNFIT, Effect.FAULT, Effect.BORDERLINE)

    @property
    def shows_eye(self) -> bool:
        return self.grade is not None and not self.has(Effect.FAULT, Effect.CANNOT_CLEAR)

    @property
    def is_good(self) -> bool:
        return self.shows_eye and not self.is_unseen and not self.has(Effect.BORDERLINE)


def gravest(decisions: Iterable[Decision | None]) -> Decision | None:
    return min(filter(None, decisions), key=DECISIONS.index, default=None)


def most_urgent(urgencies: Iterable[Urgency | None]) -> Urgency | None:
    return min(filter(None, urgencies), key=URGENCIES.index, default=None)


def rank(decision: Decision | None, urgency: Urgency | None) -> int:
    """Lower is graver. This is the order of a worklist."""
    within = URGENCIES.index(urgency or "routine")
    return len(URGENCIES) * DECISIONS.index(decision or "no-refer") + within


def by_model(eye: Eye, result: Result) -> Reading:
    assessed: set[Finding] = set()
    if result.p_oedema is not None and result.macula is not False:
        assessed.add("oedema")
    if result.p_other is not None:
        assessed.add("other")
    return Reading(
        eye, result.decision, result.grade, result.urgency, result.problems, frozenset(assessed)
    )


def referring(reading: Reading, urgency: Urgency | None, *problems: str) -> Reading:
    """The same, referred at least so urgently."""
    return replace(
        reading,
        decision="refer",
        urgency=most_urgent([reading.urgency, urgency]),
        problems=tuple(dict.fromkeys((*reading.problems, *problems))),
    )


def by_grade(model: Reading, said: Grade, task: Task) -> Reading:
    """A grade settles what the photograph shows, but not its date or what else was lost."""
    kept = with_effect(model.problems, Effect.UNREAD, Effect.UNSEEN)
    if Problem.UNDATED in model.problems:
        kept += (Problem.UNDATED,)
    if said.grade is None:
        return Reading(model.eye, "retake", problems=(*kept, Problem.UNGRADABLE))
    assessed = model.assessed if said.imported else frozenset(MARKED)
    decision: Decision | None = "no-refer" if task.referable else None
    reading = Reading(model.eye, decision, said.grade, None, kept, assessed)
    if said.grade in task.referable:
        return referring(reading, urgency_of(task, said.grade))
    return reading


def by_reviewers(
    model: Reading, grades: Sequence[Grade], marked: Sequence[Finding], task: Task
) -> Reading:
    """Of grades whose authors did not see each other's, the gravest stands."""
    readings = [by_grade(model, grade, task) for grade in grades] or [model]
    reading = min(readings, key=lambda r: (rank(r.decision, r.urgency), -(r.grade or 0)))
    for finding in marked:
        urgency = urgency_of(task, reading.grade, has_oedema=finding == "oedema")
        reading = referring(reading, urgency, MARKED[finding])
    # The model can be urgent below the top grade. To agree with its grade takes nothing back.
    agrees = reading.decision == "refer" and (reading.grade or 0) >= (model.grade or 0)
    return referring(reading, "urgent") if agrees and model.urgency == "urgent" else reading
