"""Decide when a visit's report goes to the archive."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from typing import NamedTuple

from funduscope.clinic.addresses import Destination
from funduscope.clinic.deliveries import Delivery, deliver
from funduscope.exports.documents import DicomOptions
from funduscope.record.outbox import Owing
from funduscope.record.store import Record

# As shares of the quiet time. A reviewer needs a moment for the other eye or to undo, and a
# camera to send again what it could not while we were down.
AFTER_A_CHANGE, AFTER_A_FAILURE, WHILE_HELD = 1 / 4, 1 / 6, 5
# A long backlog must let today's visits through.
ROUND_SECONDS = 5


class _Timer(NamedTuple):
    revision: int
    quiet_at: float
    retry_at: float = 0


class Courier:
    """`known_until` gives the moment up to which every photograph that came is in the record."""

    def __init__(
        self,
        destination: Destination,
        options: DicomOptions,
        quiet_seconds: float,
        known_until: Callable[[], float],
    ) -> None:
        self.destination, self.options, self.quiet_seconds = destination, options, quiet_seconds
        self.known_until = known_until
        self._timers: dict[str, _Timer] = {}

    def send_due(self, record: Record) -> list[Delivery]:
        done, deadline = [], time.monotonic() + ROUND_SECONDS
        waits = {"waiting": AFTER_A_FAILURE, "held": WHILE_HELD}
        with closing(deliver(record, self.destination, self._due(record), self.options)) as sending:
            for delivery in sending:
                retry_at = time.monotonic() + waits.get(delivery.state, 0) * self.quiet_seconds
                self._timers[delivery.visit] = self._timers[delivery.visit]._replace(
                    retry_at=retry_at
                )
                done.append(delivery)
                if time.monotonic() > deadline:
                    break
        return done

    def _due(self, record: Record) -> Iterator[Owing]:
        visits = record.outbox.owing(str(self.destination))
        self._timers = {owing.visit: self._timer(owing) for owing in visits}
        for owing in visits:
            timer = self._timers[owing.visit]
            # Nobody knows whose a photograph is until it is whole.
            is_due = timer.retry_at <= time.monotonic() and timer.quiet_at <= self.known_until()
            if is_due and not record.outbox.has_changed(owing):
                yield owing

    def _timer(self, visit: Owing) -> _Timer:
        timer, quiet = self._timers.get(visit.visit), self.quiet_seconds
        if timer and timer.revision == visit.revision:
            return timer
        seen = datetime.fromisoformat(visit.last_seen).timestamp() if visit.last_seen else 0
        left = seen + quiet - time.time()
        wait = min(quiet, max(AFTER_A_CHANGE * quiet, left))
        return _Timer(visit.revision, time.monotonic() + wait)
