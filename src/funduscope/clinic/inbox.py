"""Notice the files that a camera writes, and hold each until it is whole.

The system's events are quick, but a network share gives none, so the folder is also swept.
"""

import os
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from funduscope.grading.problems import Effect, with_effect
from funduscope.photos.read import looks_like_photo
from funduscope.photos.walk import walk_names
from funduscope.policy.sittings import SITTING_SECONDS
from funduscope.record.stamps import Stamp, stamp_of
from funduscope.screening.intake import Arrival

STILL_SECONDS, SWEEP_SECONDS = 0.4, 0.4
# For so long after its last change, a file that cannot be read is taken for unfinished.
PATIENCE_SECONDS = 10
# A file that is locked can be let go with no sign of it.
LOCKED_SECONDS = 30
UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", "~")
_CHANGES = [
    events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent,
    events.FileDeletedEvent,
]  # fmt: skip


def moment_of(timestamp: float) -> float:
    """On the monotonic clock, and no later than now."""
    return time.monotonic() - max(0, time.time() - timestamp)


@dataclass
class _Waiting:
    noticed: float
    is_whole: bool
    is_backlog: bool
    """Whether it came while we were not looking."""
    stamp: Stamp | None = None
    changed: float = 0
    read_at: float = 0
    is_arriving: bool = True
    """Whether it may be a photograph of someone who is in the clinic now."""


class Inbox(events.FileSystemEventHandler):
    """Any thread may `notice` and `sweep`. One alone takes the files that are `ready`."""

    def __init__(self, folder: Path | None, results: Path, known: Mapping[str, str]) -> None:
        self.folder, self.known = folder, dict(known)
        """The stamp of each path that the record holds."""
        self.is_lost = False
        self.swept_at = time.monotonic()
        """Whatever was in the folder by then has been noticed."""
        is_inside = folder and results.is_relative_to(folder)
        self._ignored = (os.path.join(results, ""),) if is_inside else ()
        self._waiting: dict[str, _Waiting] = {}
        self._lock = threading.Lock()

    def observe(self) -> BaseObserver:
        observer = Observer()
        observer.schedule(self, str(self.folder), recursive=True, event_filter=_CHANGES)
        observer.start()
        return observer

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = map(os.fsdecode, filter(None, (event.src_path, event.dest_path)))
        self.notice(path for path in paths if not path.startswith(self._ignored))

    def notice(
        self, paths: Iterable[str], is_whole: bool = False, is_backlog: bool = False
    ) -> None:
        """Of these, the files wait their turn that are not as the record knows them."""
        clock = time.monotonic()  # One for all, as the order of a listing says nothing.
        for path in paths:
            if path not in self._waiting and self.known.get(path) != str(stamp_of(path)):
                with self._lock:
                    self._waiting.setdefault(path, _Waiting(clock, is_whole, is_backlog))

    def sweep(self, is_backlog: bool = False) -> None:
        if not self.folder:
            return
        started, listed = time.monotonic(), list(walk_names([self.folder]))
        # A folder that cannot be listed stands for itself.
        if listed == [str(self.folder)]:
            self.is_lost = True
            return
        root = os.path.join(self.folder, "")
        missing = [path for path in self.known.copy().keys() - listed if path.startswith(root)]
        paths = (path for path in listed + missing if not path.startswith(self._ignored))
        self.notice(paths, is_backlog=is_backlog or self.is_lost)
        self.is_lost, self.swept_at = False, started

    def arrivals(self) -> list[float]:
        """When each file was noticed that may be a photograph and is not in the record yet."""
        with self._lock:
            return [file.noticed for file in self._waiting.values() if file.is_arriving]

    def came_at(self, arrival: Arrival) -> float:
        """A camera's clock may be wrong, so it is believed only for what we did not see come."""
        file = self._waiting[arrival.path]
        return moment_of(arrival.stamp.written / 1e9) if file.is_backlog else file.noticed

    def ready(self, limit: int) -> tuple[list[str], list[str]]:
        """The files to read now, today's first and in the order of writing, and those that left."""
        with self._lock:
            waiting = list(self._waiting.items())
        clock, due, gone = time.monotonic(), [], []
        for path, file in waiting:
            if file.is_backlog and file.stamp and file.read_at <= clock:
                due.append((not file.is_arriving, file.stamp.written, path))
            elif not self._look_at(path, file, clock):
                gone.append(path)
            elif file.stamp and file.read_at <= clock:
                due.append((not file.is_arriving, file.stamp.written, path))
        return [path for *_, path in sorted(due)[:limit]], [] if self.is_lost else gone

    def is_finished(self, arrival: Arrival) -> bool:
        """Whether what was read is all that there will be. If not, the file is read again."""
        file, clock = self._waiting[arrival.path], time.monotonic()
        self._look_at(arrival.path, file, clock)
        if file.stamp != arrival.stamp or file.read_at > clock:
            return False
        is_unread = arrival.result and with_effect(arrival.result.problems, Effect.UNREAD)
        if is_unread and not file.is_whole and clock - file.changed < PATIENCE_SECONDS:
            file.read_at = min(clock + 1, file.changed + PATIENCE_SECONDS)
            return False
        return True

    def done(self, path: str, stamp: Stamp | None, is_locked: bool = False) -> None:
        """Once the record holds the file, or that it has gone."""
        with self._lock:
            file = self._waiting[path]
            if is_locked:
                file.read_at, file.is_arriving = time.monotonic() + LOCKED_SECONDS, False
            else:
                del self._waiting[path]
            if stamp is None:
                self.known.pop(path, None)
            else:
                self.known[path] = str(stamp)
        self.notice([path] if stamp else [])  # It may have changed since it was read.

    def _look_at(self, path: str, file: _Waiting, clock: float) -> bool:
        """Whether the file is still there."""
        stamp = stamp_of(path)
        if not os.path.lexists(path) or (os.path.isdir(path) and os.access(path, os.R_OK)):
            file.stamp, file.is_arriving = None, False
            return False
        if stamp != file.stamp:
            if file.stamp and not file.is_arriving:  # It is being written anew.
                file.noticed, file.is_backlog = clock, False
            is_old = time.time() - stamp.written / 1e9 > SITTING_SECONDS
            is_history = file.is_backlog and is_old and file.stamp is None
            name = os.path.basename(path).lower()
            # Such a name is about to change. It is read in the end, so that nothing is lost.
            is_unfinished = name.endswith(UNFINISHED) or name.startswith(".")
            wait = PATIENCE_SECONDS if is_unfinished else STILL_SECONDS
            file.stamp, file.changed = stamp, clock
            file.read_at = clock if file.is_whole else clock + wait
            file.is_arriving = not is_history and (
                looks_like_photo(Path(path)) or (name.endswith(UNFINISHED) and not stamp.size)
            )
        return True
