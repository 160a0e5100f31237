"""What is measured after an epoch, and which epoch is kept."""

from collections.abc import Sequence

import numpy as np
import torch

from funduscope.datasets.items import NO_GRADE, Item
from funduscope.evaluation import metrics
from funduscope.evaluation.calibration import fit_grading
from funduscope.grading.task import Task
from funduscope.models.base import Classifier
from funduscope.models.opinions import opinion


def measure_epoch(
    outputs: dict[str, torch.Tensor],
    items: Sequence[Item],
    task: Task,
    model: Classifier,
    grade_by: str,
) -> dict[str, float]:
    graded = torch.tensor([item.label != NO_GRADE for item in items])
    figures = _grade_figures(
        {name: values[graded] for name, values in outputs.items()},
        [item for item in items if item.label != NO_GRADE],
        task,
        model.head_names,
        grade_by,
    )
    for index, name in enumerate(model.finding_names):
        truth = np.array([getattr(item.stated, name) for item in items], float)
        known, logits = ~np.isnan(truth), outputs["findings"][:, index].numpy()
        figures[f"{name}/auc"] = metrics.auc(truth[known] > 0, logits[known])
    return figures


def _grade_figures(
    outputs: dict[str, torch.Tensor],
    items: Sequence[Item],
    task: Task,
    heads: Sequence[str],
    grade_by: str,
) -> dict[str, float]:
    labels = np.array([item.label for item in items])
    sources = np.array([item.source for item in items])
    probabilities = outputs["logits"].softmax(-1).numpy()
    grades = probabilities.argmax(1)
    if grade_by == "cuts":  # As the bundle will grade.
        calibration = fit_grading(outputs["logits"].numpy(), labels, task)
        probabilities = calibration.probabilities(outputs["logits"].numpy())
        grades = task.grade(probabilities, calibration.cuts)

    def measured(among: np.ndarray) -> dict[str, float]:
        return _figures(labels[among], grades[among], probabilities[among], task)

    by_source = {str(source): measured(sources == source) for source in np.unique(sources)}
    figures = {"photographs": len(items), **measured(np.ones(len(items), bool))}
    # Each source counts once, so that a large one cannot hide a failure on a small one.
    wanted = ("kappa" if task.ordered else "accuracy", "auc")
    parts = [own.get(name, np.nan) for own in by_source.values() for name in wanted]
    defined = [part for part in parts if not np.isnan(part)]
    figures["score"] = float(np.mean(defined)) if defined else figures["accuracy"]
    if len(by_source) > 1:
        for source, own in by_source.items():
            figures |= {f"{source}/{name}": value for name, value in own.items()}
    for index, head in enumerate(heads):
        evidence = outputs["head_evidence"][:, index]
        figures[f"head/{head}/accuracy"] = float((evidence.argmax(-1).numpy() == labels).mean())
        figures[f"head/{head}/uncertainty"] = float(opinion(evidence).uncertainty.mean())
    return figures


def _figures(
    labels: np.ndarray, grades: np.ndarray, probabilities: np.ndarray, task: Task
) -> dict[str, float]:
    matrix = metrics.confusion(labels, grades, len(task.classes))
    figures = {"accuracy": metrics.accuracy(matrix)}
    # With one class, kappa is 0 after a single error and undefined without: either would mislead.
    if task.ordered and len(np.unique(labels)) > 1:
        figures["kappa"] = metrics.quadratic_kappa(matrix)
    if task.referable:
        figures["auc"] = metrics.auc(task.is_referable(labels), task.p_referable(probabilities))
    return figures
