"""Whether a camera inverts its pictures, so that every eye looks like the other."""

import sys
from collections.abc import Iterable, Mapping
from typing import Literal

from funduscope.policy.facts import Photograph

# So many of its pictures must go one way, and so few the other.
MIN_SIDES, MAX_ODD_SIDES, MAX_ODD_SHARE = 4, 4, 0.1
Way = Literal["upright", "inverted", "open"]
History = dict[Way, int]
"""Each way that a camera has been taken to go, with the last photograph for which it held."""
STILL = sys.maxsize


def way_from(agreeing: int, reversed_: int) -> Way:
    """From how many of its pictures show the eye that they are filed as, and how many the other."""
    odd, usual = (agreeing, reversed_) if agreeing < reversed_ else (reversed_, agreeing)
    is_mixed = odd == usual or (odd > MAX_ODD_SIDES and odd > MAX_ODD_SHARE * (odd + usual))
    if usual < MIN_SIDES or is_mixed:
        return "open"
    return "upright" if agreeing > reversed_ else "inverted"


def history_of(sides: Iterable[tuple[int, bool]]) -> History:
    """`sides`: each photograph's id and whether its side agrees, in the order of their arrival."""
    history: History = {}
    way: Way = "open"
    agreeing = 0
    for total, (number, agrees) in enumerate(sides, 1):
        agreeing += agrees
        way = way_from(agreeing, total - agreeing)
        history[way] = number
    return history | {way: STILL}


def ways_since(photograph: Photograph, histories: Mapping[str, History]) -> set[Way]:
    """All of them count, or later pictures of other people would end a doubt about this one."""
    history = histories.get(photograph.camera, {"open": STILL})
    return {way for way, last in history.items() if photograph.id <= last}
