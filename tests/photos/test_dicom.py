import shutil
import subprocess

import numpy as np
import pytest
from commands import by_name, run, table
from dicom_files import dicom_of as dicom
from pictures import diseased_eye, healthy_eye
from PIL import ImageOps
from pydicom import uid
from pydicom.fileset import FileSet


def save(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.skipif(not shutil.which("img2dcm"), reason="needs dcmtk's img2dcm")
@pytest.mark.parametrize("kind", ["-sc", "-oph"])
def test_files_that_dcmtk_wrote(grader, tmp_path, kind):
    diseased_eye().save(tmp_path / "eye.jpg", quality=95)
    keys = ["PatientID=X9", "ImageLaterality=R", "StudyDate=20240506"]
    keys += ["AcquisitionDeviceTypeCodeSequence[0].CodeValue=409898007"]
    options = [part for key in keys for part in ("-k", key)]
    subprocess.run(
        ["img2dcm", kind, "--no-checks", *options, "eye.jpg", "IM1"], cwd=tmp_path, check=True
    )
    run("grade", tmp_path / "IM1", "--out", tmp_path / "out")
    (row,) = table(tmp_path / "out/images.csv")
    assert (row["person"], row["eye"], row["visit"]) == ("X9", "right", "2024-05-06")
    expected = grader.grade(tmp_path / "eye.jpg")
    assert int(row["grade"]) == expected.grade
    assert float(row["p_referable"]) == pytest.approx(expected.p_referable, abs=0.03)


def test_the_most_urgent_frame_stands(grader, tmp_path):
    frames = np.stack([healthy_eye(), diseased_eye(), np.zeros_like(healthy_eye())])
    result = grader.grade(save(dicom(frames), tmp_path / "frames.dcm"))
    assert (result.decision, result.dicom_frame) == ("refer", 1)


def test_people_eyes_and_visits_come_from_the_header(tmp_path):
    files = {
        "a": {},
        "b": {"ImageLaterality": "R"},
        "later": {"StudyDate": "20260304"},
        "both": {"PatientID": "B", "ImageLaterality": "B"},
        "contradictory": {"PatientID": "B", "Laterality": "R"},
        "ann": {"PatientID": "C", "PatientName": "Ann"},
        "bob": {"PatientID": "C", "PatientName": "Bob", "ImageLaterality": "R"},
        "nobody": {"PatientID": "ANONYMOUS"},
    }
    (tmp_path / "in").mkdir()
    for number, (name, fields) in enumerate(files.items()):
        eye = healthy_eye(number / 7).reduce(2)
        eye = ImageOps.mirror(eye) if fields.get("ImageLaterality") == "R" else eye
        save(dicom(eye, **fields), tmp_path / "in" / name)
    run("grade", tmp_path / "in", "--out", tmp_path / "out", "--no-report")
    rows = by_name(tmp_path / "out/images.csv")
    assert rows["both"]["eye"] == rows["contradictory"]["eye"] == rows["nobody"]["person"] == ""
    assert rows["ann"]["person"] != rows["bob"]["person"]
    people = table(tmp_path / "out/people.csv")
    cleared = [(row["person"], row["visit"]) for row in people if row["decision"] == "no-refer"]
    assert (len(people), cleared) == (6, [("", "2025-01-02"), ("A1", "2025-01-02")])


def test_an_exported_folder_gives_every_file_a_row(tmp_path):
    export, colour = FileSet(), np.asarray(healthy_eye().reduce(2))
    required = {
        "StudyInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid(),
        "StudyTime": "1200", "StudyID": "1", "SeriesNumber": 1, "InstanceNumber": 1,
    }  # fmt: skip
    export.add(dicom(colour, **required))
    folder = tmp_path / "export"
    export.write(folder)
    green = colour[..., 1].copy()
    save(dicom(green, "MONOCHROME2"), folder / "red-free")
    save(dicom(green, "MONOCHROME2", uid.OphthalmicTomographyImageStorage), folder / "oct")
    save(dicom(green, "MONOCHROME2", uid.EncapsulatedPDFStorage), folder / "report")
    whole = save(dicom(colour), folder / "cut").read_bytes()
    (folder / "cut").write_bytes(whole[:50_000])
    (folder / "stub").write_bytes(whole[:150])
    run("grade", folder, "--out", tmp_path / "out")
    rows = by_name(tmp_path / "out/images.csv")
    assert {name: row["status"] for name, row in rows.items()} == {
        "IM000000": "graded",
        "red-free": "ungradable",
        **dict.fromkeys(["DICOMDIR", "oct", "report"], "skipped"),
        **dict.fromkeys(["cut", "stub"], "unreadable"),
    }
    assert "OCT" in rows["oct"]["reason"]
    assert "red-free" in rows["red-free"]["reason"]
