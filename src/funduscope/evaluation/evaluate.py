"""Measure a model, or two, on a labelled dataset."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import msgspec
import numpy as np

from funduscope.datasets.items import EXCLUDED, Dataset, Finding, Item
from funduscope.errors import FunduscopeError
from funduscope.evaluation import figures, metrics
from funduscope.evaluation.answers import Answer, Scores, collect_answers, recognise
from funduscope.evaluation.figures import Figure, bootstrap, summary_figures
from funduscope.grading.grader import Grader

FORMAT = 1


class AllSeen(FunduscopeError):
    """Nothing is left to measure on."""


class Comparison(msgspec.Struct):
    model: str
    metrics: dict[str, Figure]
    differences: dict[str, Figure]
    """The first model's figure less this one's, on the same resamples."""


class Evaluation(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    model: str
    classes: tuple[str, ...]
    counts: dict[str, int]
    left_out: dict[str, int]
    metrics: dict[str, Figure]
    graded_only: dict[str, Figure]
    error_detection: dict[str, Figure]
    confusion: list[list[int]]
    comparison: Comparison | None = None
    explanations: dict[str, dict[str, Figure]] = {}


@dataclass(frozen=True)
class Sample:
    """The photographs that may be measured on, with each model's answers."""

    answers: list[list[Answer]]
    people: np.ndarray
    findings: list[Finding]

    def scores(self, grader: Grader, model: int = 0) -> Scores:
        answers = self.answers[model]
        return Scores.of(grader.task, [a.item.label for a in answers], [a.result for a in answers])


def take_sample(dataset: Dataset, graders: Sequence[Grader], include_seen: bool = False) -> Sample:
    findings = list(dataset.findings)
    items = _one_label_each([item for item in dataset.items if item.split != EXCLUDED], findings)
    answers = [collect_answers(grader, items) for grader in graders]
    seen, people = recognise(answers[0], [grader.bundle for grader in graders])
    kept = np.ones_like(seen) if include_seen else ~seen
    if not kept.any():
        raise AllSeen(
            "The model was trained or calibrated on every one of these photographs. "
            "Use others, or add --include-seen for figures that flatter it."
        )
    kind, detail = "seen-included" if include_seen else "seen", "trained or calibrated on"
    findings += [Finding(kind, str(item.file), detail) for item in compress(items, seen)]
    return Sample([list(compress(each, kept)) for each in answers], people[kept], findings)


def evaluate(sample: Sample, graders: Sequence[Grader]) -> Evaluation:
    grader, people = graders[0], sample.people
    scores = sample.scores(grader)
    measure = partial(summary_figures, scores)
    left_out = Counter(finding.kind for finding in sample.findings)
    counts = {"photographs": len(people), "people": len(set(people.tolist()))}
    counts |= Counter(answer.result.status for answer in sample.answers[0])
    if "seen-included" in left_out:
        counts["seen by the model"] = left_out.pop("seen-included")
    evaluation = Evaluation(
        model=model_title(grader),
        classes=grader.task.classes,
        counts=counts,
        left_out={kind: count for kind, count in left_out.items() if kind not in _REMARKS},
        metrics=bootstrap(measure, people),
        graded_only={},
        error_detection={},
        confusion=metrics.confusion(
            scores.labels, scores.grades, len(grader.task.classes)
        ).tolist(),
    )
    if not scores.graded.all():
        evaluation.graded_only = bootstrap(lambda each: measure(each * scores.graded), people)
    if scores.graded.any():
        wrong, doubts = figures.error_detectors(scores, grader.settings.thresholds)
        detectors = partial(figures.detector_figures, wrong, doubts)
        evaluation.error_detection = bootstrap(detectors, people[scores.graded])
    if len(graders) > 1:
        other = partial(summary_figures, sample.scores(graders[1], 1))

        def differences(weights: np.ndarray) -> dict[str, float]:
            theirs = other(weights)
            return {name: value - theirs[name] for name, value in measure(weights).items()}

        evaluation.comparison = Comparison(
            model_title(graders[1]), bootstrap(other, people), bootstrap(differences, people)
        )
    return evaluation


def model_title(grader: Grader) -> str:
    return f"{grader.settings.name} ({grader.bundle.version})"


# Findings that leave no photograph out.
_REMARKS = {"quality-column", "eye-contradiction", "repeated-row", "table-not-used"}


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
