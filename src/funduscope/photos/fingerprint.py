"""Recognise a photograph after it has been resized or saved again."""

from collections.abc import Iterator

import cv2
import numpy as np

BITS = 512
# Copies, and exposures taken moments apart, differ in fewer bits. Other eyes differ in half.
MAX_DISTANCE = 112
_SIDE = 64
_FREQUENCY = np.hypot(*np.indices((_SIDE, _SIDE))).ravel()
# The lowest frequencies are lighting, which all fundus photographs share.
_COEFFICIENTS = np.argsort(_FREQUENCY, kind="stable")[16 : 16 + BITS]
_BANDS = 128


def fingerprint(pixels: np.ndarray) -> np.ndarray:
    """64 bytes from the vessel pattern in the middle of a prepared photograph."""
    margin = len(pixels) * 5 // 32
    # Brightness is what lossy formats keep best.
    middle = cv2.cvtColor(pixels[margin:-margin, margin:-margin], cv2.COLOR_RGB2GRAY)
    middle = middle.astype(np.float32)
    grey = np.log(cv2.resize(middle, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) + 8)
    # Thin dark lines only: the disc, glare and dirt on the lens recur from eye to eye.
    ridges = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((5, 5), np.uint8))
    vessels = np.sqrt(ridges.clip(0, 0.15) + 0.01)
    return np.packbits(cv2.dct(vessels).ravel()[_COEFFICIENTS] > 0)


def matching_pairs(prints: np.ndarray) -> np.ndarray:
    """Pairs of rows that link all the copies of each photograph, shaped (pairs, 2).

    Only rows that agree on a random band of bits are compared. Bands widen with the number
    of rows, which keeps chance meetings, and so the time, about linear.
    """
    distinct, first, which = np.unique(prints, axis=0, return_index=True, return_inverse=True)
    found = [np.column_stack([first[which.ravel()], np.arange(len(prints))])]
    for left, right in _candidates(distinct):
        close = np.bitwise_count(distinct[left] ^ distinct[right]).sum(1) <= MAX_DISTANCE
        found.append(np.column_stack([first[left[close]], first[right[close]]]))
    pairs = np.unique(np.sort(np.concatenate(found), axis=1), axis=0)
    return pairs[pairs[:, 0] != pairs[:, 1]]


def _candidates(prints: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    bits = np.unpackbits(prints, axis=1)
    width = max(12, len(prints).bit_length() + 1)
    rng = np.random.default_rng(0)
    for _ in range(_BANDS):
        keys = bits[:, rng.choice(BITS, width, replace=False)] @ (1 << np.arange(width))
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        # A crowded bucket is a cluster of copies, which near neighbours are enough to link.
        for gap in range(1, min(len(keys), 32)):
            same = np.flatnonzero(keys[gap:] == keys[:-gap])
            if not same.size:
                break
            yield order[same], order[same + gap]
