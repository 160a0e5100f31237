"""Reviewers' grades as rows of a label file."""

import sys
from collections.abc import Iterator
from pathlib import Path

from funduscope.errors import FunduscopeError
from funduscope.grading.problems import Effect, with_effect
from funduscope.policy.facts import Photograph
from funduscope.policy.judgement import Judgement
from funduscope.policy.reviews import FINDINGS, Grade, Review, of_kind
from funduscope.policy.visit import Visit
from funduscope.record.pictures import original_bytes, redraw
from funduscope.record.store import Record
from funduscope.storage import printable
from funduscope.views.visit import VisitView, text_of

COLUMNS = [
    "file", "grade", "person", "visit", "eye", "blind", "picked", "blind_grade", "model_grade",
    "model_decision", "reviewer", "reviewed_at", "note", "oedema", "other", "grader_1",
    "grader_2",
]  # fmt: skip
MAX_SHARED_SIDE = 2048


def label_rows(
    record: Record, visit: Visit, view: VisitView, out: Path
) -> Iterator[dict[str, object]]:
    """For an anonymous view, this also writes copies of the photographs under `out`."""
    readers = {"grader_1": visit.reading_of("first"), "grader_2": visit.reading_of("second")}
    grades = of_kind(visit.reviews, Grade)
    for eye in view.eyes:
        for photograph in eye.photographs:
            if not (review := _gravest_grade(visit.judgement, photograph)):
                continue
            # An eye's grade says nothing of a form or a screenshot that was filed with it.
            is_unfit = with_effect(photograph.result.problems, Effect.UNFIT, Effect.UNSEEN)
            if is_unfit and (view.anonymous or len(review.subjects) > 1):
                continue
            blind = [g for g in grades if g.blind and photograph.subject in g.subjects]
            blind.sort(key=lambda grade: grade.stage == "first")
            is_sampled = record.reviews.flagged("sample", photograph.subject)
            row: dict[str, object] = {
                "file": _shared_copy(record, photograph, out)
                if view.anonymous
                else printable(_surviving_file(record, photograph)),
                "grade": _label(review),
                "person": view.person,
                "visit": view.identity.visit,
                "eye": photograph.eye,
                "blind": "yes" if review.blind else "no",
                "picked": "random sample" if is_sampled else review.picked,
                "blind_grade": _label(blind[-1] if blind else None),
                "model_grade": photograph.result.grade,
                "model_decision": photograph.result.decision,
                **{name: _label(_gravest_grade(own, photograph)) for name, own in readers.items()},
            }
            for finding in FINDINGS:
                is_seen = visit.judgement.is_marked(photograph, finding)
                if is_seen or not (review.said.imported or review.said.grade is None):
                    row[finding] = int(is_seen)
            if not view.anonymous:
                row |= {"reviewer": review.reviewer, "reviewed_at": review.at}
            if row["file"]:
                yield row | {"note": text_of(eye.notes)}


def _gravest_grade(judgement: Judgement, photograph: Photograph) -> Review[Grade] | None:
    def severity(review: Review[Grade]) -> tuple[float, int]:
        """Ungradable is graver than any grade that would clear the eye."""
        grade, referable = review.said.grade, judgement.task.referable
        return min(referable, default=0) - 0.5 if grade is None else grade, review.id

    return max(judgement.grades_of(photograph), key=severity, default=None)


def _label(review: Review[Grade] | None) -> int | str:
    if review is None:
        return ""
    return "ungradable" if review.said.grade is None else review.said.grade


def _surviving_file(record: Record, photograph: Photograph) -> Path:
    """Once the original has gone, its path may hold somebody else's photograph."""
    kept = record.pictures.path_of(photograph).absolute()
    is_gone = photograph.gone or (kept.exists() and not photograph.path.exists())
    return kept if is_gone else photograph.path


def _shared_copy(record: Record, photograph: Photograph, out: Path) -> str:
    """The fundus alone, without the name, header or burned-in text of its file."""
    assert photograph.result.frame
    side = min(MAX_SHARED_SIDE, round(photograph.result.frame.side))
    try:
        settings = record.settings(photograph.model)
        content = redraw(original_bytes(photograph), photograph, settings, side)
    except FunduscopeError as error:
        content = record.picture(photograph) or b""
        if not content:
            print(f"{photograph.path} is left out of the labels: {error}.", file=sys.stderr)
            return ""
    name = f"images/{record.pseudonym(str(photograph.id))}.jpg"
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_bytes(content)
    return name
