"""Keep strangers out of the server, and put its failures into plain words."""

import errno
import secrets

import flask
import msgspec
from flask import Response, abort, request
from werkzeug.exceptions import HTTPException

from funduscope.errors import FunduscopeError
from funduscope.record.store import STORAGE_ERRORS

MAX_REQUEST_BYTES = 2_000_000_000
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Failure = tuple[dict[str, str], int]


def guard(app: flask.Flask, token: str) -> None:
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )

    @app.before_request
    def refuse_strangers() -> None:
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the address that `funduscope review` printed.")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign or request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "Other pages may not use this one.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> Failure:
        return {"error": error.description or error.name}, error.code or 500

    def storage_error(error: Exception) -> Failure:
        app.logger.error("%s", error)
        return {"error": _in_plain_words(error)}, 507

    for failure in STORAGE_ERRORS:
        app.register_error_handler(failure, storage_error)
    for kind, status in ((FunduscopeError, 409), (msgspec.DecodeError, 400)):
        app.register_error_handler(kind, lambda error, code=status: ({"error": str(error)}, code))


def _in_plain_words(error: Exception) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name == "SQLITE_FULL" or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full, so nothing was saved. Free some space, and try again."
    if name == "SQLITE_BUSY":
        return "Another program is holding the results, so nothing was saved. Try again."
    return (
        "The results folder cannot be read or written, so nothing was saved. "
        "Check that its disk is connected and has room, and try again."
    )
