"""A view as the coded content of a Structured Report, on DICOM's template TID 1500."""

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from funduscope.exports.fhir import GRADE_ANSWERS, SEVERITY_CODES
from funduscope.exports.patient import LONG_STRING, citable, uid_from
from funduscope.views.visit import HEADLINES, EyeView, VisitView, text_of

# The same codes as in the FHIR bundles. A scheme whose name begins with 99 is a private one.
OWN = "99FUNDUSCOPE"
TITLE = Code("126000", "DCM", "Imaging Measurement Report")
PHOTOGRAPHY = Code("20067007", "SCT", "Ocular fundus photography")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
CONTAINS = sr.RelationshipTypeValues.CONTAINS


def report_content(view: VisitView, seed: str) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=uid_from("Funduscope", view.model), name="Funduscope", model_name=view.model
    )
    observer = sr.ObserverContext(codes.DCM.Device, device)
    (root,) = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=observer),
        procedure_reported=PHOTOGRAPHY,
        imaging_measurements=[_eye(view, eye, seed) for eye in view.eyes],
        title=TITLE,
    )
    outcome = view.outcome
    answers = [
        ("decision", outcome.decision, HEADLINES[outcome.decision]),
        ("urgency", outcome.urgency, view.headline),
        ("retake", outcome.retake and f"retake-{outcome.retake}", view.retake),
    ]
    sentences = [view.headline, view.retake, view.open_sentence, outcome.reason]
    comments = [text_of(view.notes), f"For {view.notice}."]
    overall = sr.ContainerContentItem(EVALUATIONS, False, relationship_type=CONTAINS)
    overall.ContentSequence = sr.ContentSequence(
        [
            *(
                sr.CodeContentItem(_own(name), _own(code, words), CONTAINS)
                for name, code, words in answers
                if code
            ),
            _text(codes.DCM.Conclusion, ". ".join(filter(None, sentences))),
            *(_text(codes.DCM.Comment, comment) for comment in comments if comment.strip()),
        ]
    )
    root.ContentSequence.append(overall)
    return root


def withdrawal_content(words: str) -> Dataset:
    root = sr.ContainerContentItem(Code("18748-4", "LN", "Diagnostic Imaging Report"), False)
    decision = sr.CodeContentItem(_own("decision"), _own("withdrawn"), CONTAINS)
    root.ContentSequence = sr.ContentSequence([decision, _text(codes.DCM.Conclusion, words)])
    return root


def _eye(view: VisitView, eye: EyeView, seed: str) -> sr.MeasurementsAndQualitativeEvaluations:
    task, grade, decision = view.task, eye.outcome.grade, eye.outcome.decision
    words = eye.grade
    name, value = _own("grade"), _own(words.replace(" ", "-"), words)
    if eye.eye and task.is_retinopathy:
        name = Code(SEVERITY_CODES[eye.eye], "LN", f"{eye.title} diabetic retinopathy severity")
    if grade is not None:
        is_standard = task.is_retinopathy
        value = Code(GRADE_ANSWERS[grade], "LN", words) if is_standard else _own(f"{grade}", words)
    answers = [(name, value)]
    if decision:
        answers.append((_own("eye-decision"), _own(decision, HEADLINES[decision])))
    for finding, presence in (("oedema", eye.outcome.oedema), ("other-disease", eye.outcome.other)):
        answers.append((_own(finding), _own(presence.replace(" ", "-"))))
    method = "reviewed" if eye.reviewed else "automated"
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid_from(seed, eye.eye), eye.title),
        # The LOINC terms say "by ophthalmoscopy", so the method must say what was really done.
        method=_own(method, f"{method.capitalize()} grading of a colour fundus photograph"),
        finding_sites=[sr.FindingSite(codes.SCT.Eye, SIDES.get(eye.eye))],
        qualitative_evaluations=[sr.QualitativeEvaluation(*answer) for answer in answers],
        source_images=[
            sr.SourceImageForMeasurementGroup(source.sop_class, source.instance_uid)
            for source in citable(eye.photographs, view)
        ],
    )
    if note := text_of(eye.notes).strip():
        group[0].ContentSequence.append(_text(codes.DCM.Comment, note))
    return group


def _own(code: str, words: str = "") -> Code:
    return Code(code, OWN, as_value(words or code.replace("-", " ").capitalize()))


def _text(name: Code, words: str) -> sr.TextContentItem:
    return sr.TextContentItem(name, _printable(words), CONTAINS)


def as_value(text: str) -> str:
    """Text from a user, as one of DICOM's long strings, in which a backslash parts two values."""
    return _printable(text).replace("\\", "/").encode()[:LONG_STRING].decode(errors="ignore")


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()
