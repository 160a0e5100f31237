"""A page for the camera's room, which shows the person now being photographed and nobody else."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import flask

from funduscope.drawing.pages import templates
from funduscope.exports.statement import Statement, statement_of
from funduscope.grading import problems
from funduscope.photos.header import Eye, name_parts
from funduscope.record import reasons
from funduscope.record.store import Record
from funduscope.record.summary import notice_for
from funduscope.record.visit import Visit

# After so long without a photograph, someone else may be in the chair.
SHOWN_SECONDS = 180
# What the photographer can put right.
FAULTS = frozenset(
    {*problems.UNREAD, *problems.UNFIT, *problems.FAULTS, *problems.MACULA, "ungradable"}
    | {"side-conflict", "filed-twice"}
)


class _Seat(NamedTuple):
    photograph: int | None
    since: float


class Chair:
    def __init__(self) -> None:
        self._seat = _Seat(None, -math.inf)

    def seat(self, photograph: int | None, came_at: float) -> None:
        """A slow file of the person before does not bring them back."""
        if came_at >= self._seat.since:
            self._seat = _Seat(photograph, came_at)

    def clear(self) -> None:
        self.seat(None, time.monotonic())

    def visit(self, record: Record) -> Visit | None:
        photograph, since = self._seat
        is_recent = time.monotonic() - since < SHOWN_SECONDS
        return record.visit_with(photograph) if photograph and is_recent else None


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
        return templates.get_template("chairside.html").render(notice=notice)

    @routes.get("/chairside/now")
    def now() -> dict[str, Any]:
        # Asked before the record is, so that a photograph is always in one or the other.
        arriving, warning = is_arriving(), trouble()
        with Record(results) as record:
            visit = chair.visit(record)
            shown = describe(record, visit, arriving or bool(warning)) if visit else None
            if visit and shown and shown["outcome"]:
                subjects = [each.subject for each in visit.photographs]
                if any(reviewer not in record.marks("revealed", each) for each in subjects):
                    record.mark("revealed", subjects, reviewer)
        return {"arriving": arriving, "trouble": warning, "person": shown}

    @routes.post("/chairside/next")
    def next_person() -> dict[str, Any]:
        chair.clear()
        return {}

    return routes


def describe(record: Record, visit: Visit, is_unsure: bool) -> dict[str, Any] | None:
    """`is_unsure` says that a photograph may be on its way, of this person or of the next."""
    statement = statement_of(record, visit)
    eyes = [_eye(visit, each.eye) | {"title": each.title} for each in statement.eyes]
    is_finished = not any(each["state"] in ("missing", "again") for each in eyes)
    if not visit.photographs or (is_unsure and is_finished):
        return None
    is_told = is_finished or statement.outcome.decision == "refer"
    family, *given = name_parts(visit.identity.name)
    return {
        "id": visit.identity.person or "Person not known",
        "name": " ".join(filter(None, [*given[:2], family])) or statement.file,
        "eyes": eyes,
        "outcome": _outcome(statement) if is_told and not is_unsure else None,
    }


def _eye(visit: Visit, eye: Eye) -> dict[str, str]:
    outcome = visit.outcome.eyes[eye]
    pairs = zip(visit.photographs, visit.outcome.readings, strict=False)
    own = [(photograph, reading) for photograph, reading in pairs if reading.eye == eye]
    if not own or "file-missing" in outcome.problems:
        return {"state": "missing", "advice": ""}
    latest, reading = own[-1]
    faults = [code for code in reading.problems if code in FAULTS]
    is_misfiled = not reasons.MISFILED.keys().isdisjoint(set(faults) & set(outcome.problems))
    if faults and (outcome.needs_retake or is_misfiled or not visit.person):
        # A refusal has words of its own, which name the very fault.
        is_refused = latest.result.status != "graded"
        advice = latest.result.reason if is_refused else reasons.describe(faults)
        return {"state": "again", "advice": advice}
    if "retake-asked" in visit.outcome.problems and outcome.needs_retake:
        return {"state": "again", "advice": reasons.describe(["retake-asked"])}
    if outcome.needs_retake:  # Such as for an earlier file that was unreadable.
        return {"state": "doubtful", "advice": reasons.describe(outcome.problems)}
    if doubts := [code for code in reading.problems if code in problems.DOUBTS]:
        return {"state": "doubtful", "advice": reasons.describe(doubts)}
    return {"state": "good", "advice": f"{len(own)} taken"}


def _outcome(statement: Statement) -> dict[str, str]:
    decision, headline = statement.outcome.decision, statement.headline
    if not statement.person and decision != "refer":
        decision, headline = "review", "No outcome until the person is known"
    elif decision == "retake":
        headline = "Incomplete: a reviewer must look"
    about = "Reviewed by a person" if statement.reviewed else "Automatic result, not yet reviewed"
    return {"decision": decision or "", "headline": headline, "about": about}
