"""What a file itself says about its photograph."""

import re
from datetime import datetime
from typing import Literal

import msgspec

Eye = Literal["left", "right", ""]
MOMENT = re.compile(r"(\d{4})[-.:]?(\d\d)[-.:]?(\d\d)(?:[ T]?(\d\d)(?::?(\d\d))?(?::?(\d\d))?)?")


class Header(msgspec.Struct, frozen=True, omit_defaults=True):
    """Every field is empty where the file lacks it. Dates and times are ISO 8601, local time."""

    person: str = ""
    scope: str = ""
    """Tells apart people who share an id: a digest of the issuer, name and date of birth."""
    visit: str = ""
    """The date of the study or, failing that, of the photograph."""
    eye: Eye = ""
    frames: int = 1
    is_dicom: bool = True
    """Any other file states `taken` alone."""
    taken: str = ""
    """A date and a time, or a date alone."""
    name: str = ""
    """As DICOM writes it: Family^Given^Middle^Prefix^Suffix."""
    birth_date: str = ""
    sex: str = ""
    issuer: str = ""
    accession: str = ""
    study_id: str = ""
    study_started: str = ""
    study_uid: str = ""
    series_uid: str = ""
    instance_uid: str = ""
    sop_class: str = ""


def iso_moment(written: str) -> str:
    """From DICOM's or EXIF's spelling. Empty for an impossible date, such as all zeros."""
    match = MOMENT.match(written.strip())
    if not match:
        return ""
    try:
        moment = datetime.strptime("".join(match.groups(default="00")), "%Y%m%d%H%M%S")
    except ValueError:
        return ""
    return moment.isoformat() if match[4] else moment.date().isoformat()


def name_parts(name: str) -> list[str]:
    """The family name and then the others, in the first of DICOM's three scripts."""
    return name.split("=")[0].split("^")
