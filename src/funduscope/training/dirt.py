"""What a lens adds to a photograph. It is greyer than blood, which tells it from a lesion."""

import cv2
import numpy as np
from numpy.random import Generator

from funduscope.photos.prepare import inside_of


def add_smudges(pixels: np.ndarray, rng: Generator) -> None:
    """Dust out of focus, and reflections."""
    side = len(pixels)
    for _ in range(rng.integers(1, 7)):
        radius = min(side // 4, max(2, round(side * np.exp(rng.uniform(-5.3, -2.6)))))
        offsets = np.linspace(-1, 1, 2 * radius)
        distance = np.hypot(offsets[:, None], offsets)
        blob = np.exp(-((distance * 1.7) ** rng.uniform(2, 5)))
        if rng.random() < 0.25:  # Dust out of focus is a ring.
            blob *= 1 - np.exp(-((distance * rng.uniform(2, 6)) ** 2))
        _stamp(pixels, blob, rng.uniform(0.04, 0.2), rng)


def add_specks(pixels: np.ndarray, rng: Generator) -> None:
    """Specks and fibres in sharp focus."""
    scale = len(pixels) / 512
    for _ in range(rng.integers(1, 10)):
        is_fibre = rng.random() < 0.2
        radius = scale * (rng.uniform(4, 20) if is_fibre else np.exp(rng.uniform(0, 2.2)))
        reach = int(1.5 * radius) + 4
        shape = np.zeros((2 * reach, 2 * reach), np.uint8)
        if is_fibre:
            heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.45, 8).cumsum()
            path = np.column_stack([np.cos(heading), np.sin(heading)]).cumsum(0) * radius / 4
            points = (path - path.mean(0) + reach).astype(np.int32)
            cv2.polylines(shape, [points], False, (255,), int(rng.integers(1, 3)), cv2.LINE_AA)
        else:
            angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
            radii = radius * np.exp(rng.normal(0, rng.uniform(0, 0.25), 14))
            outline = (np.array([np.cos(angles), np.sin(angles) * rng.uniform(0.6, 1)]) * radii).T
            points = ((outline + reach) * 16).astype(np.int32)
            cv2.fillPoly(shape, [points], (255,), cv2.LINE_AA, shift=4)
        soft = cv2.GaussianBlur(shape.astype(np.float32) / 255, (0, 0), rng.uniform(0.4, 2))
        _stamp(pixels, soft, rng.uniform(0.07, 0.45), rng)


def _stamp(
    pixels: np.ndarray, shape: np.ndarray, shade: float, rng: Generator, shadows: float = 0.6
) -> None:
    """A shadow of this depth or, less often, a glint, anywhere in the picture."""
    size = len(shape)
    top, left = rng.integers(0, len(pixels) - size + 1, 2)
    patch = pixels[top : top + size, left : left + size]
    if rng.random() < shadows:
        # A camera's tone curve is flatter in its brightest channel, so grey dust comes out brown.
        tint = np.array([rng.uniform(0.55, 1), 1, rng.uniform(1, 1.35)])
        patch[:] = (patch * (1 - shape[..., None] * shade * tint)).round()
    else:
        glow = rng.uniform(6, 50) * np.array([rng.uniform(0.6, 1), 1, rng.uniform(0.95, 1.3)])
        patch[:] = (patch + shape[..., None] * glow).round().clip(0, 255)


def add_reflexes(pixels: np.ndarray, rng: Generator) -> None:
    """The flash, mirrored in the lens as spots and rings near the middle of the field."""
    side = len(pixels)
    for _ in range(rng.integers(1, 3)):
        radius = max(2, round(side * rng.uniform(0.012, 0.05)))
        offsets = np.linspace(-1, 1, 2 * radius)
        distance = np.hypot(offsets[:, None], offsets * rng.uniform(1, 1.3))
        ring = rng.uniform(0.3, 0.6) * (rng.random() < 0.6)
        shape = np.exp(-(((distance - ring) / rng.uniform(0.15, 0.35)) ** 2))
        top, left = (side * rng.normal(0.5, 0.03, 2).clip(0.3, 0.7) - radius).astype(int)
        patch = pixels[top : top + 2 * radius, left : left + 2 * radius]
        glow = np.exp(rng.uniform(2, 4.3)) * rng.uniform(0.7, 1.2, 3)
        patch[:] = (patch + shape[..., None] * glow).round().clip(0, 255)


def add_bright_rim(pixels: np.ndarray, rng: Generator) -> None:
    """Light that a small pupil scatters into the edge of the field."""
    x, y = np.mgrid[-1:1:96j, -1:1:96j] + rng.normal(0, 0.05, (2, 1, 1))
    # Red spreads furthest, which lines the ring with orange.
    widths = np.exp(rng.uniform(-3.5, -1.7)) * np.array([rng.uniform(1, 1.6), 1, 0.8])
    rim = np.exp((np.hypot(x, y) - rng.uniform(0.88, 1)).clip(max=0)[..., None] / widths)
    glow = rim * rng.uniform(25, 170) * rng.uniform((0.4, 0.8, 0.6), 1)
    cv2.add(pixels, cv2.resize(glow.astype(np.uint8), pixels.shape[:2]), dst=pixels)


def add_dark_edge(pixels: np.ndarray, rng: Generator) -> None:
    """An aperture out of focus. If only one source had it, it would stand for that one's labels."""
    side = len(pixels)
    field = np.pad(inside_of(pixels)[::4, ::4], 1)
    depth = cv2.distanceTransform(field, cv2.DIST_L2, 3)[1:-1, 1:-1] * 4 / side
    edge = np.exp(-((depth / np.exp(rng.uniform(-4.6, -2.8))) ** rng.uniform(1.5, 4)))
    light = cv2.resize((255 - edge * rng.uniform(90, 245)).astype(np.uint8), (side, side))
    cv2.multiply(pixels, cv2.merge([light] * 3), dst=pixels, scale=1 / 255)


def add_sheen(pixels: np.ndarray, rng: Generator) -> None:
    """The glints that a young retina has beside its vessels."""
    green, side = cv2.extractChannel(pixels, 1), len(pixels)
    vessels = cv2.GaussianBlur(cv2.subtract(cv2.blur(green, (21, 21)), green), (0, 0), 1.5)
    beside = cv2.subtract(np.roll(vessels, rng.integers(-5, 6, 2), (0, 1)), vessels)
    patches, beads = (
        cv2.resize(rng.standard_normal((cells, cells), np.float32), (side, side)).clip(min=0)
        for cells in (7, side // 5)
    )
    glints = beside * patches * (beads + rng.uniform(0, 1)) * rng.uniform(2, 9)
    colour = rng.uniform((0.6, 1, 0.7), (1, 1, 1.2))
    cv2.add(
        pixels,
        cv2.merge([cv2.convertScaleAbs(glints, alpha=channel) for channel in colour]),
        pixels,
    )


def add_sensor_dust(pixels: np.ndarray, rng: Generator) -> None:
    """Faint round shadows, which stand out once a hazy photograph's contrast is restored."""
    for _ in range(rng.integers(2, 14)):
        radius = max(2, round(len(pixels) * np.exp(rng.uniform(-5.3, -3.7))))
        offsets = np.linspace(-1, 1, 2 * radius)
        spot = np.exp(-((np.hypot(offsets[:, None], offsets) * 1.9) ** rng.uniform(2, 4)))
        _stamp(pixels, spot, rng.uniform(0.025, 0.13), rng, shadows=1)
