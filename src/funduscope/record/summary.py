"""A record in a few numbers."""

import statistics
from collections import Counter
from dataclasses import dataclass

from funduscope.grading.bundle import Settings
from funduscope.grading.gate import SHIFTED_BATCH
from funduscope.grading.problems import WORDING
from funduscope.grading.result import NOTICE
from funduscope.record.store import Record

MIN_BATCH, LATEST = 20, 10_000
MIN_REFUSED, REFUSED_SHARE = 3, 0.8
SHIFT_WARNING = (
    "These photographs as a whole look unlike those that the model knows, so its probabilities "
    "may be off. Label a sample and run `funduscope evaluate` and `funduscope calibrate`."
)


@dataclass(frozen=True)
class Summary:
    statuses: Counter[str]
    decisions: Counter[str]
    """Counted over people's visits."""
    nobody_cleared: int
    """How many `no-refer` cases are photographs that name no person."""
    warning: str
    notice: str
    outdated: int
    """How many photographs keep an earlier model's result, as their files have gone."""


def notice_for(settings: Settings) -> str:
    lacks_oedema = settings.task.is_retinopathy and "oedema" not in settings.findings
    return f"{NOTICE}; macular oedema not assessed" if lacks_oedema else NOTICE


def summarise(record: Record, after: int = 0) -> Summary:
    """The warning is about the photographs whose ids are above `after`, if there are any."""
    database, settings = record.database, record.settings()
    query = "SELECT status, count(*) FROM placements WHERE retired = '' GROUP BY status"
    statuses = Counter(dict(database.execute(query).fetchall()))
    query = "SELECT decision, count(*) FROM visits WHERE is_case AND decision != '' GROUP BY 1"
    decisions = Counter(dict(database.execute(query).fetchall()))
    query = "SELECT count(*) FROM visits WHERE is_case AND decision = 'no-refer' AND person = ''"
    (nobody,) = database.execute(query).fetchone()

    latest = database.execute(
        "SELECT location, status, problem, novelty FROM placements "
        "WHERE retired = '' AND status != 'skipped' ORDER BY location DESC LIMIT ?",
        (LATEST,),
    ).fetchall()
    recent = [row for row in latest if row["location"] > after] or latest
    refused = Counter(row["problem"] for row in recent if row["status"] != "graded")
    batch = recent if len(recent) >= MIN_BATCH else latest
    novelties = [row["novelty"] for row in batch if row["novelty"] is not None]
    usual = max(1.0, settings.site_novelty)
    warning = ""
    if refused.total() >= max(MIN_REFUSED, REFUSED_SHARE * len(recent)):
        ((problem, count),) = refused.most_common(1)
        warning = (
            f"Nearly every photograph was refused: {refused.total()} of {len(recent)}. "
            f"The commonest cause, in {count}: {WORDING.get(problem, problem)}."
        )
    elif len(novelties) >= MIN_BATCH and statistics.median(novelties) > SHIFTED_BATCH * usual:
        warning = SHIFT_WARNING
    outdated = database.execute(
        "SELECT a.model, count(*) FROM photographs c CROSS JOIN locations USING (digest) "
        "CROSS JOIN assessments a ON a.id = assessment "
        "WHERE (c.model < ?1 OR c.model > ?1) AND retired = '' AND c.digest > '.' GROUP BY 1",
        (record.fact("model"),),
    ).fetchall()
    notices = [notice_for(settings), *(notice_for(record.settings(each)) for each, _ in outdated)]
    count = sum(count for _, count in outdated)
    return Summary(statuses, decisions, nobody, warning, max(notices, key=len), count)
