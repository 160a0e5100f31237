"""Simple measures of a prepared photograph, most of them taken at one size whatever its own."""

from dataclasses import dataclass

import cv2
import numpy as np

from funduscope.photos.prepare import inside_of, resize

SIDE = 256
SIGMAS = (0.7, 1.4, 2.8)
# A field that fills more of its bounding box has no black corners.
NO_CORNERS = 0.93
# In grey levels. A mask varies by under 1, and an ultra-widefield picture's corners by over 3.
FLAT_MASK = 1.5
# The rim and its halo are left out.
_MARGIN = np.ones((17, 17), np.uint8)


@dataclass(frozen=True)
class Quality:
    brightness: float
    """The median of the brightest channel, from 0 to 255."""
    saturation: float
    """How far the brightest channel leads the darkest, as a share of the brightness."""
    redness: float
    """The red channel, as a share of the brightness."""
    contrast: float
    """The strength of vessel-sized detail, as a share of the local brightness."""
    sharpness: float
    """Fine detail over coarse detail."""
    glare: float
    """The share of the field that is burnt out."""
    shadow: float
    """The share of the field that is nearly black."""
    filler: float
    """The share of the field in the flat grey with which a JPEG decoder fills lost data."""
    field: float
    """The field's area, as a share of a whole circle's."""
    has_aperture: bool
    """Whether the corners are masked, as a fundus camera masks them."""


def crispness(pixels: np.ndarray) -> float:
    """Like sharpness, but at the size of the smallest lesions, in the middle of the field."""
    margin, side = round(len(pixels) * 7 / 32), round(len(pixels) * 0.45)
    middle = np.ascontiguousarray(pixels[margin:-margin, margin:-margin, 1])
    green = resize(middle, side, side).astype(np.float32)
    fine, medium, coarse = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in SIGMAS)
    return cv2.norm(fine, medium) / (cv2.norm(medium, coarse) + 1e-6)


def measure_quality(pixels: np.ndarray) -> Quality:
    small = resize(pixels, SIDE, SIDE)
    inside = inside_of(small)
    core = cv2.erode(inside, _MARGIN, borderValue=(0,))
    if not core.any():
        return Quality(0, 0, 0, 0, 0, 0, 0, 0, 0, False)
    green = cv2.extractChannel(small, 1).astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in SIGMAS)
    light = coarse + 10
    fine_detail = cv2.mean(cv2.divide(cv2.absdiff(fine, middle), light), core)[0]
    coarse_detail = cv2.mean(cv2.divide(cv2.absdiff(middle, coarse), light), core)[0]

    red, green, blue = (
        channel[::4, ::4][inside[::4, ::4] > 0].astype(np.float32) for channel in cv2.split(small)
    )
    brightest = np.maximum(np.maximum(red, green), blue)
    brightness, highlight = np.quantile(brightest, (0.5, 0.9))
    return Quality(
        brightness=float(brightness),
        saturation=float(1 - np.minimum(np.minimum(red, green), blue).mean() / brightest.mean()),
        redness=float(red.mean() / brightest.mean()),
        contrast=coarse_detail,
        sharpness=fine_detail / (coarse_detail + 1e-6),
        glare=float((green > 240).mean()),
        shadow=float((brightest < 0.25 * highlight).mean()),
        filler=float(((red == 128) & (green == 128) & (blue == 128)).mean()),
        field=cv2.countNonZero(inside) / (np.pi / 4 * SIDE**2),
        has_aperture=_has_aperture(small, inside, float(brightness)),
    )


def _has_aperture(pixels: np.ndarray, inside: np.ndarray, brightness: float) -> bool:
    left, top, width, height = cv2.boundingRect(inside)
    if cv2.countNonZero(inside) <= NO_CORNERS * width * height:
        return True
    # A handheld camera may lift its mask to a colour, which is then taken for part of the field.
    corners = pixels[np.ix_(_ends(top, height), _ends(left, width))].reshape(-1, 3)
    colour = np.median(corners, axis=0)
    return bool(np.abs(corners - colour).mean() < FLAT_MASK and colour.max() < 0.9 * brightness)


def _ends(start: int, length: int) -> np.ndarray:
    steps = np.arange(length // 64, length // 14 + 1)
    return start + np.concatenate([steps, length - 1 - steps])
