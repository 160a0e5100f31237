"""Grade files into a record, going on from whatever it already holds."""

import itertools
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import Settings
from funduscope.grading.grader import Grader
from funduscope.grading.problems import TRANSIENT
from funduscope.grading.result import Result, refusal
from funduscope.parallel import in_parallel, with_progress
from funduscope.photos.header import Header
from funduscope.photos.read import LARGE_BYTES, looks_like_photo, only_keeps_a_place, stands_for
from funduscope.photos.read_header import read_header
from funduscope.photos.walk import walk_names
from funduscope.policy.facts import Photograph
from funduscope.record.pictures import fingerprint_of, original_bytes, redraw
from funduscope.record.stamps import stamp_of
from funduscope.record.store import Record
from funduscope.screening.intake import Arrival, Intake
from funduscope.storage import digest_of

# Results are stored together, as each transaction waits for the disk.
STORE_SECONDS, STORE_COUNT = 0.5, 500
# Working out a whole archive's outcomes at once would keep a reviewer waiting.
RECOMPUTE_SECONDS = 5


def find_files(inputs: Sequence[Path]) -> list[str]:
    for path in inputs:
        if not os.path.lexists(path):
            raise FunduscopeError(f"{path} does not exist.")
    files = list(walk_names(inputs))
    if not any(looks_like_photo(Path(file)) for file in files):
        raise FunduscopeError(
            f"No photograph was found in {', '.join(map(str, inputs[:3]))}. "
            "Funduscope reads JPEG, PNG, TIFF, BMP, WebP and DICOM."
        )
    return files


def grade_inputs(
    intake: Intake, grader: Grader, files: Sequence[str], threads: int | None = None
) -> None:
    """`files` are all that lie under the intake's roots. What an earlier model graded is added."""
    record = intake.record
    known, outdated = record.files.present(), record.files.graded_by_another(grader.bundle.version)
    listed, roots = set(files), tuple(os.path.join(root, "") for root in intake.roots)
    absent = [p for p in known if p not in listed and (p.startswith(roots) or p in outdated)]
    gone = {path for path in absent if not os.path.lexists(path)}
    intake.note_gone(known[path].id for path in gone)

    waiting, unchanged = [], []
    for path in [*files, *sorted(outdated - listed - gone)]:
        old = known.get(path)
        if not old or old.retry or path in outdated or old.stamp != str(stamp_of(path)):
            waiting.append(path)
        elif intake.pattern or path in intake.manifest:
            unchanged.append(old)
        else:
            intake.changes["unchanged"] += 1
    with record.adding():
        for location in unchanged:
            intake.identify_again(location)
    grade_files(intake, grader, waiting, threads)
    _complete(record, threads)


def grade_files(
    intake: Intake, grader: Grader, paths: Sequence[str], threads: int | None = None
) -> list[int]:
    """Grade what the record does not hold yet, and return each file's photograph's id."""
    arrivals = arrivals_of(intake.record, grader, paths, threads)
    return store_all(intake, with_progress(arrivals, "Grading", len(paths)))


def store_all(intake: Intake, arrivals: Iterable[Arrival]) -> list[int]:
    stored: list[int] = []
    held: list[Arrival] = []
    due, recomputed = time.monotonic() + STORE_SECONDS, time.monotonic()
    for arrival in arrivals:
        held.append(arrival)
        if time.monotonic() > due or len(held) == STORE_COUNT:
            stored += intake.add(held)
            if time.monotonic() > recomputed + RECOMPUTE_SECONDS:
                intake.record.recompute()
                recomputed = time.monotonic()
            held, due = [], time.monotonic() + STORE_SECONDS
    stored += intake.add(held)
    intake.record.recompute()
    return stored


def arrivals_of(
    record: Record, grader: Grader, paths: Sequence[str], threads: int | None
) -> Iterator[Arrival]:
    """In the order of `paths`, whether or not a file needs the network."""
    queue: deque[tuple[Arrival, bool]] = deque()

    def needing_grades() -> Iterator[str]:
        for path in paths:
            arrival = _recognise(record, grader.bundle.version, path)
            queue.append((arrival, not (arrival.digest or arrival.result)))
            if queue[-1][1]:
                yield path

    results: Iterable[Result | None] = grader.grade_many(needing_grades(), threads)
    for result in itertools.chain(results, [None]):
        while queue:
            arrival, was_graded = queue.popleft()
            if was_graded and result:
                yield arrival._replace(digest=result.sha256, result=result)
                break
            yield arrival


def _recognise(record: Record, model: str, path: str) -> Arrival:
    """With a digest or a result, if the file need not be graded."""
    stamp = stamp_of(path)
    if not looks_like_photo(Path(path)) or _is_beside_a_known_photograph(record, Path(path)):
        return Arrival(path, stamp, "", refusal("skipped", "not-a-photograph"))
    # Most files are new, and their size tells so without reading them twice.
    is_possible = 0 < stamp.size <= LARGE_BYTES and record.files.has_size(stamp.size, model)
    if is_possible and (digest := digest_of(path)):
        known = record.files.result_by(model, digest)
        if known and TRANSIENT.isdisjoint(known.problems):
            return Arrival(path, stamp, digest)
    return Arrival(path, stamp, "")


def _is_beside_a_known_photograph(record: Record, path: Path) -> bool:
    """A cloud drive also puts a placeholder for a file that it clears from the disk."""
    real = stands_for(path)
    if not real or not (os.path.lexists(real) or record.files.last_at(str(real))):
        return False
    with suppress(OSError):  # Reading it will give the reason.
        return only_keeps_a_place(path)
    return False


def _complete(record: Record, threads: int | None) -> None:
    """Fetch the pictures and the headers that a record lacks, while their files are there."""
    digests = record.files.incomplete()

    def jobs() -> Iterator[tuple[list[Photograph], Settings]]:
        for digest in digests:
            if copies := record.files.copies_of(digest):
                yield copies, record.settings(copies[0].model)

    def read(
        job: tuple[list[Photograph], Settings],
    ) -> tuple[str, tuple[Header | None, bytes] | None]:
        copies, settings = job
        for photograph in copies:
            with suppress(FunduscopeError):
                content, fingerprint = original_bytes(photograph), b""
                if photograph.has_picture:
                    picture = redraw(content, photograph, settings)
                    record.pictures.keep(photograph.digest, photograph.model, picture)
                    if photograph.result.status == "graded" and settings.task.is_fundus:
                        fingerprint = fingerprint_of(picture)
                return photograph.digest, (read_header(content), fingerprint)
        return copies[0].digest, None

    for digest, found in in_parallel(read, jobs(), "Upgrading", len(digests), threads):
        with record.adding():
            if found:
                record.files.complete(digest, *found)
            else:
                record.files.note_not_found(digest)
    record.recompute()
