"""Random changes to a prepared photograph, with its lesion mask kept in step."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from funduscope.photos.prepare import blank_outside, inside_of

Pair = tuple[np.ndarray, np.ndarray | None]
Augmentation = Callable[[np.ndarray, np.ndarray | None, Generator], Pair]


def camera(pixels: np.ndarray, lesions: np.ndarray | None, rng: Generator) -> Pair:
    """The same eye as another camera, operator and file format might have left it."""
    zoom, squash = rng.uniform(0.92, 1.16), np.exp(rng.normal(0, 0.05))
    linear = _rotation(rng.uniform(-180, 180)) @ np.diag([zoom * squash, zoom / squash])
    pixels, inside, lesions = _warp(
        pixels, lesions, linear * rng.choice([-1, 1], 2), rng.uniform(-0.03, 0.03, 2)
    )
    if rng.random() < 0.25:
        # Clipping at random keeps the frame's shape from naming the camera.
        band = round(rng.uniform(0.02, 0.11) * len(inside))
        inside[:band] = inside[-band:] = 0
    if rng.random() < 0.4:
        _add_dust(pixels, rng)
    pixels = _recolour(pixels, rng)
    pixels = _change_sharpness(pixels, rng)
    if rng.random() < 0.3:
        pixels = _add_noise(pixels, rng.uniform(0.5, 2.5), rng)
    if rng.random() < 0.3:
        _, encoded = cv2.imencode(
            ".jpg", pixels[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95)))
        )
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return blank_outside(pixels, inside), None if lesions is None else lesions * inside


def flips(pixels: np.ndarray, lesions: np.ndarray | None, rng: Generator) -> Pair:
    """For pictures with no up or down, such as histology."""
    linear = _rotation(90 * int(rng.integers(4))) * rng.choice([-1, 1], 2) * rng.uniform(1, 1.2)
    pixels, inside, lesions = _warp(pixels, lesions, linear, np.zeros(2))
    return blank_outside(_jitter(pixels, 0.1, 0.02, rng), inside), lesions


def paper_1(pixels: np.ndarray, lesions: np.ndarray | None, rng: Generator) -> Pair:
    """A crop of 80 to 100% of the area, and Gaussian noise."""
    zoom = rng.uniform(0.8, 1) ** -0.5
    shift = rng.uniform(-1, 1, 2) * (zoom - 1) / 2
    pixels, inside, lesions = _warp(pixels, lesions, np.eye(2) * zoom, shift)
    return blank_outside(_add_noise(pixels, 0.02 * 255, rng), inside), lesions


def paper_2(pixels: np.ndarray, lesions: np.ndarray | None, rng: Generator) -> Pair:
    """Crop, two flips, colour jitter, rotation and shift, each half of the time."""
    crop, jitter, turn, move = rng.random(4) < 0.5
    linear = np.diag(rng.choice([-1.0, 1.0], 2))
    if crop:
        area, aspect = rng.uniform(0.87, 1.15), rng.uniform(0.7, 1.3)
        linear = linear * [(area * aspect) ** -0.5, (area / aspect) ** -0.5]
    if turn:
        linear = _rotation(rng.uniform(-180, 180)) @ linear
    pixels, inside, lesions = _warp(pixels, lesions, linear, rng.uniform(-0.2, 0.2, 2) * move)
    return blank_outside(_jitter(pixels, 0.2, 0.1, rng) if jitter else pixels, inside), lesions


AUGMENTATIONS: dict[str, Augmentation] = {
    "camera": camera,
    "flips": flips,
    "paper-1": paper_1,
    "paper-2": paper_2,
    "none": lambda pixels, lesions, _: (pixels, lesions),
}


def _rotation(degrees: float) -> np.ndarray:
    return cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]


def _warp(
    pixels: np.ndarray, lesions: np.ndarray | None, linear: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    side = len(pixels)
    centre = np.full(2, (side - 1) / 2)
    matrix = np.column_stack([linear, centre - linear @ centre + shift * side])

    def moved(image: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
        return cv2.warpAffine(image, matrix, (side, side), flags=method)

    # Pixels blended with the black surround would draw a false rim.
    inside = cv2.erode((moved(inside_of(pixels) * 255) == 255).view(np.uint8), np.ones((3, 3)))
    if lesions is not None:
        lesions = (moved(lesions * 255) > 50).view(np.uint8)
    return moved(pixels, cv2.INTER_CUBIC), inside, lesions


def _recolour(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    saturation = rng.uniform(0.65, 1.25)
    crosstalk = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.03, (3, 3))
    gamma = np.exp(rng.normal(0, 0.16) + rng.normal(0, 0.06, 3))
    gain = np.exp(rng.normal(-0.05, 0.18) + rng.normal(0, (0.08, 0.08, 0.25)))
    haze = rng.uniform(0, 0.45) * (rng.random() < 0.3)
    levels = gain * np.linspace(0, 1, 256)[:, None] ** gamma
    levels = (1 - haze) * levels + haze * rng.uniform(0.2, 0.6) * np.array([1.2, 1, 0.85])
    table = (levels.clip(0, 1) * 255).round().astype(np.uint8)[:, None]
    return cv2.LUT(cv2.transform(pixels, crosstalk), table)


def _change_sharpness(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    side, choice = len(pixels), rng.random()
    if choice < 0.2:
        small = round(side * rng.uniform(0.4, 0.9))
        reduced = cv2.resize(pixels, (small, small), interpolation=cv2.INTER_AREA)
        return cv2.resize(reduced, (side, side), interpolation=cv2.INTER_CUBIC)
    if choice < 0.55:
        amount = rng.uniform(-1, 1.2)
        soft = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.6, 1.3))
        return cv2.addWeighted(pixels, 1 + amount, soft, -amount, 0)
    return pixels


def _add_dust(pixels: np.ndarray, rng: Generator) -> None:
    """Specks and reflections are colourless, which is what tells them from lesions."""
    side = len(pixels)
    for _ in range(rng.integers(1, 7)):
        radius = min(side // 4, max(2, round(side * np.exp(rng.uniform(-5.3, -2.6)))))
        x, y = rng.integers(radius, side - radius, 2)
        offsets = np.linspace(-1, 1, 2 * radius)
        distance = np.hypot(offsets[:, None], offsets)
        blob = np.exp(-((distance * 1.7) ** rng.uniform(2, 5)))[..., None]
        if rng.random() < 0.25:  # Dust out of focus is a ring.
            blob *= 1 - np.exp(-((distance * rng.uniform(2, 6)) ** 2))[..., None]
        patch = pixels[y - radius : y + radius, x - radius : x + radius]
        if rng.random() < 0.5:
            patch[:] = patch * (1 - blob * rng.uniform(0.04, 0.2))
        else:
            glow = rng.uniform(6, 45) * np.array([rng.uniform(0.6, 1), 1, rng.uniform(1, 1.3)])
            patch[:] = (patch + blob * glow).clip(0, 255)


def _add_noise(pixels: np.ndarray, sigma: float, rng: Generator) -> np.ndarray:
    noise = rng.standard_normal(pixels.shape, np.float32) * np.float32(sigma)
    return cv2.add(pixels, noise, dtype=cv2.CV_8U)


def _jitter(pixels: np.ndarray, strength: float, hue: float, rng: Generator) -> np.ndarray:
    brightness, contrast, saturation = rng.uniform(1 - strength, 1 + strength, 3)
    # A hue shift is a rotation about the grey axis.
    turn, _ = cv2.Rodrigues(np.full(3, 2 * np.pi * rng.uniform(-hue, hue) / 3**0.5))
    mix = turn @ (saturation * np.eye(3) + (1 - saturation) / 3) * brightness * contrast
    offset = (1 - contrast) * brightness * np.mean(cv2.mean(pixels)[:3])
    return cv2.transform(pixels, np.column_stack([mix, np.full(3, offset)]))
