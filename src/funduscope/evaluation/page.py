"""What an evaluation leaves in its folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from funduscope.drawing import plots
from funduscope.drawing.pages import data_url, write_page
from funduscope.evaluation import metrics, summary
from funduscope.evaluation.answers import Answer, examine_item
from funduscope.evaluation.evaluate import Evaluation, thresholds_of
from funduscope.evaluation.figures import error_detectors
from funduscope.evaluation.programme import is_missed, needs_referral
from funduscope.evaluation.sample import Sample
from funduscope.grading.grader import Grader
from funduscope.grading.task import Task
from funduscope.photos.overlay import from_jpeg, shade, to_jpeg
from funduscope.storage import printable, write_json, write_table

RESULT, PAGE = "metrics.json", "evaluation.html"
FEWEST_SHOWN, MOST_SHOWN = 12, 48


def write_evaluation(evaluation: Evaluation, sample: Sample, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    grader, programme = sample.predictors[0].grader, evaluation.programme
    classes = [f"p_{index}" for index in range(len(evaluation.classes))]
    columns = ["file", "label", "status", "reason", "grade", *classes, "p_referable", "decision"]
    write_table(
        folder / "predictions.csv",
        [*columns, "uncertainty", "conflict", "person", "p_oedema", "p_other", "urgency"],
        (_prediction(answer, classes) for answer in sample.answers),
    )
    findings = (finding._asdict() for finding in sample.findings)
    write_table(folder / "left-out.csv", ["kind", "file", "detail"], findings)
    write_page(
        folder / PAGE,
        PAGE,
        evaluation=evaluation,
        summary=summary,
        ordered=sample.task.ordered,
        programme=programme,
        plots=[*_plots(evaluation, sample), *_explanation_plots(evaluation)],
        errors=[_error(grader, answer, sample.task) for answer in worst_errors(sample)],
    )
    write_json(folder / RESULT, evaluation)


def _prediction(answer: Answer, classes: list[str]) -> dict[str, Any]:
    result = answer.result
    row = msgspec.structs.asdict(result)
    if result.probabilities is not None:
        row |= dict(zip(classes, result.probabilities.tolist(), strict=True))
    file = printable(answer.item.file)
    return row | {"file": file, "label": answer.item.label, "person": answer.person}


def _plots(evaluation: Evaluation, sample: Sample) -> Iterator[str]:
    scores, task = sample.scores(), sample.task
    if scores.has_grades:
        yield plots.confusion_plot(np.array(evaluation.confusion), evaluation.classes)
    if not (scores.has_score if task.referable else scores.has_probabilities):
        return
    happened = scores.probabilities.argmax(1) == scores.labels
    stated, about = scores.probabilities.max(1), "the top class"
    curves = {
        name: metrics.roc(scores.labels == index, scores.probabilities[:, index])
        for index, name in enumerate(task.classes[:10])
    }
    if task.referable:
        happened, stated, about = task.is_referable(scores.labels), scores.p_referable, "referable"
        curves = {
            predictor.title[-40:]: metrics.roc(happened, own.p_referable)
            for index, predictor in enumerate(sample.predictors)
            if (own := sample.scores(index)).has_score
        }
    yield plots.line_plot("ROC", "1 - specificity", "sensitivity", curves, diagonal=True)
    count, expected, observed = metrics.reliability(happened, stated, scores.graded * 1.0)
    points = {"": (expected[count > 0], observed[count > 0])}
    yield plots.line_plot("Reliability", f"probability of {about}", "frequency", points, True, "o")
    if evaluation.error_detection:
        wrong, doubts = error_detectors(scores, thresholds_of(sample))
        risks = {name: metrics.risk_coverage(wrong, doubt) for name, doubt in doubts.items()}
        yield plots.line_plot("Risk against coverage", "share kept", "error rate", risks)


def _explanation_plots(evaluation: Evaluation) -> Iterator[str]:
    for measure, figures in evaluation.explanations.items():
        curves: dict[str, tuple[list[int], list[float | None]]] = {}
        for name, figure in figures.items():
            curve, _, tiles = name.partition("@")
            if tiles:
                x, y = curves.setdefault(curve, ([], []))
                x.append(int(tiles))
                y.append(figure.value)
        if curves:
            yield plots.line_plot(measure.capitalize(), "tiles", "", curves)


def worst_errors(sample: Sample) -> list[Answer]:
    """Cleared referable eyes, the gravest first, and then those that came nearest to it.

    With no referable classes, the most confident of the furthest misses.
    """
    task = sample.task
    graded = [answer for answer in sample.answers if answer.result.status == "graded"]
    if task.referable:
        wrong = [a for a in graded if needs_referral(a, task) and a.result.decision != "refer"]
        wrong.sort(key=lambda a: (not is_missed(a, task), -a.item.label, a.result.p_referable or 0))
        missed = sum(is_missed(answer, task) for answer in wrong)
        return wrong[: min(MOST_SHOWN, max(FEWEST_SHOWN, missed))]

    def gravity(answer: Answer) -> tuple[int, float]:
        label, given = answer.item.label, answer.result.probabilities
        gap = abs((answer.result.grade or 0) - label) if task.ordered else 0
        return -gap, 0.0 if given is None else given[label]

    return sorted((a for a in graded if a.result.grade != a.item.label), key=gravity)[:FEWEST_SHOWN]


def _error(grader: Grader | None, answer: Answer, task: Task) -> dict[str, Any]:
    shown = []
    if grader and (result := examine_item(grader, answer.item).result).picture:
        shown.append(result.picture)
        if result.evidence_levels is not None:
            levels = result.evidence_levels[-1 if grader.task.diseased else result.grade]
            shown.append(to_jpeg(shade(from_jpeg(result.picture), levels), 80))
    return {
        "file": printable(answer.item.file.name),
        "person": answer.person,
        "label": task.classes[answer.item.label],
        "result": answer.result,
        "pictures": [data_url(example) for example in shown],
    }
