"""What one key grades: an eye with all of its photographs, or a photograph of an unknown eye."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from funduscope.grading.problems import NO_MACULA, Problem
from funduscope.policy.facts import EYES, Photograph
from funduscope.policy.readings import SIGNS
from funduscope.policy.reviews import FINDINGS, Finding, Grade, Review
from funduscope.web.blindness import ReviewerView


class ModelsAnswer(NamedTuple):
    grade: int | None
    oedema: bool


@dataclass(frozen=True)
class EyeToGrade:
    viewer: ReviewerView
    photographs: tuple[Photograph, ...]

    @property
    def ids(self) -> list[int]:
        return [photograph.id for photograph in self.photographs]

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(photograph.subject for photograph in self.photographs))

    @cached_property
    def grades(self) -> list[list[Review[Grade]]]:
        """Each photograph's in this reading, as far as the reviewer may see them."""
        viewer = self.viewer
        own = viewer.visit.judged_by(r for r in viewer.judgement.reviews if r.stage == viewer.stage)
        return [own.grades_of(photograph) for photograph in self.photographs]

    @property
    def latest_grade(self) -> Review[Grade] | None:
        return max((g for grades in self.grades for g in grades), key=lambda g: g.id, default=None)

    def is_marked(self, finding: Finding) -> bool:
        return any(self.viewer.judgement.is_marked(p, finding) for p in self.photographs)

    @property
    def own_note(self) -> str:
        viewer = self.viewer
        own = [
            note.said.text
            for note in viewer.visit.notes(self.photographs[0].eye)
            if note.reviewer == viewer.reviewer and viewer.may_see(note)
            if not set(note.subjects).isdisjoint(self.subjects)
        ]
        return " / ".join(own)

    @property
    def questions(self) -> list[Finding]:
        """The model's findings that nobody has answered, and that a grade would take back."""

        def is_open(photograph: Photograph, finding: Finding) -> bool:
            has_signs = not set(SIGNS[finding]).isdisjoint(photograph.result.problems)
            return has_signs and not self.viewer.judgement.marks_of(photograph, finding)

        return [f for f in FINDINGS if any(is_open(p, f) for p in self.photographs)]

    @property
    def confirmable(self) -> ModelsAnswer | None:
        """The model's answer as a reviewer's, unless that would clear an eye which it does not."""
        results = [photograph.result for photograph in self.photographs]
        graded = [result for result in results if result.grade is not None]
        answer = ModelsAnswer(
            max((result.grade or 0 for result in graded), default=None),
            any(Problem.OEDEMA in result.problems for result in results),
        )
        if answer.grade in self.viewer.visit.task.referable or answer.oedema:
            return answer
        model = self.viewer.visit.judged_by(()).readings
        own = [
            r for p, r in zip(self.viewer.visit.photographs, model, strict=True) if p.id in self.ids
        ]
        if any(reading.decision == "refer" for reading in own):
            return None
        lacks_macula = all(not NO_MACULA.isdisjoint(result.problems) for result in graded)
        has_failed = any(r.has_failed and r.grade is None and not r.is_made_up_for for r in own)
        return None if graded and (lacks_macula or has_failed) else answer


def eyes_to_grade(viewer: ReviewerView) -> list[EyeToGrade]:
    """Right, then left. Photographs that name no eye may be of either, so each stands alone."""
    pictures = viewer.visit.pictures
    groups = [tuple(picture for picture in pictures if picture.eye == eye) for eye in EYES]
    groups += [(picture,) for picture in pictures if not picture.eye]
    return [EyeToGrade(viewer, group) for group in groups if group]
