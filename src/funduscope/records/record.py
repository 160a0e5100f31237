"""One person's visit as a report states it: the reviewer's word, or else the model's."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass

from funduscope.grading.result import Decision
from funduscope.grading.rollup import EYE_PRECEDENCE, EYES
from funduscope.grading.task import Task
from funduscope.photos.header import Eye
from funduscope.screening.reviews import Review, final_outcome, final_reading, is_reviewed
from funduscope.screening.store import Case, Entry

DECISIONS = {
    "refer": "Refer",
    "review": "Unsure: needs a person's review",
    "retake": "Incomplete: retake the photographs",
    "no-refer": "No referral",
    None: "No referral decision applies",
}


@dataclass(frozen=True)
class EyeRecord:
    eye: Eye
    grade: int | None
    decision: Decision | None
    reviewed: bool
    photographs: int
    shown: Entry | None
    """The photograph that decides the eye."""
    review: Review | None

    @property
    def title(self) -> str:
        return f"{self.eye.capitalize()} eye" if self.eye else "Eye not known"

    def grade_in_words(self, task: Task) -> str:
        if self.grade is not None:
            return task.classes[self.grade]
        return "ungradable" if self.shown else "not photographed"


@dataclass(frozen=True)
class Record:
    key: str
    """Unique, stable, and of no meaning outside its results folder."""
    person: str
    visit: str
    file: str
    """The photograph's name, where nobody is known."""
    decision: Decision | None
    reason: str
    reviewed: bool
    eyes: tuple[EyeRecord, ...]
    anonymous: bool


def pseudonym(secret: str, text: str) -> str:
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()[:12]


def make_record(
    case: Case, reviews: Mapping[str, Review], task: Task, secret: str, anonymous: bool
) -> Record:
    outcome = final_outcome(case, reviews, task)

    def eye_record(eye: Eye) -> EyeRecord:
        entries = [
            each
            for each in case.entries
            if each.identity.eye == eye and each.result.status != "skipped"
        ]

        def weight(entry: Entry) -> tuple[int, int, float]:
            _, grade, decision = final_reading(entry, reviews, task)
            urgency = -EYE_PRECEDENCE.index(decision or "no-refer")
            return -1 if grade is None else grade, urgency, entry.result.p_referable or 0

        shown = max(entries, key=weight, default=None)
        _, grade, decision = outcome.eyes[eye]
        review = reviews.get(shown.digest) if shown else None
        reviewed = is_reviewed(entries, reviews)
        return EyeRecord(eye, grade, decision, reviewed, len(entries), shown, review)

    eyes = [eye_record(eye) for eye in (*EYES, "")]
    who = case.entries[0].identity
    alias = pseudonym(secret, ascii((who.person, who.scope))) if case.person else ""
    return Record(
        key=pseudonym(secret, case.key),
        person=alias if anonymous else case.person,
        visit="" if anonymous else case.visit,
        file="" if anonymous or case.person else case.title,
        decision=outcome.decision,
        reason=outcome.reason,
        reviewed=is_reviewed(case.entries, reviews),
        eyes=tuple(each for each in eyes if each.shown or (each.eye and case.person)),
        anonymous=anonymous,
    )
