"""Does a prediction rest on what its map shows? Paper 2's deletion curves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np

from funduscope.evaluation.answers import Answer, examine_item
from funduscope.evaluation.figures import Figure, pooled_ratios
from funduscope.evaluation.lesions import Explainer
from funduscope.evaluation.tiles import ranked_tiles, tile_area, tile_maxima
from funduscope.grading.bundle import CHANNEL_STATISTICS
from funduscope.grading.grader import Grader
from funduscope.parallel import in_parallel
from funduscope.photos.prepare import blank_outside, inside_of

STEPS = 14
MAX_PHOTOGRAPHS = 40
"""Of each group, as every curve costs 15 passes through the network."""


def deletion_curves(
    grader: Grader, answers: Sequence[Answer], explainers: Mapping[str, Explainer]
) -> dict[str, dict[str, Figure]]:
    """On correctly graded photographs. Healthy eyes, with nothing to remove, are kept apart."""
    groups = defaultdict(list)
    for answer in answers:
        if answer.result.grade == answer.item.label:
            healthy = grader.task.diseased and answer.item.label not in grader.task.diseased
            groups["deletion, healthy eyes" if healthy else "deletion"].append(answer)
    figures = {}
    for title, group in groups.items():
        chosen = np.random.default_rng(0).permutation(len(group))[:MAX_PHOTOGRAPHS]
        jobs = (
            job for index in chosen for job in _rankings(grader, group[index], explainers, index)
        )
        tally = defaultdict(list)
        total = len(chosen) * (len(explainers) + 1)
        for values in in_parallel(lambda job: _curve(grader, *job), jobs, "Deleting", total):
            for name, value in values.items():
                tally[name].append((value, 1.0))
        figures[title] = pooled_ratios(tally)
    return figures


def _rankings(
    grader: Grader, answer: Answer, explainers: Mapping[str, Explainer], seed: int
) -> Iterator[tuple[str, np.ndarray, int, np.ndarray]]:
    prepared, label = examine_item(grader, answer.item).prepared, answer.item.label
    assert prepared
    for name, explain in explainers.items():
        yield name, prepared.pixels, label, ranked_tiles(explain(prepared.pixels)[label])[0]
    on_fundus = np.flatnonzero(tile_maxima(inside_of(prepared.pixels)))
    yield "random", prepared.pixels, label, np.random.default_rng(seed).permutation(on_fundus)


def _curve(
    grader: Grader, name: str, pixels: np.ndarray, label: int, tiles: np.ndarray
) -> dict[str, float]:
    blank, changed = _blank(pixels, grader.settings.architecture.normalisation), pixels.copy()
    outputs = [grader.network(changed)]
    for tile in np.resize(tiles, STEPS):
        area = tile_area(tile, len(pixels))
        changed[area] = blank[area]
        outputs.append(grader.network(changed))
    logits = np.array([output["logits"] for output in outputs])
    probabilities = grader.settings.calibration.probabilities(logits)
    curve = probabilities[:, label]
    values = {f"{name}@{step}": float(value) for step, value in enumerate(curve)}
    values[f"area under the curve, {name}"] = float(np.trapezoid(curve) / STEPS)
    final = grader.task.grade(probabilities[-1], grader.settings.calibration.cuts)
    values[f"grade kept, {name}"] = float(final == label)
    if "evidence" in outputs[0] and grader.task.diseased:
        first, last = (
            outputs[step]["evidence"][list(grader.task.diseased)].sum() for step in (0, -1)
        )
        values[f"disease evidence left, {name}"] = float(last / first)
    return values


def _blank(pixels: np.ndarray, normalisation: str) -> np.ndarray:
    """The picture that normalises to nothing: the mean colour, or the colour around each pixel."""
    if normalisation in CHANNEL_STATISTICS:
        return np.full_like(pixels, np.round(np.array(CHANNEL_STATISTICS[normalisation][0]) * 255))
    inside, sigma = inside_of(pixels), len(pixels) / 32
    weight = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), sigma)[..., None]
    around = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), sigma) / (weight + 1e-6)
    return blank_outside(around.round().clip(0, 255).astype(np.uint8), inside)
