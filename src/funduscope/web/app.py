"""Put the review page, its routes and its guard together."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import flask

from funduscope.grading.grader import Grader
from funduscope.views.case import describe_model
from funduscope.views.summary import notice_for
from funduscope.web.dropped import grader_of
from funduscope.web.guard import guard
from funduscope.web.pages import render
from funduscope.web.routes import routes
from funduscope.web.session import ReviewSession, attach, current_record


def create_app(
    folder: Path,
    reviewer: str,
    token: str,
    load_grader: Callable[[], Grader] | None = None,
    blueprints: Sequence[flask.Blueprint] = (),
    blind: bool = False,
) -> flask.Flask:
    """Every route lies under /`token`/, which other pages and other users cannot know."""
    app = flask.Flask(__name__, static_folder=None)
    guard(app, token)
    attach(
        app,
        ReviewSession(folder, reviewer, cache(load_grader or partial(grader_of, folder)), blind),
    )
    for blueprint in (routes, *blueprints):
        app.register_blueprint(blueprint, url_prefix=f"/{token}")

    @app.get(f"/{token}/")
    def page() -> str:
        record = current_record()
        return render(
            "review.html",
            reviewer=reviewer,
            model=describe_model(record),
            notice=notice_for(record.settings()),
            has_chairside="chairside" in app.blueprints,
        )

    with app.app_context():
        current_record().settings()  # A folder with no results is refused now, not in a browser.
    return app
