"""Fit probabilities and decision thresholds to labelled photographs."""

import math
from functools import partial

import numpy as np
from msgspec.structs import replace
from scipy import optimize, special

from funduscope.evaluation import metrics
from funduscope.evaluation.thresholds import choose_thresholds
from funduscope.grading.bundle import Calibration, FindingRule, Thresholds
from funduscope.grading.task import Task

# Pulls the fit towards its start about as hard as a few photographs would, so that a class
# with no examples keeps its probability.
PRIOR_WEIGHT = 2.0
CUTS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15)
MIN_FOR_CUTS = 200
# The gravest grade is so rare that kappa hardly tells its cuts apart.
GRAVEST_NAMED, KAPPA_SPARED = 0.5, 0.005
# `urgent` aims at this share of proliferative eyes, but takes few eyes that are not referable.
URGENT_FOUND, URGENT_FALSE, MIN_FOR_URGENT = 0.85, 0.01, 10
MIN_FOR_FINDING = 10


def fit_calibration(
    logits: np.ndarray, labels: np.ndarray, start: Calibration | None = None
) -> Calibration:
    """One scale and a bias for each class, by penalised maximum likelihood."""
    classes = logits.shape[1]
    origin = np.array([math.log(start.scale), *start.bias]) if start else np.zeros(classes + 1)
    truth = np.eye(classes)[labels]

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = math.exp(values[0]) * logits
        log_p = special.log_softmax(scaled + values[1:], axis=1)
        excess, moved = np.exp(log_p) - truth, values - origin
        gradient = np.array([(excess * scaled).sum(), *excess.sum(0)]) + PRIOR_WEIGHT * moved
        return -(truth * log_p).sum() + PRIOR_WEIGHT / 2 * moved @ moved, gradient

    best = optimize.minimize(cost, origin, jac=True, method="L-BFGS-B").x
    return Calibration(math.exp(best[0]), tuple(best[1:].tolist()))


def fit_cuts(probabilities: np.ndarray, labels: np.ndarray, task: Task) -> tuple[float, ...]:
    """The cuts with the best kappa. The median alone would seldom name a rare, severe grade.

    The first referable grade keeps 0.5, so that it is given exactly when likelier than not. The
    gravest spares a little kappa to name more of its photographs.
    """
    classes = len(task.classes)
    cuts, last = [0.5] * (classes - 1), classes - 2
    free = [index for index in range(classes - 1) if index + 1 != min(task.referable, default=0)]

    def confusion(index: int, cut: float) -> np.ndarray:
        grades = task.grade(probabilities, [*cuts[:index], cut, *cuts[index + 1 :]])
        return metrics.confusion(labels, grades, classes)

    def kappa(index: int, cut: float) -> float:
        return metrics.quadratic_kappa(confusion(index, cut))

    def gravest_named(cut: float) -> float:
        gravest = confusion(last, cut)[-1]
        return min(gravest[-1], GRAVEST_NAMED * gravest.sum())

    for index in free * 2:
        cuts[index] = max(CUTS, key=partial(kappa, index))
    if last in free:
        floor = kappa(last, cuts[last]) - KAPPA_SPARED
        lower = [cut for cut in CUTS if cut < cuts[last] and kappa(last, cut) >= floor]
        cuts[last] = max([cuts[last], *lower], key=gravest_named)
    return tuple(cuts)


def fit_grading(
    logits: np.ndarray, labels: np.ndarray, task: Task, start: Calibration | None = None
) -> Calibration:
    calibration = fit_calibration(logits.astype(np.float64), labels, start)
    cuts = start.cuts if start else ()
    if task.ordered and len(labels) >= MIN_FOR_CUTS:
        cuts = fit_cuts(calibration.probabilities(logits), labels, task)
    return replace(calibration, cuts=cuts)


def calibrate(
    logits: np.ndarray,
    labels: np.ndarray,
    sources: np.ndarray,
    people: np.ndarray,
    task: Task,
    sensitivity: float,
    start: Calibration | None = None,
) -> tuple[Calibration, Thresholds | None]:
    calibration = fit_grading(logits, labels, task, start)
    probabilities = calibration.probabilities(logits)
    if not task.referable:
        return calibration, None
    p_referable = task.p_referable(probabilities)
    referable = task.is_referable(labels)
    thresholds = choose_thresholds(p_referable, referable, sources, people, sensitivity)
    if task.is_retinopathy:
        thresholds = replace(thresholds, urgent=_urgent(probabilities[:, -1], labels, task))
    return calibration, thresholds


def _urgent(p_proliferative: np.ndarray, labels: np.ndarray, task: Task) -> float | None:
    found = p_proliferative[labels == len(task.classes) - 1]
    false = p_proliferative[~task.is_referable(labels)]
    if min(len(found), len(false)) < MIN_FOR_URGENT:
        return None
    wanted = np.quantile(found, 1 - URGENT_FOUND, method="lower")
    return float(min(0.5, max(wanted, np.quantile(false, 1 - URGENT_FALSE))))


def fit_finding(logits: np.ndarray, present: np.ndarray) -> FindingRule:
    """It counts from a probability of 0.5. With too few of either kind, nothing is fitted."""
    if min(present.sum(), (~present).sum()) < MIN_FOR_FINDING:
        return FindingRule(1.0, 0.0, 0.5, 0.5)
    fit = fit_calibration(np.column_stack([0 * logits, logits]).astype(float), present.astype(int))
    return FindingRule(fit.scale, fit.bias[1] - fit.bias[0], 0.5, 0.5)


def with_false_alarms(rule: FindingRule, ordinary: np.ndarray, share: float) -> FindingRule:
    """`possible` is passed by that share of these logits, from eyes with nothing known to refer."""
    if len(ordinary) * share < 1:
        return rule
    possible = rule.probability(float(np.quantile(ordinary, 1 - share)))
    return replace(rule, possible=possible, likely=max(possible, rule.likely))
