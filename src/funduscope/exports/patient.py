"""The patient and the study under which an archive is to file a visit, and when that is unsure."""

import uuid
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

import msgspec

from funduscope.grading.problems import Problem
from funduscope.photos.dates import sure_date
from funduscope.photos.header import Header
from funduscope.photos.names import fold
from funduscope.policy.claims import is_local, same_id
from funduscope.policy.facts import Photograph, person_key
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.views.visit import VisitView

# The longest values that DICOM allows, in bytes.
LONG_STRING, SHORT_STRING = 64, 16


class Patient(msgspec.Struct, frozen=True, omit_defaults=True):
    """Dates and times are ISO 8601."""

    id: str
    study_uid: str
    name: str = ""
    birth_date: str = ""
    sex: str = ""
    issuer: str = ""
    accession: str = ""
    study_id: str = ""
    study_started: str = ""


class Hold(NamedTuple):
    words: str
    is_misfiled: bool = False
    """The photographs may be someone else's, so a report that is already filed may be wrong."""


def uid_from(*parts: object) -> str:
    """Always the same for the same parts. The root 2.25 is for UIDs that are made from UUIDs."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, ascii(parts)).int}"


def fits(text: str, length: int) -> bool:
    return len(text.encode()) <= length and "\\" not in text and text.isprintable()


def citable(photographs: Iterable[Photograph], view: VisitView) -> list[Header]:
    """The objects that a report of this patient may refer to."""
    headers = filter(None, (_own_header(photograph, view) for photograph in photographs))
    whole = (
        header
        for header in headers
        if header.series_uid and header.instance_uid and header.sop_class
    )
    return list({header.instance_uid: header for header in whole}.values())


def _own_header(photograph: Photograph, view: VisitView) -> Header | None:
    """Its header, if an archive would know the photograph as this patient's."""
    header = photograph.header
    if view.anonymous or not header or not header.study_uid:
        return None
    return header if fold(header.person) == fold(view.identity.person) else None


def patient_of(record: Record, visit: Visit, view: VisitView) -> Patient:
    """As the camera last stated them. Where it stated none, the visit gets a study of its own."""
    sources = [
        header for photograph in visit.photographs if (header := _own_header(photograph, view))
    ]
    if sources:
        stated = {field: getattr(sources[-1], field) for field in Patient.__struct_fields__[1:]}
        return Patient(sources[-1].person, **stated)
    who = view.identity
    study = uid_from(record.secret, visit.key, view.anonymous)
    # Person 1 of a folder need not be patient 1 of the hospital.
    own_issuer = f"Funduscope {view.namespace}" if is_local(who.scope) or view.anonymous else ""
    written = min(photograph.written for photograph in visit.photographs)
    day = sure_date(who.visit[:10]) or date.fromtimestamp(written).isoformat()
    return Patient(
        who.person, study, who.name, sure_date(who.birth_date), who.sex, who.issuer or own_issuer,
        who.accession, study_started="" if view.anonymous else day,
    )  # fmt: skip


def reason_to_hold(record: Record, visit: Visit) -> Hold | None:
    """Why no report of this visit may go to an archive, if so."""
    who = visit.identity
    if not visit.person:
        return Hold("nobody knows whose photograph this is")
    if not fits(who.person, LONG_STRING):
        return Hold(f"DICOM allows no id with a backslash or over {LONG_STRING} characters")
    if any(doubt.problem == Problem.FILED_TWICE for doubt in visit.judgement.open_doubts):
        return Hold("a photograph is also filed as another eye, visit or person", True)
    unconfirmed = [p for p in visit.photographs if p.identity.source != "reviewer"]
    studies = {
        p.header.study_uid for p in unconfirmed if p.header and p.identity.source == "header"
    }
    is_shared = any(record.outbox.shares_study(study, person_key(who.person)) for study in studies)
    if is_shared and not visit.judgement.is_ruled:
        return Hold("the camera put another patient in the same study")
    headers = (claim for p in unconfirmed for claim in p.filing.claims if claim.source == "header")
    if any(claim.person and not same_id(claim.person, who.person) for claim in headers):
        return Hold("a photograph's header names another patient")
    if unconfirmed and visit.particulars.shares_id:
        return Hold("another person has the same id")
    return None
