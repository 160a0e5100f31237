"""A visit's DICOM reports, in order. Each keeps its UIDs, and names those that it replaces."""

import importlib.util
from typing import NamedTuple

import msgspec

from funduscope.errors import FunduscopeError
from funduscope.exports.patient import Patient, patient_of, uid_from
from funduscope.policy.facts import now
from funduscope.policy.visit import Visit
from funduscope.record.outbox import Edition
from funduscope.record.store import Record
from funduscope.views.visit import VisitView


class DicomOptions(NamedTuple):
    """What goes into a document besides the visit."""

    organisation: str = ""
    """On whose behalf a reviewer verifies."""
    evidence: bool = False


class Document(msgspec.Struct, frozen=True, omit_defaults=True):
    """The PDF, the Structured Report and the evidence pictures of one view."""

    visit: str
    number: int
    seed: str
    """Its objects' UIDs follow from this."""
    issued_at: str
    patient: Patient
    replaces: tuple[tuple[str, str], ...] = ()
    """The study and the seed of each."""
    photographs: tuple[str, ...] = ()
    """Their subjects."""
    content: str = ""
    """The view's. Empty for a withdrawal."""
    edition: Edition = Edition(0, "preliminary")
    clears: bool = False


def require_highdicom() -> None:
    if not importlib.util.find_spec("highdicom"):
        raise FunduscopeError(
            "DICOM reports need highdicom, which on Python 3.14 is installed separately. "
            "Run: pip install --no-deps highdicom typing-extensions"
        )


def documents_of(record: Record, visit: str) -> list[Document]:
    """Newest first."""
    return [msgspec.json.decode(text, type=Document) for text in record.outbox.documents(visit)]


def document_for(record: Record, visit: Visit, view: VisitView, edition: Edition) -> Document:
    """The latest for as long as it holds, and otherwise the next, which is still to be noted."""
    patient = patient_of(record, visit, view)
    subjects = tuple(sorted({photograph.subject for photograph in visit.photographs}))
    latest = None if view.anonymous else next(iter(documents_of(record, visit.key)), None)
    if (
        latest
        and (latest.content, latest.patient) == (view.content, patient)
        and set(latest.photographs) <= set(subjects)
    ):
        return latest
    number = latest.number + 1 if latest else 1
    return Document(
        visit=visit.key,
        number=number,
        seed=uid_from(record.secret, visit.key, number, view.content, subjects),
        issued_at=now(),
        patient=patient,
        replaces=_standing(record, latest) if latest else (),
        photographs=subjects,
        content=view.content,
        edition=edition,
        clears=view.outcome.decision == "no-refer",
    )


def withdrawal_of(record: Record, latest: Document) -> Document:
    if not latest.content:
        return latest
    seed, replaces = uid_from(latest.seed, "withdrawn"), _standing(record, latest)
    return Document(
        latest.visit, latest.number + 1, seed, now(), latest.patient, replaces, latest.photographs
    )


def note_document(record: Record, document: Document) -> None:
    with record.adding():
        record.outbox.note_document(document.visit, document.number, document)
        if document.content:
            record.outbox.note_edition(document.visit, document.content, document.edition)


def _standing(record: Record, latest: Document) -> tuple[tuple[str, str], ...]:
    """The latest, and every earlier one that an archive may still take for the current report."""
    filed = record.outbox.oldest_filed(latest.visit)
    oldest = latest.number if filed is None else filed
    standing = (
        earlier for earlier in documents_of(record, latest.visit) if earlier.number >= oldest
    )
    return tuple((earlier.patient.study_uid, earlier.seed) for earlier in standing)
