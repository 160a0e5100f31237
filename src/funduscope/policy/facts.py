"""What a record knows of a photograph."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from funduscope.grading.result import Result, Urgency
from funduscope.photos.header import Eye, Header
from funduscope.photos.names import fold

Source = Literal[
    "reviewer", "manifest", "header", "pattern", "name", "clock", "folder", "forgetting"
]
EYES: tuple[Eye, ...] = ("right", "left")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def short_digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def person_key(person: str) -> str:
    """Shared by everyone who has this id. A file of nobody known has its `handle` instead."""
    return "=" + fold(person)


class Identity(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one source claims about a photograph, or what it is filed as."""

    person: str = ""
    scope: str = ""
    """Where the id holds: a folder, a DICOM patient, or everywhere when empty."""
    visit: str = ""
    eye: Eye = ""
    name: str = ""
    birth_date: str = ""
    sex: str = ""
    issuer: str = ""
    accession: str = ""
    unusable_id: str = ""
    """What a manifest gave in place of an id, such as `unknown`."""
    near: str = ""
    """Whose the photograph may be: the person in the row above, or `*` for its folder's."""
    folder_day: str = ""
    """The date that its folder has for a name."""
    source: Source | None = None
    """Of a claim, or of the person that a photograph is filed as."""


class Filing(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a photograph is filed, and all that could speak against that."""

    identity: Identity = Identity()
    claims: tuple[Identity, ...] = ()
    """Each source's latest word, less what a reviewer has overruled."""
    former: tuple[str, ...] = ()
    """The ids under which it was filed before a manifest or its name changed."""
    other_scopes: tuple[str, ...] = ()
    """Where other sources give the same id."""
    visit_source: Source | None = None
    eye_confirmed: bool = False
    beside: int | None = None
    """As in a `Correction`."""
    has_lost_its_rival: bool = False
    """It may be of someone who has since been forgotten."""
    discarded: bool = False
    """A reviewer added it to a visit, and took that back."""


class Expectation(msgspec.Struct, frozen=True):
    """A manifest's row for which there was no file."""

    identity: Identity
    file: str
    """As written, or empty."""
    places: tuple[str, ...] = ()
    """The paths at which the file may yet arrive."""


@dataclass(frozen=True)
class Photograph:
    """One content as it was filed, with the latest model's result."""

    id: int
    """Rises in the order of arrival."""
    path: Path
    """Where it was last seen."""
    digest: str
    """Empty for a file that was never read."""
    written: float
    """When its file was last written, as first seen."""
    first_seen: str
    gone: int | None
    """Once the file has left its place: the lowest id that a later photograph can have."""
    retired: str
    """Why it no longer counts, if so."""
    filing: Filing
    header: Header | None
    result: Result
    model: str
    graded_at: str
    fingerprint: bytes = b""
    lookalikes: int | None = None
    """Shared by all photographs in the record that have nearly this fingerprint."""
    earlier_referral: Urgency | None = None
    """The gravest that an earlier model made."""

    @property
    def identity(self) -> Identity:
        return self.filing.identity

    @property
    def eye(self) -> Eye:
        return self.filing.identity.eye

    @property
    def counts(self) -> bool:
        return not self.retired and self.result.status != "skipped"

    @property
    def has_picture(self) -> bool:
        return self.result.frame is not None

    @property
    def handle(self) -> str:
        return f"#{self.id}"

    @property
    def subject(self) -> str:
        """What a review is tied to. Damaged files of two people can hold the same bytes."""
        return self.digest if self.has_picture else self.handle

    @property
    def look(self) -> int | str:
        """Shared with its copies and with nearly equal exposures."""
        return self.lookalikes or self.subject

    @property
    def camera(self) -> str:
        return camera_of(self.result)

    @property
    def seen_at(self) -> float:
        return datetime.fromisoformat(self.first_seen).timestamp()

    @property
    def taken(self) -> str:
        """By the camera's clock: a date and a time, a date alone, or nothing."""
        return self.header.taken if self.header else ""


def camera_of(result: Result) -> str:
    """The picture's size is all that every format says about its camera."""
    return f"{result.frame.width}x{result.frame.height}" if result.frame else ""
