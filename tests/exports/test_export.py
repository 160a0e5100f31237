import base64
import io
import json
import shutil
from pathlib import Path

import pytest
from commands import refused, run, table
from fhir.resources.R4B.bundle import Bundle
from pypdf import PdfReader

from funduscope.cli import main
from funduscope.exports import destination, export
from funduscope.policy.reviews import Correction, Grade, Note, Ruling

EYES = {
    "Zoë<b>": {"left": "oedema", "right": "healthy"},
    "Борис": {"left": "healthy", "right": "diseased"},
    "Chidi": {"left": "proliferative", "right": "blurred"},
    "Devika": {"right": "healthy"},
    "Emeka": {"left": "healthy", "right": "healthy"},
}
LOINC = {"71490-7": "left", "71491-5": "right"}


@pytest.fixture
def results(site):
    """Files whose names say nothing, on five days in June. The second person has been reviewed."""
    rows = ["file,person,eye,visit"]
    for day, (person, eyes) in enumerate(EYES.items(), start=1):
        for eye, kind in eyes.items():
            site.put(kind, f"secret{len(rows)}.jpg")
            rows.append(f"secret{len(rows)}.jpg,{person},{eye},2025-06-0{day}")
    site.grade(*site.manifest(*rows))
    site.review("Борис", Grade(3), "right")
    site.review("Борис", Note("Boris <2 wk"), "right")
    site.review("Борис", Grade(1), "left")
    site.grade()
    return site


def exported(*options):
    run("export", "out", "--out", "x", "--overwrite", *options)
    return {row["person"]: row for row in table("x/cases.csv")}


def text_of(pdf):
    (page,) = PdfReader(io.BytesIO(pdf)).pages
    return " ".join(page.extract_text().split())


def reports_of(case):
    """The PDF's text, and the bundle's resources by type."""
    content = json.loads(Path(f"x/fhir/{case['report']}.json").read_text())
    resources = {}
    for entry in Bundle.model_validate(content).entry:
        resources.setdefault(type(entry.resource).__name__, []).append(entry.resource)
    return text_of(Path(f"x/pdf/{case['report']}.pdf").read_bytes()), resources


def test_every_output_gives_the_one_answer(results):
    results.empty_inbox()
    cases, people = exported(), {row["person"]: row for row in results.table("people")}
    assert set(cases) == set(people) == set(EYES)
    for person, eyes in EYES.items():
        case, (text, resources) = cases[person], reports_of(cases[person])
        assert all(case[name] == people[person][name] for name in set(case) - {"report"})
        (report,), (patient,) = resources["DiagnosticReport"], resources["Patient"]
        assert patient.identifier[0].value == person and person in text
        assert all(each.system for each in (*patient.identifier, *report.identifier))
        assert report.status == ("final" if person == "Борис" else "preliminary")
        codes = {each.coding[0].code for each in report.conclusionCode}
        retake = case["retake"] and f"retake-{case['retake']}"
        assert {case["decision"], case["urgency"], retake} - {""} <= codes
        assert "cannot be shown" not in text
        for observation in resources["Observation"]:
            eye, value = LOINC[observation.code.coding[0].code], observation.valueCodeableConcept
            assert (value is None) == (eyes.get(eye) in ("blurred", None))
            words = (value or observation.dataAbsentReason).text
            assert f"{eye} eye {words}".lower() in text.lower()
            oedema = observation.component[0].valueCodeableConcept
            assert bool(oedema and oedema.text == "present") == (eyes.get(eye) == "oedema")
    assert "Refer urgently. Retake the right eye" in reports_of(cases["Chidi"])[0]
    assert "Macular oedema: present" in reports_of(cases["Zoë<b>"])[0]
    assert "Note: Boris <2 wk" in reports_of(cases["Борис"])[0]
    assert [Path(row["file"]).exists() for row in table("x/labels.csv")] == [True, True]


def test_a_headers_particulars_reach_the_pdf_and_fhir(site):
    header = {
        "PatientID": "7", "PatientName": "Lee^Ann", "PatientBirthDate": "19500131",
        "AccessionNumber": "A77", "ImageLaterality": "R",
    }  # fmt: skip
    site.put("healthy", "r.dcm", header=header)
    site.put(
        "healthy", "l.dcm", header=header | {"ImageLaterality": "L", "IssuerOfPatientID": "N1"}
    )
    site.grade()
    text, resources = reports_of(exported()["7"])
    assert all(each in text for each in ("Lee, Ann", "1950-01-31", "A77", "N1"))
    (patient,), (report,) = resources["Patient"], resources["DiagnosticReport"]
    assert (patient.name[0].family, str(patient.birthDate)) == ("Lee", "1950-01-31")
    assert patient.identifier[0].assigner.display == "N1" and report.identifier[1].value == "A77"


def test_a_final_report_that_changes_is_amended(results):
    def status():
        text, resources = reports_of(exported("--since", "2025-06-05")["Emeka"])
        (report,) = resources["DiagnosticReport"]
        assert ("AMENDED" in text) == (report.status == "amended")
        return report.status, report.id

    first, identifier = status()
    results.review("Emeka", Grade(0))
    assert [first, status()[0], status()[0]] == ["preliminary", "final", "final"]
    results.review("Emeka", Ruling("refer", "urgent"))
    results.review("Emeka", Note("a tumour"))
    assert status() == status() == ("amended", identifier)
    assert "Note: a tumour" in text_of(next(Path("x/pdf").iterdir()).read_bytes())


def test_filters(results):
    def people(*options):
        return set(exported("--only", "labels", *options))

    assert people("--since", "2025-06-03", "--until", "2025-06-04") == {"Chidi", "Devika"}
    assert people("--decision", "retake", "--decision", "no-refer") == {"Devika", "Emeka"}
    assert people("--reviewed") == {"Борис"}
    assert people("--no-reviewed", "--decision", "refer") == {"Zoë<b>", "Chidi"}


def test_new_gives_what_has_changed_and_leaves_what_was_not_collected(results):
    exported("--only", "labels")
    assert len(exported("--new")) == 5 and exported("--new") == {}
    results.review("Emeka", Grade(2), "left")
    assert set(exported("--new")) == {"Emeka"} and len(list(Path("x/pdf").iterdir())) == 5


@pytest.mark.parametrize("first_release", [False, True])
def test_overwrite_removes_its_own_stale_reports_and_nothing_else(results, capsys, first_release):
    cases = exported()
    assert "exists" in refused(capsys, "export", "out", "--out", "x")
    own = [Path("x/pdf/letter_202701011230.pdf"), Path("x/fhir/7_0123456789ab.json")]
    if first_release:
        Path("x/.exported").unlink()
    else:
        own.append(Path(f"x/pdf/{cases['Chidi']['report']}.pdf"))
    for path in own:
        path.write_text("the user's own")
    run("forget", "out", "--person", "Emeka")
    run("forget", "out", "--person", "Chidi")
    exported()
    assert all(path.read_text() == "the user's own" for path in own)
    assert not list(Path("x").glob("*/Emeka*"))


def test_after_an_interrupted_export_the_same_command_works(results, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    command = ["export", "out", "--out", "x", "--anonymous", "--new"]
    with monkeypatch.context() as patch:
        patch.setattr(export, "write_table", interrupt)
        assert main(command) == 130
    assert "Run the same command again" in capsys.readouterr().err
    run(*command)
    assert len(table("x/cases.csv")) == 5


def test_an_anonymous_export_names_nobody(results, capsys):
    results.empty_inbox()
    run("export", "out", "--out", "x", "--anonymous")
    texts = []
    for path in (each for each in Path("x").rglob("*") if each.is_file()):
        content = path.read_bytes()
        if path.suffix == ".json":
            form = json.loads(content)["entry"][-1]["resource"]["presentedForm"][0]
            texts.append(text_of(base64.b64decode(form["data"])))
            content = content.replace(form["data"].encode(), b"")
        texts.append(str(path))
        if path.suffix != ".jpg":
            texts.append(text_of(content) if path.suffix == ".pdf" else content.decode())
    for private in (*EYES, "Boris", "Quentin", "secret", "2025-06"):
        assert private not in " ".join(texts)
    key = {row["report"]: row["person"] for row in results.table("anonymous-key")}
    assert {key[row["report"]] for row in table("x/cases.csv")} == set(EYES)
    labels = table("x/labels.csv")
    assert sorted(row["grade"] for row in labels if Path("x", row["file"]).exists()) == ["1", "3"]
    assert "not empty" in refused(
        capsys, "export", "out", "--out", "x", "--anonymous", "--overwrite"
    )


def statuses(folder="x"):
    """Of each report in the folder, by the start of its file's name."""
    reports = {
        path.stem[:-13]: json.loads(path.read_text()) for path in Path(folder).glob("fhir/*")
    }
    assert all(map(Bundle.model_validate, reports.values()))
    return {name: bundle["entry"][-1]["resource"]["status"] for name, bundle in reports.items()}


def test_each_folder_gets_what_is_new_to_it(results):
    run("export", "out", "--out", "a look", "--new")
    assert len(exported("--new")) == 5
    shutil.rmtree("x")
    assert exported("--new") == {}


def test_a_second_export_to_a_folder_is_refused_while_the_first_runs(results, capsys):
    with destination.staging(Path("x")):
        assert "Another run" in refused(
            capsys, "export", "out", "--out", "x", "--new", "--overwrite"
        )
    assert len(exported("--new")) == 5


@pytest.mark.parametrize("options", [(), ("--new",)])
def test_a_report_of_the_wrong_person_is_taken_back(site, options):
    site.put("healthy", "p1_OD.jpg", "p1_OS.jpg")
    site.grade()
    (wrong,) = exported(*options).values()
    site.review("p1", Correction("p2"))
    for _ in range(2):
        exported(*options)
        assert statuses() == {"p2": "preliminary", "withdrawn": "entered-in-error"}
    assert Path(f"x/fhir/withdrawn_{wrong['report'][-12:]}.json").exists()
    assert len(list(Path("x/pdf").iterdir())) == 1


def test_a_report_follows_the_id_that_is_shown_and_two_people_never_share_an_identifier(site):
    header = {"PatientID": "7", "IssuerOfPatientID": "1.2.3", "ImageLaterality": "R"}
    for name in ("Ann", "Bob"):
        site.put("healthy", f"{name}.dcm", header=header | {"PatientName": name})
        site.grade()
        cases = exported("--new")
    assert len(cases) == len(statuses()) == 2
    assert (
        len({reports_of(case)[1]["Patient"][0].identifier[0].system for case in cases.values()})
        == 2
    )


@pytest.mark.parametrize("kept", [0, 300, -10])
def test_a_damaged_picture_does_not_stop_an_export(results, kept):
    for picture in results.out.glob("pictures/*/*.jpg"):
        picture.write_bytes(picture.read_bytes()[:kept].replace(b"\xff\xd9", b""))
    results.empty_inbox()
    assert "cannot be shown" in reports_of(exported()["Emeka"])[0]


@pytest.mark.parametrize(
    ("heading", "cells", "genders"),
    [
        ("sex", ("M", "F"), ["male", "female"]),
        ("sex", ("Mujer", "Hombre"), ["female", "male"]),
        ("Sexo", ("M", "H"), ["female", "male"]),
        ("Sexo", ("M", "M"), [None, None]),
        ("Geschlecht", ("weiblich", "männlich"), ["female", "male"]),
        ("gender", ("Missing", "Fluid"), [None, None]),
    ],
)
def test_the_sex_is_read_by_its_word_or_left_out(site, heading, cells, genders):
    site.put("healthy", "0.jpg", "1.jpg")
    site.grade(
        *site.manifest(
            f"file,person,{heading}", *(f"{n}.jpg,P{n},{c}" for n, c in enumerate(cells))
        )
    )
    assert [reports_of(case)[1]["Patient"][0].gender for case in exported().values()] == genders
