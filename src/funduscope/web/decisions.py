"""Check and store what a reviewer says of a case. To run inside `Record.writing`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from funduscope.errors import FunduscopeError
from funduscope.grading.result import Urgency
from funduscope.photos.header import Eye
from funduscope.policy.facts import EYES
from funduscope.policy.outcome import Retake
from funduscope.policy.reviews import (
    AnyReview,
    Finding,
    Grade,
    Mark,
    Note,
    RetakeRequest,
    Ruling,
    Said,
    Stage,
)
from funduscope.views.case import CaseView
from funduscope.web.blindness import ReviewerView, Version
from funduscope.web.case import history, outcome_form
from funduscope.web.eyes import EyeToGrade, eyes_to_grade

NoteText = Annotated[str, msgspec.Meta(max_length=2000)]
CHANGED = "This case has changed, so nothing was saved. Look at it again."
MAX_CHANGES_TOLD = 4


class Overtaken(Exception):
    """Someone has said or undone something meanwhile."""

    def __init__(self, changes: Sequence[CaseView]) -> None:
        self.changes = changes


class ReviewRequest(msgspec.Struct, kw_only=True):
    version: Version
    """Of the case that was on the screen."""
    picked: Literal["worklist", "search"] = "worklist"


class OnEye(ReviewRequest, kw_only=True):
    photos: list[int]
    marks: dict[Finding, bool] = msgspec.field(default_factory=dict)
    note: NoteText | None = None


class Graded(OnEye, kw_only=True):
    grade: int | None


class Ruled(ReviewRequest, kw_only=True):
    decision: Literal["refer", "retake", "no-refer"] | None = None
    urgency: Urgency | None = None
    retake: Retake | None = None
    """None for whichever eye needs it."""
    routine: bool = False
    note: NoteText = ""


def check_version(viewer: ReviewerView, seen: Version) -> None:
    if viewer.is_locked:
        raise FunduscopeError(
            "Another visit of this person waits for a blind grade. Do that first."
        )
    version = viewer.version
    if seen.stage != version.stage:
        raise FunduscopeError(
            "This reading was finished elsewhere meanwhile, so yours was not saved. Look again."
        )
    if seen.facts != version.facts:
        raise FunduscopeError(CHANGED)
    if seen.reviews != version.reviews:
        raise Overtaken(history(viewer)[:MAX_CHANGES_TOLD])


def remark(viewer: ReviewerView, given: OnEye) -> list[AnyReview]:
    """Marks and a note, with or without a grade."""
    eye = _eye(viewer, given.photos)
    said: list[Said] = [Mark(finding, is_seen) for finding, is_seen in given.marks.items()]
    if given.note is not None and given.note.strip() != eye.own_note:
        said.append(Note(given.note.strip()))
    return [viewer.say(fact, eye.subjects, given.picked) for fact in said]


def grade(viewer: ReviewerView, given: Graded) -> list[AnyReview]:
    if given.grade not in (None, *range(len(viewer.visit.task.classes))):
        raise FunduscopeError("There is no such grade.")
    eye = _eye(viewer, given.photos)
    if not all(map(viewer.record.picture, eye.photographs)):
        raise FunduscopeError(
            "A photograph of this eye cannot be shown, so it cannot be graded. "
            "Grade its folder again, or set the outcome."
        )
    return [*remark(viewer, given), viewer.say(Grade(given.grade), eye.subjects, given.picked)]


def rule(viewer: ReviewerView, given: Ruled) -> list[AnyReview]:
    visit, form, made = viewer.visit, outcome_form(viewer), []
    urgency = (given.urgency or "routine") if given.decision == "refer" else None
    ruling = Ruling(given.decision, urgency, given.retake == "", given.routine)
    if ruling != Ruling() or viewer.judgement.rulings:
        ruling = msgspec.structs.replace(ruling, answers=viewer.concerns)
        made.append(viewer.say(ruling, visit.subjects, given.picked))
    if given.note.strip() != form["note"]:
        made.append(viewer.say(Note(given.note.strip(), of_visit=True), visit.subjects))
    retake = given.retake
    if given.decision == "retake" and not retake:
        retake = ("" if viewer.is_hidden else visit.outcome.retake) or "both"
    for eye in EYES:
        if (is_wanted := _includes(retake, eye)) != _includes(form["retake"], eye):
            own = [photograph.subject for photograph in visit.of_eye(eye) if photograph.has_picture]
            made.append(viewer.say(RetakeRequest(eye, is_wanted, bool(own)), own or visit.subjects))
    return made


def undo(viewer: ReviewerView, numbers: Sequence[int]) -> None:
    """One's own change wherever it has led, or anyone's to a case whose answer is in view."""
    shown = set() if viewer.is_hidden else {review.id for review in viewer.visit.history}
    readings = {r.id for r in viewer.visit.readings_as_given}
    for number in numbers:
        review = viewer.record.reviews.get(number)
        if not review or (number not in shown and review.reviewer != viewer.reviewer):
            raise FunduscopeError("That change is not yours to undo here.")
        if number in readings:
            raise FunduscopeError(
                "Both readings are in, and stay as they were given. To overrule one, grade again."
            )
        viewer.record.reviews.undo(number, viewer.reviewer)


def is_finished(stage: Stage, viewer: ReviewerView) -> bool:
    """Whether this stage's reading needs nothing more."""
    visit = viewer.visit
    is_anothers_turn = viewer.is_hidden or (visit.is_disputed and stage != "arbitration")
    return visit.was_read_by(stage) and visit.is_read if is_anothers_turn else visit.is_reviewed


def _includes(retake: Retake | None, eye: Eye) -> bool:
    return retake in (eye, "both")


def _eye(viewer: ReviewerView, photos: Sequence[int]) -> EyeToGrade:
    for eye in eyes_to_grade(viewer):
        if set(eye.ids) == set(photos):
            return eye
    raise FunduscopeError(CHANGED)
