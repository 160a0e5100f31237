"""What is said of a record as a whole."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from funduscope.grading.bundle import Settings
from funduscope.grading.gate import NOVELTY
from funduscope.grading.problems import describe
from funduscope.grading.result import NOTICE
from funduscope.record.counts import Recent
from funduscope.record.store import Record

MIN_BATCH, MIN_REFUSED, REFUSED_SHARE = 20, 3, 0.8
SHIFT_WARNING = (
    "These photographs as a whole look unlike those that the model knows, so its probabilities "
    "may be off. Label a sample and run `funduscope evaluate` and `funduscope calibrate`."
)


@dataclass(frozen=True)
class Summary:
    """Its numbers are as in `Counts`."""

    statuses: Counter[str]
    decisions: Counter[str]
    nobody_cleared: int
    outdated: int
    warning: str
    notice: str


def notice_for(settings: Settings) -> str:
    lacks_oedema = settings.task.is_retinopathy and "oedema" not in settings.findings
    return f"{NOTICE}; macular oedema not assessed" if lacks_oedema else NOTICE


def summarise(record: Record, after: int = 0) -> Summary:
    """The warning is about the photographs whose ids are above `after`, if there are any."""
    counts = record.counts()
    notices = [notice_for(record.settings(model)) for model in (None, *counts.outdated)]
    return Summary(
        counts.statuses,
        counts.decisions,
        counts.nobody_cleared,
        counts.outdated.total(),
        _warning(counts.latest, after, record.settings()),
        max(notices, key=len),
    )


def _warning(latest: Sequence[Recent], after: int, settings: Settings) -> str:
    recent = [file for file in latest if file.id > after] or latest
    refused = Counter(file.problem for file in recent if file.status != "graded")
    if refused.total() >= max(MIN_REFUSED, REFUSED_SHARE * len(recent)):
        ((problem, count),) = refused.most_common(1)
        return (
            f"Nearly every photograph was refused: {refused.total()} of {len(recent)}. "
            f"The commonest cause, in {count}: {describe([problem])}."
        )
    batch = recent if len(recent) >= MIN_BATCH else latest
    novelties = [file.novelty for file in batch if file.novelty is not None]
    limit = NOVELTY.shifted_batch * max(1.0, settings.site_novelty)
    is_shifted = len(novelties) >= MIN_BATCH and statistics.median(novelties) > limit
    return SHIFT_WARNING if is_shifted else ""
