"""The picture that a record keeps of each photograph, so that it outlives its file."""

import hashlib
from pathlib import Path

import cv2
import numpy as np

from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import Settings
from funduscope.photos.fingerprint import fingerprint
from funduscope.photos.overlay import to_jpeg
from funduscope.photos.prepare import prepare_file
from funduscope.photos.read import read_bytes
from funduscope.policy.facts import Photograph
from funduscope.record.database import PICTURES
from funduscope.storage import write_bytes

_END_OF_JPEG = b"\xff\xd9"


class Pictures:
    def __init__(self, results: Path) -> None:
        self._folder = results / PICTURES

    def path(self, digest: str, model: str) -> Path:
        """Named by content, so that a picture can never stand beside another file's result."""
        return self._folder / digest[:2] / f"{digest[:24]}-{model}.jpg"

    def path_of(self, photograph: Photograph) -> Path:
        return self.path(photograph.digest, photograph.model)

    def keep(self, digest: str, model: str, jpeg: bytes) -> None:
        path = self.path(digest, model)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, jpeg)

    def read(self, photograph: Photograph, settings: Settings) -> bytes | None:
        """A JPEG of the square that the model saw. One that is lost or cut short is drawn anew."""
        if not photograph.has_picture:
            return None
        path = self.path_of(photograph)
        if path.is_file() and _is_whole(content := path.read_bytes()):
            return content
        try:
            return redraw(original_bytes(photograph), photograph, settings)
        except FunduscopeError:
            return None

    def remove(self, digest: str) -> None:
        for path in self.path(digest, "").parent.glob(f"*{digest[:24]}-*"):
            path.unlink()


def original_bytes(photograph: Photograph) -> bytes:
    """The file's content, provided that it still is what was graded."""
    content = read_bytes(photograph.path)
    if hashlib.sha256(content).hexdigest() != photograph.digest:
        raise FunduscopeError("the file has changed since it was graded")
    return content


def redraw(content: bytes, photograph: Photograph, settings: Settings, side: int = 0) -> bytes:
    """A JPEG of the fundus alone; by default, as its model saw it."""
    size, is_fundus = side or settings.architecture.size, settings.task.is_fundus
    pixels = prepare_file(content, size, is_fundus, photograph.result.dicom_frame).pixels
    return to_jpeg(pixels, 95) if side else to_jpeg(pixels)


def fingerprint_of(jpeg: bytes) -> bytes:
    pixels = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2))
    return fingerprint(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)).tobytes()


def _is_whole(jpeg: bytes) -> bool:
    if _END_OF_JPEG not in jpeg[-200:]:
        return False
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_8) is not None
