"""Random changes to a prepared photograph."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from funduscope.photos.prepare import blank_outside, inside_of, is_framed
from funduscope.training.dirt import (
    add_bright_rim,
    add_dark_edge,
    add_reflexes,
    add_sensor_dust,
    add_sheen,
    add_smudges,
    add_specks,
)
from funduscope.training.scene import Scene, restate, rotation, warp

Augmentation = Callable[[Scene, Generator], Scene]
# In this order, each on this share of photographs.
SCREENING_FAULTS = (
    (add_sheen, 0.12),
    (add_bright_rim, 0.25),
    (add_dark_edge, 0.35),
    (add_reflexes, 0.35),
    (add_sensor_dust, 0.45),
)


def camera(scene: Scene, rng: Generator) -> Scene:
    """The same eye as another camera, operator and file format might have left it."""
    zoom, squash = rng.uniform(0.85, 1.15), np.exp(rng.normal(0, 0.04))
    # Real photographs are about level, though some are mirrored or upside down.
    turn = rng.normal(0, 12) if rng.random() < 0.6 else rng.uniform(-180, 180)
    linear = rotation(turn) @ np.diag([zoom * squash, zoom / squash])
    scene, inside = warp(scene, linear * rng.choice([-1, 1], 2), rng.uniform(-0.03, 0.03, 2))
    pixels = scene.pixels
    if rng.random() < 0.25:
        # Clipping at random keeps the frame's shape from naming the camera.
        band = round(rng.uniform(0.02, 0.15) * len(inside))
        inside[:band] = inside[-band:] = 0
    if rng.random() < 0.4:
        add_smudges(pixels, rng)
    pixels = _change_sharpness(_recolour(pixels, rng), rng)
    if rng.random() < 0.45:
        add_specks(pixels, rng)  # After every blur, as they lie in a plane of their own.
    if rng.random() < 0.3:
        pixels = _add_noise(pixels, rng.uniform(0.5, 2.5), rng)
    if rng.random() < 0.3:
        _, encoded = cv2.imencode(
            ".jpg", pixels[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95)))
        )
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return _finish(scene, pixels, inside)


def undilated(scene: Scene, rng: Generator) -> Scene:
    """`camera`, and then what a small pupil and a well-used screening camera add."""
    scene = camera(_wind(scene, rng) if rng.random() < 0.2 else scene, rng)
    pixels, inside = scene.pixels.copy(), inside_of(scene.pixels)
    if rng.random() < 0.3:
        haze = rng.uniform(0.1, 0.35)
        veil = haze * rng.uniform(70, 190) * rng.uniform((1, 0.85, 0.7), (1.2, 1.05, 1.1))
        pixels = cv2.transform(pixels, np.column_stack([np.eye(3) * (1 - haze), veil]))
    for add, share in SCREENING_FAULTS:
        if rng.random() < share:
            add(pixels, rng)
    return replace(scene, pixels=blank_outside(pixels, inside))


def flips(scene: Scene, rng: Generator) -> Scene:
    """For pictures with no up or down, such as histology."""
    linear = rotation(90 * int(rng.integers(4))) * rng.choice([-1, 1], 2) * rng.uniform(1, 1.2)
    scene, inside = warp(scene, linear, np.zeros(2))
    return _finish(scene, _jitter(scene.pixels, 0.1, 0.02, rng), inside)


def paper_1(scene: Scene, rng: Generator) -> Scene:
    """A crop of 80 to 100% of the area, and Gaussian noise."""
    zoom = rng.uniform(0.8, 1) ** -0.5
    scene, inside = warp(scene, np.eye(2) * zoom, rng.uniform(-1, 1, 2) * (zoom - 1) / 2)
    return _finish(scene, _add_noise(scene.pixels, 0.02 * 255, rng), inside)


def paper_2(scene: Scene, rng: Generator) -> Scene:
    """Crop, two flips, colour jitter, rotation and shift, each half of the time."""
    crop, jitter, turn, move = rng.random(4) < 0.5
    linear = np.diag(rng.choice([-1.0, 1.0], 2))
    if crop:
        area, aspect = rng.uniform(0.87, 1.15), rng.uniform(0.7, 1.3)
        linear = linear * [(area * aspect) ** -0.5, (area / aspect) ** -0.5]
    if turn:
        linear = rotation(rng.uniform(-180, 180)) @ linear
    scene, inside = warp(scene, linear, rng.uniform(-0.2, 0.2, 2) * move)
    return _finish(scene, _jitter(scene.pixels, 0.2, 0.1, rng) if jitter else scene.pixels, inside)


AUGMENTATIONS: dict[str, Augmentation] = {
    "camera": camera,
    "undilated": undilated,
    "flips": flips,
    "paper-1": paper_1,
    "paper-2": paper_2,
    "none": lambda scene, _: scene,
}


def _finish(scene: Scene, pixels: np.ndarray, inside: np.ndarray) -> Scene:
    """Blank what is outside the new field, which may have lost the macula."""
    if scene.stated.fovea and scene.stated.macula is not False:
        framed = is_framed(inside, np.array(scene.stated.fovea))
        scene = restate(scene, macula=framed and scene.stated.macula)
    lesions = None if scene.lesions is None else scene.lesions * inside
    return replace(scene, pixels=blank_outside(pixels, inside), lesions=lesions)


def _wind(scene: Scene, rng: Generator) -> Scene:
    """Make the vessels tortuous, as their bends pass for haemorrhages. Nothing moves far."""
    side, inside = len(scene.pixels), inside_of(scene.pixels)
    cells = int(rng.integers(28, 52))
    coarse = rng.normal(0, rng.uniform(0.08, 0.2) * side / cells, (cells, cells, 2))
    moves = cv2.resize(coarse.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    moves[cv2.erode(inside, np.ones((25, 25)), borderValue=(0,)) == 0] = 0

    def moved(image: np.ndarray, method: int) -> np.ndarray:
        return cv2.remap(image, moves, None, method | cv2.WARP_RELATIVE_MAP)  # type: ignore[call-overload]

    lesions = None if scene.lesions is None else moved(scene.lesions, cv2.INTER_NEAREST)
    pixels = blank_outside(moved(scene.pixels, cv2.INTER_CUBIC), inside)
    return replace(scene, pixels=pixels, lesions=lesions)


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
