"""Every reported figure, with bootstrap intervals that resample people."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import msgspec
import numpy as np
from scipy import special

from funduscope.evaluation import metrics
from funduscope.evaluation.answers import Answer, Scores
from funduscope.grading.bundle import Thresholds
from funduscope.grading.result import DECISIONS
from funduscope.grading.task import RETINOPATHY

RESAMPLES = 1000
PASSED_ON = 0.2
Statistic = Callable[[np.ndarray], Mapping[str, float]]
"""Figures from a weight for each photograph."""


class Figure(msgspec.Struct, frozen=True):
    value: float | None
    low: float | None = None
    high: float | None = None
    undefined: str | None = None
    """Why there is no value."""

    def __str__(self) -> str:
        if self.value is None:
            return f"undefined ({self.undefined})"
        if isinstance(self.value, int):
            return str(self.value)
        interval = "" if self.low is None else f" ({self.low:.3f} to {self.high:.3f})"
        return f"{self.value:.3f}{interval}"


def bootstrap(statistic: Statistic, people: np.ndarray, seed: int = 0) -> dict[str, Figure]:
    """95% percentile intervals. `people` numbers each photograph's person."""
    _, person = np.unique(people, return_inverse=True)
    count, rng = person.max() + 1, np.random.default_rng(seed)
    draws = [
        statistic(np.bincount(rng.integers(count, size=count), minlength=count)[person])
        for _ in range(RESAMPLES)
    ]
    figures = {}
    for name, value in statistic(np.ones(len(people))).items():
        defined = [draw[name] for draw in draws if not np.isnan(draw[name])]
        if np.isnan(value):
            figures[name] = Figure(None, undefined=_why_undefined(name))
        elif count < 2 or len(defined) < RESAMPLES / 2:
            figures[name] = Figure(float(value))
        else:
            figures[name] = Figure(float(value), *np.quantile(defined, (0.025, 0.975)).tolist())
    return figures


def proportion(happened: np.ndarray, people: np.ndarray) -> Figure:
    """A share with its exact 95% interval, which unlike a bootstrap's has width at 0 and 1.

    A person's photographs are alike, so the count is cut by the design effect (Korn and Graubard).
    """
    if not len(happened):
        return Figure(None, undefined="no such cases")
    _, person = np.unique(people, return_inverse=True)
    share, count = float(happened.mean()), float(person.max() + 1)
    variance = np.square(np.bincount(person, happened - share)).sum() / len(happened) ** 2
    if variance > 1e-15:
        count = min(len(happened), share * (1 - share) / variance)
    hits, rest = share * count, (1 - share) * count
    low = special.betaincinv(hits, rest + 1, 0.025) if share > 0 else 0
    high = special.betaincinv(hits + 1, rest, 0.975) if share < 1 else 1
    return Figure(share, float(low), float(high))


def finding_figures(answers: Sequence[Answer], people: np.ndarray) -> dict[str, Figure]:
    """For the findings that both the labels and the answers have. A refusal counts as 0.5."""
    figures: dict[str, Figure] = {}
    for name in ("oedema", "other"):
        truth = np.array([getattr(answer.item.stated, name) for answer in answers], float)
        scores = np.array([getattr(answer.result, f"p_{name}") for answer in answers], float)
        if np.isnan(truth).all() or np.isnan(scores).all():
            continue
        among = {f"{name}_auc": ~np.isnan(truth)}
        if name == "oedema":
            referable = RETINOPATHY.is_referable(np.array([a.item.label for a in answers]))
            among["oedema_auc_among_referable"] = among["oedema_auc"] & referable
        aucs = partial(_aucs, truth > 0, np.nan_to_num(scores, nan=0.5), among)
        figures |= bootstrap(aucs, people)
    return figures


def _aucs(
    truth: np.ndarray, scores: np.ndarray, among: Mapping[str, np.ndarray], weights: np.ndarray
) -> dict[str, float]:
    return {name: metrics.auc(truth, scores, weights * chosen) for name, chosen in among.items()}


def pooled_ratios(tally: Mapping[str, Sequence[tuple[float, float]]]) -> dict[str, Figure]:
    """From a part and a whole for each photograph, to the ratio of their sums."""
    parts = np.array(list(tally.values()), float)

    def ratios(weights: np.ndarray) -> dict[str, float]:
        sums = weights @ parts
        return dict(zip(tally, metrics.ratio(sums[:, 0], sums[:, 1]).tolist(), strict=True))

    count = parts.shape[1]
    return {"photographs": Figure(count), **bootstrap(ratios, np.arange(count))}


def summary_figures(scores: Scores, weights: np.ndarray) -> dict[str, float]:
    task, labels = scores.task, scores.labels
    # Among unordered classes, 0 is no safe default: there a refusal is simply wrong.
    answered = weights if task.ordered else weights * scores.graded
    matrix = metrics.confusion(labels, scores.grades, len(task.classes), answered)
    figures = matrix_figures(matrix)
    if not task.ordered:
        figures["accuracy"] = float(metrics.ratio(np.trace(matrix), weights.sum()))
        del figures["kappa"]
    figures = figures if scores.has_grades else {}
    if task.referable:
        figures |= _referral_figures(scores, weights)
    if scores.has_probabilities:
        if task.ordered and len(task.classes) > 2:
            any_disease = np.where(scores.graded, 1 - scores.probabilities[:, 0], 0.5)
            figures["any_disease_auc"] = metrics.auc(labels > 0, any_disease, weights)
        figures["calibration_error"] = metrics.calibration_error(
            scores.probabilities.argmax(1) == labels,
            scores.probabilities.max(1),
            weights * scores.graded,
        )
    figures["refused"] = float(metrics.ratio(weights @ ~scores.graded, weights.sum()))
    return figures


def matrix_figures(matrix: np.ndarray) -> dict[str, float]:
    figures = {"accuracy": metrics.accuracy(matrix), "kappa": metrics.quadratic_kappa(matrix)}
    # As in scikit-learn, a macro average takes the classes that occur or are predicted.
    occurring = matrix.sum(0) + matrix.sum(1) > 0
    for name, values in metrics.per_class(matrix).items():
        total = np.nan_to_num(values[occurring]).sum()
        figures[f"macro_{name}"] = float(metrics.ratio(total, occurring.sum()))
        figures |= {f"{name}/{index}": value for index, value in enumerate(values.tolist())}
    return figures


def _referral_figures(scores: Scores, weights: np.ndarray) -> dict[str, float]:
    referable = scores.task.is_referable(scores.labels)
    figures = {}
    if scores.has_score:
        figures["referable_auc"] = metrics.auc(referable, scores.p_referable, weights)
        figures["referable_calibration_error"] = metrics.calibration_error(
            referable, scores.p_referable, weights * scores.graded
        )
    for name, eyes in (("referable", weights * referable), ("other", weights * ~referable)):
        for decision in DECISIONS:
            share = metrics.ratio(eyes @ (scores.decisions == decision), eyes.sum())
            figures[f"{name}/{decision}"] = float(share)
    return figures


def error_detectors(
    scores: Scores, thresholds: Thresholds | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Among graded photographs: the errors, and each measure of doubt that might find them.

    With thresholds, an error is a wrong side of the `refer` threshold; else a wrong class.
    """
    wrong, doubts = scores.grades != scores.labels, dict(scores.doubts)
    if thresholds:
        wrong = (scores.p_referable >= thresholds.refer) != scores.task.is_referable(scores.labels)
        odds = _log_odds(scores.p_referable) - _log_odds(np.array(thresholds.refer))
        doubts["nearness to the threshold"] = -np.abs(odds)
    return wrong[scores.graded], {name: doubt[scores.graded] for name, doubt in doubts.items()}


def detector_figures(
    wrong: np.ndarray, doubts: Mapping[str, np.ndarray], weights: np.ndarray
) -> dict[str, float]:
    figures = {}
    for name, doubt in doubts.items():
        order = np.argsort(-doubt, kind="stable")
        least_sure = order[weights[order].cumsum() <= PASSED_ON * weights.sum()]
        removed = metrics.ratio((weights * wrong)[least_sure].sum(), weights @ wrong)
        figures[f"auc/{name}"] = metrics.auc(wrong, doubt, weights)
        figures[f"errors_removed/{name}"] = float(removed)
    return figures


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + 1e-9) / (1 - probability + 1e-9))


def _why_undefined(name: str) -> str:
    if "auc" in name:
        return "needs cases of both kinds"
    if name == "kappa":
        return "labels and grades are all one class"
    return "never predicted" if name.startswith("precision") else "no such cases"
