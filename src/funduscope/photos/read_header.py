"""Read a file's header, whatever its format."""

import io

from PIL import ExifTags, Image

from funduscope.photos.header import Header, iso_moment
from funduscope.photos.read import FORMATS, is_dicom


def read_header(content: bytes) -> Header | None:
    """None for a file that is not DICOM and has no capture time. No pixel is decoded."""
    if is_dicom(content):
        from funduscope.photos import dicom_header  # pydicom takes 0.2 s to import.

        return dicom_header.read(content)
    taken = _capture_time(content)
    return Header(is_dicom=False, taken=taken) if taken else None


def _capture_time(content: bytes) -> str:
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        # PNG's own getexif decodes the whole picture, to look behind it.
        tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
    except Exception:  # Decoding will report the damage.
        return ""
    # The plain DateTime tag is left alone: it says when the file was last edited.
    stated = (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized)
    return next(filter(None, (iso_moment(str(tags.get(tag, ""))) for tag in stated)), "")
