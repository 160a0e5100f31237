"""A record in a few numbers."""

from collections import Counter
from typing import NamedTuple

from funduscope.record.connection import Connection

LATEST = 10_000


class Recent(NamedTuple):
    id: int
    status: str
    problem: str
    novelty: float | None


class Counts(NamedTuple):
    statuses: Counter[str]
    decisions: Counter[str]
    """Counted over people's visits."""
    nobody_cleared: int
    """How many `no-refer` cases are photographs that name no person."""
    outdated: Counter[str]
    """By model, the photographs that keep an earlier one's result, as their files have gone."""
    latest: list[Recent]


def count(database: Connection) -> Counts:
    def tally(query: str, *values: object) -> Counter[str]:
        return Counter(dict(map(tuple, database.rows(f"{query} GROUP BY 1", *values))))

    latest = database.rows(
        "SELECT location, status, problem, novelty FROM placements "
        "WHERE retired = '' AND status != 'skipped' ORDER BY location DESC LIMIT ?",
        LATEST,
    )
    return Counts(
        tally("SELECT status, count(*) FROM placements WHERE retired = ''"),
        tally("SELECT decision, count(*) FROM visits WHERE is_case AND decision != ''"),
        database.value(
            "SELECT count(*) FROM visits WHERE is_case AND decision = 'no-refer' AND person = ''"
        ),
        tally(
            "SELECT a.model, count(*) FROM photographs c CROSS JOIN locations USING (digest) "
            "CROSS JOIN assessments a ON a.id = assessment "
            "WHERE (c.model < ?1 OR c.model > ?1) AND retired = '' AND c.digest > '.'",
            database.fact("model"),
        ),
        [Recent(*row) for row in latest],
    )
