"""Paper 2's tiles: squares of 33 px in an image of 512, from the top-left corner."""

import cv2
import numpy as np

SIDE, TILE = 512, 33
TILES = -(-SIDE // TILE)
_STARTS = np.arange(0, SIDE, TILE)


def tile_maxima(values: np.ndarray) -> np.ndarray:
    """Each tile's maximum, in row order, of a map that lies evenly over the image."""
    if values.shape != (SIDE, SIDE):
        values = cv2.resize(values.astype(np.float32), (SIDE, SIDE))
    return np.maximum.reduceat(np.maximum.reduceat(values, _STARTS, 0), _STARTS, 1).ravel()


def ranked_tiles(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tile numbers from the highest score down, and the scores in that order."""
    scores = tile_maxima(values)
    order = np.argsort(-scores, kind="stable")
    return order, scores[order]


def tile_area(tile: int, size: int) -> tuple[slice, slice]:
    row, column = (
        slice(round(index * TILE * size / SIDE), round((index + 1) * TILE * size / SIDE))
        for index in divmod(tile, TILES)
    )
    return row, column
