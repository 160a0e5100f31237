"""What a reviewer can say. Each kind is a fact of its own, so that none rewrites another."""

from collections.abc import Iterable, Sequence
from typing import Generic, Literal, TypeVar

import msgspec

from funduscope.grading.result import Decision, Urgency
from funduscope.photos.header import Eye

Stage = Literal["first", "second", "arbitration"]
STAGES: tuple[Stage, ...] = ("first", "second", "arbitration")
Finding = Literal["oedema", "other"]
FINDINGS: tuple[Finding, ...] = ("oedema", "other")


class Grade(msgspec.Struct, frozen=True, tag="grade"):
    """Of an eye. It holds for each photograph that the reviewer saw of it."""

    grade: int | None
    """None for ungradable."""
    imported: bool = False
    """It was given where no findings were asked for, and no note was kept of its reports."""


class Mark(msgspec.Struct, frozen=True, tag="mark"):
    finding: Finding
    is_seen: bool = True


class Note(msgspec.Struct, frozen=True, tag="note"):
    text: str
    of_visit: bool = False


class Ruling(msgspec.Struct, frozen=True, tag="ruling"):
    """A visit's outcome. With no decision, that follows from the eyes."""

    decision: Decision | None = None
    urgency: Urgency | None = None
    no_retake: bool = False
    routine: bool = False
    """The person returns to routine screening, whatever their earlier referrals."""
    answers: tuple[str, ...] = ()
    """The visit's `concerns`, as the reviewer was shown them. A code answers all of its kind."""


class RetakeRequest(msgspec.Struct, frozen=True, tag="retake"):
    eye: Eye
    is_wanted: bool = True
    had_photographs: bool = True
    """If so, its subjects are that eye's, and it goes wherever they go."""


class Correction(msgspec.Struct, frozen=True, tag="identity"):
    """Whose eye a file shows. What is None stays as it was."""

    person: str | None = None
    """Empty for nobody known."""
    visit: str | None = None
    eye: Eye | None = None
    scope: str | None = None
    beside: int | None = None
    """The id of a photograph whose visit this one joins, whatever their dates."""
    dropped: bool = False
    """The reviewer brought the file, so to undo this is to discard it."""


class Confirmation(msgspec.Struct, frozen=True, tag="confirmation"):
    """The filing is right, in spite of a doubt."""

    doubt: str
    problem: str


Said = Grade | Mark | Note | Ruling | RetakeRequest | Correction | Confirmation
Kind = TypeVar("Kind", bound=Said, covariant=True)


class Undoing(msgspec.Struct, frozen=True):
    reviewer: str
    at: str


class Review(msgspec.Struct, Generic[Kind], frozen=True, kw_only=True, omit_defaults=True):
    said: Kind
    reviewer: str
    subjects: tuple[str, ...]
    """`Photograph.subject` of all that it is about; for a correction, `Photograph.handle`."""
    visit: str = ""
    stage: Stage = "first"
    shown: tuple[int, ...] = ()
    """The reviews that its author could see."""
    newest: int = 0
    """The id of the record's latest photograph at the time."""
    hidden: bool = False
    """Whether the model's answer was off the screen."""
    blind: bool = False
    """Whether its author had never seen that answer."""
    picked: str = "worklist"
    at: str = ""
    id: int = 0
    undone: Undoing | None = None


AnyReview = Review[Said]


def of_kind(reviews: Iterable[AnyReview], kind: type[Kind]) -> list[Review[Kind]]:
    """Those that have not been undone."""
    return [
        review  # type: ignore[misc]
        for review in reviews
        if isinstance(review.said, kind) and not review.undone
    ]


def standing(rivals: Sequence[Review[Kind]]) -> list[Review[Kind]]:
    """Of reviews that answer one question, each stands until a later one was shown it."""
    replaced = {number for review in rivals for number in review.shown}
    return [review for review in rivals if review.id not in replaced]
