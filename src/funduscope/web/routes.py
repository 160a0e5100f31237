"""The review page's requests."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import flask
import msgspec
from flask import Response, abort, request

from funduscope.drawing.pictures import MAPS, evidence_png
from funduscope.errors import FunduscopeError
from funduscope.exports.tables import write_tables
from funduscope.photos.overlay import to_jpeg
from funduscope.photos.read import decode
from funduscope.policy.facts import Photograph
from funduscope.policy.reviews import AnyReview
from funduscope.policy.visit import Visit
from funduscope.record.pictures import original_bytes
from funduscope.record.store import Record
from funduscope.views.case import CaseView, answered_row, plain_case
from funduscope.views.visit import view_of
from funduscope.web import case, decisions, dropped, filing, queues, worklist
from funduscope.web.blindness import ReviewerView
from funduscope.web.session import current_record, current_session

routes = flask.Blueprint("review", __name__)
Body = TypeVar("Body")
Request = TypeVar("Request", bound=decisions.ReviewRequest)
Id = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
_PHOTO = f"/photos/<int(max={2**62}):number>"
GONE = "This case is no longer in the results under that name. Choose it from the list again."


class _Undoing(msgspec.Struct):
    reviews: list[Id]
    case: str
    photo: Id = 0
    """Finds the case again, if the undoing renames it."""


class _Draw(msgspec.Struct):
    size: Annotated[int, msgspec.Meta(ge=1)]


class _Queue(msgspec.Struct):
    share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.1


@routes.post("/worklist")
def rows() -> CaseView:
    return worklist.worklist(current_record(), current_session(), _body(worklist.Wanted), _tab())


@routes.get("/change-token")
def change_token() -> list[int]:
    current_session().note_tab(_tab())
    return current_record().lists.change_token()


@routes.get("/cases/<key>")
def one_case(key: str) -> CaseView:
    return case.case_to_grade(_viewer(key))


@routes.get("/cases/<key>/plain")
def case_without_answers(key: str) -> CaseView:
    return plain_case(_visit(key), case.stem_of)


@routes.get("/cases/<key>/earlier/<int:number>")
def earlier_case(key: str, number: int) -> CaseView:
    viewer = _viewer(key)
    visits = case.earlier_visits(viewer.record, viewer.visit)[number:] or abort(404, GONE)
    return case.case_to_look_at(_viewer(visits[0].key), hide=viewer.is_hidden)


@routes.get("/cases/<key>/history")
def history(key: str) -> list[CaseView]:
    viewer = _viewer(key)
    if not viewer.is_hidden:
        viewer.note_revealed()
    return case.history(viewer)


@routes.post("/cases/<key>/grade")
def grade(key: str) -> CaseView:
    return _decide(key, decisions.grade, _body(decisions.Graded))


@routes.post("/cases/<key>/remark")
def remark(key: str) -> CaseView:
    return _decide(key, decisions.remark, _body(decisions.OnEye))


@routes.post("/cases/<key>/outcome")
def rule(key: str) -> CaseView:
    return _decide(key, decisions.rule, _body(decisions.Ruled))


@routes.post("/cases/<key>/identity")
def correct(key: str) -> CaseView:
    return _refile(key, filing.correct, _body(filing.Corrected))


@routes.post("/cases/<key>/doubt")
def answer_doubt(key: str) -> CaseView:
    return _refile(key, filing.answer_doubt, _body(filing.Answered))


@routes.post("/undo")
def undo() -> CaseView:
    given, record = _body(_Undoing), _writable_record()

    def found() -> Visit:
        return record.visit_with(given.photo) or _visit(given.case)

    with record.writing():
        decisions.undo(ReviewerView(record, current_session(), found()), given.reviews)
    visit = record.visit_with(given.photo)
    return {"key": visit.key if visit and visit.is_case else given.case}


@routes.errorhandler(decisions.Overtaken)
def overtaken(error: decisions.Overtaken) -> tuple[CaseView, int]:
    words = "This case was changed elsewhere meanwhile, so yours was not saved."
    return {"error": words, "overtaken": error.changes}, 409


@routes.post("/sample")
def draw_sample() -> CaseView:
    session, size = current_session(), _body(_Draw).size
    in_view = session.listed_elsewhere(_tab())
    drawn, unread = queues.draw_sample(_writable_record(), size, session.reviewer, in_view)
    return {"drawn": drawn, "unread": unread}


@routes.post("/second")
def take_second_queue() -> CaseView:
    reviewer, share = current_session().reviewer, _body(_Queue).share
    return {"taken": queues.take_second_queue(_writable_record(), reviewer, share)}


@routes.post("/blind")
def set_blind() -> CaseView:
    current_session().blind = _body(bool)
    return {}


@routes.get(f"{_PHOTO}.jpg")
def picture(number: int) -> Response:
    content = current_record().picture(_photograph(number)) or abort(404)
    return Response(content, mimetype="image/jpeg")


@routes.get(f"{_PHOTO}.full.jpg")
def original(number: int) -> Response:
    found = _photograph(number)
    pixels = decode(original_bytes(found), frame=found.result.dicom_frame).pixels
    return Response(to_jpeg(pixels, 97), mimetype="image/jpeg")


@routes.get(f"{_PHOTO}.<any(disease, oedema):kind>.png")
def evidence(number: int, kind: str) -> Response:
    record, found = current_record(), _photograph(number)
    viewer = ReviewerView(record, current_session(), record.visit_with(number) or abort(404))
    if viewer.is_hidden:
        abort(403, "The evidence is hidden until this case has been graded.")
    levels = dict(zip(MAPS, record.files.levels(found.digest), strict=True))[kind]
    viewer.note_revealed()
    if levels is None:
        abort(404)
    content = evidence_png(levels, kind, found.result.decision == "refer")
    return Response(content, mimetype="image/png")


@routes.post("/drops")
def plan_drop() -> CaseView:
    return dropped.plan(_writable_record(), _body(list[str]))


@routes.post("/drops/files")
def add_files() -> CaseView:
    target = msgspec.convert(request.args.to_dict(), dropped.Target, strict=False)
    uploads = request.files.getlist("photographs")
    return dropped.add_files(_writable_record(), current_session(), target, uploads)


@routes.post("/drops/end")
def end_drop() -> CaseView:
    write_tables(_writable_record())
    return {}


Action = Callable[[ReviewerView, Request], list[AnyReview]]


def _act(key: str, action: Action[Request], given: Request) -> tuple[ReviewerView, list[int]]:
    """Returns how the reviewer saw the case, and the ids of their new reviews."""
    with _writable_record().writing():
        viewer = _viewer(key)
        decisions.check_version(viewer, given.version)
        return viewer, [review.id for review in action(viewer, given)]


def _decide(key: str, action: Action[Request], given: Request) -> CaseView:
    with _writable_record().writing():
        before, made = _act(key, action, given)
        after = _viewer(key)
        row = None
        if not after.is_hidden:
            row = answered_row(after.visit, view_of(after.record, after.visit))
            # The row gives nothing away while it says only what this reader did.
            own = after.visit.reading_of(before.stage)
            if before.stage != "first" or own.is_ruled or own.outcome != after.visit.outcome:
                after.note_revealed()
        return {"reviews": made, "finished": decisions.is_finished(before.stage, after), "row": row}


def _refile(key: str, action: Action[Request], given: Request) -> CaseView:
    """The case may get another key, or be gone into another."""
    before, made = _act(key, action, given)
    record, visit = before.record, before.record.visit(key)
    if not (visit and visit.photographs) and before.visit.photographs:
        visit = record.visit_with(before.visit.photographs[0].id) or visit
    return {"reviews": made, "key": visit and visit.key}


def _tab() -> str:
    return request.headers.get("Tab", "")[:40]


def _body(kind: type[Body]) -> Body:
    return msgspec.json.decode(request.get_data(), type=kind)


def _writable_record() -> Record:
    record = current_record()
    if record.is_read_only:
        raise FunduscopeError("The results folder is read-only, so nothing can be saved.")
    return record


def _visit(key: str) -> Visit:
    visit = current_record().visit(key)
    return visit if visit and visit.is_case else abort(404, GONE)


def _viewer(key: str) -> ReviewerView:
    return ReviewerView(current_record(), current_session(), _visit(key))


def _photograph(number: int) -> Photograph:
    found = current_record().photograph(number)
    if found is None or found.retired or not found.has_picture:
        abort(404, "This photograph is no longer in the results.")
    return found
