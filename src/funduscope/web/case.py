"""One case as its reviewer may see it now."""

from funduscope.policy.doubts import Doubt
from funduscope.policy.facts import Photograph
from funduscope.policy.readings import rank
from funduscope.policy.reviews import FINDINGS, AnyReview, Correction, Grade, Mark, Note
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.storage import printable
from funduscope.views.case import CaseView, answered_case, plain_case, plain_photo, plain_row
from funduscope.views.words import describe_review
from funduscope.web.blindness import ReviewerView
from funduscope.web.eyes import EyeToGrade, eyes_to_grade


def stem_of(photograph: Photograph) -> str:
    return f"photos/{photograph.id}"


def case_to_look_at(viewer: ReviewerView, hide: bool = False) -> CaseView:
    if viewer.is_hidden or hide:
        return plain_case(viewer.visit, stem_of) | {"hidden": True}
    viewer.note_revealed()
    return answered_case(viewer.record, viewer.visit, stem_of)


def case_to_grade(viewer: ReviewerView) -> CaseView:
    record, visit = viewer.record, viewer.visit
    doubts = () if viewer.is_hidden else visit.judgement.open_doubts
    return case_to_look_at(viewer) | {
        "version": viewer.version,
        "stage": viewer.stage,
        "blind": viewer.is_blind,
        "locked": viewer.is_locked,
        "was_reader": viewer.stage == "arbitration" and bool(viewer.stages_read - {"arbitration"}),
        "to_grade": [_describe_eye(eye) for eye in eyes_to_grade(viewer)],
        "ruling": outcome_form(viewer),
        "doubts": [_describe_doubt(record, doubt) for doubt in doubts],
        "earlier": len(earlier_visits(record, visit)),
        "undelivered": [] if viewer.is_hidden else record.outbox.failures(visit.key),
    }


def outcome_form(viewer: ReviewerView) -> CaseView:
    """What stands, so that saving the form as it opens changes nothing."""
    judgement = viewer.judgement
    rulings = [
        ruling.said
        for ruling in judgement.rulings
        if viewer.is_hidden or ruling == judgement.ruling or ruling.said.decision == "refer"
    ]
    said = min(rulings, key=lambda ruling: rank(ruling.decision, ruling.urgency), default=None)
    # Whether a request has been met depends on the model's answer.
    asked = (
        {eye for _, eye in judgement.standing_requests}
        if viewer.is_hidden
        else judgement.asked_again
    )
    waived = "" if said and said.no_retake else None
    notes = [n for n in viewer.visit.notes() if n.reviewer == viewer.reviewer and viewer.may_see(n)]
    return {
        "decision": said and said.decision,
        "urgency": said and said.urgency,
        "retake": "both" if len(asked) > 1 else next(iter(asked), waived),
        "routine": any(ruling.said.routine for ruling in judgement.rulings),
        "note": " / ".join(note.said.text for note in notes),
    }


def earlier_visits(record: Record, visit: Visit) -> list[Visit]:
    """The latest first."""
    visits = record.visits_of(visit)
    return visits[: [other.key for other in visits].index(visit.key)][::-1]


def history(viewer: ReviewerView) -> list[CaseView]:
    """Every change that the reviewer may see, undone ones too, the latest first."""
    return [
        {
            **describe_review(review, viewer.visit.task),
            "about": _about(review, viewer.visit),
            "undone": review.undone
            and {"reviewer": review.undone.reviewer, "at": review.undone.at},
        }
        for review in reversed(viewer.visit.history)
        if viewer.may_see(review)
    ]


def _about(review: AnyReview, visit: Visit) -> str:
    said = review.said
    if not isinstance(said, Grade | Mark | Note | Correction) or getattr(said, "of_visit", False):
        return "Visit"
    files = [file for file in visit.files if {file.subject, file.handle} & set(review.subjects)]
    eyes = {file.eye for file in files}
    if isinstance(said, Correction) or len(eyes) > 1 or "" in eyes:
        return ", ".join(printable(file.path.name) for file in files)
    return f"{''.join(eyes).capitalize()} eye"


def _describe_eye(eye: EyeToGrade) -> CaseView:
    latest, is_hidden = eye.latest_grade, eye.viewer.is_hidden
    confirmable = None if is_hidden else eye.confirmable
    return {
        "eye": eye.photographs[0].eye,
        "photos": eye.ids,
        "graded": all(eye.grades),
        "grade": latest and latest.said.grade,
        "marks": {finding: eye.is_marked(finding) for finding in FINDINGS},
        "note": eye.own_note,
        "questions": [] if is_hidden else eye.questions,
        "confirm": confirmable and confirmable._asdict(),
    }


def _describe_doubt(record: Record, doubt: Doubt) -> CaseView:
    others = [
        plain_row(visit) | {"photo": plain_photo(photograph, stem_of)}
        for number in doubt.others
        if (photograph := record.photograph(number)) and (visit := record.visit_with(number))
    ]
    return {
        "key": doubt.key,
        "words": doubt.words,
        "photos": doubt.photographs,
        "others": others,
        "remedy": doubt.remedy if others else None,
        "shared_by": record.reviews.sharing_doubt(doubt.key),
    }
