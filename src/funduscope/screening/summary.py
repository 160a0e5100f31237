"""A results folder in a few numbers."""

import statistics
from collections import Counter
from dataclasses import dataclass

from funduscope.grading.gate import SHIFTED_BATCH
from funduscope.grading.result import NOTICE
from funduscope.grading.task import Task
from funduscope.screening.store import Store

MIN_BATCH = 20
SHIFT_WARNING = (
    "These photographs as a whole look unlike those that the model knows, so its probabilities "
    "may be off. Label a sample and run `funduscope evaluate` and `funduscope calibrate`."
)


@dataclass(frozen=True)
class Summary:
    statuses: Counter[str]
    decisions: Counter[str]
    """Counted over people's visits."""
    warning: str
    notice: str


def notice_for(task: Task) -> str:
    return f"{NOTICE}; macular oedema not assessed" if task.is_retinopathy else NOTICE


def summarise(store: Store) -> Summary:
    statuses: Counter[str] = Counter()
    novelties = []
    for entry in store.entries():
        statuses[entry.result.status] += 1
        if entry.result.novelty is not None:
            novelties.append(entry.result.novelty)
    decisions = Counter(str(each) for case in store.cases() if (each := case.outcome.decision))
    settings = store.settings()
    usual = max(1.0, settings.site_novelty)
    shifted = len(novelties) >= MIN_BATCH and statistics.median(novelties) > SHIFTED_BATCH * usual
    return Summary(statuses, decisions, SHIFT_WARNING * shifted, notice_for(settings.task))
