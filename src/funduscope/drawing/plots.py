"""Plots, as pictures to put in a page."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from funduscope.drawing.pages import data_url

Curve = tuple[Any, Any]


def line_plot(
    title: str,
    x_label: str,
    y_label: str,
    curves: Mapping[str, Curve],
    diagonal: bool = False,
    marker: str = "",
) -> str:
    axes = _axes(title, x_label, y_label)
    if diagonal:
        axes.plot((0, 1), (0, 1), color="0.75", linestyle=":")
    for name, (x, y) in curves.items():
        axes.plot(x, y, marker=marker, markersize=4, label=_literal(name))
    if all(np.asarray(x).dtype.kind == "i" for x, _ in curves.values()):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if len(curves) > 1:
        axes.legend(frameon=False, fontsize=8)
    axes.grid(color="0.93")
    return _picture(axes)


def confusion_plot(matrix: np.ndarray, classes: Sequence[str]) -> str:
    axes = _axes("Confusion matrix", "model", "label")
    shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(classes) <= 15:
        names = [_literal(name[:20]) for name in classes]
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", fontsize=8)
        axes.set_yticks(range(len(names)), names, fontsize=8)
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour, fontsize=9)
    return _picture(axes)


def map_panels(pixels: np.ndarray, attention: np.ndarray, maps: Mapping[str, np.ndarray]) -> str:
    """A photograph, its attention map, and signed class maps on one scale."""
    grid = Figure(figsize=(7, 2.5 * -(-(len(maps) + 2) // 3)), layout="constrained")
    limit = max(np.abs(layer).max() for layer in maps.values())
    panels = {"photograph": pixels, "attention": attention, **maps}
    for place, (title, values) in enumerate(panels.items(), start=1):
        axes = grid.add_subplot(-(-len(panels) // 3), 3, place)
        if place > 2:
            axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit)
        else:
            axes.imshow(values)
        axes.set_title(_literal(title), fontsize=10)
        axes.set_axis_off()
    return _picture(axes)


def _axes(title: str, x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.6, 3.8), layout="constrained").subplots()
    axes.set(title=_literal(title), xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _literal(text: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return text.replace("$", r"\$")


def _picture(axes: Axes) -> str:
    content = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(content, format="png", dpi=130)
    return data_url(content.getvalue(), "image/png")
