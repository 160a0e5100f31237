"""One visit as every table, page and report states it."""

from collections.abc import Sequence
from dataclasses import dataclass

from funduscope.grading.problems import in_order
from funduscope.grading.result import NOTICE
from funduscope.grading.task import Task
from funduscope.photos.header import Eye
from funduscope.policy.claims import is_local
from funduscope.policy.doubts import Doubt
from funduscope.policy.facts import EYES, Identity, Photograph, short_digest
from funduscope.policy.outcome import EyeOutcome, Outcome, Presence
from funduscope.policy.readings import ALARMS, Reading, rank
from funduscope.policy.reviews import AnyReview, Grade, Note, Review, Ruling
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.views.summary import notice_for

HEADLINES = {
    "refer": "Refer",
    "review": "Unsure: needs a person's review",
    "retake": "Incomplete: retake the photographs",
    "no-refer": "No referral",
    None: "No referral decision applies",
}
URGENT_HEADLINES = {"urgent": "Refer urgently", "soon": "Refer soon", "routine": "Refer, routine"}
RETAKES = {"left": "the left eye", "right": "the right eye", "both": "both eyes"}


@dataclass(frozen=True)
class EyeView:
    eye: Eye
    outcome: EyeOutcome
    grade: str
    """In words."""
    read: tuple[tuple[Photograph, Reading], ...]
    """Its photographs in the order of their arrival, each with what it shows."""
    shown: Photograph | None
    """The one that decides the eye."""
    grades: tuple[Review[Grade], ...]
    """Those that stand."""
    notes: tuple[Review[Note], ...]
    reviewed: bool

    @property
    def title(self) -> str:
        return f"{self.eye.capitalize()} eye" if self.eye else "Eye not known"

    @property
    def photographs(self) -> list[Photograph]:
        return [photograph for photograph, _ in self.read]


@dataclass(frozen=True)
class VisitView:
    key: str
    """Unique, stable, and of no meaning outside its results folder."""
    person: str
    identity: Identity
    namespace: str
    """Stands for where the person's id holds, and gives nothing away."""
    shares_id: bool
    """Whether an archive would take someone else in the record for this person."""
    file: str
    """The photograph's name, where nobody is known."""
    outcome: Outcome
    doubts: tuple[Doubt, ...]
    reviewed: bool
    still_open: str
    rulings: tuple[Review[Ruling], ...]
    """Those that decide the outcome."""
    notes: tuple[Review[Note], ...]
    eyes: tuple[EyeView, ...]
    task: Task
    model: str
    notice: str
    anonymous: bool

    @property
    def headline(self) -> str:
        outcome = self.outcome
        if outcome.decision == "no-refer" and not self.person:
            return "Nothing to refer in this photograph"
        return URGENT_HEADLINES[outcome.urgency] if outcome.urgency else HEADLINES[outcome.decision]

    @property
    def retake(self) -> str:
        return f"Retake {RETAKES[self.outcome.retake]}" if self.outcome.retake else ""

    @property
    def open_sentence(self) -> str:
        return self.still_open and f"Still open: {self.still_open}"

    @property
    def problems(self) -> tuple[str, ...]:
        by_eye = (code for eye in self.eyes for code in eye.outcome.problems)
        return in_order([*by_eye, *self.outcome.problems])

    @property
    def photographs(self) -> list[Photograph]:
        return sorted((p for eye in self.eyes for p in eye.photographs), key=lambda p: p.id)

    @property
    def verdicts(self) -> list[AnyReview]:
        """The reviews whose word stands, oldest first."""
        found: list[AnyReview] = [*(g for eye in self.eyes for g in eye.grades), *self.rulings]
        return sorted(found, key=lambda review: review.id)

    def eyes_with(self, finding: str, *presences: Presence) -> str:
        """As a table's cell names them."""
        eyes = [eye.eye for eye in self.eyes if getattr(eye.outcome, finding) in presences]
        return "both" if set(EYES) <= set(eyes) else (eyes[0] or "unknown") if eyes else ""

    @property
    def content(self) -> str:
        """Changes with what a reader would act on. Records hold it, so its form must not change."""
        who, outcome = self.identity, self.outcome
        eyes = [
            (
                e.eye,
                e.outcome.grade,
                e.outcome.decision,
                e.outcome.oedema,
                e.outcome.other,
                text_of(e.notes),
            )
            for e in self.eyes
        ]
        return short_digest(
            self.person, who.visit, who.name, who.birth_date, who.accession, outcome.decision,
            outcome.urgency, outcome.retake, self.reviewed, text_of(self.notes), eyes,
        )  # fmt: skip


def text_of(notes: Sequence[Review[Note]]) -> str:
    return " / ".join(dict.fromkeys(note.said.text for note in notes))


def view_of(record: Record, visit: Visit, anonymous: bool = False) -> VisitView:
    who, judgement = visit.identity, visit.judgement
    alias = record.pseudonym(ascii((who.person, who.scope))) if visit.person and anonymous else ""
    versions = sorted({p.model for p in visit.photographs}) or [record.fact("model") or ""]
    models = {version: record.settings(version) for version in versions}
    eyes = tuple(_eye_view(visit, eye, anonymous) for eye in visit.outcome.eyes)
    # A reviewer may have looked for oedema where the model does not.
    lacks_oedema = all(eye.outcome.oedema == "not assessed" for eye in eyes)
    shares_id = visit.particulars.shares_id
    scope = who.scope if is_local(who.scope) or shares_id else ""
    return VisitView(
        key=record.pseudonym(visit.key),
        person=alias if anonymous else visit.person,
        identity=Identity(alias) if anonymous else who,
        namespace=record.pseudonym(ascii((anonymous or scope,))),
        shares_id=shares_id and not anonymous,
        file="" if anonymous or visit.person else visit.title,
        outcome=visit.outcome,
        doubts=() if anonymous else judgement.open_doubts,
        reviewed=visit.is_reviewed,
        still_open=visit.still_open,
        rulings=tuple(
            r for r in judgement.rulings if r == judgement.ruling or r.said.decision == "refer"
        ),
        notes=() if anonymous else tuple(visit.notes()),
        eyes=eyes,
        task=visit.task,
        model=", ".join(f"{settings.name} ({version})" for version, settings in models.items()),
        notice=max(map(notice_for, models.values()), key=len) if lacks_oedema else NOTICE,
        anonymous=anonymous,
    )


def _eye_view(visit: Visit, eye: Eye, anonymous: bool) -> EyeView:
    judgement, outcome = visit.judgement, visit.outcome.eyes[eye]
    pairs = zip(visit.photographs, judgement.readings, strict=True)
    read = tuple((photograph, reading) for photograph, reading in pairs if reading.eye == eye)
    shown = max(reversed(read), key=_weight)[0] if read else None
    grades = [judgement.grades_of(photograph) for photograph, _ in read if photograph.has_picture]
    words = "ungradable" if shown else "not photographed"
    return EyeView(
        eye=eye,
        outcome=outcome,
        grade=words if outcome.grade is None else visit.task.classes[outcome.grade],
        read=read,
        shown=shown,
        grades=tuple({grade.id: grade for own in grades for grade in own}.values()),
        notes=() if anonymous else tuple(visit.notes(eye)),
        reviewed=visit.is_reviewed
        or (bool(grades) and all(grades) and not (visit.is_disputed or judgement.open_doubts)),
    )


def _weight(pair: tuple[Photograph, Reading]) -> tuple[object, ...]:
    photograph, reading = pair
    alarm = rank(reading.decision if reading.decision in ALARMS else None, reading.urgency)
    return (
        not reading.is_made_up_for, reading.grade is not None, -alarm, reading.grade or 0,
        photograph.result.macula is not False, photograph.has_picture,
        photograph.result.p_referable or 0,
    )  # fmt: skip
