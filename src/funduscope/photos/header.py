"""What a file itself says about its photograph."""

from typing import Literal

import msgspec

from funduscope.photos.read import is_dicom

Eye = Literal["left", "right", ""]


class Header(msgspec.Struct, frozen=True):
    person: str = ""
    scope: str = ""
    """Tells apart people who share an id: a digest of the issuer, name and date of birth."""
    visit: str = ""
    eye: Eye = ""
    frames: int = 1


def read_header(content: bytes) -> Header | None:
    """None for a file that is not DICOM."""
    if not is_dicom(content):
        return None
    from funduscope.photos import dicom

    return Header(**dicom.read_fields(content))
