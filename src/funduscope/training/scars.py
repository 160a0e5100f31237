"""Draw the scars of scatter laser, by which a screener knows treated proliferative disease."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from funduscope.grading.conclusion import PROLIFERATIVE
from funduscope.photos.prepare import blank_outside, inside_of
from funduscope.training.scene import Scene, restate

# As shares of the field's width. A surgeon spares the macula, and the disc beside it.
RADII, SPARED = (0.011, 0.032), (0.27, 0.42)


def paint_scars(scene: Scene, rng: Generator) -> Scene:
    """Pale round patches at even steps, some with clumps of pigment. They get no mask."""
    side, inside = len(scene.pixels), inside_of(scene.pixels)
    radius = float(np.exp(rng.uniform(*np.log(RADII)))) * side
    burns = np.zeros((side, side), np.uint8)
    for place in _places(scene, radius, rng):
        axes = (radius * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.1, 2))).round().astype(int)
        depth = (rng.uniform(110, 255),)
        cv2.ellipse(burns, place.tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360, depth, -1)
    if cv2.countNonZero(burns * inside) < 4 * np.pi * radius**2:
        return scene
    moves = np.dstack([_noise(side, 0.7 * radius, rng) for _ in "xy"]) * np.float32(0.14 * radius)
    ragged = cv2.remap(burns, moves, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)  # type: ignore[call-overload]
    scar = cv2.GaussianBlur(
        ragged.astype(np.float32) / 255, (0, 0), rng.uniform(0.08, 0.28) * radius
    )
    clumps = _noise(side, rng.uniform(0.4, 0.9) * radius, rng) + _noise(side, 4 * radius, rng)
    pigment = (clumps + np.float32(rng.uniform(-1.3, 1.3))).clip(0, 1) * scar
    pale = scar * (1 + 0.3 * _noise(side, 0.4 * radius, rng)) * (1 - pigment)
    # Bare sclera adds most to green. Pigment, unlike blood, takes out red most.
    lighter = rng.uniform(0.08, 0.4) * rng.uniform((0.2, 1, 0.7), (0.7, 1, 1.3))
    darker = rng.uniform(0.12, 0.5) * rng.uniform((1, 0.45, 0.2), (1, 0.9, 0.7))
    change = cv2.transform(
        cv2.merge([pale, pigment]), np.column_stack([lighter, -darker, np.ones(3)])
    )
    pixels = blank_outside(cv2.multiply(scene.pixels, change, dtype=cv2.CV_8U), inside)
    return restate(replace(scene, pixels=pixels, lesions=None, label=PROLIFERATIVE), other=None)


def _places(scene: Scene, radius: float, rng: Generator) -> Iterator[np.ndarray]:
    side, step = len(scene.pixels), radius * rng.uniform(2.2, 3.8)
    centre = (np.array(scene.stated.fovea or (side / 2, side / 2)) + side / 2) / 2
    spared, treated = rng.uniform(*SPARED) * side, _noise(side, side / 3, rng) + rng.uniform(0, 1)
    for place in np.mgrid[0:side:step, 0:side:step].reshape(2, -1).T:
        x, y = place = (place + rng.normal(0, 0.2 * step, 2)).clip(0, side - 1).astype(int)
        if np.hypot(*(place - centre)) > spared and treated[y, x] > 0 and rng.random() < 0.85:
            yield place


def _noise(side: int, grain: float, rng: Generator) -> np.ndarray:
    cells = int(np.clip(side / grain, 2, side))
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
