"""A finished table: our figures beside the published ones, and the papers' plots."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from funduscope.datasets.items import Dataset, Item
from funduscope.drawing import plots
from funduscope.drawing.pages import write_page
from funduscope.evaluation import metrics
from funduscope.evaluation.figures import bootstrap, matrix_figures
from funduscope.grading.bundle import open_bundle
from funduscope.models.stored import load_model
from funduscope.papers.reproduce import Outcome, Reproduction, prepared
from funduscope.storage import write_table
from funduscope.training.run_folder import BUNDLE

PAGE = "table.html"


def write_table_report(run: Reproduction, dataset: Dataset, outcomes: Mapping[str, Outcome]) -> str:
    """Write table.csv and the page, and return the table as text."""
    table, test = run.table, [item for item in dataset.items if item.split == "test"]
    rows: list[dict[str, Any]] = []
    shown, classes, reference = {}, len(dataset.task.classes), outcomes.get(table.reference)
    for row in (row for row in table.rows if row.name in outcomes):
        outcome = outcomes[row.name]
        ours = _figures(outcome, test, classes, table.metrics)
        paired = {}
        if reference and reference.grades and outcome is not reference:
            paired = _figures(outcome, test, classes, table.metrics, less=reference)
        theirs = dict(zip(table.metrics, row.figures, strict=False))
        rows += [
            {"row": row.name, "metric": name, "published": theirs.get(name, "")}
            | {"ours": ours.get(name, "not run"), "setting": outcome.setting}
            | {"difference": paired.get(name, "")}
            for name in table.metrics
        ]
        if outcome.grades:
            shown[row.name] = list(_plots(run, row.name, outcome, dataset, test))
    caveat = f"{len(test)} test photographs; the published figures are on {table.dataset}. " + (
        "REDUCED RECIPE: these are not the paper's results." if run.reduced else "Full recipe."
    )
    if run.overrides:
        caveat += f" Changed by {run.overrides.name}."
    if any(row["difference"] for row in rows):
        caveat += f" A difference is the row less {table.reference}, on the same photographs."
    write_table(run.folder / "table.csv", list(rows[0]), rows)
    write_page(run.folder / PAGE, PAGE, title=table.title, caveat=caveat, rows=rows, plots=shown)
    lines = [
        f"{row['row']:<24}{row['metric']:<20}{row['published']:<11}{row['ours']}"
        + (row["difference"] and f"; difference {row['difference']}")
        for row in rows
    ]
    settings = dict.fromkeys(f"{name}: {outcome.setting}" for name, outcome in outcomes.items())
    return "\n".join([table.title, caveat, f"{'':<44}published  ours", *lines, "", *settings])


def _figures(
    outcome: Outcome,
    test: Sequence[Item],
    classes: int,
    names: Sequence[str],
    less: Outcome | None = None,
) -> dict[str, str]:
    """The mean over seeds, with an interval from resampling people."""
    if not outcome.grades:
        return {}
    labels = np.array([item.label for item in test])

    def by_seed(of: Outcome, weights: np.ndarray) -> np.ndarray:
        seeds = np.array(of.grades)
        figures_by_class = (
            matrix_figures(metrics.confusion(labels, g, classes, weights)) for g in seeds
        )
        return np.array(
            [[figures.get(name, np.nan) for name in names] for figures in figures_by_class]
        )

    def statistic(weights: np.ndarray) -> dict[str, float]:
        base = by_seed(less, weights).mean(0) if less else 0
        return dict(zip(names, by_seed(outcome, weights).mean(0) - base, strict=True))

    means = bootstrap(statistic, np.array([item.group for item in test]))
    if less or len(outcome.grades) == 1:
        return {name: str(means[name]) for name in names}
    spreads = by_seed(outcome, np.ones(len(test))).std(0)
    return {
        name: f"{means[name]}, seed SD {spread:.3f}"
        for name, spread in zip(names, spreads, strict=True)
    }


def _plots(
    run: Reproduction, name: str, outcome: Outcome, dataset: Dataset, test: Sequence[Item]
) -> Iterator[str]:
    classes, labels = dataset.task.classes, np.array([item.label for item in test])
    matrix = metrics.confusion(labels, np.array(outcome.grades[0]), len(classes))
    yield plots.confusion_plot(matrix, classes)
    if outcome.uncertainty:
        edges = np.linspace(0, 1, 26)
        densities = {
            f"{head} (mean {np.mean(u):.2f})": (
                edges[1:] - 0.02,
                np.histogram(u, edges, density=True)[0],
            )
            for head, u in outcome.uncertainty.items()
        }
        yield plots.line_plot("Uncertainty by branch and stage", "u", "density", densities)
    if not (run.folder / name / BUNDLE).is_dir():
        return
    bundle = open_bundle(run.folder / name)
    if bundle.settings.architecture.map_kind == "logit":
        worst = max(test, key=lambda item: item.label)
        pixels = prepared(worst, bundle.settings.architecture.size, dataset.task.is_fundus).pixels
        with torch.no_grad():
            outputs = load_model(bundle)(torch.from_numpy(pixels)[None])
        attention, maps = outputs["attention"][0].numpy(), outputs["maps"][0].numpy()
        titles = [
            f"{title}, r = {np.corrcoef(layer.ravel(), attention.ravel())[0, 1]:.2f}"
            for title, layer in zip(classes, maps, strict=True)
        ]
        yield plots.map_panels(pixels, attention, dict(zip(titles, maps, strict=True)))
