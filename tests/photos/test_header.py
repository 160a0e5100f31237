import io

import msgspec
import pytest
from dicom_files import dicom_bytes, dicom_of
from pictures import drawn_fundus
from PIL import ExifTags, Image

from funduscope.photos.header import Header
from funduscope.photos.read_header import read_header

FIELDS = {
    "PatientName": "Núñez^José^^",
    "SpecificCharacterSet": "ISO_IR 192",
    "PatientBirthDate": "19600229",
    "IssuerOfPatientID": "North",
    "AccessionNumber": "X7",
    "StudyTime": "0815",
    "AcquisitionDateTime": "20250102083007.25+0100",
    "StudyInstanceUID": "1.2.3",
}


def with_exif(format, tag, written):
    exif, stream = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.Exif] = {tag: written}
    drawn_fundus(0).save(stream, format, exif=exif.tobytes())
    return stream.getvalue()


def test_a_dicom_header_is_read_although_the_pixels_are_cut_short():
    content = dicom_bytes(dicom_of(drawn_fundus(0), **FIELDS))
    header = read_header(content[:5000])
    assert header == read_header(content)
    assert (header.person, header.name, header.birth_date) == ("A1", "Núñez^José", "1960-02-29")
    assert (header.issuer, header.accession, header.study_uid) == ("North", "X7", "1.2.3")
    assert (header.visit, header.taken) == ("2025-01-02", "2025-01-02T08:30:07")
    assert header.study_started == "2025-01-02T08:15:00"


def test_one_bad_element_does_not_lose_the_person():
    content = dicom_bytes(dicom_of(drawn_fundus(0), NumberOfFrames=77, StudyDate=""))
    header = read_header(content.replace(b"\x02\x00\x00\x0077", b"\x02\x00\x00\x00??", 1))
    assert (header.person, header.eye, header.visit) == ("A1", "left", "")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_the_capture_time_comes_from_exif(format):
    content = with_exif(format, ExifTags.Base.DateTimeOriginal, "2023:03:15 10:00:09")
    assert read_header(content) == Header(is_dicom=False, taken="2023-03-15T10:00:09")


@pytest.mark.parametrize("written", ["0000:00:00 00:00:00", "    :  :     :  :  "])
def test_an_unset_clock_gives_no_time(written):
    assert read_header(with_exif("JPEG", ExifTags.Base.DateTimeOriginal, written)) is None


def test_a_jpeg_that_is_cut_short_keeps_its_time():
    content = with_exif("JPEG", ExifTags.Base.DateTimeOriginal, "2023:03:15 10:00:09")
    assert read_header(content[:1500]).taken == "2023-03-15T10:00:09"


def test_a_header_stored_in_format_1_is_dicom():
    stored = b'{"person":"7","scope":"ab","visit":"2025-01-02","eye":"left","frames":1}'
    assert msgspec.json.decode(stored, type=Header) == Header("7", "ab", "2025-01-02", "left")
