import io
import shutil
import struct
import subprocess
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
from dicom_files import dicom_bytes, dicom_of, with_frames
from pictures import healthy_eye
from PIL import Image
from PIL.ImageCms import createProfile, profileToProfile
from pydicom import uid
from pydicom.pixels import convert_color_space

from funduscope.errors import PhotoError
from funduscope.photos.read import decode
from funduscope.photos.read_header import read_header

EYE = np.asarray(healthy_eye().reduce(8))
YBR = convert_color_space(EYE, "RGB", "YBR_FULL")
DEEP, TWELVE = EYE.astype(np.uint16) * 257, (EYE * (4095 / 255)).round().astype(np.uint16)
ADOBE_RGB = imagecodecs.cms_profile("adobergb")


def jpeg(marks="jfif", **options):
    stream = io.BytesIO()
    Image.fromarray(EYE).save(stream, "JPEG", quality=98, **options)
    content = stream.getvalue()
    rest = content[4 + int.from_bytes(content[4:6]) :]
    adobe = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"
    starts = {"both": content[:20] + adobe, "adobe": content[:2] + adobe, "none": content[:2]}
    return starts[marks] + rest if marks in starts else content


def framed(syntax, frame, pixels=EYE, colours="RGB", **fields):
    return with_frames(dicom_of(pixels, colours, **fields), syntax, bytes(frame))


def baseline(frame, colours="YBR_FULL_422", **fields):
    return framed(uid.JPEGBaseline8Bit, frame, PhotometricInterpretation=colours, **fields)


def in_syntax(syntax, **fields):
    dataset = dicom_of(EYE, **fields)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


ENCODINGS = {
    "rgb": lambda: dicom_of(EYE),
    "secondary capture": lambda: dicom_of(EYE, kind=uid.SecondaryCaptureImageStorage),
    "a maker's own class": lambda: dicom_of(EYE, kind="1.2.392.200106.1"),
    "ybr": lambda: dicom_of(YBR, "YBR_FULL"),
    "16-bit": lambda: dicom_of(DEEP),
    "16-bit ybr": lambda: dicom_of(YBR.astype(np.uint16) * 257, "YBR_FULL"),
    "12 bits stored": lambda: dicom_of(TWELVE, BitsStored=12, HighBit=11),
    "12 bits, and noise above": lambda: dicom_of(TWELVE | 0xA000, BitsStored=12, HighBit=11),
    "rle": lambda: in_syntax(uid.RLELossless),
    "deflated": lambda: in_syntax(uid.DeflatedExplicitVRLittleEndian),
    "jpeg-ls": lambda: framed(uid.JPEGLSLossless, imagecodecs.jpegls_encode(EYE)),
    "jpeg 2000": lambda: framed(uid.JPEG2000, imagecodecs.jpeg2k_encode(EYE, codecformat="j2k")),
    "16-bit jpeg 2000": lambda: framed(uid.JPEG2000, imagecodecs.jpeg2k_encode(DEEP), DEEP),
    "12-bit jpeg": lambda: framed(
        uid.JPEGExtended12Bit,
        imagecodecs.jpeg8_encode(TWELVE, 98, bitspersample=12),
        TWELVE,
        "YBR_FULL",
        BitsStored=12,
    ),
    "jpeg": lambda: baseline(jpeg()),
    "jpeg with an Adobe marker": lambda: baseline(jpeg("adobe")),
    "jpeg with both markers": lambda: baseline(jpeg("both")),
    "jpeg with a trailer": lambda: baseline(jpeg() + b"a camera's notes" * 9),
    "jpeg with no marker": lambda: baseline(jpeg("none")),
    "ybr jpeg called rgb": lambda: baseline(jpeg(), "RGB"),
    "unmarked ybr jpeg called rgb": lambda: baseline(jpeg("none"), "RGB"),
    "rgb jpeg": lambda: baseline(jpeg(keep_rgb=True), "RGB"),
    "rgb jpeg called ybr": lambda: baseline(jpeg(keep_rgb=True)),
    "a colour profile": lambda: dicom_of(
        profileToProfile(Image.fromarray(EYE), createProfile("sRGB"), io.BytesIO(ADOBE_RGB)),
        ICCProfile=ADOBE_RGB,
    ),
}


def difference(content, expected=EYE):
    return np.abs(decode(content).pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_picture(encoding):
    content = dicom_bytes(ENCODINGS[encoding]())
    assert difference(content) < 2.5
    with pytest.raises(PhotoError, match=r"cut short|ends before"):
        decode(content[: len(content) * 3 // 4])
    assert read_header(content[: len(content) * 3 // 4]).person == "A1"


@pytest.mark.skipif(not shutil.which("dcmcjpeg"), reason="needs dcmtk")
@pytest.mark.parametrize("pixels", [EYE, DEEP], ids=["8-bit", "16-bit"])
@pytest.mark.parametrize(
    "command", ["dcmcjpeg +e1", "dcmcjpeg +el +fs 1", "dcmcjpls +il", "dcmcjpls +in", "dcmconv +tb"]
)
def test_lossless_files_that_dcmtk_wrote(tmp_path, command, pixels):
    (tmp_path / "in").write_bytes(dicom_bytes(dicom_of(pixels)))
    subprocess.run([*command.split(), "in", "out"], cwd=tmp_path, check=True)
    assert difference((tmp_path / "out").read_bytes()) == 0


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("light", [0.05, 0.12, 0.24])
def test_a_dark_photograph_stays_dark_at_any_depth(bits, light):
    dark = (EYE * light * (2**bits - 1) / 255).astype(np.uint16)
    assert difference(dicom_bytes(dicom_of(dark, BitsStored=bits)), EYE * light) < 0.5


def claiming(side):
    content = bytearray(jpeg())
    struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side, side)
    return content


REFUSALS = {
    "megapixels": (lambda: baseline(jpeg(), Rows=65535, Columns=65535), "unreadable"),
    "over 64 frames": (lambda: dicom_of(EYE, NumberOfFrames=65), "unreadable"),
    "400 in all": (lambda: dicom_of(EYE, Rows=9000, Columns=9000, NumberOfFrames=9), "unreadable"),
    "a frame has 12000 x 12000 px": (lambda: baseline(claiming(12_000)), "unreadable"),
    "cannot hold": (lambda: baseline(claiming(12_000), Rows=12_000, Columns=12_000), "unreadable"),
    "a frame ends early": (lambda: baseline(jpeg()[:2000]), "unreadable"),
    "header is damaged": (lambda: dicom_of(EYE, Rows=None), "unreadable"),
    "MPEG2.*no decoder": (lambda: framed(uid.MPEG2MPML, b"00"), "no-decoder"),
    "CMYK.*no decoder": (lambda: dicom_of(EYE, PhotometricInterpretation="CMYK"), "no-decoder"),
    "fluorescein": (lambda: dicom_of(EYE, ImageType=["ORIGINAL", "", "", "FA"]), "not-colour"),
    "two-colour": (lambda: dicom_of(EYE, SamplesPerPixelUsed=2), "not-colour"),
    "ultra-widefield": (
        lambda: dicom_of(EYE, kind="1.2.840.10008.5.1.4.1.1.77.1.5.5"),
        "not-a-fundus",
    ),
    "own report": (lambda: dicom_of(EYE, Manufacturer="Funduscope"), "not-a-photograph"),
    "CT Image": (lambda: dicom_of(EYE, kind=uid.CTImageStorage, Modality="CT"), "not-a-photograph"),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause(cause):
    make, problem = REFUSALS[cause]
    with pytest.raises(PhotoError, match=cause) as refusal:
        decode(dicom_bytes(make()))
    assert refusal.value.problem == problem


def test_a_file_cut_anywhere_is_unreadable_and_never_another_kind():
    content = dicom_bytes(baseline(jpeg()))
    for length in (*range(133, 800), len(content) - 20):
        with pytest.raises(PhotoError) as refusal:
            decode(content[:length])
        assert refusal.value.problem == "unreadable", length


def test_a_huge_deflated_picture_is_refused_without_inflating_it():
    content = dicom_bytes(in_syntax(uid.DeflatedExplicitVRLittleEndian, Rows=65535, Columns=65535))
    start = 144 + int.from_bytes(content[140:144], "little")
    packer = zlib.compressobj(1, wbits=-15)
    body = packer.compress(zlib.decompress(content[start:], -15))
    body += packer.compress(bytes(100_000_000)) + packer.flush()
    tracemalloc.start()
    with pytest.raises(PhotoError, match="megapixels"):
        decode(content[:start] + body)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000_000
