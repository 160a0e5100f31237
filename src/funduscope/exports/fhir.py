"""A view as a FHIR R4 bundle."""

import base64
import re
import uuid
from typing import Any

from funduscope.photos.dates import sure_date
from funduscope.photos.header import name_parts
from funduscope.policy.facts import now
from funduscope.policy.outcome import Presence
from funduscope.record.outbox import Edition
from funduscope.views.visit import HEADLINES, EyeView, VisitView, text_of

Resource = dict[str, Any]
LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
ABSENT = "http://terminology.hl7.org/CodeSystem/data-absent-reason"
IDENTIFIER_TYPES = "http://terminology.hl7.org/CodeSystem/v2-0203"
# Funduscope's own codes: decisions, urgencies, retakes and findings. docs/screening.md lists them.
OWN = "urn:uuid:6f1d5c0e-3b7a-4c59-9a42-d8e07b6f2c31"
REPORTS = "urn:uuid:b0c4a7d2-91e5-4f08-8d36-5a2e7c19f4b8"
SEVERITY_CODES = {"left": "71490-7", "right": "71491-5"}
GRADE_ANSWERS = ("LA18643-9", "LA18644-7", "LA18645-4", "LA18646-2", "LA18648-8")
GRADE_DISORDERS = {1: "312903003", 2: "312904009", 3: "312905005", 4: "59276001"}
BODY_SITES = {"left": "8966001", "right": "18944008"}
TITLE = "Grading of colour fundus photographs"
GENDERS = {"M": "male", "F": "female", "O": "other"}


def fhir_bundle(view: VisitView, edition: Edition, pdf: bytes) -> Resource:
    def link(part: str) -> dict[str, str]:
        return {"reference": _address(view.key, part)}

    who = view.identity
    resources: dict[str, Resource] = {
        "device": {
            "resourceType": "Device",
            "deviceName": [{"name": "Funduscope", "type": "model-name"}],
            "version": [{"value": view.model}],
        }
    }
    shared: Resource = {}
    if view.person:
        resources["patient"] = _patient(view)
        shared["subject"] = link("patient")
    if who.visit and sure_date(who.visit) == who.visit:
        shared["effectiveDateTime"] = who.visit
    for eye in view.eyes:
        observation = _observation(eye, view, edition)
        resources[f"eye-{eye.eye}"] = observation | shared | {"device": link("device")}
    identifiers: list[Resource] = [{"system": REPORTS, "value": view.key}]
    if who.accession:
        kind = _concept(IDENTIFIER_TYPES, "ACSN", "Accession number")
        identifiers.append(_identifier(view, who.accession, "accession") | {"type": kind})
    sentences = [
        view.headline, view.retake, view.open_sentence, view.outcome.reason,
        text_of(view.notes), who.visit and f"Visit {who.visit}",
        view.file and f"File {view.file}", view.notice,
    ]  # fmt: skip
    resources["report"] = _filled(
        resourceType="DiagnosticReport",
        identifier=identifiers,
        status=edition.status,
        code={"text": TITLE},
        **shared,
        issued=now(),
        result=[link(f"eye-{eye.eye}") for eye in view.eyes],
        conclusion=". ".join(filter(None, sentences)),
        conclusionCode=_conclusions(view),
        presentedForm=[{"contentType": "application/pdf", "data": base64.b64encode(pdf).decode()}],
    )
    return _bundle(view.key, resources)


def fhir_withdrawal(key: str) -> Resource:
    """Takes back a report whose photographs have turned out to be another person's or visit's."""
    status = {"status": "entered-in-error", "code": {"text": TITLE}}
    resources: dict[str, Resource] = {
        f"eye-{eye}": {"resourceType": "Observation", **status} for eye in SEVERITY_CODES
    }
    resources["report"] = {
        "resourceType": "DiagnosticReport",
        "identifier": [{"system": REPORTS, "value": key}],
        **status,
        "issued": now(),
        "conclusionCode": [_concept(OWN, "withdrawn", "Withdrawn")],
    }
    return _bundle(key, resources)


def _address(key: str, part: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, f"{key}/{part}").urn


def _bundle(key: str, resources: dict[str, Resource]) -> Resource:
    entries = []
    for part, resource in resources.items():
        address = _address(key, part)
        entries.append({"fullUrl": address, "resource": resource | {"id": address[9:]}})
    return {"resourceType": "Bundle", "type": "collection", "timestamp": now(), "entry": entries}


def _patient(view: VisitView) -> Resource:
    who = view.identity
    family, *given = name_parts(who.name)
    name = {"text": who.name}
    if given:
        parts = [part for part in given[:2] if part]
        name = _filled(text=" ".join([*parts, family]).strip(), family=family, given=parts)
    return _filled(
        resourceType="Patient",
        identifier=[_identifier(view, who.person, "patient")],
        name=who.name and [name],
        gender=GENDERS.get(who.sex),
        birthDate=sure_date(who.birth_date),
    )


def _identifier(view: VisitView, value: str, kind: str) -> Resource:
    """An id with no issuer holds only in its results folder, and gets a system that says so."""
    issuer = view.identity.issuer
    if view.shares_id:  # The issuer's system would make one patient of two people.
        issuer = ""
    system = uuid.uuid5(uuid.UUID(OWN), f"{kind}/{issuer or view.namespace}").urn
    if kind == "patient" and re.fullmatch(r"[0-2](\.(0|[1-9]\d*))+", issuer):
        system = f"urn:oid:{issuer}"
    elif kind == "patient" and re.fullmatch(r"(https?://|urn:)\S+", issuer):
        system = issuer
    return _filled(system=system, value=value, assigner=issuer and {"display": issuer})


def _conclusions(view: VisitView) -> list[Resource]:
    outcome = view.outcome
    codes = []
    if outcome.decision:
        codes.append(_concept(OWN, outcome.decision, HEADLINES[outcome.decision]))
    if outcome.urgency:
        codes.append(_concept(OWN, outcome.urgency, view.headline))
    if outcome.retake:
        codes.append(_concept(OWN, f"retake-{outcome.retake}", view.retake))
    worst = max((eye.outcome.grade or 0 for eye in view.eyes), default=0)
    if worst and view.task.is_retinopathy:
        codes.append(_concept(SNOMED, GRADE_DISORDERS[worst], view.task.classes[worst]))
    return codes


def _observation(eye: EyeView, view: VisitView, edition: Edition) -> Resource:
    task, grade = view.task, eye.outcome.grade
    # The LOINC terms say "by ophthalmoscopy", so the method must say what was really done.
    method = "Automated grading of a colour fundus photograph"
    notes = [
        f"{HEADLINES[eye.outcome.decision]}; {view.notice}",
        text_of(eye.notes),
    ]
    settled = "final" if eye.reviewed else "preliminary"
    observation: Resource = {
        "resourceType": "Observation",
        "status": "amended" if edition.status == "amended" else settled,
        "code": {"text": f"{eye.title}: grade"},
        "method": {"text": f"{method}, reviewed by a person" if eye.reviewed else method},
        "note": [{"text": note} for note in notes if note],
    }
    if eye.eye:
        observation["bodySite"] = _concept(SNOMED, BODY_SITES[eye.eye], eye.title)
    if eye.eye and task.is_retinopathy:
        title = f"{eye.title}: diabetic retinopathy severity"
        observation["code"] = _concept(LOINC, SEVERITY_CODES[eye.eye], title)
    if task.is_retinopathy or {eye.outcome.oedema, eye.outcome.other} != {"not assessed"}:
        observation["component"] = [
            _finding("oedema", "Macular oedema", eye.outcome.oedema),
            _finding("other-disease", "Other disease", eye.outcome.other),
        ]
    words = eye.grade
    if grade is None:
        code = "unknown" if eye.shown else "not-performed"
        return observation | {"dataAbsentReason": _concept(ABSENT, code, words)}
    if task.is_retinopathy:
        return observation | {"valueCodeableConcept": _concept(LOINC, GRADE_ANSWERS[grade], words)}
    return observation | {"valueCodeableConcept": {"text": words}}


def _finding(code: str, title: str, presence: Presence) -> Resource:
    component = {"code": _concept(OWN, code, title)}
    if presence == "not assessed":
        return component | {"dataAbsentReason": _concept(ABSENT, "not-performed", presence)}
    return component | {"valueCodeableConcept": _concept(OWN, presence.replace(" ", "-"), presence)}


def _concept(system: str, code: str, text: str) -> Resource:
    return {"coding": [{"system": system, "code": code}], "text": text}


def _filled(**fields: Any) -> Resource:
    """FHIR allows no empty text and no empty list."""
    return {name: value for name, value in fields.items() if value}
