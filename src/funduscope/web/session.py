"""What a route works with: who is reviewing, and the record for this request."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import flask

from funduscope.grading.grader import Grader
from funduscope.record.store import Record
from funduscope.views.case import CaseView

# A browser lets a tab in the background ask only once a minute.
TAB_SECONDS = 90


@dataclass
class ReviewSession:
    """One reviewer at one record. All of their tabs share it."""

    folder: Path
    reviewer: str
    load_grader: Callable[[], Grader]
    blind: bool = False
    """Whether the model's answer is hidden on every case that is still to be read."""
    rows: dict[str, tuple[int, CaseView, CaseView]] = field(default_factory=dict)
    """By visit: a revision, and its row in a worklist without and with the answer."""
    _listed: dict[str, set[str]] = field(default_factory=dict)
    _last_heard: dict[str, float] = field(default_factory=dict)

    def note_tab(self, tab: str, listed: Iterable[str] | None = None) -> None:
        """It is still open, and now lists these visits with their answers."""
        self._last_heard[tab] = time.monotonic()
        if listed is not None:
            self._listed[tab] = set(listed)

    def listed_elsewhere(self, tab: str) -> set[str]:
        since = time.monotonic() - TAB_SECONDS
        others = [t for t, heard in list(self._last_heard.items()) if t != tab and heard > since]
        return {key for other in others for key in self._listed.get(other, ())}


def attach(app: flask.Flask, session: ReviewSession) -> None:
    app.extensions["review"] = session

    @app.teardown_appcontext
    def close_record(_: object) -> None:
        flask.g.pop("cleanup", ExitStack()).close()


def current_session() -> ReviewSession:
    return flask.current_app.extensions["review"]


def current_record() -> Record:
    if "record" not in flask.g:
        flask.g.cleanup = ExitStack()
        flask.g.record = flask.g.cleanup.enter_context(Record(current_session().folder))
    return flask.g.record
