"""Reviews and outcomes in the few words of a list or a label."""

from typing import TypedDict

from funduscope.grading.problems import Problem
from funduscope.grading.result import Decision, Urgency
from funduscope.grading.task import Task
from funduscope.policy.reviews import (
    AnyReview,
    Confirmation,
    Correction,
    Grade,
    Mark,
    Note,
    RetakeRequest,
    Ruling,
    Said,
    Stage,
)

CHIPS = {
    "urgent": "Refer urgently", "soon": "Refer soon", "refer": "Refer", "review": "Unsure",
    "retake": "Retake", "no-refer": "No referral",
}  # fmt: skip
ROLES: dict[Stage, str] = {
    "first": "First reader",
    "second": "Second reader",
    "arbitration": "Arbiter",
}
FINDING_WORDS = {"oedema": "macular oedema", "other": "other disease"}


class Chip(TypedDict):
    tone: str
    words: str


class ReviewView(TypedDict):
    id: int
    role: str
    reviewer: str
    at: str
    blind: bool
    words: str


def chip_of(decision: Decision | None, urgency: Urgency | None = None) -> Chip | None:
    if decision is None:
        return None
    tone = urgency if urgency in CHIPS else decision
    return Chip(tone=tone, words=CHIPS[tone])


def describe_review(review: AnyReview, task: Task) -> ReviewView:
    is_of_filing = isinstance(review.said, Correction | Confirmation)
    return ReviewView(
        id=review.id,
        role="" if is_of_filing else ROLES[review.stage],
        reviewer=review.reviewer,
        at=review.at,
        blind=review.blind,
        words=_in_words(review.said, task),
    )


def _in_words(said: Said, task: Task) -> str:
    match said:
        case Grade(grade):
            return "ungradable" if grade is None else task.classes[grade]
        case Mark(finding, is_seen):
            return FINDING_WORDS[finding] if is_seen else f"no {FINDING_WORDS[finding]}"
        case Note(text):
            return f"“{text}”" if text else "no note"
        case RetakeRequest(eye, is_wanted):
            return f"retake the {eye} eye" if is_wanted else f"no retake of the {eye} eye"
        case Confirmation(problem=problem):
            return f"filed rightly, although {Problem(problem).words}"
        case Ruling(decision, urgency):
            chip = chip_of(decision, urgency)
            words = chip["words"].lower() if chip else "as the eyes' grades give it"
            return f"{words}, and back to routine screening" if said.routine else words
    given = {"person": said.person, "visit": said.visit, "eye": said.eye}
    return ", ".join(f"{what} {to or 'not known'}" for what, to in given.items() if to is not None)
