"""Decode a picture into upright 8-bit sRGB."""

import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from funduscope.errors import FunduscopeError, UnreadablePhoto
from funduscope.photos.colour import eight_bit, in_srgb, to_srgb

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".dcm"}
UNSUPPORTED_SUFFIXES = {
    *(".heic", ".heif", ".hif", ".avif", ".gif", ".jp2", ".jxl", ".ppm"),
    *(".cr2", ".cr3", ".nef", ".dng"),
}
# By their first bytes.
UNSUPPORTED_FORMATS = {
    rb"....ftypavi[fs]": "an AVIF picture: export it as JPEG",
    rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)": "a HEIC picture: export it as JPEG, and on an iPhone "
    "choose Settings > Camera > Formats > Most Compatible",
    rb"....ftypcrx ": "a camera's raw file: export it as JPEG",
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": "a JPEG 2000 picture: export it as JPEG or PNG",
    rb"\0\0\0\x0cJXL ": "a JPEG XL picture: export it as JPEG or PNG",
}
SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+")
MAX_PIXELS = 150_000_000
MAX_BYTES = 1_500_000_000
# A larger file is read only if it begins as a picture does.
LARGE_BYTES = 50_000_000
NOT_A_KNOWN_FORMAT = "the file is damaged, or is not JPEG, PNG, TIFF, BMP, WebP or DICOM"
# A cloud drive or a download keeps a photograph's place under its name and one more suffix.
_SECOND_SUFFIX = re.compile(r"\.?(.+\.\w+)\.([^.]+)")
# So do notes about a photograph.
SIDECARS = {"xml", "xmp", "json", "txt", "csv", "pdf", "log", "md5", "sha1", "sha256", "aae", "pp3"}
TOO_MANY_PIXELS = f"the picture has over {MAX_PIXELS // 10**6} megapixels: export it smaller"

# Pillow warns from 89 megapixels on; MAX_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# A damaged TIFF gets its reason in the results.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray
    """Upright RGB, which the JPEG decoder may have scaled down."""
    width: int
    height: int
    """Size of the upright original."""
    reduction: int = 1
    """Pixels of the original along one decoded pixel."""


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnreadablePhoto("there is no such file, or its link is broken")
        if path.stat().st_size > MAX_BYTES:
            raise UnreadablePhoto(f"the file is over {MAX_BYTES / 1e9} GB: export it smaller")
        if only_keeps_a_place(path):
            raise UnreadablePhoto("the file only keeps a photograph's place: download or copy that")
        if path.stat().st_size > LARGE_BYTES and not _begins_as_picture(path):
            raise UnreadablePhoto(NOT_A_KNOWN_FORMAT)
        return path.read_bytes()
    except OSError as error:
        raise UnreadablePhoto(f"the file cannot be opened: {error.strerror}") from error


def is_dicom(content: bytes) -> bool:
    # Some exporters leave out the preamble, and begin with an element of group 2 or 8.
    bare = content[:2] in (b"\x02\x00", b"\x08\x00") and content[3:4] == b"\x00"
    return content[128:132] == b"DICM" or bare


def stands_for(path: Path) -> Path | None:
    """The photograph that a name such as `.7_OD.jpg.icloud` or `7_OD.jpg.part` is made from."""
    match = _SECOND_SUFFIX.fullmatch(path.name)
    if not match or match[2].lower() in SIDECARS:
        return None
    real = path.with_name(match[1])
    return real if real.suffix.lower() in SUFFIXES | UNSUPPORTED_SUFFIXES else None


def only_keeps_a_place(path: Path) -> bool:
    is_named_so = stands_for(path) and path.suffix.lower() not in SUFFIXES
    return bool(is_named_so) and path.is_file() and not _begins_as_picture(path)


def looks_like_photo(path: Path) -> bool:
    """By its suffix or, failing that, by its first bytes."""
    if path.name.startswith("._"):  # macOS keeps a file's attributes under such a name.
        return False
    if path.suffix.lower() in SUFFIXES | UNSUPPORTED_SUFFIXES or stands_for(path):
        return True
    try:
        return not path.is_file() or _begins_as_picture(path)
    except OSError:
        return True  # Reading it will give the reason.


def _begins_as_picture(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    is_bitmap = start.startswith(b"BM") and path.suffix.lower() == ".bmp"
    is_picture = start.startswith(SIGNATURES) or start[8:12] == b"WEBP" or _unsupported(start)
    return is_dicom(start) or is_bitmap or bool(is_picture)


def _unsupported(content: bytes) -> str:
    found = (what for start, what in UNSUPPORTED_FORMATS.items() if re.match(start, content, re.S))
    return next(found, "")


def decode(content: bytes, min_side: int | None = None, frame: int = 0) -> Photo:
    """Decode a file. A JPEG is scaled down for as long as both sides stay `min_side` long."""
    if not content:
        raise UnreadablePhoto("the file is empty")
    try:
        if is_dicom(content):
            from funduscope.photos import dicom  # pydicom takes 0.2 s to import.

            return from_array(dicom.read_pixels(content, frame, MAX_PIXELS))
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise UnreadablePhoto(TOO_MANY_PIXELS)
        if _has_several_pictures(image):
            raise UnreadablePhoto("the file holds several pictures: save each in a file of its own")
        if _has_deep_colour(image):
            return _decode_deep_colour(content, image)
        return from_image(image, min_side)
    except FunduscopeError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadablePhoto(TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise UnreadablePhoto(_unsupported(content) or NOT_A_KNOWN_FORMAT) from error
    except MemoryError as error:
        raise UnreadablePhoto("there is too little memory for this picture", "no-memory") from error
    except Exception as error:  # Decoders raise many kinds of error on damaged files.
        cause = " ".join(str(error).split())
        raise UnreadablePhoto(f"the file is damaged or cut short ({cause})") from error


def from_image(image: Image.Image, min_side: int | None = None) -> Photo:
    stored_width, stored_height = image.size
    if min_side:
        image.draft("RGB", (min_side, min_side))
    reduction = round(stored_width / image.width)
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if orientation != 1:
        image = ImageOps.exif_transpose(image)
    profile = image.info.get("icc_profile")
    if image.mode == "CMYK" and (inks := to_srgb(profile, "CMYK")):
        image, profile = inks.apply(image), None
    if image.mode != "RGB" and not image.mode.startswith(("I", "F")):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    photo = from_array(np.asarray(image), profile)
    if reduction == 1:
        return photo
    turned = orientation in (5, 6, 7, 8)
    width, height = (stored_height, stored_width) if turned else (stored_width, stored_height)
    return Photo(photo.pixels, width, height, reduction)


def from_array(array: np.ndarray, profile: bytes | None = None) -> Photo:
    """Take grey, RGB or RGBA with channels last: integers, or floats from 0 to 1 or 255."""
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.dtype.kind not in "uif":
        raise UnreadablePhoto(
            f"expected numbers shaped (height, width, 3), got {array.dtype} shaped {array.shape}"
        )
    height, width, channels = array.shape
    if not 0 < height * width <= MAX_PIXELS:
        raise UnreadablePhoto(TOO_MANY_PIXELS if array.size else "the picture has no pixels")
    pixels = eight_bit(array[..., :3])
    if channels == 1:
        pixels = np.repeat(pixels, 3, axis=2)
    elif channels == 4:
        pixels = pixels * (array[..., 3:] > 0)
    return Photo(in_srgb(np.ascontiguousarray(pixels), profile), width, height)


def shrink(photo: Photo, min_side: int) -> Photo:
    """Scale down as the JPEG decoder does, so that every format reaches the model equally sharp."""
    step = next((n for n in (8, 4, 2) if min(photo.width, photo.height) // n >= min_side), 1)
    if step == 1:
        return photo
    width, height = photo.width // step, photo.height // step
    whole_steps = photo.pixels[: height * step, : width * step]
    pixels = cv2.resize(whole_steps, (width, height), interpolation=cv2.INTER_AREA)
    return Photo(pixels, photo.width, photo.height, step)


def _has_several_pictures(image: Image.Image) -> bool:
    """A smaller second page is only a preview, as is a JPEG's second picture."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    first = image.size
    image.seek(1)
    second = image.size
    image.seek(0)
    return second >= first


def _has_deep_colour(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", [])
    return (
        image.mode in ("RGB", "RGBA")
        and image.format in ("PNG", "TIFF")
        and any(";16" in str(tile.args) for tile in tiles)
    )


def _decode_deep_colour(content: bytes, image: Image.Image) -> Photo:
    """Pillow keeps only the high byte of 16-bit colour, which blackens 12-bit data."""
    array = cv2.imdecode(
        np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH
    )
    if array is None:
        raise UnreadablePhoto(f"the 16-bit {image.format} file is damaged or cut short")
    return from_array(array, image.info.get("icc_profile"))
