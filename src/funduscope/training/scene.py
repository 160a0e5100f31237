"""A prepared photograph with what is known of it, kept in step through every change."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from funduscope.datasets.items import NO_GRADE, Stated
from funduscope.photos.prepare import inside_of

# As a share of the field's width.
DISC_DIAMETER = 0.135
# A picture turned further than this from level shows no side.
LEVEL_ENOUGH = 0.7


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    lesions: np.ndarray | None = None
    label: int = NO_GRADE
    stated: Stated = Stated()  # noqa: RUF009 - it cannot change
    """Its fovea is in the pixels of `pixels`."""


def rotation(degrees: float) -> np.ndarray:
    return cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]


def warp(scene: Scene, linear: np.ndarray, shift: np.ndarray) -> tuple[Scene, np.ndarray]:
    """The moved scene, not yet blanked, and where its fundus now is."""
    side, stated = len(scene.pixels), scene.stated
    centre = np.full(2, (side - 1) / 2)
    matrix = np.column_stack([linear, centre - linear @ centre + shift * side])

    def moved(image: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
        return cv2.warpAffine(image, matrix, (side, side), flags=method)

    # Pixels blended with the black surround would draw a false rim.
    whole = (moved(inside_of(scene.pixels) * 255) == 255).view(np.uint8)
    lesions = None if scene.lesions is None else (moved(scene.lesions * 255) > 50).view(np.uint8)
    if stated.fovea:
        x, y = matrix @ (*stated.fovea, 1)
        stated = stated._replace(fovea=(x, y))
    if stated.side is not None:
        across = linear[0, 0] / np.hypot(*linear[:, 0])
        is_right = stated.side == (across > 0)
        stated = stated._replace(side=bool(is_right) if abs(across) > LEVEL_ENOUGH else None)
    scene = Scene(moved(scene.pixels, cv2.INTER_CUBIC), lesions, scene.label, stated)
    return scene, cv2.erode(whole, np.ones((3, 3)))


def restate(scene: Scene, **findings: bool | None) -> Scene:
    return replace(scene, stated=scene.stated._replace(**findings))  # type: ignore[arg-type]
