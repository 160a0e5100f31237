"""The labelled photographs that may be measured on, with each model's or file's answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from funduscope.datasets.items import EXCLUDED, NO_GRADE, Dataset, Finding, Item
from funduscope.errors import FunduscopeError
from funduscope.evaluation.answers import Answer, Scores, collect_answers, recognise
from funduscope.evaluation.predictions import Predictions
from funduscope.grading.grader import Grader
from funduscope.grading.task import Task


class AllSeen(FunduscopeError):
    """Nothing is left to measure on."""


@dataclass(frozen=True)
class Predictor:
    title: str
    answers: list[Answer]
    grader: Grader | None
    """None for another tool's answers."""


@dataclass(frozen=True)
class Sample:
    task: Task
    predictors: list[Predictor]
    people: np.ndarray
    """A number for each photograph, shared by a person's photographs and their copies."""
    findings: list[Finding]

    @property
    def answers(self) -> list[Answer]:
        return self.predictors[0].answers

    def scores(self, predictor: int = 0) -> Scores:
        answers = self.predictors[predictor].answers
        return Scores.of(self.task, [a.item.label for a in answers], [a.result for a in answers])

    def only(self, kept: np.ndarray) -> "Sample":
        predictors = [replace(c, answers=[*compress(c.answers, kept)]) for c in self.predictors]
        return replace(self, predictors=predictors, people=self.people[kept])


def take_sample(
    dataset: Dataset, sources: Sequence[Grader | Predictions], include_seen: bool = False
) -> Sample:
    findings = list(dataset.findings)
    items = [item for item in dataset.items if item.split != EXCLUDED]
    findings += [
        Finding("no-label", str(item.file), "no grade") for item in items if item.label == NO_GRADE
    ]
    items = _one_label_each([item for item in items if item.label != NO_GRADE], findings)
    # Files first: a fault in one should not wait for the grading.
    answers = {
        id(source): source.answer(items, findings)
        for source in sources
        if isinstance(source, Predictions)
    }
    graders = [source for source in sources if isinstance(source, Grader)]
    answers |= {id(grader): collect_answers(grader, items) for grader in graders}
    predictors = [
        Predictor(source.title, answers[id(source)], source if isinstance(source, Grader) else None)
        for source in sources
    ]
    with_pictures = answers[id((*graders, *sources)[0])]
    seen, people = recognise(with_pictures, [grader.bundle for grader in graders])
    if seen.all() and not include_seen:
        raise AllSeen(
            "The model was trained or calibrated on every one of these photographs. "
            "Use others, or add --include-seen for figures that flatter it."
        )
    kind, detail = "seen-included" if include_seen else "seen", "trained or calibrated on"
    findings += [Finding(kind, str(item.file), detail) for item in compress(items, seen)]
    return Sample(dataset.task, predictors, people, findings).only(include_seen | ~seen)


def _one_label_each(items: Sequence[Item], findings: list[Finding]) -> list[Item]:
    labels = Counter(file for file, _ in {(item.file, item.label) for item in items})
    findings += [
        Finding("conflicting-labels", str(file), "listed with different labels")
        for file, count in labels.items()
        if count > 1
    ]
    kept = list({item.file: item for item in items if labels[item.file] == 1}.values())
    if not kept:
        raise FunduscopeError("No photograph is left: all are excluded or have conflicting labels.")
    return kept
