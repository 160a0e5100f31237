"""Look at each photograph of a dataset once, and keep a few bytes about it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from funduscope.errors import FunduscopeError
from funduscope.parallel import in_parallel
from funduscope.photos.fingerprint import fingerprint
from funduscope.photos.prepare import Prepared, prepare_file
from funduscope.photos.read import decode, read_bytes
from funduscope.photos.read_header import read_header

SIDE = 192


@dataclass(frozen=True, slots=True)
class Scan:
    digest: str = ""
    problem: str = ""
    fingerprint: bytes = b""
    size: str = ""
    shape: str = ""
    has_marks: bool = False
    person: str = ""
    """From a DICOM header."""


def scan_files(files: Sequence[Path], is_fundus: bool) -> dict[Path, Scan]:
    scans = in_parallel(lambda file: _scan(file, is_fundus), files, "Checking", len(files))
    return dict(zip(files, scans, strict=True))


def mostly_fundus(files: Sequence[Path]) -> bool:
    """Whether a sample has the warm colours, and mostly the dark corners, of fundus photographs."""
    distinct = sorted(set(files))
    votes = []
    for file in distinct[:: max(1, len(distinct) // 24)]:
        try:
            pixels = decode(read_bytes(file), SIDE).pixels
        except FunduscopeError:
            continue
        small = cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA)
        red, green, blue = small[8:24, 8:24].mean((0, 1))
        corners = np.median(small[[0, 0, -1, -1], [0, -1, 0, -1]].max(1))
        # Stained tissue is red too, but has more blue than green.
        votes.append(red > blue if corners < 0.3 * red else red > 1.3 * green > 1.6 * blue)
    return bool(2 * sum(votes) >= len(votes))


def _scan(file: Path, is_fundus: bool) -> Scan:
    digest = ""
    try:
        content = read_bytes(file)
        digest = hashlib.sha256(content).hexdigest()
        prepared = prepare_file(content, SIDE, is_fundus)
    except FunduscopeError as error:
        return Scan(digest, problem=str(error))
    if is_fundus and len(np.unique(prepared.photo.pixels[::4, ::4])) <= 2:
        return Scan(digest, problem="the picture has only two shades, as a mask has")
    header = read_header(content)
    return Scan(
        digest,
        fingerprint=fingerprint(prepared.pixels).tobytes(),
        size=f"{prepared.frame.width} x {prepared.frame.height} px",
        shape=_shape(prepared) if is_fundus else "",
        has_marks=is_fundus and _has_marks(prepared),
        person=header.person if header else "",
    )


def _shape(prepared: Prepared) -> str:
    left, top, right, bottom = prepared.fundus.box
    width, height = right - left, bottom - top
    fill = cv2.contourArea(prepared.fundus.outline) / (width * height)
    if fill > 0.92:
        return "a field that fills the frame"
    if fill > 0.8:  # An ellipse fills 0.785 of its box.
        return "a clipped field"
    return "a round field" if min(width, height) > 0.93 * max(width, height) else "an oval field"


def _has_marks(prepared: Prepared) -> bool:
    """Whether anything bright, such as lettering, stands well clear of the fundus."""
    green = cv2.extractChannel(prepared.photo.pixels, 1)
    outline = prepared.fundus.outline.astype(np.int32)
    cv2.fillConvexPoly(green, outline, 0)
    cv2.polylines(green, [outline], True, 0, max(2, prepared.fundus.side // 10))
    return bool(8 <= np.count_nonzero(green > 60) < green.size / 20)
