"""Store a reviewer's word on whose photographs these are. To run inside `Record.writing`."""

import secrets
from typing import Annotated, Literal

import msgspec

from funduscope.errors import FunduscopeError
from funduscope.photos.header import Eye
from funduscope.photos.names import is_placeholder
from funduscope.policy.claims import PARTED
from funduscope.policy.reviews import AnyReview, Confirmation, Correction
from funduscope.web.blindness import ReviewerView
from funduscope.web.decisions import CHANGED, ReviewRequest

Name = Annotated[str, msgspec.Meta(max_length=500)]


class Corrected(ReviewRequest, kw_only=True):
    photos: tuple[int, ...] = ()
    """Those that get this person and visit."""
    person: Name | None = None
    """An id, or a person's title as the tables show it."""
    visit: Name | None = None
    eyes: dict[int, Eye] = msgspec.field(default_factory=dict)


class Answered(ReviewRequest, kw_only=True):
    doubt: str
    answer: Literal["confirm", "join", "part", "adopt"]
    other: int = 0
    """The photograph of the other side that is meant."""


def correct(viewer: ReviewerView, given: Corrected) -> list[AnyReview]:
    handles = {photograph.id: photograph.handle for photograph in viewer.visit.photographs}
    if not handles.keys() >= {*given.photos, *given.eyes}:
        raise FunduscopeError(CHANGED)
    made = [
        viewer.say(Correction(eye=eye), [handles[number]]) for number, eye in given.eyes.items()
    ]
    if given.photos and (given.person, given.visit) != (None, None):
        said = Correction() if given.person is None else _to_person(viewer, given.person.strip())
        said = msgspec.structs.replace(said, visit=given.visit and given.visit.strip())
        made.append(viewer.say(said, map(handles.__getitem__, given.photos)))
    return made


def answer_doubt(viewer: ReviewerView, given: Answered) -> list[AnyReview]:
    record, visit = viewer.record, viewer.visit
    doubts = () if viewer.is_hidden else visit.judgement.open_doubts
    doubt = next((doubt for doubt in doubts if doubt.key == given.doubt), None)
    if not doubt or given.answer not in ("confirm", doubt.remedy):
        raise FunduscopeError(CHANGED)
    if given.answer == "confirm":
        return [viewer.say(Confirmation(doubt.key, doubt.problem), visit.subjects)]
    if given.answer == "part":
        apart = Correction(visit.identity.person, scope=PARTED + secrets.token_hex(2))
        return [viewer.say(apart, (photograph.handle for photograph in visit.photographs))]
    if given.other not in doubt.others or not (other := record.visit_with(given.other)):
        raise FunduscopeError(CHANGED)
    if given.answer == "adopt":
        return [viewer.say(visit.joining(), [f"#{given.other}"])]
    handles = (p.handle for own in record.visits_of(visit) for p in own.photographs)
    return [viewer.say(Correction(other.identity.person, scope=other.identity.scope), handles)]


def _to_person(viewer: ReviewerView, typed: str) -> Correction:
    visit = viewer.visit
    if typed == visit.person:
        return Correction(visit.identity.person)
    if typed and is_placeholder(typed):
        raise FunduscopeError(
            f"Many people may have the id “{typed}”. For nobody known, leave the id empty."
        )
    holders = {v.person: v.identity for v in viewer.record.visits_by_id(typed)} if typed else {}
    holders.pop(visit.person, None)
    if typed not in holders and len(holders) > 1:
        titles = ", ".join(f"“{title}”" for title in sorted(holders)[:10])
        raise FunduscopeError(f"Several people have that id. Give one of {titles}.")
    holder = holders.get(typed) or next(iter(holders.values()), None)
    return Correction(holder.person, scope=holder.scope) if holder else Correction(typed)
