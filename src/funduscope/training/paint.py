"""Paint the first lesions of retinopathy onto a healthy eye, with their mask and grade."""

import cv2
import numpy as np
from numpy.random import Generator

from funduscope.photos.prepare import blank_outside, inside_of

MILD, MODERATE = 1, 2
MOST_LESIONS, MOST_FOR_MILD = 40, 4
# Lengths are in pixels of a 512 px photograph.
DOT_RADII, BLOT_RADII, EXUDATE_RADII = (1.0, 2.2), (2.2, 6.0), (0.9, 2.2)


def paint_lesions(pixels: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray, int]:
    """Microaneurysms alone are mild, unless there are many. Haemorrhages and exudates are not."""
    canvas = _Canvas(pixels, rng)
    count = round(_log_uniform((1.5, MOST_LESIONS), rng))
    mild = count <= MOST_FOR_MILD and rng.random() < 0.5
    for index in range(count):
        is_blot = not mild and (index == 0 or rng.random() < 0.25)
        # Blood takes out green most, and red least.
        absorbed = np.array([rng.uniform(0.1, 0.55), 1, rng.uniform(0.4, 1)])
        radii = BLOT_RADII if is_blot else DOT_RADII
        canvas.spot(canvas.place(), radii, -rng.uniform(0.1, 0.3) * absorbed)
    for _ in range(0 if mild else rng.poisson(0.6)):
        centre, extent = canvas.place(), rng.uniform(3, 12) * canvas.scale
        yellow = np.array([rng.uniform(0.3, 0.7), 1, rng.uniform(0.2, 0.8)])
        for _ in range(rng.integers(3, 12)):
            place = centre + rng.normal(0, extent, 2)
            canvas.spot(place, EXUDATE_RADII, rng.uniform(0.12, 0.4) * yellow)
    inside = inside_of(pixels)
    return blank_outside(canvas.pixels, inside), canvas.mask * inside, MILD if mild else MODERATE


class _Canvas:
    def __init__(self, pixels: np.ndarray, rng: Generator) -> None:
        self.pixels, self.rng, self.scale = pixels.copy(), rng, len(pixels) / 512
        self.mask = np.zeros(pixels.shape[:2], np.uint8)

    def place(self) -> np.ndarray:
        """Somewhere that even a clipped or magnified frame keeps."""
        angle, radius = self.rng.uniform(0, 2 * np.pi), 0.39 * np.sqrt(self.rng.random())
        return (0.5 + radius * np.array([np.cos(angle), np.sin(angle)])) * len(self.pixels)

    def spot(self, centre: np.ndarray, radii: tuple[float, float], change: np.ndarray) -> None:
        """Multiply the colours by up to 1 + `change`. Larger spots are less round."""
        rng, size = self.rng, _log_uniform(radii, self.rng)
        reach = int(3 * size * self.scale) + 2
        top, left = centre.astype(int).clip(reach, len(self.pixels) - reach - 1) - reach
        window = np.s_[top : top + 2 * reach + 1, left : left + 2 * reach + 1]
        offsets = np.arange(-reach, reach + 1)
        plane = offsets - rng.random() + 1j * (offsets[:, None] - rng.random())
        plane = plane * np.exp(2j * np.pi * rng.random()) / (size * self.scale)
        stretch = np.exp(min(0.6, abs(rng.normal(0, 0.1 + 0.06 * size))))
        ragged = cv2.resize(rng.normal(0, 0.06 * size, (7, 7)), plane.shape)
        distance = np.hypot(plane.real / stretch, plane.imag * stretch) * np.exp(ragged)
        shape = np.exp(-(distance ** rng.uniform(2, 3)))
        changed = self.pixels[window] * (1 + shape[..., None] * change)
        self.pixels[window] = changed.round().clip(0, 255)
        self.mask[window] |= shape > 0.4 * shape.max()


def _log_uniform(bounds: tuple[float, float], rng: Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))
