"""Compare the record's own pictures, once for each pair."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from funduscope.parallel import in_order
from funduscope.photos import vessels
from funduscope.photos.vessels import Likeness
from funduscope.policy.facts import Photograph
from funduscope.policy.pairs import Pair, digests_of
from funduscope.record.connection import Connection
from funduscope.record.rules import matching_rules

Known = dict[tuple[str, str], Likeness]


def likenesses_of(
    database: Connection, people: Sequence[Sequence[Pair]], path_of: Callable[[Photograph], Path]
) -> Known:
    """A pair is left out if one of its pictures is lost."""
    known: Known = {}
    query = (
        "SELECT points, correlation FROM likenesses WHERE first = ? AND second = ? AND rules = ?"
    )
    for digests in {digests_of(pair) for pairs in people for pair in pairs}:
        if row := database.row(query, *digests, matching_rules()):
            known[digests] = Likeness(*row)

    @cache
    def is_kept(photograph_path: Path) -> bool:
        return photograph_path.is_file()

    def is_wanted(pair: Pair) -> bool:
        return digests_of(pair) not in known and all(is_kept(path_of(p)) for p in pair)

    def compare(pairs: Sequence[Pair]) -> Known:
        vessels_in = cache(lambda path: vessels.find_vessels(path.read_bytes()))
        found = {}
        for pair in pairs:
            first, second = (vessels_in(path_of(p)) for p in sorted(pair, key=lambda p: p.digest))
            if first and second:
                found[digests_of(pair)] = vessels.compare(first, second)
        return found

    jobs = [wanted for pairs in people if (wanted := list(filter(is_wanted, pairs)))]
    for found in in_order(compare, jobs) if len(jobs) > 1 else map(compare, jobs):
        known |= found
        database.executemany(
            "REPLACE INTO likenesses VALUES (?, ?, ?, ?, ?)",
            ((*digests, matching_rules(), *likeness) for digests, likeness in found.items()),
        )
    return known
