"""Pictures of a graded photograph: the fundus, its evidence, and its strongest regions."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from funduscope.grading.result import Region
from funduscope.photos.overlay import EVIDENCE, OEDEMA
from funduscope.photos.prepare import Frame

CROPS, CROP_SIDE = 5, 160
MAPS = {"disease": EVIDENCE, "oedema": OEDEMA}
"""The colours of each kind of map, in the order of `Record.levels`."""
FAINTEST_LEVEL = 96


def evidence_png(levels: np.ndarray, kind: str, is_referred: bool) -> bytes:
    """The layers, one above another. A referred eye's last layer is never too faint to see."""
    if is_referred and levels.ndim == 3 and 0 < (peak := int(levels[-1].max())) < FAINTEST_LEVEL:
        levels = levels.copy()  # Results of format 1 were stored so.
        levels[-1] = levels[-1] * (FAINTEST_LEVEL / peak)
    image = Image.fromarray(levels.reshape(-1, levels.shape[-1]))
    image.putpalette(MAPS[kind].tobytes(), "RGBA")
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=1)
    return content.getvalue()


def crop_strip(pixels: np.ndarray, frame: Frame, regions: Sequence[Region]) -> np.ndarray:
    """The first regions of a prepared square side by side, each with as much again around it."""
    crops = []
    for region in regions[:CROPS]:
        step = 2 * max(region.width, region.height) * len(pixels) / frame.side / CROP_SIDE
        centre = frame.to_square(region.x + region.width / 2, region.y + region.height / 2)
        x, y = np.array(centre) * len(pixels) - 0.5 - step * (CROP_SIDE - 1) / 2
        matrix = np.array([[step, 0, x], [0, step, y]])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        crops.append(cv2.warpAffine(pixels, matrix, (CROP_SIDE, CROP_SIDE), flags=flags))
    return np.hstack(crops)
