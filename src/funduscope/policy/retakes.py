"""The fourth law: only a retake makes up for a failed photograph."""

import re

from funduscope.photos.names import fold
from funduscope.policy.facts import Photograph

# Files that were written closer together than this may have been copied so, and their names
# must tell the same order.
COPYING_SECONDS = 5


def arrived_after(retake: Photograph, failed: Photograph) -> bool:
    """Whether it was written once the failed one was in the record, or has taken its place."""
    has_replaced = failed.gone is not None and retake.id >= failed.gone
    return has_replaced or (retake.id > failed.id and retake.written > failed.seen_at)


def came_after(retake: Photograph, failed: Photograph) -> bool:
    if failed.id > retake.id and failed.written > retake.seen_at:
        return False  # Whatever a clock says, which may have been reset.
    if "T" in retake.taken and "T" in failed.taken and retake.taken != failed.taken:
        return retake.taken > failed.taken
    if arrived_after(retake, failed):
        return True
    gap = retake.written - failed.written
    own, other = _counted(retake), _counted(failed)
    if 0 <= gap <= COPYING_SECONDS and own[0] == other[0] and own != other:
        return own > other
    return gap > 0


def _counted(photograph: Photograph) -> list[tuple[int, str]]:
    """A name in the order in which cameras and file managers count: 9 comes before 10."""
    parts = re.findall(r"\d+|[^\W\d_]+", fold(photograph.path.stem)) or [""]
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if part.isdecimal() else (0, part)
        for part in parts
    ]
