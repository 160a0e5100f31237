"""Choose cases for a blind reading."""

import random
from collections.abc import Collection

from funduscope.record.store import Record


def draw_sample(
    record: Record, size: int, reviewer: str, in_view: Collection[str]
) -> tuple[int, int]:
    """Add cases whatever was said of them. Return how many, and how many of those are unread.

    `in_view` are the visits whose answers the reviewer has on another screen.
    """
    with record.writing():
        is_read = record.lists.outside_the_sample()
        drawn = random.sample(list(is_read), min(size, len(is_read)))
        record.reviews.flag("sample", record.lists.pictures_of(drawn))
        seen = [key for key in drawn if key in in_view]
        record.reviews.flag("revealed", record.lists.pictures_of(seen), reviewer)
    return len(drawn), sum(not is_read[key] for key in drawn)


def take_second_queue(record: Record, reviewer: str, share: float) -> int:
    """Of the cases that others have read once, take all referrals and this share of the rest."""
    with record.writing():
        found = record.lists.read_once_by_others(reviewer)
        keys = [key for key, said in found.items() if said == "refer" or _lot(record, key) < share]
        record.reviews.flag("second", record.lists.pictures_of(keys), reviewer)
    return len(keys)


def _lot(record: Record, key: str) -> float:
    """From 0 to 1, and always the same, so that taking a queue again adds only new cases."""
    return int(record.pseudonym(f"second {key}")[:8], 16) / 16**8
