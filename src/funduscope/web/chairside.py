"""A page for the camera's room, which shows the person now being photographed and nobody else."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import flask

from funduscope.clinic.chair import Chair
from funduscope.grading import problems
from funduscope.grading.problems import NO_MACULA, Effect, Problem, with_effect
from funduscope.photos.header import name_parts
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.views.summary import notice_for
from funduscope.views.visit import EyeView, VisitView, view_of
from funduscope.web.pages import render

# The doubts that the photographer can put right.
MISTAKES = (Problem.SIDE_CONFLICT, Problem.FILED_TWICE)


def chairside(
    results: Path,
    chair: Chair,
    reviewer: str,
    is_arriving: Callable[[], bool],
    trouble: Callable[[], str],
) -> flask.Blueprint:
    routes = flask.Blueprint("chairside", __name__)

    @routes.get("/chairside")
    def page() -> str:
        with Record(results) as record:
            notice = notice_for(record.settings())
        return render("chairside.html", notice=notice)

    @routes.get("/chairside/now")
    def now() -> dict[str, Any]:
        # Asked before the record is, so that a photograph is always in one or the other.
        arriving, warning = is_arriving(), trouble()
        with Record(results) as record:
            visit = chair.visit(record)
            shown = describe(record, visit, arriving or bool(warning)) if visit else None
            if visit and shown and shown["outcome"]:
                record.reviews.flag("revealed", (p.subject for p in visit.pictures), reviewer)
        return {"arriving": arriving, "trouble": warning, "person": shown}

    @routes.post("/chairside/next")
    def next_person() -> dict[str, Any]:
        chair.clear()
        return {}

    return routes


def describe(record: Record, visit: Visit, is_unsure: bool) -> dict[str, Any] | None:
    """`is_unsure` says that a photograph may be on its way, of this person or of the next."""
    view = view_of(record, visit)
    eyes = [_eye(view, eye) | {"title": eye.title} for eye in view.eyes]
    is_finished = not any(eye["state"] in ("missing", "again") for eye in eyes)
    if not visit.photographs or (is_unsure and is_finished):
        return None
    is_told = is_finished or view.outcome.decision == "refer"
    family, *given = name_parts(visit.identity.name)
    return {
        "id": visit.identity.person or "Person not known",
        "name": " ".join(filter(None, [*given[:2], family])) or view.file,
        "eyes": eyes,
        "outcome": _outcome(view) if is_told and not is_unsure else None,
    }


def _eye(view: VisitView, eye: EyeView) -> dict[str, str]:
    outcome = eye.outcome
    if not eye.read or Problem.FILE_MISSING in outcome.problems:
        return {"state": "missing", "advice": ""}
    latest, reading = eye.read[-1]
    of_filing = sorted({doubt.problem for doubt in view.doubts if latest.id in doubt.photographs})
    mistakes = [problem for problem in of_filing if problem in MISTAKES]
    faults = [
        *with_effect(reading.problems, Effect.UNREAD, Effect.UNSEEN, Effect.UNFIT, Effect.FAULT),
        *NO_MACULA.intersection(reading.problems),
        *mistakes,
    ]
    if faults and (outcome.needs_retake or mistakes or not view.person):
        # A refusal has words of its own, which name the very fault.
        is_refused = latest.result.status != "graded"
        advice = latest.result.reason if is_refused else problems.describe(faults)
        return {"state": "again", "advice": advice}
    if Problem.RETAKE_ASKED in view.outcome.problems and outcome.needs_retake:
        return {"state": "again", "advice": Problem.RETAKE_ASKED.words}
    if outcome.needs_retake:  # Such as for an earlier file that was unreadable.
        return {"state": "doubtful", "advice": problems.describe(outcome.problems)}
    if doubts := [*of_filing, *with_effect(reading.problems, Effect.BORDERLINE, Effect.UNFAMILIAR)]:
        return {"state": "doubtful", "advice": problems.describe(doubts)}
    return {"state": "good", "advice": f"{len(eye.read)} taken"}


def _outcome(view: VisitView) -> dict[str, str]:
    decision, headline = view.outcome.decision, view.headline
    if not view.person and decision != "refer":
        decision, headline = "review", "No outcome until the person is known"
    elif decision == "retake":
        headline = "Incomplete: a reviewer must look"
    about = "Reviewed by a person" if view.reviewed else "Automatic result, not yet reviewed"
    return {"decision": decision or "", "headline": headline, "about": about}
