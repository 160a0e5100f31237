"""A record as a FHIR R4 bundle."""

import base64
import uuid
from datetime import date
from typing import Any

from funduscope.grading.task import Task
from funduscope.records.record import DECISIONS, EyeRecord, Record
from funduscope.screening.store import now
from funduscope.screening.summary import notice_for

Resource = dict[str, Any]
LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
ABSENT = "http://terminology.hl7.org/CodeSystem/data-absent-reason"
SEVERITY_CODES = {"left": "71490-7", "right": "71491-5"}
GRADE_ANSWERS = ("LA18643-9", "LA18644-7", "LA18645-4", "LA18646-2", "LA18648-8")
BODY_SITES = {"left": "8966001", "right": "18944008"}


def fhir_bundle(record: Record, task: Task, model: str, pdf: bytes) -> Resource:
    def link(part: str) -> dict[str, str]:
        return {"reference": uuid.uuid5(uuid.NAMESPACE_OID, f"{record.key}/{part}").urn}

    resources: dict[str, Resource] = {
        "device": {
            "resourceType": "Device",
            "deviceName": [{"name": "Funduscope", "type": "model-name"}],
            "version": [{"value": model}],
        }
    }
    shared: Resource = {}
    if record.person:
        resources["patient"] = {"resourceType": "Patient", "identifier": [{"value": record.person}]}
        shared["subject"] = link("patient")
    if day := _as_date(record.visit):
        shared["effectiveDateTime"] = day
    for eye in record.eyes:
        observation = _observation(eye, record, task)
        resources[f"eye-{eye.eye}"] = observation | shared | {"device": link("device")}
    about = [f"Visit {record.visit}"] * bool(record.visit) + [f"File {record.file}"] * bool(
        record.file
    )
    resources["report"] = {
        "resourceType": "DiagnosticReport",
        "identifier": [{"value": record.key}],
        "status": _status(record.reviewed),
        "code": {"text": "Grading of colour fundus photographs"},
        **shared,
        "issued": now(),
        "result": [link(f"eye-{eye.eye}") for eye in record.eyes],
        "conclusion": ". ".join(
            filter(None, [DECISIONS[record.decision], record.reason, *about, notice_for(task)])
        ),
        "presentedForm": [
            {"contentType": "application/pdf", "data": base64.b64encode(pdf).decode()}
        ],
    }
    entries = []
    for part, resource in resources.items():
        address = link(part)["reference"]
        entries.append({"fullUrl": address, "resource": resource | {"id": address[9:]}})
    return {"resourceType": "Bundle", "type": "collection", "timestamp": now(), "entry": entries}


def _observation(eye: EyeRecord, record: Record, task: Task) -> Resource:
    # The LOINC terms say "by ophthalmoscopy", so the method must say what was really done.
    method = "Automated grading of a colour fundus photograph"
    observation: Resource = {
        "resourceType": "Observation",
        "status": _status(eye.reviewed or record.reviewed),
        "code": {"text": f"{eye.title}: grade"},
        "method": {"text": f"{method}, reviewed by a person" if eye.reviewed else method},
        "note": [{"text": f"{DECISIONS[eye.decision]}; {notice_for(task)}"}],
    }
    if eye.eye:
        observation["bodySite"] = _concept(SNOMED, BODY_SITES[eye.eye], eye.title)
    if eye.eye and task.is_retinopathy:
        title = f"{eye.title}: diabetic retinopathy severity"
        observation["code"] = _concept(LOINC, SEVERITY_CODES[eye.eye], title)
    words = eye.grade_in_words(task)
    if eye.grade is None:
        code = "unknown" if eye.shown else "not-performed"
        return observation | {"dataAbsentReason": _concept(ABSENT, code, words)}
    if task.is_retinopathy:
        return observation | {
            "valueCodeableConcept": _concept(LOINC, GRADE_ANSWERS[eye.grade], words)
        }
    return observation | {"valueCodeableConcept": {"text": words}}


def _concept(system: str, code: str, text: str) -> Resource:
    return {"coding": [{"system": system, "code": code}], "text": text}


def _status(reviewed: bool) -> str:
    return "final" if reviewed else "preliminary"


def _as_date(visit: str) -> str:
    try:
        return date.fromisoformat(visit).isoformat()
    except ValueError:
        return ""
