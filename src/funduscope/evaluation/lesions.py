"""Do a model's maps point at lesions? Paper 2's patch precision, on IDRiD's masks."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np

from funduscope.datasets.items import Item
from funduscope.errors import FunduscopeError
from funduscope.evaluation.answers import collect_answers, examine_item, recognise
from funduscope.evaluation.figures import Figure, pooled_ratios
from funduscope.evaluation.tiles import SIDE, TILE, ranked_tiles, tile_maxima
from funduscope.grading.grader import Grader
from funduscope.grading.result import Result
from funduscope.photos.prepare import Frame, frame_mask, inside_of, resize
from funduscope.photos.read import decode, read_bytes
from funduscope.photos.walk import walk
from funduscope.tables.file_index import split_named_in

Explainer = Callable[[np.ndarray], np.ndarray]
"""From prepared pixels to a map for each class."""
MAX_TILES, TOP_REGIONS = 29, 5
BESIDE = TILE / 2
NO_LESION = np.zeros((SIDE, SIDE), np.uint8)
ALL_LESIONS = ("MA", "HE", "SE", "EX")
# The grades whose maps are read, and the lesions that count.
CASES = {
    "any disease": ([1, 2, 3, 4], ALL_LESIONS),
    "severe": ([3], ("MA", "HE", "SE")),
    "proliferative": ([4], ALL_LESIONS),
}


def find_masks(folder: Path, split: str | None) -> dict[Path, dict[str, Path]]:
    """Each photograph of IDRiD's segmentation set, with its masks by kind of lesion."""
    files = list(walk([folder]))
    masks: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if named := re.fullmatch(r"(.+)_(MA|HE|SE|EX)", file.stem):
            masks[named[1]][named[2]] = file
    found = {
        file: masks[file.stem]
        for file in files
        if file.stem in masks and (not split or split_named_in(file.parent.name) == split)
    }
    if not found:
        raise FunduscopeError(f"{folder} holds no photograph with masks named like NAME_MA.tif.")
    return found


def lesion_precision(
    grader: Grader, masks: Mapping[Path, Mapping[str, Path]], explainers: Mapping[str, Explainer]
) -> dict[str, dict[str, Figure]]:
    if not grader.task.is_retinopathy:
        raise FunduscopeError("Lesion precision needs a model of the five retinopathy grades.")
    items = [Item(file, 0) for file in masks]
    seen, _ = recognise(collect_answers(grader, items), [grader.bundle])
    counts: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for item in (item for item, known in zip(items, seen, strict=True) if not known):
        examined = examine_item(grader, item)
        if examined.prepared is None:
            continue
        pixels, frame = examined.prepared.pixels, examined.prepared.frame
        kinds = {kind: _framed(file, frame) for kind, file in masks[item.file].items()}
        on_fundus = tile_maxima(inside_of(pixels)) > 0
        maps = {name: explain(pixels) for name, explain in explainers.items()}
        for case, (grades, wanted) in CASES.items():
            lesions = np.max([kinds.get(kind, NO_LESION) for kind in wanted], axis=0)
            holds, tally = tile_maxima(lesions) > 0, counts[f"patch precision, {case}"]
            for name, layer in maps.items():
                order, scores = ranked_tiles(layer[grades].mean(0))
                kept = scores > 0
                for top in range(1, MAX_TILES + 1):
                    tally[f"{name}@{top}"].append(
                        ((holds[order] & kept)[:top].sum(), kept[:top].sum())
                    )
                tally[f"tiles kept of {MAX_TILES}, {name}"].append((kept[:MAX_TILES].sum(), 1))
            tally["chance"].append(((holds & on_fundus).sum(), on_fundus.sum()))
            if case == "any disease" and grader.settings.architecture.map_kind != "none":
                hits = _region_hits(examined.result, lesions, frame)
                counts["regions"]["top five that hold a lesion"].append((sum(hits), len(hits)))
                counts["regions"]["photographs with no region"].append((not hits, 1))
                near = _near(lesions)
                share = _share_on(maps["evidence"][grades].clip(min=0).sum(0), near)
                counts["regions"]["disease evidence on or beside a lesion"].append((share, 1))
                area = (near.sum(), resize(inside_of(pixels), SIDE, SIDE).sum())
                counts["regions"]["fundus on or beside a lesion"].append(area)
    if not counts:
        raise FunduscopeError("The model has seen every photograph that has masks.")
    return {measure: pooled_ratios(tally) for measure, tally in counts.items()}


def _near(lesions: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(1 - lesions, cv2.DIST_L2, 3) <= BESIDE


def _share_on(disease: np.ndarray, near: np.ndarray) -> float:
    spread = cv2.resize(disease, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    return float(spread[near].sum() / (spread.sum() + 1e-12))


def _framed(file: Path, frame: Frame) -> np.ndarray:
    return frame_mask(decode(read_bytes(file)).pixels, frame, SIDE)


def _region_hits(result: Result, lesions: np.ndarray, frame: Frame) -> list[bool]:
    hits = []
    for region in result.regions[:TOP_REGIONS]:
        centre = frame.to_square(region.x + region.width / 2, region.y + region.height / 2)
        x, y = (round(coordinate * SIDE - TILE / 2) for coordinate in centre)
        hits.append(bool(lesions[max(0, y) : y + TILE, max(0, x) : x + TILE].any()))
    return hits
