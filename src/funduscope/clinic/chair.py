"""Who is being photographed now."""

import math
import time
from typing import NamedTuple

from funduscope.policy.visit import Visit
from funduscope.record.store import Record

# After so long without a photograph, someone else may be in the chair.
SHOWN_SECONDS = 180


class _Seat(NamedTuple):
    photograph: int | None
    since: float


class Chair:
    def __init__(self) -> None:
        self._seat = _Seat(None, -math.inf)

    def seat(self, photograph: int | None, came_at: float) -> None:
        """A slow file of the person before does not bring them back."""
        if came_at >= self._seat.since:
            self._seat = _Seat(photograph, came_at)

    def clear(self) -> None:
        self.seat(None, time.monotonic())

    def visit(self, record: Record) -> Visit | None:
        photograph, since = self._seat
        is_recent = time.monotonic() - since < SHOWN_SECONDS
        return record.visit_with(photograph) if photograph and is_recent else None
