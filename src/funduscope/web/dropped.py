"""Keep and grade photographs that were dropped on the page, a few at a time."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import date
from pathlib import Path, PureWindowsPath
from typing import Annotated

import msgspec
from werkzeug.datastructures import FileStorage

import funduscope
from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import open_bundle
from funduscope.grading.grader import Grader
from funduscope.photos.header import Eye
from funduscope.photos.names import fold, from_name
from funduscope.photos.walk import absolute
from funduscope.policy.claims import same_id
from funduscope.policy.facts import Identity, Photograph
from funduscope.policy.reviews import Correction, Review
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.screening.batch import grade_files
from funduscope.screening.intake import Intake
from funduscope.storage import printable
from funduscope.web.session import ReviewSession

FOLDER = "dropped"
_NOT_IN_NAMES = re.compile(r'[\x00-\x1f<>:"|?*]')


class Target(msgspec.Struct):
    """Where the reviewer wants a drop's files."""

    drop: Annotated[str, msgspec.Meta(pattern=r"\A[0-9-]{11}[0-9a-f]{8}\Z")]
    case: str = ""
    """The visit that they join."""
    eye: Eye = ""
    same_people: bool = False
    """Whether an id in a name means the person whom the record knows by it."""


def grader_of(folder: Path, model: Path | None = None, device: str = "auto") -> Grader:
    """The model that graded the folder."""
    with Record(folder) as record:
        version, recorded = record.fact("model"), record.fact("bundle")
    grader = funduscope.load(
        model or (None if open_bundle().version == version else recorded), device
    )
    if grader.bundle.version != version:
        raise FunduscopeError("Another model graded this folder. Start `review` with its --model.")
    return grader


def plan(record: Record, names: Sequence[str]) -> dict[str, object]:
    """A new folder for a drop, and what its names say, so that the page can ask before it sends."""
    paths = [_relative(name) for name in names]
    seen: set[str] = set()
    for path in paths:
        if (folded := str(path).casefold()) in seen:
            raise FunduscopeError(f"Two files are named {path}. Drop them separately.")
        seen.add(folded)
    named = [from_name(path) for path in paths]
    people = list({fold(name.person): name.person for name in named if name.person}.values())
    return {
        "drop": f"{date.today()}-{secrets.token_hex(4)}",
        "people": people,
        "known": [person for person in people if _only_holder(record, person, "")],
        "eyes_named": all(name.eye for name in named),
    }


def add_files(
    record: Record, session: ReviewSession, target: Target, uploads: Sequence[FileStorage]
) -> dict[str, object]:
    grader, folder = session.load_grader(), absolute(record.folder) / FOLDER / target.drop
    joined = record.visit(target.case)
    if target.case and not (joined and joined.person):
        raise FunduscopeError(
            "That person's case has changed, so nothing was added. Open it again."
        )
    intake = Intake(record, grader.bundle, roots=[str(folder)])
    intake.adopt_model()
    paths = [folder / _relative(upload.filename or "") for upload in uploads]
    # In one step, or the person would have a namesake, and so another name, for a moment.
    filed_at_once = record.writing() if joined or target.same_people else nullcontext()
    with _keeping(record, uploads, paths), filed_at_once:
        ids = grade_files(intake, grader, list(map(str, paths)))
        added = [p for p in map(record.photograph, ids) if p and p.result.status != "skipped"]
        strangers = [file for file in added if joined and _is_of_another(file, joined)]
        reviews = [
            record.reviews.add(
                Review(said=said, reviewer=session.reviewer, subjects=(file.handle,))
            )
            for file in added
            if file not in strangers and (said := _correction(record, target, joined, file))
        ]
    visits = filter(None, (record.visit_with(file.id) for file in added))
    return {
        "keys": [visit.key for visit in visits],
        "photos": [photograph.id for photograph in added],
        "reviews": [review.id for review in reviews],
        "strangers": [printable(stranger.path.name) for stranger in strangers],
    }


@contextmanager
def _keeping(
    record: Record, uploads: Sequence[FileStorage], paths: Sequence[Path]
) -> Iterator[None]:
    """A copy that a failure left out of the record is removed, as `forget` could not find it."""
    try:
        for upload, path in zip(uploads, paths, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            upload.save(path)
        yield
    finally:
        for path in paths:
            if not record.files.last_at(str(path)):
                path.unlink(missing_ok=True)


def _correction(
    record: Record, target: Target, joined: Visit | None, photograph: Photograph
) -> Correction | None:
    if joined:
        return msgspec.structs.replace(joined.joining(target.eye or None), dropped=True)
    who = photograph.identity
    if target.same_people and who.source == "name":
        holder = _only_holder(record, who.person, target.drop)
        return Correction(holder.person, scope=holder.scope) if holder else None
    return None


def _is_of_another(photograph: Photograph, visit: Visit) -> bool:
    """The reviewer saw the file's name before choosing, but not its header."""
    who = photograph.identity
    return who.source == "header" and not same_id(who.person, visit.identity.person)


def _only_holder(record: Record, person: str, drop: str) -> Identity | None:
    """The one person who has this id outside this drop."""
    visits = record.visits_by_id(person)
    holders = {v.person: v.identity for v in visits if not (drop and drop in v.identity.scope)}
    return next(iter(holders.values())) if len(holders) == 1 else None


def _relative(name: str) -> Path:
    """Folders stay, as they may name the person. Werkzeug's cleaner would erase non-Latin names."""
    path = PureWindowsPath(name)
    parts = (_NOT_IN_NAMES.sub("_", part).rstrip(". ") for part in path.parts[bool(path.anchor) :])
    return Path(*[part for part in parts if part] or ["photograph"])
