"""From what is known of a visit to its outcome. Nothing else decides, and this reads no file.

A person is cleared only on proof that both eyes were seen, are theirs and are from this visit,
and that nothing else of theirs is unread or unexplained.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from funduscope.grading.conclusion import PROLIFERATIVE, SEVERE
from funduscope.grading.problems import FAULTS, MACULA, UNREAD
from funduscope.grading.result import DECISIONS, URGENCIES, Decision, Result, Urgency
from funduscope.grading.task import Task
from funduscope.photos.header import Eye
from funduscope.record import reasons
from funduscope.record.facts import EYES, EyeGrade, Retake, Ruling

# Such a file may have shown anything, so no other photograph makes up for it.
UNSEEN = frozenset({*UNREAD, "several-eyes", "file-missing"})
CANNOT_CLEAR = frozenset({*FAULTS, *MACULA, *reasons.UNPLACED, "ungradable"})
ALARMS: tuple[Decision, ...] = ("refer", "review")


@dataclass(frozen=True)
class Reading:
    """The model's or a reviewer's answer on one photograph, or on a listed file that is missing."""

    eye: Eye
    decision: Decision | None
    grade: int | None = None
    urgency: Urgency | None = None
    problems: tuple[str, ...] = ()
    side: Eye = ""
    inverts: bool | None = None
    """Whether its camera inverts pictures. None until enough of them have been seen."""


@dataclass(frozen=True)
class EyeOutcome:
    decision: Decision | None
    grade: int | None
    needs_retake: bool
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    decision: Decision | None
    """None for a model that has no referable class."""
    urgency: Urgency | None
    retake: Retake
    eyes: dict[Eye, EyeOutcome]
    """The right and the left, and under "" any photographs of an unknown eye."""
    problems: tuple[str, ...]
    """Those of the visit as a whole."""
    readings: tuple[Reading, ...]
    """In the order given, with what the visit as a whole shows about each."""

    @property
    def reason(self) -> str:
        if "person-unknown" in self.problems:
            own = [code for each in self.readings for code in each.problems]
            return reasons.describe([*self.problems, *own])
        by_eye = {eye: each.problems for eye, each in self.eyes.items()}
        cleared = "neither eye is referable" if self.decision == "no-refer" else ""
        return "; ".join(filter(None, [cleared, reasons.describe_visit(self.problems, by_eye)]))


def by_model(eye: Eye, result: Result) -> Reading:
    return Reading(eye, result.decision, result.grade, result.urgency, result.problems, result.side)


def by_reviewer(reading: Reading, said: EyeGrade, task: Task) -> Reading:
    """A grade settles what the photograph shows, but not whose it is or what else was lost."""
    seen = {"ungradable": said.grade is None, "seen-oedema": said.oedema, "seen-other": said.other}
    kept = UNSEEN | reasons.MISFILED.keys() | reasons.UNPLACED.keys()
    codes = [code for code in reading.problems if code in kept] + [c for c in seen if seen[c]]
    decision: Decision | None = "no-refer" if task.referable else None
    urgency: Urgency | None = None
    if said.grade in task.referable or said.oedema or said.other:
        decision = "refer"
        if task.is_retinopathy:
            soon = said.grade == SEVERE or said.oedema
            urgency = "urgent" if said.grade == PROLIFERATIVE else "soon" if soon else "routine"
    elif said.grade is None:
        decision = "retake"
    return replace(
        reading, decision=decision, grade=said.grade, urgency=urgency, problems=tuple(codes)
    )


def decide(
    readings: Sequence[Reading],
    problems: Sequence[str] = (),
    ruling: Ruling | None = None,
    person_known: bool = True,
) -> Outcome:
    """`problems` are those of the visit as a whole, from `reasons.UNSETTLED`."""
    reversed_alike = _are_reversed_alike(readings)
    readings = [_checked(each, reversed_alike) for each in readings]
    stated = {each.eye for each in readings}
    eyes = {
        eye: _eye_outcome(eye, [each for each in readings if each.eye == eye])
        for eye in (*EYES, "")
        if eye in stated or (eye and person_known)
    }
    codes = list(problems)
    if person_known:
        decision = gravest([each.decision for each in eyes.values()] + ["review"] * bool(problems))
        codes += ["sides-reversed"] * reversed_alike
        codes += ["eye-unknown"] * ("" in eyes and not eyes[""].problems)
    else:
        decision = gravest(each.decision for each in readings)
        codes.append("person-unknown")
    if any(each.grade is not None and each.decision is None for each in readings):
        decision = None
    retake = _retake([eye for eye in eyes if eyes[eye].needs_retake and (eye or person_known)])
    urgency = min(
        filter(None, (each.urgency for each in readings)), key=URGENCIES.index, default=None
    )
    outcome = Outcome(decision, urgency, retake, eyes, tuple(codes), tuple(readings))
    return _ruled(outcome, ruling) if ruling else outcome


def gravest(decisions: Iterable[Decision | None]) -> Decision | None:
    return min(filter(None, decisions), key=DECISIONS.index, default=None)


def gravity(outcome: Outcome) -> int:
    """Lower is graver. This is the order of a worklist."""
    return rank(outcome.decision, outcome.urgency)


def rank(decision: Decision | None, urgency: Urgency | None) -> int:
    within = URGENCIES.index(urgency or "routine")
    return len(URGENCIES) * DECISIONS.index(decision or "no-refer") + within


def _is_contradicted(reading: Reading) -> bool:
    differs = reading.side != reading.eye
    return bool(reading.eye and reading.side) and differs != bool(reading.inverts)


def _are_reversed_alike(readings: Sequence[Reading]) -> bool:
    """Both eyes are contradicted, by a camera that may simply invert its pictures."""
    sure = [each for each in readings if each.eye and each.side]
    all_alike = all(each.inverts is None and _is_contradicted(each) for each in sure)
    return all_alike and {each.eye for each in sure if each.decision != "retake"} == set(EYES)


def _checked(reading: Reading, reversed_alike: bool) -> Reading:
    if _is_contradicted(reading) and not reversed_alike:
        reading = replace(reading, problems=(*reading.problems, "side-conflict"))
    if reading.decision and not reasons.MISFILED.keys().isdisjoint(reading.problems):
        return replace(reading, decision=gravest([reading.decision, "review"]))
    return reading


def _eye_outcome(eye: Eye, readings: Sequence[Reading]) -> EyeOutcome:
    alarm = gravest(each.decision for each in readings if each.decision in ALARMS)
    blocking = [each for each in readings if _blocks(each)]
    seen = any(
        each.grade is not None and CANNOT_CLEAR.isdisjoint(each.problems) for each in readings
    )
    # An unknown eye needs no photograph, and a referred one needs no better one.
    wanting = bool(eye) and not seen and alarm != "refer"
    needs_retake = wanting or bool(blocking)

    telling = readings if wanting else [e for e in readings if _blocks(e) or e.decision in ALARMS]
    found = {code for each in telling for code in each.problems}
    codes = ["referable"] if alarm == "refer" else []
    found -= {"unsure"} if alarm == "refer" else set()  # Another photograph has settled that.
    if wanting and found != {"file-missing"}:
        codes.append("no-usable-photograph" if readings else "no-photograph")
    codes += [code for code in reasons.WORDING if code in found]
    grade = max((each.grade for each in readings if each.grade is not None), default=None)
    decision = alarm or ("retake" if needs_retake else "no-refer")
    undecided = any(each.grade is not None and each.decision is None for each in readings)
    return EyeOutcome(None if undecided else decision, grade, needs_retake, tuple(codes))


def _blocks(reading: Reading) -> bool:
    """Whether the eye stays uncleared even beside a good photograph of it."""
    unplaced = not reasons.UNPLACED.keys().isdisjoint(reading.problems)
    return not UNSEEN.isdisjoint(reading.problems) or (unplaced and reading.decision == "retake")


def _retake(eyes: Sequence[Eye]) -> Retake:
    return "" if not eyes else eyes[0] if len(eyes) == 1 and eyes[0] else "both"


def _ruled(outcome: Outcome, ruling: Ruling) -> Outcome:
    decision = ruling.decision or outcome.decision
    retake = outcome.retake if ruling.retake is None else ruling.retake
    if ruling.decision == "no-refer" and ruling.retake is None:
        retake = ""
    if decision == "no-refer" and retake:
        decision = "retake"
    if decision == "retake" and not retake:
        retake = outcome.retake or "both"
    urgency = (ruling.urgency or outcome.urgency or "routine") if decision == "refer" else None
    codes = ["ruled"] * bool(ruling.decision) + ["retake-asked"] * bool(ruling.retake)
    eyes = dict(outcome.eyes)
    for eye, own in outcome.eyes.items():
        asked = bool(eye) and retake in (eye, "both")
        # No eye may say something graver than the visit, or be cleared and wanted again.
        if gravest([own.decision, decision]) != decision:
            own = replace(own, decision="no-refer" if own.grade is not None else None, problems=())
        if asked and own.decision in ("no-refer", None):
            own = replace(own, decision="retake")
        eyes[eye] = replace(own, needs_retake=asked)
    return Outcome(decision, urgency, retake, eyes, (*outcome.problems, *codes), outcome.readings)
