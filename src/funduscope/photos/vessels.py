"""Tell from their vessels whether two photographs show one eye."""

from typing import NamedTuple

import cv2
import numpy as np

# Larger pictures take longer, and match no better: the main vessels carry the likeness.
SIDE, MAX_POINTS = 192, 400
AMBIGUOUS_RATIO, TOLERANCE, MIN_OVERLAP = 0.92, 0.014, 0.03


class Vessels(NamedTuple):
    points: np.ndarray
    descriptors: np.ndarray
    pattern: np.ndarray
    inside: np.ndarray


class Likeness(NamedTuple):
    """Under the shift, turn and scale that fit best."""

    points: int
    """How many landmarks fall on their twins."""
    correlation: float
    """Of the two patterns where they overlap. Dust on a lens gives points, but little of this."""


def find_vessels(jpeg: bytes) -> Vessels | None:
    """From a prepared picture. None if it is damaged or shows too little to compare."""
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2)
    if pixels is None:
        return None
    pixels = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    lit = (pixels.max(axis=2) > 12).view(np.uint8)
    inside = cv2.erode(lit, np.ones((5, 5), np.uint8), borderValue=0)
    pattern = _even_contrast(pixels[..., 1], inside)
    detector = cv2.SIFT.create(MAX_POINTS, contrastThreshold=0.02)
    points, descriptors = detector.detectAndCompute(pattern, inside)
    if len(points) < 4:
        return None
    # RootSIFT: each has length 1, so one product of matrices gives all distances.
    descriptors = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))
    smooth = cv2.GaussianBlur(pattern, (0, 0), 1)
    return Vessels(
        np.array([point.pt for point in points], np.float32), descriptors, smooth, inside
    )


def compare(first: Vessels, second: Vessels) -> Likeness:
    starts, ends = _twin_points(first, second)
    if len(starts) < 3:
        return Likeness(0, 0)
    move, fitting = cv2.estimateAffinePartial2D(
        starts, ends, ransacReprojThreshold=TOLERANCE * SIDE, maxIters=3000, confidence=0.995
    )
    if move is None or not 0.5 < np.hypot(move[0, 0], move[0, 1]) < 2:
        return Likeness(0, 0)
    # One place can hold several landmarks, which differ only in their direction.
    points = len(np.unique(starts[fitting.ravel() > 0].round(), axis=0))
    moved_inside = cv2.warpAffine(first.inside, move, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    overlap = (moved_inside & second.inside) > 0
    if overlap.mean() < MIN_OVERLAP:
        return Likeness(points, 0)
    moved = cv2.warpAffine(first.pattern, move, (SIDE, SIDE))
    with np.errstate(invalid="ignore"):
        correlation = np.corrcoef(moved[overlap], second.pattern[overlap])[0, 1]
    return Likeness(points, float(np.nan_to_num(correlation)))


def _even_contrast(green: np.ndarray, inside: np.ndarray) -> np.ndarray:
    weights = inside.astype(np.float32)

    def local_mean(values: np.ndarray, radius: float) -> np.ndarray:
        total = cv2.GaussianBlur(values * weights, (0, 0), radius)
        return total / (cv2.GaussianBlur(weights, (0, 0), radius) + 1e-3)

    brightness = np.log(green.astype(np.float32) + 8)
    detail = (brightness - local_mean(brightness, SIDE / 60)) * weights
    detail /= np.sqrt(local_mean(detail**2, SIDE / 25)) + 0.004
    return (128 + 40 * detail).clip(0, 255).astype(np.uint8)


def _twin_points(first: Vessels, second: Vessels) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks that are each other's nearest, and by some margin."""
    # OpenCV's own product, as NumPy's would start threads beside ours.
    similarity = cv2.gemm(first.descriptors, second.descriptors, 1, None, 0, flags=cv2.GEMM_2_T)  # type: ignore[call-overload]
    nearest = similarity.argmax(axis=1)
    mutual = np.flatnonzero(similarity.argmax(axis=0)[nearest] == np.arange(len(nearest)))
    best_two = np.partition(similarity[mutual], -2, axis=1)[:, -2:]
    runner_up, winner = np.sqrt((2 - 2 * best_two).clip(0)).T
    chosen = mutual[winner < AMBIGUOUS_RATIO * runner_up]
    return first.points[chosen], second.points[nearest[chosen]]
