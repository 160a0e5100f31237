"""Read one visit's answer back from each thing that states it."""

import io

import pydicom
import pypdf
from peers import answers

from funduscope.exports.dicom import report_files
from funduscope.exports.documents import DicomOptions, document_for
from funduscope.exports.fhir import GRADE_ANSWERS, fhir_bundle
from funduscope.record.outbox import Edition
from funduscope.views.visit import view_of

CHIPS = {
    ("refer", "urgent"): "Refer urgently", ("refer", "soon"): "Refer soon",
    ("refer", "routine"): "Refer", ("review", ""): "Unsure", ("retake", ""): "Retake",
    ("no-refer", ""): "No referral",
}  # fmt: skip
HEADLINES = CHIPS | {("refer", "routine"): "Refer, routine", ("retake", ""): "Incomplete"}
RETAKES = {"": "", "left": "the left eye", "right": "the right eye", "both": "both eyes"}
STATED = ("decision", "urgency", "retake", "right_grade", "left_grade", "oedema", "reviewed")
LOINC = {"right": "71491-5", "left": "71490-7"}
# What a reviewer may be sent of a case whose answer is hidden.
HARMLESS = {
    "key", "title", "visit", "person", "name", "born", "accession", "eyes", "hidden", "version",
    "stage", "blind", "locked", "was_reader", "to_grade", "ruling", "doubts", "earlier",
    "undelivered",
}  # fmt: skip
_rendered = set()


def check_page(case, row):
    assert case["chip"]["words"] == CHIPS[row["decision"], row["urgency"]]
    assert case["outcome"]["retake"].removeprefix("Retake ") == RETAKES[row["retake"]]
    assert case["reviewed"] == (row["reviewed"] == "yes")
    for eye in case["eyes"]:
        if eye["eye"] and eye["photos"]:
            has_oedema = dict(eye["outcome"]["findings"])["Oedema"] == "present"
            assert has_oedema == (row["oedema"] in (eye["eye"], "both"))


def check_hidden(case, reviewer, visit):
    assert case.keys() <= HARMLESS and not case["doubts"]
    assert all(eye.keys() == {"eye", "photos"} for eye in case["eyes"])
    assert not any("answer" in photo for eye in case["eyes"] for photo in eye["photos"])
    assert not any(eye["confirm"] or eye["questions"] for eye in case["to_grade"])
    if not any(review.reviewer == reviewer or review.blind for review in visit.reviews):
        assert not any(case["ruling"].values())
        assert not any(
            e["graded"] or e["note"] or any(e["marks"].values()) for e in case["to_grade"]
        )


def check_fhir(bundle, row):
    resources = [entry["resource"] for entry in bundle["entry"]]
    codes = {concept["coding"][0]["code"] for concept in resources[-1]["conclusionCode"]}
    wanted = {row["decision"], row["urgency"], row["retake"] and f"retake-{row['retake']}"} - {""}
    assert {code for code in codes if not code.isdecimal()} == wanted
    observations = [r for r in resources if r["resourceType"] == "Observation" and "bodySite" in r]
    for observation in observations:
        eye = observation["bodySite"]["text"].split()[0].lower()
        grade = observation.get("valueCodeableConcept", {"coding": [{"code": ""}]})
        assert grade["coding"][0]["code"] == _coded(row[f"{eye}_grade"])
        oedema = observation["component"][0].get("valueCodeableConcept", {}).get("text")
        assert (oedema == "present") == (row["oedema"] in (eye, "both"))


def check_reports(record, visit, row):
    """The PDF, FHIR and DICOM. They are slow to make, so each different answer is made once."""
    answer = tuple(row[name] for name in STATED)
    if answer in _rendered or not visit.photographs:
        return
    view, edition = view_of(record, visit), Edition(1, "preliminary")
    files = report_files(record, view, document_for(record, visit, view, edition), DicomOptions())
    pdf = pydicom.dcmread(io.BytesIO(files["pdf"])).EncapsulatedDocument
    text = " ".join(pypdf.PdfReader(io.BytesIO(pdf)).pages[0].extract_text().split())
    assert HEADLINES[row["decision"], row["urgency"]] in text.partition("Right eye")[0]
    assert not row["retake"] or f"Retake {RETAKES[row['retake']]}" in text
    assert ("Macular oedema: present" in text) == bool(row["oedema"])
    assert ("Reviewed by a person" in text) == (row["reviewed"] == "yes")
    check_fhir(fhir_bundle(view, edition, pdf), row)
    report = pydicom.dcmread(io.BytesIO(files["sr"]))
    coded = answers(report)
    assert coded["decision"] == [row["decision"]]
    assert coded.get("urgency", [""]) == [row["urgency"]]
    assert coded.get("retake", ["retake-"]) == [f"retake-{row['retake']}"]
    assert (report.VerificationFlag == "VERIFIED") == (row["reviewed"] == "yes")
    for eye, code in LOINC.items():
        assert not row[f"{eye}_grade"] or coded[code] == [_coded(row[f"{eye}_grade"])]
    _rendered.add(answer)


def in_words(visits, world):
    """For whoever has to understand a failure."""
    lines = []
    for visit in visits:
        outcome = visit.outcome
        lines.append(
            f"{visit.title} {visit.label}: {outcome.decision} {outcome.urgency}, {outcome.reason}"
        )
        for photograph in visit.photographs:
            shot = world.files[photograph.digest].shot
            truth = f"shot {shot.number} of {shot.person} {shot.eye}, {photograph.result.decision}"
            lines.append(f"  {photograph.id} {photograph.path.name} as {photograph.eye}: {truth}")
        for review in visit.history:
            about = [p.id for p in visit.photographs if {p.subject, p.handle} & {*review.subjects}]
            how = (
                f"{review.stage} hidden={review.hidden} shown={review.shown} undone={review.undone}"
            )
            lines.append(f"  {review.id} {review.reviewer} on {about}: {review.said} {how}")
    return "\n".join(lines)


def _coded(grade):
    return grade and GRADE_ANSWERS[int(grade)]
