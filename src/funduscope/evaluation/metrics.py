"""Grading metrics. Each takes weights for resampling, and is NaN where it is undefined."""

import numpy as np

CALIBRATION_BINS = 10


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(np.asarray(whole) > 0, np.divide(part, whole), np.nan)


def confusion(
    labels: np.ndarray, grades: np.ndarray, classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """True classes in rows."""
    return np.bincount(labels * classes + grades, weights, classes**2).reshape(classes, classes)


def accuracy(matrix: np.ndarray) -> float:
    return float(ratio(np.trace(matrix), matrix.sum()))


def quadratic_kappa(matrix: np.ndarray) -> float:
    grades = np.arange(len(matrix))
    cost = (grades[:, None] - grades) ** 2
    by_chance = (cost * np.outer(matrix.sum(1), matrix.sum(0))).sum()
    return float(1 - ratio((cost * matrix).sum() * matrix.sum(), by_chance))


def per_class(matrix: np.ndarray) -> dict[str, np.ndarray]:
    """Each class against the rest."""
    hits, true, called = np.diag(matrix), matrix.sum(1), matrix.sum(0)
    return {
        "sensitivity": ratio(hits, true),
        "specificity": ratio(matrix.sum() - true - called + hits, matrix.sum() - true),
        "precision": ratio(hits, called),
        "f1": ratio(2 * hits, true + called),
    }


def roc(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates, from the highest threshold down."""
    weights = np.ones(len(scores)) if weights is None else weights
    _, level = np.unique(-scores, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(level, weights * side).cumsum()) for side in (~positive, positive)
    )
    return ratio(false, false[-1]), ratio(true, true[-1])


def auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    false, true = roc(positive, scores, weights)
    return float(np.trapezoid(true, false)) if len(scores) else np.nan


def reliability(
    happened: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean probability and observed frequency in each of ten even bins."""
    weights = np.ones(len(happened)) if weights is None else weights
    bins = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    count, expected, observed = (
        np.bincount(bins, weights * values, CALIBRATION_BINS)
        for values in (1, probability, happened)
    )
    return count, ratio(expected, count), ratio(observed, count)


def calibration_error(
    happened: np.ndarray, probability: np.ndarray, weights: np.ndarray | None = None
) -> float:
    count, expected, observed = reliability(happened, probability, weights)
    return float(ratio(np.nansum(count * np.abs(expected - observed)), count.sum()))


def risk_coverage(wrong: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error rate among the surest cases, for every share of cases kept."""
    kept = np.arange(1, len(wrong) + 1)
    return kept / len(wrong), wrong[np.argsort(doubt, kind="stable")].cumsum() / kept
