"""DICOM photographs, through pydicom."""

import io
import warnings
import zlib

import numpy as np
import pydicom
from pydicom import uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, convert_color_space, get_decoder
from pydicom.pixels.utils import get_expected_length

from funduscope.errors import NotAPhoto, UnreadablePhoto, UnusablePhoto
from funduscope.photos import dicom_frames
from funduscope.photos.colour import in_srgb, scaled

PHOTOGRAPH_CLASSES = {
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.VLPhotographicImageStorage,
}
WIDE_FIELD_CLASSES = {
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
}
NOT_COLOUR = {
    "REDFREE": "a red-free image",
    "RED": "an image in red light",
    "BLUE": "an image in blue light",
    "FA": "a fluorescein angiogram",
    "ICG": "an indocyanine green angiogram",
}
COLOURS = {"RGB", "YBR_FULL", "YBR_FULL_422", "YBR_RCT", "YBR_ICT", "PALETTE COLOR"}
SYNTAXES = {*uid.UncompressedTransferSyntaxes, uid.RLELossless, *dicom_frames.SYNTAXES}
MAX_FRAMES, MAX_FILE_PIXELS, MAX_HEADER_BYTES = 64, 400_000_000, 16_000_000
PIXEL_GROUP, STRIP_ROWS = 0x7FE0, 64

# Harmless departures from the standard are common, and real faults raise.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydicom\.")


def open_dataset(content: bytes, pixel_bytes: int = 0) -> pydicom.Dataset:
    """The header alone or, given how long they should be, the pixels too."""
    stream = io.BytesIO(content)
    read_preamble(stream, force=True)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        return pydicom.dcmread(io.BytesIO(content), stop_before_pixels=not pixel_bytes, force=True)
    # pydicom would inflate all of it, however large, even to read the header.
    body = zlib.decompressobj(-15).decompress(stream.read(), MAX_HEADER_BYTES + pixel_bytes)
    dataset = read_dataset(
        io.BytesIO(body),
        False,
        True,
        stop_when=lambda tag, *_: tag.group == PIXEL_GROUP and not pixel_bytes,
    )
    dataset.file_meta = pydicom.FileMetaDataset(meta)
    return dataset


def text_of(dataset: pydicom.Dataset, keyword: str) -> str:
    """Empty for an element that is absent or damaged, so that the others can still be read."""
    try:
        return str(dataset.get(keyword) or "").strip()
    except Exception:  # pydicom parses lazily, and raises many kinds of error.
        return ""


def read_pixels(content: bytes, frame: int, max_pixels: int) -> np.ndarray:
    """One frame, as 8-bit sRGB. Whatever the header rules out is refused before any decoding."""
    header = open_dataset(content)
    _check_kind(header)
    _check_colour(header)
    frames = _check_size(header, max_pixels)
    syntax = _check_syntax(header)
    dataset = open_dataset(content, get_expected_length(header))
    if "PixelData" not in dataset:
        raise UnreadablePhoto("the DICOM file ends before its pixels do: copy it again")
    if syntax in dicom_frames.SYNTAXES:
        pixels, is_ybr = dicom_frames.decode_frame(dataset, frame, frames)
    else:
        dataset.file_meta.TransferSyntaxUID = syntax
        pixels, _ = get_decoder(syntax).as_array(dataset, index=frame, raw=True)
        is_ybr = dataset.PhotometricInterpretation.startswith("YBR_FULL")
    bits = dataset.BitsStored
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels, bits = apply_color_lut(pixels, dataset), 16
    pixels = scaled(pixels, 2 ** min(bits, 8 * pixels.itemsize) - 1)
    if is_ybr:  # In strips, as pydicom converts through floats.
        strips = np.split(pixels, range(STRIP_ROWS, len(pixels), STRIP_ROWS))
        pixels = np.concatenate([convert_color_space(strip, "YBR_FULL", "RGB") for strip in strips])
    return in_srgb(pixels, dataset.get("ICCProfile"))


def _check_kind(header: pydicom.Dataset) -> None:
    # A UID that is cut short may be another class's, so each counts only if an element follows.
    meta = header.file_meta
    stated = text_of(meta, "MediaStorageSOPClassUID") if "TransferSyntaxUID" in meta else ""
    own = text_of(header, "SOPClassUID") if "SOPInstanceUID" in header or not stated else ""
    kind = uid.UID(own or stated)
    modality, has_picture = text_of(header, "Modality"), "BitsStored" in header
    if kind == uid.MediaStorageDirectoryStorage:
        raise NotAPhoto("a DICOMDIR index; the files in its folder are read directly")
    if kind == uid.OphthalmicTomographyImageStorage or modality in ("OPT", "OCT"):
        raise NotAPhoto("an OCT scan, not a colour fundus photograph")
    if text_of(header, "Manufacturer") == "Funduscope":  # An archive may send it back.
        raise NotAPhoto("Funduscope's own report or evidence picture")
    if kind in WIDE_FIELD_CLASSES:
        raise UnusablePhoto("an ultra-widefield image: take an ordinary fundus photograph")
    # A camera may file its photographs under a class of its maker's own.
    is_other = modality not in ("", "OP", "XC") if kind.is_private else kind.keyword
    if is_other and kind not in PHOTOGRAPH_CLASSES:
        raise NotAPhoto(f"not a photograph: {kind.name}")
    if not (has_picture and header.get("Rows") and header.get("Columns")):
        raise UnreadablePhoto("the DICOM header is damaged or cut short")


def _check_colour(header: pydicom.Dataset) -> None:
    colours = text_of(header, "PhotometricInterpretation")
    kinds = [NOT_COLOUR[kind] for kind in header.get("ImageType") or () if kind in NOT_COLOUR]
    if colours.startswith("MONOCHROME"):
        kinds.append("a grey image, such as a red-free one or an angiogram")
    if header.get("SamplesPerPixelUsed") == 2:
        kinds.append("a two-colour image, as scanning lasers take")
    if kinds:
        raise UnusablePhoto(f"{kinds[0]}: take a colour photograph", "not-colour")


def _check_size(header: pydicom.Dataset, max_pixels: int) -> int:
    frames, pixels = int(header.get("NumberOfFrames") or 1), header.Rows * header.Columns
    if frames > MAX_FRAMES:
        raise UnreadablePhoto(f"the file has over {MAX_FRAMES} frames: export single photographs")
    if pixels > max_pixels or frames * pixels > MAX_FILE_PIXELS:
        raise UnreadablePhoto(
            f"the file declares {frames * pixels // 10**6} megapixels, over the limit of "
            f"{max_pixels // 10**6} for a frame or {MAX_FILE_PIXELS // 10**6} in all: "
            "export it smaller"
        )
    return frames


def _check_syntax(header: pydicom.Dataset) -> uid.UID:
    syntax = header.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    colours = text_of(header, "PhotometricInterpretation")
    if syntax not in SYNTAXES:
        encoding = f"as {syntax.name}"
    elif colours not in COLOURS or header.get("PixelRepresentation"):
        sign = "signed " if header.get("PixelRepresentation") else ""
        encoding = f"as {sign}{colours}"
    else:
        return syntax
    raise UnreadablePhoto(
        f"the pixels are stored {encoding}, for which there is no decoder: "
        "export them as RGB, uncompressed or as JPEG",
        "no-decoder",
    )
