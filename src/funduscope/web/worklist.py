"""A page of one of the lists of cases."""

from typing import Annotated, Any

import msgspec

from funduscope.record.lists import LISTS, Entry
from funduscope.record.store import Record
from funduscope.views.case import CaseView, answered_row, plain_row
from funduscope.views.visit import view_of
from funduscope.web.session import ReviewSession


class Wanted(msgspec.Struct):
    view: str = "open"
    search: Annotated[str, msgspec.Meta(max_length=500)] = ""
    """It looks through every case, whatever the view."""
    keep: list[str] = []
    """The cases that the reviewer has passed. They stay in their places."""
    ahead: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 100

    def __post_init__(self) -> None:
        if self.view not in LISTS:
            raise ValueError("There is no such list")


def worklist(record: Record, session: ReviewSession, wanted: Wanted, tab: str) -> dict[str, Any]:
    with record.reading():
        page = record.lists.page(
            session.reviewer, session.blind, wanted.view, wanted.search, wanted.keep, wanted.ahead
        )
        session.note_tab(tab, (entry.key for entry in page.entries if not entry.is_hidden))
        return {
            "rows": [_row(record, session, entry) for entry in page.entries],
            "more": page.has_more,
            "counts": page.counts,
            "search": wanted.search,
            "blind": session.blind,
            "change_token": record.lists.change_token(),
        }


def _row(record: Record, session: ReviewSession, entry: Entry) -> CaseView:
    if session.rows.get(entry.key, (None,))[0] != entry.revision:
        visit = record.visit(entry.key)
        assert visit
        answered = answered_row(visit, view_of(record, visit))
        session.rows[entry.key] = entry.revision, plain_row(visit), answered
    _, plain, answered = session.rows[entry.key]
    return plain | {"hidden": True} if entry.is_hidden else answered
