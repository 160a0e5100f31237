import io
import subprocess
from pathlib import Path

import pydicom
import pypdf
import pytest
from dicom_visits import STUDY, correct, exported, photograph
from peers import answers, errors_in, program, replaced_by

from funduscope.errors import NotAPhoto
from funduscope.photos.read import decode
from funduscope.policy.reviews import Grade, Note, Ruling


def assert_valid(objects):
    assert objects
    for each in objects.values():
        assert errors_in(each.filename) == []
    assert subprocess.run([program("dsrdump"), objects["sr"].filename]).returncode == 0


def test_a_models_report_is_coded_unverified_and_under_the_cameras_study(site):
    photograph(site, "oedema", "R")
    photograph(site, "healthy", "L")
    site.grade()
    objects = exported("--evidence")
    assert objects.keys() == {"pdf", "sr", "evidence-right", "evidence-left"}
    for each in objects.values():
        stated = {keyword: each.get(keyword) for keyword in STUDY}
        assert stated == STUDY | {"SpecificCharacterSet": "ISO_IR 192"}
    report, found = objects["sr"], answers(objects["sr"])
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    assert (found["71491-5"], found["71490-7"]) == (["LA18644-7"], ["LA18643-9"])
    assert (found["decision"], found["urgency"]) == (["refer"], ["soon"])
    assert found["oedema"] == ["present", "not-seen"]
    sources = {pydicom.dcmread(each).SOPInstanceUID for each in Path("in").iterdir()}
    assert {e.ReferencedSOPInstanceUID for e in objects["pdf"].SourceInstanceSequence} == sources
    page = pypdf.PdfReader(io.BytesIO(objects["pdf"].EncapsulatedDocument)).pages[0]
    assert "Refer soon" in page.extract_text()
    assert objects["evidence-right"].Laterality == "R"
    with pytest.raises(NotAPhoto):
        decode(Path(objects["evidence-right"].filename).read_bytes())
    assert_valid(objects)


def test_a_reviewers_decision_is_a_new_verified_report_that_names_the_old(site):
    photograph(site, "unsure", "R")
    photograph(site, "blurred", "L")
    site.grade()
    first = exported()
    assert answers(first["sr"])["71490-7"] == ["ungradable"]
    assert exported()["sr"] == first["sr"]
    site.review("A1", Grade(3), "right")
    site.review("A1", Note("Beading\nin two\\quadrants\x07 ≥"), "right")
    site.review("A1", Ruling("refer", "urgent"))
    second = exported("--organisation", "Eye Clinic")
    for kind, each in second.items():
        assert each.VerificationFlag == "VERIFIED"
        assert replaced_by(each) == [first[kind].SOPInstanceUID] != [each.SOPInstanceUID]
    (verifier,) = second["sr"].VerifyingObserverSequence
    assert (verifier.VerifyingObserverName, verifier.VerifyingOrganization) == (
        "Quentin",
        "Eye Clinic",
    )
    assert answers(second["sr"])["urgency"] == ["urgent"]
    assert_valid(second)


def test_a_jpeg_gets_a_study_of_its_own_and_a_folders_id_an_issuer(site):
    site.put("healthy", "7_OD.jpg")
    site.grade()
    objects = exported()
    assert objects["sr"].PatientID == "7"
    assert objects["sr"].IssuerOfPatientID.startswith("Funduscope ")
    assert objects["sr"].StudyInstanceUID == objects["pdf"].StudyInstanceUID
    found = answers(objects["sr"])
    assert (found["71490-7"], found["retake"]) == (["not-photographed"], ["retake-left"])
    assert_valid(objects)


def test_a_header_that_lacks_a_series_still_gives_its_study(site):
    photograph(site, "healthy", "R", SeriesInstanceUID="")
    site.grade()
    objects = exported()
    assert objects["sr"].StudyInstanceUID == STUDY["StudyInstanceUID"]
    assert_valid(objects)


def test_a_manifests_text_cannot_make_an_object_invalid(site):
    site.put("healthy", "a.jpg", "b.jpg")
    about = f"患者1,{'Long' * 20}\\x,{'9' * 17}"
    site.grade(
        *site.manifest("file,eye,person,name,accession", f"a.jpg,L,{about}", f"b.jpg,,{about}")
    )
    objects = exported("--evidence")
    assert (objects["sr"].PatientID, objects["sr"].AccessionNumber) == ("患者1", "")
    assert "IssuerOfPatientID" not in objects["sr"]
    assert_valid(objects)


def test_anonymous_objects_name_nobody_and_share_no_uid(site):
    photograph(site, "diseased", "R")
    site.grade()
    site.review("A1", Ruling("refer"))
    site.review("A1", Note("a private note"))
    named, anonymous = exported(), exported("--anonymous", out="shared")
    content = b"".join(Path(each.filename).read_bytes() for each in anonymous.values())
    uids = [each.SOPInstanceUID for each in named.values()]
    for secret in [
        "Müller",
        "19600203",
        "20260105",
        "ACC7",
        "1.2.3.4",
        "Quentin",
        "private",
        *uids,
    ]:
        assert secret.encode() not in content
    assert_valid(anonymous)


def nobody(site):
    site.put("diseased", "IMG_0001.jpg")


def one_id_with_two_names(site):
    photograph(site, "healthy", "R")
    photograph(site, "healthy", "R", PatientName="Other^Person", StudyInstanceUID="1.2.9")


def one_study_with_two_patients(site):
    photograph(site, "healthy", "R")
    photograph(site, "healthy", "R", PatientID="B2")


def one_photograph_of_two_people(site):
    site.put("healthy", "1_OD.jpg")
    site.write("in/2_OD.jpg", Path("in/1_OD.jpg").read_bytes())


def a_manifest_against_the_header(site):
    photograph(site, "healthy", "R", name="a.dcm")
    return site.manifest("file,person", "a.dcm,B2")


def an_id_that_dicom_would_split(site):
    site.put("healthy", "a.jpg")
    return site.manifest("file,person", "a.jpg,12\\34")


@pytest.mark.parametrize(
    "case",
    [
        nobody,
        one_id_with_two_names,
        one_study_with_two_patients,
        one_photograph_of_two_people,
        a_manifest_against_the_header,
        an_id_that_dicom_would_split,
    ],
)
def test_nothing_is_written_for_a_patient_in_doubt(site, capsys, case):
    site.grade(*case(site) or ())
    assert exported() == {}
    assert "No DICOM for" in capsys.readouterr().err


def test_two_issuers_may_share_an_id(site):
    photograph(site, "healthy", "R")
    photograph(site, "healthy", "R", IssuerOfPatientID="OTHER", StudyInstanceUID="1.2.9")
    site.grade()
    exported()
    assert len(list(Path("files/dicom").iterdir())) == 4


@pytest.mark.parametrize("person", ["A1", "B2"])
def test_a_corrected_photograph_leaves_the_other_patients_study(site, person):
    photograph(site, "diseased", "R", name="a.dcm")
    site.grade(*site.manifest("file,person", f"a.dcm,{person}"))
    correct(site, person, "B2")
    objects = exported()
    assert objects["sr"].PatientID == "B2"
    content = b"".join(Path(each.filename).read_bytes() for each in objects.values())
    assert not any(each.encode() in content for each in ("1.2.3.4", "Müller", "ACC7"))
