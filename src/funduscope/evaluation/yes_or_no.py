"""Measure a model of several grades against labels that only say yes or no."""

from dataclasses import replace
from typing import Literal

import numpy as np
from msgspec import structs

from funduscope.datasets.items import Dataset
from funduscope.errors import FunduscopeError
from funduscope.evaluation.sample import Sample
from funduscope.grading.result import Result
from funduscope.grading.task import Task

Meaning = Literal["referable", "any-disease", "grade-1"]
CLASSES = {"referable": ("not referable", "referable"), "any-disease": ("no disease", "disease")}


def require_meaning(dataset: Dataset, meaning: Meaning | None) -> None:
    highest = max((item.label for item in dataset.items), default=0)
    if meaning is None and highest == 1 and len(dataset.task.classes) > 2:
        raise FunduscopeError(
            f"The labels are only 0 and 1, but the model has {len(dataset.task.classes)} classes. "
            "Say what 1 means: --one-means referable, --one-means any-disease, or "
            f"--one-means grade-1 for {dataset.task.classes[1]!r}."
        )
    if meaning in CLASSES and highest > 1:
        raise FunduscopeError(f"--one-means is for labels of 0 and 1, but these reach {highest}.")
    if meaning == "referable" and not dataset.task.referable:
        raise FunduscopeError("This model has no referable classes.")


def as_yes_or_no(sample: Sample, meaning: Meaning | None) -> Sample:
    """The same answers on two classes. Decisions stay as the model made them."""
    if meaning not in CLASSES:
        return sample
    task = sample.task
    yes = task.referable if meaning == "referable" else range(1, len(task.classes))
    classes = CLASSES[meaning]

    def collapsed(result: Result) -> Result:
        p_yes = result.p_referable if meaning == "referable" else None
        if p_yes is None and result.probabilities is not None:
            p_yes = float(result.probabilities[list(yes)].sum())
        grade = None if p_yes is None else int(p_yes >= 0.5)
        grade = grade if result.grade is None else int(result.grade in yes)
        return structs.replace(
            result,
            grade=grade,
            label="" if grade is None else classes[grade],
            probabilities=None if p_yes is None else np.array([1 - p_yes, p_yes]),
            p_referable=p_yes,
        )

    predictors = [
        replace(
            predictor, answers=[replace(a, result=collapsed(a.result)) for a in predictor.answers]
        )
        for predictor in sample.predictors
    ]
    return replace(sample, task=Task(classes, True, (1,), task.is_fundus), predictors=predictors)
