"""From a visit's readings to its outcome.

A person is cleared only on proof that both eyes were seen, are theirs and are from this visit,
and that nothing else of theirs is unread or unexplained.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from funduscope.grading.problems import Problem, describe, in_order
from funduscope.grading.result import Decision, Urgency
from funduscope.photos.header import Eye
from funduscope.policy.facts import EYES
from funduscope.policy.readings import ALARMS, MARKED, Reading, gravest, most_urgent, rank
from funduscope.policy.reviews import Finding, Ruling

Retake = Literal["left", "right", "both", ""]
Presence = Literal["present", "possible", "not seen", "not assessed"]
_SURE: dict[Finding, set[str]] = {"oedema": {Problem.OEDEMA}, "other": set()}
_POSSIBLE: dict[Finding, str] = {"oedema": Problem.POSSIBLE_OEDEMA, "other": Problem.OTHER_DISEASE}


@dataclass(frozen=True)
class EyeOutcome:
    decision: Decision | None
    grade: int | None
    urgency: Urgency | None
    needs_retake: bool
    problems: tuple[str, ...]
    oedema: Presence
    other: Presence


@dataclass(frozen=True)
class Outcome:
    decision: Decision | None
    """None for a model that has no referable class."""
    urgency: Urgency | None
    eyes: dict[Eye, EyeOutcome]
    """The right and the left, and under "" any photographs of an unknown eye."""
    problems: tuple[str, ...]
    """Those of the visit as a whole."""
    readings: tuple[Reading, ...]

    @property
    def gravity(self) -> int:
        return rank(self.decision, self.urgency)

    @property
    def retake(self) -> Retake:
        is_known = Problem.PERSON_UNKNOWN not in self.problems
        eyes = [eye for eye, own in self.eyes.items() if own.needs_retake and (eye or is_known)]
        return "" if not eyes else eyes[0] if len(eyes) == 1 and eyes[0] else "both"

    @property
    def reason(self) -> str:
        if Problem.PERSON_UNKNOWN in self.problems:
            return describe([*self.problems, *(c for r in self.readings for c in r.problems)])
        parts = ["neither eye is referable"] if self.decision == "no-refer" else []
        for eye, own in self.eyes.items():
            if own.problems:
                parts.append(f"{eye or 'unknown'} eye: {describe(own.problems)}")
        return "; ".join(filter(None, [*parts, describe(self.problems)]))


def decide(readings: Sequence[Reading], person_known: bool = True) -> Outcome:
    """From the photographs alone."""
    stated = {reading.eye for reading in readings}
    eyes = {
        eye: _eye_outcome(eye, [reading for reading in readings if reading.eye == eye])
        for eye in (*EYES, "")
        if eye in stated or (eye and person_known)
    }
    problems: tuple[str, ...] = ()
    if person_known:
        decision = gravest(own.decision for own in eyes.values())
        if "" in eyes and not eyes[""].problems:
            problems = (Problem.EYE_UNKNOWN,)
    else:
        decision = gravest(reading.decision for reading in readings)
        problems = (Problem.PERSON_UNKNOWN,)
    if _is_undecided(readings):
        decision = None
    urgency = most_urgent(own.urgency for own in eyes.values())
    return Outcome(decision, urgency, eyes, problems, tuple(readings))


def remarking(outcome: Outcome, *problems: str) -> Outcome:
    return replace(outcome, problems=in_order([*outcome.problems, *problems]))


def doubted(outcome: Outcome, problems: Collection[str]) -> Outcome:
    """While the filing is in doubt, no eye is cleared."""
    if not problems or outcome.decision is None:
        return remarking(outcome, *problems)
    eyes = {
        eye: replace(own, decision="review") if own.decision == "no-refer" else own
        for eye, own in outcome.eyes.items()
    }
    decision = gravest([outcome.decision, "review"])
    return remarking(replace(outcome, decision=decision, eyes=eyes), *problems)


def ruled(outcome: Outcome, ruling: Ruling) -> Outcome:
    """By a reviewer who was shown all that there is."""
    decision = ruling.decision or outcome.decision
    is_waived = ruling.no_retake or ruling.decision == "no-refer"
    eyes = {}
    for eye, own in outcome.eyes.items():
        if gravest([own.decision, decision]) != decision:  # No eye is graver than its visit.
            own = replace(own, decision=None if own.grade is None else "no-refer", problems=())
        urgency = own.urgency if own.decision == "refer" else None
        eyes[eye] = replace(own, urgency=urgency, needs_retake=own.needs_retake and not is_waived)
    urgency = (ruling.urgency or outcome.urgency or "routine") if decision == "refer" else None
    outcome = replace(outcome, decision=decision, urgency=urgency, eyes=eyes)
    return remarking(outcome, Problem.RULED) if ruling.decision else outcome


def at_least(outcome: Outcome, decision: Decision | None, urgency: Urgency | None) -> Outcome:
    decision = gravest([outcome.decision, decision])
    urgency = most_urgent([outcome.urgency, urgency]) if decision == "refer" else None
    return replace(outcome, decision=decision, urgency=urgency)


def wanting_again(outcome: Outcome, asked: Collection[Eye]) -> Outcome:
    if not asked:
        return outcome
    eyes = {
        eye: replace(own, decision=gravest([own.decision, "retake"]), needs_retake=True)
        if eye in asked
        else own
        for eye, own in outcome.eyes.items()
    }
    return remarking(at_least(replace(outcome, eyes=eyes), "retake", None), Problem.RETAKE_ASKED)


def _eye_outcome(eye: Eye, readings: Sequence[Reading]) -> EyeOutcome:
    counting = [reading for reading in readings if not reading.is_made_up_for]
    alarm = gravest(reading.decision for reading in counting if reading.decision in ALARMS)
    is_seen = any(reading.shows_eye for reading in counting)
    # An unknown eye needs no photograph, and a referred one needs no better one.
    is_wanting = bool(eye) and not is_seen and alarm != "refer"
    lost = [reading for reading in counting if reading.is_unseen]
    failed = [r for r in counting if r.has_failed and r.decision == "retake" and alarm != "refer"]
    needs_retake = is_wanting or bool(lost or failed)

    telling = counting if is_wanting else [*lost, *failed]
    telling = telling + [reading for reading in counting if reading.decision in ALARMS]
    problems = {code for reading in telling for code in reading.problems}
    if alarm == "refer":
        problems = problems - {Problem.UNSURE} | {Problem.REFERABLE}
    if is_wanting and problems != {Problem.FILE_MISSING}:
        problems.add(Problem.NO_USABLE_PHOTOGRAPH if readings else Problem.NO_PHOTOGRAPH)
    elif is_seen and any(not reading.is_unseen for reading in failed):
        problems.add(Problem.FAILED_LAST)
    decision = alarm or ("retake" if needs_retake else "no-refer")
    return EyeOutcome(
        decision=None if _is_undecided(readings) else decision,
        grade=max((r.grade for r in counting if r.grade is not None), default=None),
        urgency=most_urgent(reading.urgency for reading in counting),
        needs_retake=needs_retake,
        problems=in_order(problems),
        oedema=_presence("oedema", counting),
        other=_presence("other", counting),
    )


def _presence(finding: Finding, readings: Sequence[Reading]) -> Presence:
    problems = {code for reading in readings for code in reading.problems}
    if problems & {MARKED[finding], *_SURE[finding]}:
        return "present"
    if _POSSIBLE[finding] in problems:
        return "possible"
    return "not seen" if any(finding in r.assessed for r in readings) else "not assessed"


def _is_undecided(readings: Sequence[Reading]) -> bool:
    return any(reading.grade is not None and reading.decision is None for reading in readings)
