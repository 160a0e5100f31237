"""A document as DICOM files: an Encapsulated PDF, a Structured Report and evidence pictures."""

import io
from datetime import datetime
from typing import Any

import highdicom
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from reportlab.platypus import Paragraph, SimpleDocTemplate

from funduscope import __version__
from funduscope.exports import pdf
from funduscope.exports.dicom_content import as_value, report_content, withdrawal_content
from funduscope.exports.documents import DicomOptions, Document
from funduscope.exports.patient import SHORT_STRING, Patient, citable, fits, uid_from
from funduscope.photos.header import Header
from funduscope.photos.overlay import from_jpeg, with_evidence
from funduscope.record.store import Record
from funduscope.views.visit import EyeView, VisitView

MAKER = "Funduscope"
# In the order of their sending, so that a Structured Report never stands without its PDF.
CLASSES = {
    "pdf": uid.EncapsulatedPDFStorage,
    "sr": uid.ComprehensiveSRStorage,
    "evidence-right": uid.SecondaryCaptureImageStorage,
    "evidence-left": uid.SecondaryCaptureImageStorage,
}
WITHDRAWN = (
    "Withdrawn. Do not act on the earlier fundus photograph grading report of this visit. "
    "Its photographs may be of another person or visit."
)
FIRST_SERIES = 900
Files = dict[str, bytes]
"""By their kinds, which are the keys of `CLASSES`."""


def report_files(
    record: Record, view: VisitView, document: Document, options: DicomOptions
) -> Files:
    sources = citable(view.photographs, view)
    state = "verified" if view.reviewed else "unverified"
    page = pdf.pdf_report(record, view, document.edition)
    content = report_content(view, document.seed)
    objects = {
        "pdf": _encapsulated(document, state, page, sources),
        "sr": _structured(document, state, content, sources),
    }
    objects["pdf"].BurnedInAnnotation = "NO" if view.anonymous else "YES"
    if view.reviewed:
        objects["pdf"].VerificationFlag = objects["sr"].VerificationFlag = "VERIFIED"
        objects["sr"].PreliminaryFlag = "FINAL"
        objects["sr"].VerifyingObserverSequence = _verifiers(view, document, options)
    for eye in view.eyes if options.evidence else ():
        if picture := _evidence(record, view, document, eye):
            objects[f"evidence-{eye.eye}"] = picture
    return _as_files(objects, document)


def withdrawal_files(document: Document) -> Files:
    page = io.BytesIO()
    SimpleDocTemplate(page, title=pdf.TITLE).build([Paragraph(WITHDRAWN)])
    objects = {
        "pdf": _encapsulated(document, "withdrawn", page.getvalue(), []),
        "sr": _structured(document, "withdrawn", withdrawal_content(WITHDRAWN), []),
    }
    objects["pdf"].BurnedInAnnotation = "NO"
    return _as_files(objects, document)


def _encapsulated(document: Document, state: str, page: bytes, sources: list[Header]) -> Dataset:
    """highdicom has no class for it."""
    dataset = highdicom.SOPClass(
        study_instance_uid=document.patient.study_uid,
        sop_class_uid=CLASSES["pdf"],
        modality="DOC",
        **_identifiers(document, "pdf", state),
    )
    dataset.ConversionType = "WSD"
    dataset.AcquisitionDateTime = ""
    dataset.DocumentTitle = f"{pdf.TITLE}, {state}"
    dataset.ConceptNameCodeSequence = []
    dataset.VerificationFlag = "UNVERIFIED"
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument = page
    dataset.EncapsulatedDocumentLength = len(page)
    if sources:
        dataset.SourceInstanceSequence = [_reference(e.sop_class, e.instance_uid) for e in sources]
    return dataset


def _structured(document: Document, state: str, content: Dataset, sources: list[Header]) -> Dataset:
    # highdicom takes the patient from the evidence, of which a JPEG gives none.
    stand_in = Header(
        study_uid=document.patient.study_uid,
        series_uid=document.seed,
        instance_uid=document.seed,
        sop_class=uid.OphthalmicPhotography8BitImageStorage,
    )
    ordered = sorted(sources, key=lambda source: source.study_uid != document.patient.study_uid)
    evidence = [
        _dataset(
            **_patient_elements(Patient("", source.study_uid)),
            SeriesInstanceUID=source.series_uid,
            SOPInstanceUID=source.instance_uid,
            SOPClassUID=source.sop_class,
        )
        for source in ordered or [stand_in]
    ]
    dataset = highdicom.sr.ComprehensiveSR(
        evidence, content, is_complete=True, **_identifiers(document, "sr", state)
    )
    if not sources:
        del dataset.CurrentRequestedProcedureEvidenceSequence
    return dataset


def _verifiers(view: VisitView, document: Document, options: DicomOptions) -> list[Dataset]:
    """Those whose word stands."""
    signed = {review.reviewer: review.at for review in view.verdicts}
    organisation = options.organisation
    if view.anonymous:
        signed, organisation = {"": document.issued_at}, ""
    return [
        _dataset(
            VerifyingObserverName=_name(reviewer) or "A reviewer^",
            VerifyingObserverIdentificationCodeSequence=[],
            VerifyingOrganization=as_value(organisation) or "Not stated",
            VerificationDateTime=f"{_local(at):%Y%m%d%H%M%S%z}",
        )
        for reviewer, at in signed.items()
    ]


def _evidence(record: Record, view: VisitView, document: Document, eye: EyeView) -> Dataset | None:
    if not (eye.eye and eye.shown):
        return None
    jpeg, (levels, oedema) = record.picture(eye.shown), record.files.levels(eye.shown.digest)
    if jpeg is None or levels is None:
        return None
    layer = levels[-1 if view.task.diseased else eye.shown.result.grade]
    dataset = highdicom.sc.SCImage(
        with_evidence(from_jpeg(jpeg), layer, oedema),
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        laterality=eye.eye[0].upper(),
        study_instance_uid=document.patient.study_uid,
        **_identifiers(document, f"evidence-{eye.eye}", f"model's evidence, {eye.eye} eye"),
    )
    dataset.ConversionType = "WSD"
    dataset.LossyImageCompression = "01"
    dataset.AnatomicRegionSequence = [highdicom.sr.CodedConcept.from_code(codes.SCT.Eye)]
    dataset.DerivationDescription = f"Where the model found evidence. For {view.notice}."
    return dataset


def _identifiers(document: Document, kind: str, about: str) -> dict[str, Any]:
    """Each object is a series of its own, as an archive may close a series once it has it."""
    return {
        "sop_instance_uid": uid_from(document.seed, kind),
        "series_instance_uid": uid_from(document.seed, kind, "series"),
        "series_number": FIRST_SERIES + 10 * document.number + list(CLASSES).index(kind),
        "series_description": f"Fundus grading {document.number}: {about}",
        "instance_number": 1,
        "manufacturer": MAKER,
        "software_versions": __version__,
        "specific_character_set": "ISO_IR 192",
        "transfer_syntax_uid": uid.ExplicitVRLittleEndian,
    }


def _as_files(objects: dict[str, Dataset], document: Document) -> Files:
    issued, files = _local(document.issued_at), {}
    for kind, dataset in objects.items():
        dataset.update(_dataset(**_patient_elements(document.patient)))
        dataset.ContentDate = dataset.InstanceCreationDate = f"{issued:%Y%m%d}"
        dataset.ContentTime = dataset.InstanceCreationTime = f"{issued:%H%M%S}"
        dataset.pop("ContributingEquipmentSequence", None)  # It holds the time of writing.
        if document.replaces and kind in ("pdf", "sr"):
            dataset.PredecessorDocumentsSequence = [
                _predecessor(kind, *replace) for replace in document.replaces
            ]
        stream = io.BytesIO()
        dataset.save_as(stream, enforce_file_format=True)
        files[kind] = stream.getvalue()
    return files


def _patient_elements(patient: Patient) -> dict[str, Any]:
    day, _, time = patient.study_started.partition("T")
    issuer = {"IssuerOfPatientID": as_value(patient.issuer)} if patient.issuer else {}
    return issuer | {
        "PatientID": patient.id,
        "PatientName": _name(patient.name),
        "PatientBirthDate": patient.birth_date.replace("-", ""),
        "PatientSex": patient.sex if patient.sex in ("M", "F", "O") else "",
        "StudyInstanceUID": patient.study_uid,
        # Cut short, either might be another order's.
        "AccessionNumber": patient.accession if fits(patient.accession, SHORT_STRING) else "",
        "StudyID": patient.study_id if fits(patient.study_id, SHORT_STRING) else "",
        "StudyDate": day.replace("-", ""),
        "StudyTime": time.replace(":", ""),
    }


def _predecessor(kind: str, study: str, seed: str) -> Dataset:
    series = _dataset(
        SeriesInstanceUID=uid_from(seed, kind, "series"),
        ReferencedSOPSequence=[_reference(CLASSES[kind], uid_from(seed, kind))],
    )
    return _dataset(StudyInstanceUID=study, ReferencedSeriesSequence=[series])


def _reference(sop_class: str, instance: str) -> Dataset:
    return _dataset(ReferencedSOPClassUID=sop_class, ReferencedSOPInstanceUID=instance)


def _dataset(**elements: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def _name(text: str) -> str:
    """Up to three spellings, each of up to five parts."""
    return "=".join(as_value("^".join(spelling.split("^")[:5])) for spelling in text.split("=")[:3])


def _local(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone()
