"""Choose where to clear and where to refer. A person's photographs count as one draw."""

import math

import numpy as np
from scipy import special

from funduscope.grading.bundle import Thresholds

CONFIDENCE = 0.9


def positives_needed(sensitivity: float) -> int:
    """The fewest referable people who, if all are found, show the sensitivity at CONFIDENCE."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(sensitivity))


def choose_thresholds(
    p_referable: np.ndarray,
    referable: np.ndarray,
    sources: np.ndarray,
    people: np.ndarray,
    sensitivity: float,
) -> Thresholds:
    """`refer` reaches the sensitivity on these people, pooled.

    `clear` is lower: it reaches it with CONFIDENCE, and in every source that is large enough.
    With too few referable people to show that, it is 0, and no eye is cleared.
    """
    if not referable.any():
        return Thresholds(0.0, 0.5, sensitivity)

    def count(among: np.ndarray) -> int:
        return len(np.unique(people[among]))

    def threshold(among: np.ndarray, misses: float) -> float:
        return _highest_threshold(p_referable[among], people[among], misses)

    # An eye that is likelier referable than not is always referred.
    refer = min(0.5, threshold(referable, (1 - sensitivity) * count(referable)))
    by_source = [referable & (sources == source) for source in np.unique(sources)]
    large = [source for source in by_source if count(source) >= positives_needed(sensitivity)]
    safe = (
        threshold(group, _safe_misses(count(group), sensitivity)) for group in (referable, *large)
    )
    return Thresholds(min(refer, *safe), refer, sensitivity)


def _safe_misses(people: int, sensitivity: float) -> float:
    """The binomial bound, not rounded down, as one of two eyes is half a person."""
    if people < positives_needed(sensitivity):
        return -1
    return float(special.bdtrik(1 - CONFIDENCE, people, 1 - sensitivity))


def _highest_threshold(scores: np.ndarray, people: np.ndarray, misses: float) -> float:
    """Below it lie at most that many people's worth of photographs."""
    if misses < 0:
        return 0.0
    _, person, photographs = np.unique(people, return_inverse=True, return_counts=True)
    order = np.argsort(scores, kind="stable")
    lost = (1 / photographs[person])[order].cumsum()
    return float(scores[order][min(int(np.searchsorted(lost, misses + 1e-9)), len(scores) - 1)])
