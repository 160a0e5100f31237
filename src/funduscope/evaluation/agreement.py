"""How far the people who graded the same photographs agree."""

from functools import partial
from itertools import combinations

import msgspec
import numpy as np

from funduscope.evaluation import metrics
from funduscope.evaluation.figures import Figure, bootstrap
from funduscope.evaluation.sample import Sample
from funduscope.grading.task import Task

MAX_GRADERS = 12


class Agreement(msgspec.Struct):
    graders: tuple[str, str]
    photographs: int
    figures: dict[str, Figure]


def measure_agreement(sample: Sample) -> list[Agreement]:
    """For each pair of the busiest graders, on the photographs that both graded."""
    given = [dict(answer.item.graders) for answer in sample.answers]
    names = sorted({name for grades in given for name in grades})
    names = sorted(names, key=lambda name: -sum(name in grades for grades in given))[:MAX_GRADERS]
    pairs = []
    for pair in combinations(sorted(names), 2):
        shared = [index for index, grades in enumerate(given) if grades.keys() >= {*pair}]
        if shared:
            grades = np.array([[given[index][name] for index in shared] for name in pair])
            figures = bootstrap(partial(_agreement, grades, sample.task), sample.people[shared])
            pairs.append(Agreement(pair, len(shared), figures))
    return pairs


def _agreement(grades: np.ndarray, task: Task, weights: np.ndarray) -> dict[str, float]:
    matrix = metrics.confusion(grades[0], grades[1], len(task.classes), weights)
    figures = {"same grade": metrics.accuracy(matrix)}
    if task.ordered:
        figures["kappa"] = metrics.quadratic_kappa(matrix)
    if task.referable:
        first, second = task.is_referable(grades).astype(int)
        figures["same referral"] = metrics.accuracy(metrics.confusion(first, second, 2, weights))
    return figures
