"""Measure one set of answers, or compare two, on a labelled dataset."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import msgspec
import numpy as np

from funduscope.evaluation import figures, metrics
from funduscope.evaluation.agreement import Agreement, measure_agreement
from funduscope.evaluation.answers import Scores
from funduscope.evaluation.figures import Figure, bootstrap, summary_figures
from funduscope.evaluation.programme import Programme, measure_programme
from funduscope.evaluation.sample import Sample
from funduscope.grading.bundle import Thresholds

FORMAT = 1
# Findings that leave no photograph out.
REMARKS = {"quality-column", "eye-contradiction", "repeated-row", "table-not-used", "no-prediction"}
MIN_FOR_WARNING = 5


class Comparison(msgspec.Struct):
    model: str
    metrics: dict[str, Figure]
    differences: dict[str, Figure]
    """The first model's figure less this one's, on the same resamples."""
    programme: Programme | None = None


class Evaluation(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    model: str
    classes: tuple[str, ...]
    counts: dict[str, int]
    left_out: dict[str, int]
    warnings: list[str] = []
    programme: Programme | None = None
    metrics: dict[str, Figure]
    graded_only: dict[str, Figure] = {}
    error_detection: dict[str, Figure] = {}
    confusion: list[list[int]]
    comparison: Comparison | None = None
    agreement: list[Agreement] = []
    explanations: dict[str, dict[str, Figure]] = {}


def evaluate(sample: Sample) -> Evaluation:
    people, scores = sample.people, sample.scores()
    measure = partial(summary_figures, scores)
    left_out = Counter(finding.kind for finding in sample.findings)
    counts = {"photographs": len(people), "people": len(set(people.tolist()))}
    counts |= Counter(answer.result.status for answer in sample.answers)
    if "seen-included" in left_out:
        counts["seen by the model"] = left_out.pop("seen-included")
    matrix = metrics.confusion(scores.labels, scores.grades, len(sample.task.classes))
    evaluation = Evaluation(
        model=sample.predictors[0].title,
        classes=sample.task.classes,
        counts=counts,
        left_out={kind: count for kind, count in left_out.items() if kind not in REMARKS},
        warnings=list(_warnings(sample)),
        programme=measure_programme(sample),
        metrics=bootstrap(measure, people) | figures.finding_figures(sample.answers, people),
        confusion=matrix.tolist() if scores.has_grades else [],
        agreement=measure_agreement(sample),
    )
    if not scores.graded.all():
        evaluation.graded_only = bootstrap(lambda weights: measure(weights * scores.graded), people)
    if scores.graded.any() and scores.has_probabilities:
        wrong, doubts = figures.error_detectors(scores, thresholds_of(sample))
        detectors = partial(figures.detector_figures, wrong, doubts)
        evaluation.error_detection = bootstrap(detectors, people[scores.graded])
    if len(sample.predictors) > 1:
        evaluation.comparison = _compare(sample)
    return evaluation


def thresholds_of(sample: Sample) -> Thresholds | None:
    """None where the sample's scores are not those that the thresholds apply to."""
    grader = sample.predictors[0].grader
    return grader.settings.thresholds if grader and grader.task == sample.task else None


def _compare(sample: Sample) -> Comparison:
    first, other = (partial(summary_figures, sample.scores(index)) for index in (0, 1))

    def differences(weights: np.ndarray) -> dict[str, float]:
        ours, theirs = first(weights), other(weights)
        return {name: ours[name] - theirs[name] for name in ours if name in theirs}

    return Comparison(
        sample.predictors[1].title,
        bootstrap(other, sample.people),
        bootstrap(differences, sample.people),
        measure_programme(sample, 1),
    )


def _warnings(sample: Sample) -> Iterator[str]:
    if any(finding.kind == "seen-included" for finding in sample.findings):
        yield "The model was trained or calibrated on some of these, so the figures flatter it."
    missing = Counter(
        finding.detail for finding in sample.findings if finding.kind == "no-prediction"
    )
    for title, count in missing.items():
        yield f"{title} has no row for {count} of the photographs. They count as refused."
    for index, predictor in enumerate(sample.predictors):
        if same := _one_answer(sample.scores(index)):
            yield f"{predictor.title} gives one answer to everything: {same}."


def _one_answer(scores: Scores) -> str:
    """What every photograph got, if that is all the same although their labels differ."""
    labels, graded = scores.labels[scores.graded], scores.graded
    if len(graded) >= MIN_FOR_WARNING and not graded.any():
        return "no result"
    if len(labels) < MIN_FOR_WARNING:
        return ""
    grades, decisions = set(scores.grades[graded].tolist()), set(scores.decisions[graded].tolist())
    if scores.has_grades and len(grades) == 1 < len(set(labels.tolist())):
        return repr(scores.task.classes[grades.pop()])
    mixed = len(set(scores.task.is_referable(labels).tolist())) > 1
    return repr(decisions.pop()) if mixed and len(decisions) == 1 else ""
