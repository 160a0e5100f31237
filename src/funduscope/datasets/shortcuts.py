"""Labels that a model could read off the frame instead of the eye."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats.contingency import association, chi2_contingency, crosstab

from funduscope.datasets.items import Finding, Item
from funduscope.grading.task import Task

MIN_PHOTOGRAPHS = 10
MIN_ASSOCIATION = 0.3


def find_shortcut(
    kind: str, traits: Sequence[str], items: Sequence[Item], task: Task
) -> Iterator[Finding]:
    """Report a trait that goes with the label, by Cramér's V, and its most telling value."""
    counts = Counter(traits)
    traits = [trait if counts[trait] >= MIN_PHOTOGRAPHS else "a rare kind" for trait in traits]
    if sum(count >= MIN_PHOTOGRAPHS for count in Counter(traits).values()) < 2:
        return
    (values, labels), table = crosstab(traits, [item.label for item in items])
    if min(table.shape) < 2:
        return
    test, strength = chi2_contingency(table), association(table)
    if test.pvalue > 1e-3 or strength < MIN_ASSOCIATION:
        return
    excess = (table - test.expected_freq) / np.sqrt(test.expected_freq)
    row, column = np.unravel_index(excess.argmax(), table.shape)
    detail = (
        f"{table[row, column] / table[row].sum():.0%} of the {table[row].sum()} photographs with "
        f"{values[row]} are {task.classes[labels[column]]!r}, against "
        f"{table[:, column].sum() / table.sum():.0%} of all (Cramér's V {strength:.2f}). "
        "A model can score well by recognising the camera."
    )
    examples = [
        item.file for item, trait in zip(items, traits, strict=True) if trait == values[row]
    ]
    yield Finding(kind, "", detail, tuple(examples[:4]))
