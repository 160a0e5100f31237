"""Find the fundus in a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from funduscope.errors import UnusablePhoto

SEARCH_SIDE = 256
# The edge lies where the picture falls to this share of the fundus's own brightness.
EDGE_LEVEL = 0.14
NOISE_LEVEL = 3
PAPER_TOLERANCE = 14
# As shares of the largest field's radius.
WEAR = (0.16, 0.4, 0.65, 0.85)
# Length over breadth. A field with its top and bottom cut off reaches 1.35, and half a field 2.
WHOLE_FIELD, HALF_A_FIELD = 1.55, 2.2


@dataclass(frozen=True)
class Fundus:
    outline: np.ndarray
    """Corners of a convex polygon, as (x, y) in the picture's pixels."""
    box: tuple[int, int, int, int]
    """Left, top, right and bottom."""

    @property
    def side(self) -> int:
        left, top, right, bottom = self.box
        return max(right - left, bottom - top)


def whole_picture(pixels: np.ndarray) -> Fundus:
    height, width = pixels.shape[:2]
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    return Fundus(corners, (0, 0, width, height))


def find_fundus(pixels: np.ndarray) -> Fundus:
    """Outline the largest lit area. Text and marks are left out, and a second eye is refused."""
    height, width = pixels.shape[:2]
    step = max(1, max(height, width) // SEARCH_SIDE)
    coarse = cv2.resize(
        pixels, (max(1, width // step), max(1, height // step)), interpolation=cv2.INTER_LINEAR
    )
    paper = _paper_colour(coarse)
    brightness = cv2.medianBlur(_brightness(coarse, paper), 3)
    level = _edge_level(brightness)
    # Opening wipes out lettering and the camera's notch, also where they touch the rim.
    reach = max(1, min(coarse.shape[:2]) // 32)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    lit = cv2.morphologyEx((brightness > level).view(np.uint8), cv2.MORPH_OPEN, disc)
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        raise UnusablePhoto(
            "the picture is black or blank: check the flash and the lens cap", "blank"
        )
    largest = max(contours, key=cv2.contourArea)
    hull = cv2.convexHull(largest)[:, 0]
    is_one_piece = len(contours) == 1 and _is_solid(largest, 0.98)
    if (
        _is_double_width(lit)
        or _has_disc_beside(coarse, brightness, hull, disc)
        or (not is_one_piece and _holds_several(coarse, lit))
    ):
        raise UnusablePhoto(
            "the picture holds more than one fundus: save each in a file of its own", "several-eyes"
        )
    scale = np.array([width / coarse.shape[1], height / coarse.shape[0]])
    outline = ((hull + 0.5) * scale).astype(np.float32)
    return Fundus(outline, _exact_box(pixels, outline, 2 * step, level, paper))


def _has_disc_beside(
    pixels: np.ndarray, brightness: np.ndarray, hull: np.ndarray, brush: np.ndarray
) -> bool:
    """Whether a round, reddish patch lies clear of the main field, however much darker it is."""
    field = cv2.fillConvexPoly(np.zeros_like(brightness), hull, 1)
    outside = brightness[field == 0]
    if not outside.size:
        return False
    background = np.partition(outside, outside.size // 4)[outside.size // 4]
    faint = (brightness > int(background) + 2 * NOISE_LEVEL).view(np.uint8)
    patches, _ = cv2.findContours(
        cv2.morphologyEx(faint, cv2.MORPH_OPEN, brush), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    for patch in patches if len(patches) > 1 else ():
        inside = cv2.drawContours(np.zeros_like(field), [patch], 0, 1, cv2.FILLED) > 0
        red, _, blue = pixels[inside].mean(0)
        is_round = inside.sum() > 0.75 * np.pi * _radius(inside) ** 2
        if is_round and red > 1.1 * blue and not field[inside].any():
            return True
    return False


def _holds_several(pixels: np.ndarray, lit: np.ndarray) -> bool:
    """Whether the lit area, worn away from its edge, falls into the cores of two fundi.

    That parts fields which touch. The pieces that a shadow leaves of one field are too long.
    """
    field = np.pad(lit, 1)
    edges, _ = cv2.findContours(field, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for edge in edges:
        # A dark macula is part of its field, but the star between four fields is not.
        is_hole = cv2.contourArea(edge, oriented=True) > 0
        if is_hole and _is_solid(edge, 0.7):
            cv2.drawContours(field, [edge], 0, 1, cv2.FILLED)
    depth = cv2.distanceTransform(field, cv2.DIST_L2, 5)[1:-1, 1:-1]
    for worn in depth.max() * np.array(WEAR):
        count, cores = cv2.connectedComponents((depth > worn).view(np.uint8))
        shapes = []
        for core in (cores == number for number in range(1, count)):
            red, _, blue = pixels[core].mean(0)
            radius = depth[core].max()
            length = (_radius(core) + worn) / radius
            # A label or a logo is neither red nor as large as a fundus.
            is_eye = red > 1.1 * blue or radius > 0.45 * depth.max()
            if is_eye and radius > worn + 0.08 * depth.max() and length < HALF_A_FIELD:
                shapes.append((radius, length))
        if len(shapes) > 1 and max(shapes)[0] == depth.max() and max(shapes)[1] < WHOLE_FIELD:
            return True
    return _has_inset(pixels, depth)


def _has_inset(pixels: np.ndarray, depth: np.ndarray) -> bool:
    """Whether something red and compact is left once the main field is taken away.

    `depth` is each lit pixel's distance from the dark.
    """
    largest = depth.max()
    reach = 0.6 * largest
    from_core = cv2.distanceTransform((depth <= reach).view(np.uint8), cv2.DIST_L2, 5)
    field = from_core <= reach + 2
    # A field that a shadow has bitten into leaves such pieces of its own.
    if _radius(field) > 1.4 * largest:
        return False
    rest = np.pad((depth > 0) & ~field, 1).view(np.uint8)
    thickness = cv2.distanceTransform(rest, cv2.DIST_L2, 5)[1:-1, 1:-1]
    count, pieces = cv2.connectedComponents((thickness > 2).view(np.uint8))
    for piece in (pieces == number for number in range(1, count)):
        (red, _, blue), thickest = pixels[piece].mean(0), thickness[piece].max()
        is_retina = red > max(1.3 * blue, 0.4 * pixels[field][:, 0].mean())
        stands_out = from_core[piece].min() > reach + 6 or thickest > 0.12 * largest
        if is_retina and stands_out and _radius(piece) + 2 < 1.6 * thickest:
            return True
    return False


def _radius(area: np.ndarray) -> float:
    return cv2.minEnclosingCircle(cv2.findNonZero(area.view(np.uint8)))[1]


def _is_double_width(lit: np.ndarray) -> bool:
    """Two pictures with no black around them."""
    return 1.9 < max(lit.shape) / min(lit.shape) < 4.2 and bool(lit.mean() > 0.85)


def _is_solid(contour: np.ndarray, share: float) -> bool:
    return cv2.contourArea(contour) >= share * cv2.contourArea(cv2.convexHull(contour))


def _paper_colour(pixels: np.ndarray) -> np.ndarray | None:
    """The colour of a white or grey surround, as left by a scan or a slide."""
    corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    colour = np.median(corners, axis=0)
    agreeing = (np.abs(corners - colour).max(axis=1) <= 4).sum()
    return colour if agreeing >= 3 and np.ptp(colour) <= 8 and colour.min() > 12 else None


def _brightness(pixels: np.ndarray, paper: np.ndarray | None) -> np.ndarray:
    red, green, blue = cv2.split(pixels)
    brightness = cv2.max(cv2.max(red, green), blue)
    if paper is not None:
        brightness[cv2.inRange(pixels, paper - PAPER_TOLERANCE, paper + PAPER_TOLERANCE) > 0] = 0
    return brightness


def _edge_level(brightness: np.ndarray) -> float:
    # Bright lettering is thin, and must not set the level for a dim fundus.
    broad = cv2.erode(brightness, np.ones((5, 5), np.uint8))
    _, bright = cv2.threshold(broad, 0, 1, cv2.THRESH_OTSU)
    return max(NOISE_LEVEL, EDGE_LEVEL * cv2.mean(broad, bright)[0])


def _exact_box(
    pixels: np.ndarray, outline: np.ndarray, slack: int, level: float, paper: np.ndarray | None
) -> tuple[int, int, int, int]:
    """Settle each side to the pixel, so that the crop does not depend on the border."""
    height, width = pixels.shape[:2]
    left, top = np.maximum(outline.min(axis=0).astype(int) - slack, 0)
    right, bottom = np.minimum(outline.max(axis=0).astype(int) + slack + 1, (width, height))
    area = pixels[top:bottom, left:right]
    depth = 2 * slack + 1

    def unlit_lines(strip: np.ndarray) -> int:
        lit = _brightness(np.ascontiguousarray(strip), paper) > level
        reached = np.flatnonzero(lit.mean(axis=1) > 0.04)
        return int(reached[0]) if reached.size else slack

    return (
        int(left) + unlit_lines(area[:, :depth].swapaxes(0, 1)),
        int(top) + unlit_lines(area[:depth]),
        int(right) - unlit_lines(area[:, : -depth - 1 : -1].swapaxes(0, 1)),
        int(bottom) - unlit_lines(area[: -depth - 1 : -1]),
    )
