"""A made-up DICOM camera's visits, and their reports."""

from pathlib import Path

import pydicom
from commands import run

from funduscope.policy.reviews import Correction

STUDY = {
    "SpecificCharacterSet": "ISO_IR 100",
    "PatientID": "A1",
    "PatientName": "Müller^Zoë",
    "PatientBirthDate": "19600203",
    "PatientSex": "F",
    "IssuerOfPatientID": "CLINIC",
    "AccessionNumber": "ACC7",
    "StudyInstanceUID": "1.2.3.4",
    "StudyID": "S1",
    "StudyDate": "20260105",
    "StudyTime": "083000",
}


def photograph(site, kind, eye, name=None, **header):
    header = STUDY | {"SeriesInstanceUID": "1.2.3.4.5", "ImageLaterality": eye} | header
    site.put(kind, name or f"{header['PatientID']}{header['StudyInstanceUID']}{eye}", header=header)


def exported(*options, out="files"):
    """By their kinds."""
    run("export", "out", "--out", out, "--only", "dicom", "--overwrite", *options)
    return {each.name.split("_")[0]: pydicom.dcmread(each) for each in Path(out).glob("dicom/*")}


def correct(site, person, right_person):
    site.review(person, Correction(right_person))
