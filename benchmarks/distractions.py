"""Do the optic disc, the rim or dust light up?

    python benchmarks/distractions.py IDRID LABELS [--model BUNDLE]

The disc's masks are those of IDRiD's segmentation test set. The rim and dust are tried on the
healthy eyes of LABELS.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import funduscope
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.evaluation.figures import pooled_ratios
from funduscope.grading.grader import Grader
from funduscope.grading.result import Result
from funduscope.parallel import in_parallel
from funduscope.photos.prepare import blank_outside, frame_mask, inside_of, prepare_file, resize
from funduscope.photos.read import decode

# Sizes are in the pixels of a square of this side, whatever the model's own.
SIDE, RIM, SPECKS = 512, 16, 6
MOST_EYES = 200


def centres(result: Result) -> list[tuple[int, int]]:
    """Each region's row and column."""
    assert result.frame
    middles = (
        (region.x + region.width / 2, region.y + region.height / 2) for region in result.regions
    )
    places = (result.frame.to_square(*middle) for middle in middles)
    return [(min(SIDE - 1, int(y * SIDE)), min(SIDE - 1, int(x * SIDE))) for x, y in places]


def dusty(pixels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Round grey shadows and white glints."""
    shade, glint = np.zeros((2, SIDE, SIDE), np.float32)
    places = rng.integers(SIDE // 4, 3 * SIDE // 4, (SPECKS, 2))
    for number, (row, column) in enumerate(places.tolist()):
        layer = (shade, glint)[number % 2]
        cv2.circle(layer, (column, row), int(rng.integers(2, 9)), rng.uniform(0.5, 1), -1)
    shade, glint = (
        resize(cv2.GaussianBlur(each, (0, 0), 1.5), *pixels.shape[:2])[..., None]
        for each in (shade, glint)
    )
    changed = (pixels * (1 - 0.2 * shade) + 30 * glint).clip(0, 255).astype(np.uint8)
    return blank_outside(changed, inside_of(pixels)), places


def healthy_eye(grader: Grader, job: tuple[int, Path]) -> dict[str, tuple[float, float]]:
    prepared = prepare_file(job[1].read_bytes(), grader.settings.architecture.size)
    pixels, specks = dusty(prepared.pixels, np.random.default_rng(job[0]))
    clean, dirty = grader.judge(prepared), grader.judge(replace(prepared, pixels=pixels))
    if clean.status != "graded" or dirty.status != "graded":
        return {}
    inside = np.pad(resize(inside_of(pixels), SIDE, SIDE), 1)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)[1:-1, 1:-1]
    lit = sum(any(np.hypot(*(speck - at)) < 16 for at in centres(dirty)) for speck in specks)
    before, after = (int(each.decision == "refer") for each in (clean, dirty))
    return {
        "eyes with a region on the rim": (any(depth[at] < RIM for at in centres(clean)), 1),
        "specks of dust that become a region": (lit, SPECKS),
        "referred, clean": (before, 1),
        "referred, dusty": (after, 1),
        "referred, dusty less clean": (after - before, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("idrid", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--model")
    options = parser.parse_args()
    grader, masked, healthy = funduscope.load(options.model), defaultdict(list), defaultdict(list)
    for mask in sorted(options.idrid.glob("A*/2*/b*/*/*_OD.tif")):
        file = next(options.idrid.glob(f"A*/1*/b*/{mask.stem.removesuffix('_OD')}.jpg"))
        result = grader.grade(file)
        assert result.frame
        disc = frame_mask(decode(mask.read_bytes()).pixels, result.frame, SIDE)
        places = centres(result)
        masked["regions on the disc"].append((sum(int(disc[at]) for at in places), len(places)))
    items = read_dataset(LabelSource([options.labels]), grader.task).items
    files = [item.file for item in items if item.label == 0]
    jobs = list(enumerate(files[:: len(files) // MOST_EYES + 1]))
    for found in in_parallel(partial(healthy_eye, grader), jobs, "Grading", len(jobs)):
        for name, pair in found.items():
            healthy[name].append(pair)
    for tally in (masked, healthy):
        for name, figure in pooled_ratios(tally).items():
            print(f"{name:<40}{figure}")


if __name__ == "__main__":
    main()
