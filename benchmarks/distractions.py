"""Do the optic disc, the rim or dust light up?

    python benchmarks/distractions.py IDRID

The disc's masks are those of IDRiD's segmentation test set. The rim and dust are tried on the
healthy eyes of its grading test set.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import funduscope
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.evaluation.figures import pooled_ratios
from funduscope.grading.result import Result
from funduscope.photos.prepare import blank_outside, frame_mask, inside_of, prepare_file
from funduscope.photos.read import decode

SIDE, RIM, SPECKS = 512, 16, 6


def centres(result: Result) -> list[tuple[int, int]]:
    """Each region's row and column in the model's square."""
    assert result.frame
    middles = ((each.x + each.width / 2, each.y + each.height / 2) for each in result.regions)
    places = (result.frame.to_square(*middle) for middle in middles)
    return [(min(SIDE - 1, int(y * SIDE)), min(SIDE - 1, int(x * SIDE))) for x, y in places]


def dusty(pixels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Grey shadows and white glints with hard edges, unlike those of the augmentation."""
    shade, glint = np.zeros((2, SIDE, SIDE), np.float32)
    places = rng.integers(SIDE // 4, 3 * SIDE // 4, (SPECKS, 2))
    for number, (row, column) in enumerate(places.tolist()):
        layer = (shade, glint)[number % 2]
        cv2.circle(layer, (column, row), int(rng.integers(2, 9)), rng.uniform(0.5, 1), -1)
    shade, glint = (cv2.GaussianBlur(each, (0, 0), 1.5)[..., None] for each in (shade, glint))
    changed = (pixels * (1 - 0.2 * shade) + 30 * glint).clip(0, 255).astype(np.uint8)
    return blank_outside(changed, inside_of(pixels)), places


def main(idrid: Path) -> None:
    grader, rng = funduscope.load(), np.random.default_rng(0)
    masked, healthy = defaultdict(list), defaultdict(list)
    for mask in sorted(idrid.glob("A*/2*/b*/*/*_OD.tif")):
        file = next(idrid.glob(f"A*/1*/b*/{mask.stem.removesuffix('_OD')}.jpg"))
        result = grader.grade(file)
        assert result.frame
        disc = frame_mask(decode(mask.read_bytes()).pixels, result.frame, SIDE)
        places = centres(result)
        masked["regions on the disc"].append((sum(int(disc[at]) for at in places), len(places)))
    items = read_dataset(LabelSource([idrid], split="test"), grader.task).items
    for file in (item.file for item in items if item.label == 0):
        prepared = prepare_file(file.read_bytes(), SIDE)
        pixels, specks = dusty(prepared.pixels, rng)
        clean, dirty = grader.judge(prepared), grader.judge(replace(prepared, pixels=pixels))
        if clean.status != "graded" or dirty.status != "graded":
            continue
        depth = cv2.distanceTransform(np.pad(inside_of(pixels), 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        on_rim = any(depth[at] < RIM for at in centres(clean))
        healthy["eyes with a region on the rim"].append((on_rim, 1))
        lit = sum(any(np.hypot(*(speck - at)) < 16 for at in centres(dirty)) for speck in specks)
        healthy["specks of dust that become a region"].append((lit, SPECKS))
        healthy["referred, clean"].append((clean.decision == "refer", 1))
        healthy["referred, dusty"].append((dirty.decision == "refer", 1))
    for tally in (masked, healthy):
        for name, figure in pooled_ratios(tally).items():
            print(f"{name:<40}{figure}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
