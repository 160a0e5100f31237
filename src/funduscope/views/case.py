"""A visit in the values that the scripts of the report and the review page draw."""

from collections.abc import Callable
from typing import Any

import msgspec

from funduscope.drawing.pictures import MAPS
from funduscope.grading.problems import Effect, Problem, describe, with_effect
from funduscope.grading.result import Region
from funduscope.photos.header import Eye, name_parts
from funduscope.photos.prepare import Frame
from funduscope.policy.doubts import Doubt
from funduscope.policy.facts import EYES, Photograph
from funduscope.policy.reviews import FINDINGS, STAGES, AnyReview
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.storage import printable
from funduscope.views.visit import EyeView, VisitView, view_of
from funduscope.views.words import Chip, chip_of, describe_review

CaseView = dict[str, Any]
Stem = Callable[[Photograph], str | None]
"""Where a photograph's pictures are, less their endings."""
SAID_ELSEWHERE = (Problem.RULED, Problem.RETAKE_ASKED, Problem.READERS_DISAGREE)
SELF_EVIDENT = (Problem.REFERABLE, Problem.NO_PHOTOGRAPH, Problem.NO_USABLE_PHOTOGRAPH)


def describe_model(record: Record) -> dict[str, Any]:
    settings = record.settings()
    return {
        "name": settings.name,
        "version": record.fact("model"),
        "classes": settings.task.classes,
        "referable": settings.task.referable,
        "is_fundus": settings.task.is_fundus,
        "has_disease_map": bool(settings.task.diseased),
        "thresholds": msgspec.to_builtins(settings.thresholds),
    }


def plain_row(visit: Visit) -> CaseView:
    """A line of a worklist, with nothing of any answer."""
    return {"key": visit.key, "title": visit.title, "visit": visit.label}


def answered_row(visit: Visit, view: VisitView) -> CaseView:
    chip = chip_of(view.outcome.decision, view.outcome.urgency)
    if view.outcome.decision == "no-refer" and not view.person:
        chip = Chip(tone="plain", words="Nobody known")
    return plain_row(visit) | {"chip": chip, "about": _about(view), "reviewed": view.reviewed}


def plain_case(visit: Visit, stem: Stem) -> CaseView:
    """Who it is and their photographs, with nothing of any answer."""
    who, stated = visit.identity, {photograph.eye for photograph in visit.photographs}
    eyes: list[Eye] = [eye for eye in (*EYES, "") if eye in stated or (eye and visit.person)]
    return plain_row(visit) | {
        "person": who.person,
        "name": " ".join(" ".join(name_parts(who.name)).split()),
        "born": who.birth_date,
        "accession": who.accession,
        "eyes": [
            {"eye": eye, "photos": [plain_photo(photo, stem) for photo in visit.of_eye(eye)]}
            for eye in eyes
        ],
    }


def plain_photo(photograph: Photograph, stem: Stem) -> CaseView:
    frame = photograph.result.frame
    return {
        "id": photograph.id,
        "name": printable(photograph.path.name),
        "stem": stem(photograph) if frame else None,
        # Where the original lies around the square: its left, its top and its width.
        "original": frame and _rounded([*frame.to_square(0, 0), frame.width / frame.side], 5),
        "fault": "" if frame else photograph.result.reason,
    }


def answered_case(record: Record, visit: Visit, stem: Stem, regions: int | None = None) -> CaseView:
    """With at most this many regions of each kind on a photograph."""
    view = view_of(record, visit)
    case, outcome = plain_case(visit, stem) | answered_row(visit, view), view.outcome
    told = {*SAID_ELSEWHERE, *with_effect(outcome.problems, Effect.DOUBT)}
    of_visit: list[AnyReview] = [*visit.judgement.rulings, *view.notes]
    case["outcome"] = {
        "decision": outcome.decision,
        "retake": view.retake,
        "reason": describe(code for code in outcome.problems if code not in told),
        "open": view.open_sentence,
        "doubts": [doubt.words for doubt in view.doubts],
        "reviews": [describe_review(review, view.task) for review in of_visit],
    }
    for drawn, eye in zip(
        case["eyes"], (e for e in view.eyes if e.read or view.person), strict=True
    ):
        drawn["outcome"] = _eye_outcome(record, visit, view, eye)
        for photo, (photograph, reading) in zip(drawn["photos"], eye.read, strict=True):
            maps = zip(MAPS, record.files.has_levels(photograph.digest), strict=True)
            photo["answer"] = _answer(photograph, regions)
            photo["answer"]["maps"] = [kind for kind, is_there in maps if is_there]
            photo["made_up_for"] = reading.is_made_up_for
            photo["doubts"] = _doubts_on(photograph, view.doubts)
    return case


def _doubts_on(photograph: Photograph, doubts: tuple[Doubt, ...]) -> str:
    return describe({doubt.problem: 0 for doubt in doubts if photograph.id in doubt.photographs})


def _about(view: VisitView) -> str:
    """Why the case is on its list, in a few words."""
    outcome = view.outcome
    grades = [eye.outcome.grade for eye in view.eyes if eye.outcome.grade is not None]
    reasons = {
        "readers disagree": Problem.READERS_DISAGREE in outcome.problems,
        view.task.classes[max(grades, default=0)]: grades and outcome.decision != "retake",
        "oedema": view.eyes_with("oedema", "present"),
        "oedema?": view.eyes_with("oedema", "possible"),
        "other disease": view.eyes_with("other", "present"),
        "other disease?": view.eyes_with("other", "possible"),
        "filing in doubt": view.doubts,
        "referred before": Problem.REFERRED_BEFORE in view.problems,
        "retake both eyes"
        if outcome.retake == "both"
        else f"retake {outcome.retake}": outcome.retake,
    }
    return ", ".join(words for words, applies in reasons.items() if applies)


def _eye_outcome(record: Record, visit: Visit, view: VisitView, eye: EyeView) -> CaseView:
    outcome, is_placed = eye.outcome, bool(view.person and eye.eye)
    standing: list[AnyReview] = [*eye.grades, *eye.notes]
    said = {review.id: review for review in standing}
    for photograph in eye.photographs:
        # Each reader's grade stays in view, whoever has overruled it.
        for stage in STAGES if visit.was_read_twice else ():
            said |= {grade.id: grade for grade in visit.reading_of(stage).grades_of(photograph)}
        for finding in FINDINGS:
            said |= {
                m.id: m for m in visit.judgement.marks_of(photograph, finding) if m.said.is_seen
            }
    codes = outcome.problems
    if not is_placed and eye.shown and not eye.grades:  # No other photograph makes up for it.
        codes = (*codes, *eye.shown.result.problems)
    why = [_why_referred(record, view, eye)] if Problem.REFERABLE in codes else []
    why.append(describe(code for code in dict.fromkeys(codes) if code not in SELF_EVIDENT))
    findings = [("Oedema", outcome.oedema), ("Other disease", outcome.other)]
    is_told = is_placed or outcome.decision in ("refer", "review")
    return {
        "chip": chip_of(outcome.decision) if is_told else None,
        "grade": eye.grade,
        "by_model": bool(eye.shown and eye.shown.has_picture and not eye.grades),
        "findings": findings if view.task.is_fundus and eye.shown else [],
        "why": "; ".join(filter(None, why)),
        "reviews": [describe_review(said[number], view.task) for number in sorted(said)],
    }


def _why_referred(record: Record, view: VisitView, eye: EyeView) -> str:
    """Nothing, where a finding's own words say why."""
    task, photograph = view.task, eye.shown
    if eye.outcome.grade in task.referable:
        return f"referred for {eye.grade}"
    if photograph is None or eye.grades:
        return ""
    chance, limits = photograph.result.p_referable, record.settings(photograph.model).thresholds
    if chance is None or limits is None or chance < limits.refer:
        return ""
    disease = f"{task.classes[task.referable[0]]} or worse" if task.ordered else "referable disease"
    return (
        f"referred, as the chance of {disease} is {chance:.0%}, "
        f"and the model refers from {limits.refer:.0%}"
    )


def _answer(photograph: Photograph, most: int | None) -> CaseView:
    result, frame = photograph.result, photograph.result.frame
    return {
        "file": printable(photograph.path),
        "status": result.status,
        "reason": result.reason,
        "decision": result.decision,
        "grade": result.grade,
        "probabilities": _rounded(result.probabilities),
        "p_referable": _rounded(result.p_referable),
        "p_oedema": _rounded(result.p_oedema),
        "p_other": _rounded(result.p_other),
        "side": result.side,
        "macula": result.macula,
        "fovea": _rounded(frame.to_square(*result.fovea)) if frame and result.fovea else None,
        "uncertainty": _rounded(result.uncertainty),
        "conflict": _rounded(result.conflict),
        "heads": [
            [head.name, _rounded(head.probabilities), _rounded(head.uncertainty)]
            for head in result.heads
        ],
        "regions": [
            _region(region, frame, kind)
            for kind, regions in (("oedema", result.oedema_regions), ("disease", result.regions))
            for region in regions[:most]
            if frame
        ],
    }


def _rounded(values: Any, digits: int = 3) -> Any:
    if isinstance(values, int | float):
        return round(values, digits)
    return None if values is None else [round(float(value), digits) for value in values]


def _region(region: Region, frame: Frame, kind: str) -> list[float | str]:
    """Its centre and side in fractions of the square, then its share and its kind."""
    x, y = frame.to_square(region.x + region.width / 2, region.y + region.height / 2)
    side = max(region.width, region.height) / frame.side
    return [*_rounded((x, y, side, region.share), 4), kind]
