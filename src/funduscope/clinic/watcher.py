"""Grade photographs into a record as they arrive, and send the reports on."""

import math
import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import filelock

from funduscope.clinic import inbox, receiver
from funduscope.clinic.addresses import Destination, Sender
from funduscope.clinic.chair import Chair
from funduscope.clinic.courier import Courier
from funduscope.errors import FunduscopeError
from funduscope.exports.documents import DicomOptions
from funduscope.grading.grader import Grader
from funduscope.parallel import usable_cores
from funduscope.photos.walk import absolute, walk_names
from funduscope.record.stamps import stamp_of
from funduscope.record.store import PASSING_ERRORS, Record
from funduscope.screening.batch import arrivals_of, grade_inputs
from funduscope.screening.folder import create_record, refresh
from funduscope.screening.intake import Arrival, Intake

TICK_SECONDS, TABLES_SECONDS, TROUBLE_SECONDS = 0.05, 2, 5
# A chore rests this many times as long as it worked, so that a large folder cannot take a core.
REST, MAX_REST_SECONDS = 9, 15
# A file that never comes to rest, or a share that is down, must not hold everyone up for ever.
MAX_ARRIVAL_SECONDS = 300


class Watcher:
    """Inside `with`, call `receive` and `send` as wanted, and then `run` on the same thread."""

    def __init__(
        self,
        folder: Path | None,
        results: Path,
        grader: Grader,
        say: Callable[[str], None],
        pattern: re.Pattern[str] | None = None,
        regrade: bool = False,
    ) -> None:
        self.folder, self.results = folder and absolute(folder), absolute(results)
        if self.folder and not self.folder.is_dir():
            raise FunduscopeError(f"{folder} is not a folder.")
        if self.folder and self.folder.resolve() == self.results.resolve():
            raise FunduscopeError("--out must be another folder than the inbox.")
        self.grader, self.pattern, self.regrade, self.say = grader, pattern, regrade, say
        self.chair, self._closing = Chair(), threading.Event()
        self._receiver: receiver.Receiver | None = None
        self._fault, self._is_wanted = "", True
        self._crash: Exception | None = None

    def __enter__(self) -> Self:
        with ExitStack() as self._cleanup:
            self.record = self._cleanup.enter_context(create_record(self.results))
            try:
                lock = filelock.FileLock(self.results / ".watch.lock").acquire(timeout=0)
            except filelock.Timeout as error:
                raise FunduscopeError(f"Another `watch` is running on {self.results}.") from error
            self._cleanup.enter_context(lock)
            self._catch_up()
            self._cleanup.callback(self._write_tables)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._cleanup.close()

    def receive(self, port: int, address: str | None, senders: Sequence[Sender]) -> str:
        """Returns where it listens."""
        self._receiver = receiver.Receiver(
            self.results,
            port,
            lambda path: self.inbox.notice([path], is_whole=True),
            self.say,
            address,
            senders,
        )
        self._cleanup.enter_context(self._receiver)
        return f"{self._receiver.host}:{self._receiver.port}"

    def send(self, destination: Destination, options: DicomOptions, quiet_seconds: float) -> None:
        courier = Courier(destination, options, quiet_seconds, self._known_until)
        said: set[str] = set()

        def send_due() -> None:
            with Record(self.results) as record:
                done = courier.send_due(record)
            if filed := sum(delivery.state == "filed" for delivery in done):
                said.clear()
                self.say(f"Reports filed in {destination}: {filed}.")
            for error in {delivery.error for delivery in done if delivery.error} - said:
                said.add(error)
                self.say(f"Not delivered to {destination}: {error}.")

        self._repeat(send_due, min(1, quiet_seconds / 10), rest=0)

    def run(self) -> None:
        """Until `stop`."""
        if self.folder:
            with suppress(OSError):  # The system has no watches left, so the sweeps must do.
                self._cleanup.callback(self.inbox.observe().stop)
            self._repeat(self.inbox.sweep, inbox.SWEEP_SECONDS)
        self._repeat(self._write_tables, TABLES_SECONDS)
        while self._is_wanted:
            try:
                is_busy, self._fault = self.step(), ""
                time.sleep(0 if is_busy else TICK_SECONDS)
            except PASSING_ERRORS as error:
                self._fault = f"Results cannot be stored ({error}). Trying again."
                self.say(self._fault)
                time.sleep(TROUBLE_SECONDS)
        if self._crash:
            raise self._crash

    def step(self) -> bool:
        """Grade a few of the files that are ready, and return whether there were any."""
        paths, gone = self.inbox.ready(usable_cores())
        if gone:
            self._note_gone(gone)
        read = list(arrivals_of(self.record, self.grader, paths, None)) if paths else []
        if finished := list(filter(self.inbox.is_finished, read)):
            self._store(finished)
        return bool(paths)

    def stop(self) -> None:
        """Safe in a signal's handler, as it takes no lock."""
        self._is_wanted = False

    def is_arriving(self) -> bool:
        return bool(_recent(self._arrivals()))

    def trouble(self) -> str:
        return self._fault or ("The inbox cannot be reached." if self.inbox.is_lost else "")

    def _arrivals(self) -> list[float]:
        # In the order in which a photograph passes through them, so that none slips between.
        return (self._receiver.arrivals() if self._receiver else []) + self.inbox.arrivals()

    def _known_until(self) -> float:
        clock, swept = time.monotonic(), [self.inbox.swept_at] if self.folder else []
        return -math.inf if self._fault else min([clock, *_recent(swept + self._arrivals())])

    def _catch_up(self) -> None:
        record, bundle = self.record, self.grader.bundle
        roots = [str(self.folder)] if self.folder else []
        self.intake = Intake(record, bundle, self.pattern, roots=roots)
        self.intake.adopt_model(self.regrade)
        grade_inputs(Intake(record, bundle), self.grader, [])
        present = record.files.present()
        with record.writing():
            for path, location in present.items() if self.pattern and self.folder else ():
                if path.startswith(roots[0] + os.sep) and location.stamp == str(stamp_of(path)):
                    self.intake.identify_again(location)
        known = {
            path: "" if location.retry else location.stamp for path, location in present.items()
        }
        self.inbox = inbox.Inbox(self.folder, self.results, known)
        self.inbox.sweep(is_backlog=True)
        for scratch in self.results.glob(f".*.{receiver.FOLDER}"):
            scratch.unlink()
        if (received := self.results / receiver.FOLDER).is_dir():
            self.inbox.notice(walk_names([received]), is_whole=True, is_backlog=True)
        self._tabled: int | None = None
        if (newest := record.photograph(self.record.files.newest())) and self._is_a_turn(newest.id):
            self.chair.seat(newest.id, inbox.moment_of(newest.written))

    def _store(self, arrivals: Sequence[Arrival]) -> None:
        before = self.record.files.newest()
        locations = self.intake.add(arrivals)
        self.record.recompute()
        for arrival, location in zip(arrivals, locations, strict=True):
            if location > before and self._is_a_turn(location):
                self.chair.seat(location, self.inbox.came_at(arrival))
            is_skipped = arrival.result and arrival.result.status == "skipped"
            self.inbox.done(arrival.path, arrival.stamp, not (arrival.digest or is_skipped))

    def _is_a_turn(self, location: int) -> bool:
        """A second copy of someone's photograph does not put them in the chair."""
        visit = self.record.visit_with(location)
        subjects = (
            {photograph.id: photograph.subject for photograph in visit.photographs} if visit else {}
        )
        return list(subjects.values()).count(subjects.get(location, "")) == 1

    def _note_gone(self, paths: Sequence[str]) -> None:
        locations = map(self.record.files.last_at, paths)
        self.intake.note_gone(
            [location.id for location in locations if location and not location.gone]
        )
        self.record.recompute()
        for path in paths:
            self.inbox.done(path, None)

    def _write_tables(self) -> None:
        with Record(self.results) as record:
            if (revision := record.revision()) != self._tabled:
                refresh(record)
                self._tabled = revision

    def _repeat(self, chore: Callable[[], None], seconds: float, rest: float = REST) -> None:
        """On a thread of its own. A full disk may pass, but any other fault ends the run."""

        def loop() -> None:
            pause = seconds
            while not self._closing.wait(pause):
                started = time.monotonic()
                try:
                    chore()
                    pause = max(seconds, min(MAX_REST_SECONDS, rest * (time.monotonic() - started)))
                except PASSING_ERRORS as error:
                    self.say(f"Cannot read or write ({error}). Trying again.")
                    pause = TROUBLE_SECONDS
                except Exception as error:
                    self._crash = error
                    self.stop()
                    return

        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        self._cleanup.callback(thread.join, TROUBLE_SECONDS)


def _recent(moments: Sequence[float]) -> list[float]:
    return [moment for moment in moments if time.monotonic() - moment < MAX_ARRIVAL_SECONDS]
