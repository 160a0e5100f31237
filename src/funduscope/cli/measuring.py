"""Commands that measure a model on labelled photographs: evaluate and calibrate."""

from __future__ import annotations

import dataclasses
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import funduscope
from funduscope.cli.options import (
    add_labels,
    add_model,
    add_out,
    add_overwrite,
    command,
    label_source,
    protect,
)
from funduscope.errors import FunduscopeError, needing_extra

if TYPE_CHECKING:
    from funduscope.evaluation.evaluate import Evaluation
    from funduscope.evaluation.lesions import Explainer
    from funduscope.evaluation.predictions import Predictions
    from funduscope.evaluation.sample import Sample
    from funduscope.grading.grader import Grader
    from funduscope.grading.task import Task


def add_commands(commands: Any) -> None:
    parser = command(commands, evaluate)
    add = parser.add_argument
    _add_shared(parser)
    add_out(parser, "where metrics.json and evaluation.html go")
    add("--predictions", type=Path, metavar="CSV", help="measure another tool's answers")
    add("--compare", metavar="OTHER", help="a second bundle, `shipped`, or a file of predictions")
    add("--findings", action="store_true", help="also use the labels' `oedema` and `other` columns")
    add("--lesions", type=Path, metavar="DIR", help="score the maps on IDRiD's segmentation set")
    add("--deletion", action="store_true", help="measure deletion curves")
    add("--grad-cam", action="store_true", help="score Grad-CAM too (needs the train extra)")
    add_overwrite(parser)

    parser = command(commands, calibrate)
    _add_shared(parser)
    add_out(parser, "the new bundle", metavar="BUNDLE")
    parser.add_argument(
        "--sensitivity",
        type=float,
        help="aim at this, even if it misses more than now (default: 0.9, and no more misses)",
    )


def _add_shared(parser: ArgumentParser) -> None:
    add_labels(parser, defines_classes=False)
    add_model(parser)
    parser.add_argument(
        "--one-means",
        choices=("referable", "any-disease", "grade-1"),
        help="for labels that are only 0 and 1",
    )


def evaluate(options: Namespace) -> None:
    """Measure a model, or another tool's answers, on labelled photographs."""
    from funduscope.datasets.labels import read_dataset
    from funduscope.evaluation import evaluate, page, summary, yes_or_no
    from funduscope.evaluation.predictions import Predictions
    from funduscope.evaluation.sample import take_sample

    protect(options, page.RESULT, "predictions.csv")
    if options.predictions and (options.lesions or options.deletion):
        raise FunduscopeError("--lesions and --deletion need a model's maps, not --predictions.")
    task, sources = _contenders(options)
    labels = dataclasses.replace(
        label_source(options),
        all_findings=options.findings,
        needs_files=not all(isinstance(source, Predictions) for source in sources),
    )
    dataset = read_dataset(labels, task)
    yes_or_no.require_meaning(dataset, options.one_means)
    graded = take_sample(dataset, sources, options.include_seen)
    sample = yes_or_no.as_yes_or_no(graded, options.one_means)
    evaluation = evaluate.evaluate(sample)
    if options.lesions or options.deletion:
        _explain(evaluation, graded, options)
    page.write_evaluation(evaluation, sample, options.out)
    print(f"{summary.describe(evaluation)}\n\nResults: {options.out / page.PAGE}")


def _contenders(options: Namespace) -> tuple[Task, list[Grader | Predictions]]:
    from funduscope.evaluation.predictions import read_predictions
    from funduscope.grading.bundle import open_bundle

    other = options.compare
    is_table = other and other != "shipped" and Path(other).is_file()
    second = None
    if other and not is_table:
        second = funduscope.load(None if other == "shipped" else other, options.device)
    task = open_bundle(options.model).settings.task
    if second and options.predictions and not options.model:
        task = second.task
    if second and second.task != task:
        raise FunduscopeError("The two models have different classes, so cannot be compared.")
    sources: list[Grader | Predictions] = [
        read_predictions(options.predictions, task)
        if options.predictions
        else funduscope.load(options.model, options.device)
    ]
    if other:
        sources.append(second or read_predictions(Path(other), task))
    return task, sources


def _explain(evaluation: Evaluation, sample: Sample, options: Namespace) -> None:
    from funduscope.evaluation import deletion, lesions

    grader = sample.predictors[0].grader
    assert grader
    explainers: dict[str, Explainer] = {}
    if grader.settings.architecture.map_kind != "none":
        explainers["evidence"] = lambda pixels: grader.network(pixels)["maps"]
    if options.grad_cam or not explainers:
        with needing_extra("train"):
            from funduscope.models.stored import load_model
            from funduscope.training.grad_cam import GradCam

        explainers["Grad-CAM"] = GradCam(load_model(grader.bundle), len(grader.task.classes))
    if options.lesions:
        masks = lesions.find_masks(options.lesions, options.split)
        evaluation.explanations |= lesions.lesion_precision(grader, masks, explainers)
    if options.deletion:
        evaluation.explanations |= deletion.deletion_curves(grader, sample.answers, explainers)


def calibrate(options: Namespace) -> None:
    """Refit a model's probabilities and thresholds to a site's labels."""
    from funduscope.datasets.labels import read_dataset
    from funduscope.evaluation import site, summary, yes_or_no
    from funduscope.evaluation.sample import take_sample

    if options.sensitivity is not None and not 0.5 <= options.sensitivity < 1:
        raise FunduscopeError("--sensitivity is a share from 0.5 to below 1, such as 0.95.")
    if options.out.exists() and (options.out.is_file() or any(options.out.iterdir())):
        raise FunduscopeError(f"{options.out} exists. Choose another --out for the new bundle.")
    grader = funduscope.load(options.model, options.device)
    dataset = read_dataset(label_source(options), grader.task)
    yes_or_no.require_meaning(dataset, options.one_means)
    sample = take_sample(dataset, [grader], options.include_seen)
    for kind, count in Counter(finding.kind for finding in sample.findings).items():
        print(f"{count} {kind}")
    report = site.calibrate_to_site(
        grader, sample, options.sensitivity, options.one_means, options.out
    )
    print(summary.describe_calibration(report))
    print(f"\nGrade with it: funduscope grade PATH --model {options.out} --out DIR")
