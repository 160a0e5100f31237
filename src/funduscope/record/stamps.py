"""How a record knows a file again without reading it."""

import hashlib
import os
from typing import NamedTuple


class Stamp(NamedTuple):
    """Tells that a file has changed. A copy can keep its size and its time, but not `changed`."""

    size: int = 0
    written: int = 0
    changed: int = 0

    def __str__(self) -> str:
        return f"{self.size}:{self.written}:{self.changed}"

    @classmethod
    def parse(cls, text: str) -> "Stamp":
        return cls(*map(int, filter(None, text.split(":"))))


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return Stamp()
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def unread_key(reason: str) -> str:
    """Takes the place of a digest, for a file that was skipped or could not be opened."""
    return "-" + hashlib.sha256(reason.encode(errors="replace")).hexdigest()[:16]
