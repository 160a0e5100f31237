import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import SPOTS, diseased_eye, drawn_fundus, healthy_eye
from PIL import Image, ImageCms, ImageDraw, ImageOps

from funduscope.errors import PhotoError, UnreadablePhoto, UnusablePhoto
from funduscope.photos.fingerprint import fingerprint, matching_pairs
from funduscope.photos.prepare import Frame, frame_mask, inside_of, prepare, prepare_file
from funduscope.photos.read import decode, from_array, from_image, looks_like_photo


def saved(image, kind, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def turned(image, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), kind, exif=exif, quality=95)


def deep(image, suffix, bits):
    scaled = (np.asarray(image)[..., ::-1] * ((2**bits - 1) / 255)).round().astype(np.uint16)
    return cv2.imencode(suffix, scaled)[1].tobytes()


def with_clear_surround(image):
    pixels = np.array(image.convert("RGBA"))
    pixels[pixels[..., 0] < 12] = (0, 200, 255, 0)
    return saved(Image.fromarray(pixels), "PNG")


SAVES = {
    "jpeg": lambda image: saved(image, "JPEG", quality=90),
    "bmp": lambda image: saved(image, "BMP"),
    "tiff": lambda image: saved(image, "TIFF", compression="tiff_lzw"),
    "webp": lambda image: saved(image, "WEBP", quality=95),
    "cmyk": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "alpha": with_clear_surround,
    "16-bit png": lambda image: deep(image, ".png", 16),
    "16-bit tiff": lambda image: deep(image, ".tiff", 16),
    "12 bits in 16": lambda image: deep(image, ".png", 12),
    "exif jpeg": lambda image: turned(image, "JPEG"),
    "exif png": lambda image: turned(image, "PNG"),
    "half size": lambda image: saved(image.reduce(2), "PNG"),
    "black border": lambda image: saved(
        ImageOps.expand(image, (700, 90, 13, 410)), "JPEG", quality=95
    ),
    "white border": lambda image: saved(ImageOps.expand(image, 150, "white"), "PNG"),
}


@pytest.mark.parametrize("way", SAVES)
@pytest.mark.parametrize("eye", [healthy_eye, diseased_eye])
def test_the_same_eye_saved_another_way_gets_the_same_answer(grader, eye, way):
    expected, found = grader.grade(eye()), grader.examine(SAVES[way](eye())).result
    assert found.status == "graded"
    assert found.p_referable == pytest.approx(expected.p_referable, abs=0.1)


def test_regions_are_in_the_pixels_of_the_upright_original(grader):
    image = ImageOps.expand(diseased_eye(SPOTS[:1]), (500, 40, 100, 200))
    image = image.resize((3 * image.width, 3 * image.height))
    region = grader.examine(turned(image, "JPEG")).result.regions[0]
    x, y = 3 * (SPOTS[0][0] + 500), 3 * (SPOTS[0][1] + 40)
    assert abs(region.x + region.width / 2 - x) < region.width / 4
    assert abs(region.y + region.height / 2 - y) < region.height / 4


@given(
    radius=st.integers(60, 300),
    margins=st.tuples(*[st.integers(0, 400)] * 4),
    clipped=st.floats(0, 0.12),
    brightness=st.integers(14, 255),
)
def test_the_fundus_is_found_wherever_it_lies(radius, margins, clipped, brightness):
    disc = np.zeros((2 * radius + 1, 2 * radius + 1, 3), np.uint8)
    cv2.circle(disc, (radius, radius), radius, (brightness, brightness // 2, 3), -1)
    cut = int(clipped * len(disc))
    disc = disc[cut : len(disc) - cut]
    left, right, top, bottom = margins
    frame = prepare(from_array(np.pad(disc, ((top, bottom), (left, right), (0, 0)))), 256).frame
    assert frame.side == pytest.approx(2 * radius, rel=0.02, abs=2)
    centre = (left + radius, top + len(disc) / 2)
    assert frame.to_original(0.5, 0.5) == pytest.approx(centre, abs=2 + radius / 100)


def test_a_picture_without_a_border_is_kept_whole():
    frame = prepare(from_array(np.asarray(healthy_eye())[200:800, 200:800]), 256).frame
    assert (frame.left, frame.top, frame.side) == (0, 0, 600)


def test_text_outside_the_fundus_is_blanked():
    marked = healthy_eye()
    ImageDraw.Draw(marked).text((8, 8), "SMITH J\n1961-04-02", "white", font_size=30)
    clean, found = (prepare(from_array(np.asarray(each)), 512) for each in (healthy_eye(), marked))
    assert found.frame == clean.frame
    assert not found.pixels[:45, :90].any()


@given(*[st.floats(-500, 500)] * 2, st.floats(50, 5000), *[st.floats(0, 1)] * 2)
def test_coordinates_map_both_ways(left, top, side, x, y):
    frame = Frame(left, top, side, 100, 100)
    assert frame.to_square(*frame.to_original(x, y)) == pytest.approx((x, y), abs=1e-9)


def test_one_lesion_pixel_survives_shrinking():
    mask = np.zeros((3000, 4000), bool)
    mask[1500, 2500] = True
    framed = frame_mask(mask, Frame(500, 0, 3000, 4000, 3000), 60)
    assert np.argwhere(framed).tolist() == [[30, 40]]


def test_a_wide_border_does_not_cost_the_fundus_its_pixels():
    prepared = prepare_file(saved(ImageOps.expand(healthy_eye(), 1700), "JPEG"), 512)
    assert prepared.fundus.side >= 500
    assert inside_of(prepared.pixels).mean() > 0.7


@pytest.mark.parametrize(
    "way", ["jpeg", "bmp", "tiff", "webp", "alpha", "16-bit png", "16-bit tiff"]
)
def test_a_truncated_file_is_never_decoded(way):
    content = SAVES[way](healthy_eye())
    with pytest.raises(UnreadablePhoto):
        decode(content[: len(content) * 3 // 4], 512)


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_an_oversized_picture_is_refused_from_its_header(side):
    content = bytearray(saved(Image.new("RGB", (8, 8)), "PNG"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(UnreadablePhoto, match="150 megapixels"):
        decode(bytes(content))


def test_fingerprints_link_copies_and_nothing_else():
    files = [saved(drawn_fundus(seed, side=384), "PNG") for seed in range(60)]
    files += [saved(drawn_fundus(7, side=384).resize((300, 300)), "JPEG", quality=60), files[9]]
    prints = np.array([fingerprint(prepare_file(each, 192).pixels) for each in files])
    assert matching_pairs(prints).tolist() == [[7, 60], [9, 61]]


def test_a_jpeg_that_was_cut_and_closed_again_gets_no_grade(grader):
    content = saved(healthy_eye(), "JPEG")
    result = grader.examine(content[: len(content) * 3 // 4] + b"\xff\xd9").result
    assert (result.decision, result.grade) == ("retake", None)


def test_a_second_page_is_never_overlooked():
    def with_page(page):
        return saved(healthy_eye(), "TIFF", save_all=True, append_images=[page])

    assert decode(with_page(healthy_eye().reduce(8))).width == 1024
    with pytest.raises(UnreadablePhoto, match="several pictures"):
        decode(with_page(diseased_eye()))


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("light", [0.07, 0.12, 0.24, 0.9])
def test_a_dark_16_bit_picture_stays_dark(suffix, light):
    dark = np.asarray(healthy_eye().reduce(8)) * light
    content = cv2.imencode(suffix, (dark[..., ::-1] * 257).astype(np.uint16))[1].tobytes()
    assert np.abs(decode(content).pixels - dark).max() <= 1


def test_12_bits_that_could_be_a_dark_16_are_not_guessed():
    with pytest.raises(UnusablePhoto, match="12 bits"):
        from_array(np.asarray(healthy_eye()).astype(np.uint16) * 15)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_colour_profile_is_applied(kind):
    eye, wide = healthy_eye().reduce(4), imagecodecs.cms_profile("adobergb")
    stored = ImageCms.profileToProfile(eye, ImageCms.createProfile("sRGB"), io.BytesIO(wide))
    content = saved(stored, kind, icc_profile=wide, quality=98)
    assert cv2.absdiff(np.asarray(stored), np.asarray(eye)).mean() > 6
    for photo in (decode(content), from_image(Image.open(io.BytesIO(content)))):
        assert cv2.absdiff(photo.pixels, np.asarray(eye)).mean() < 2


@pytest.mark.parametrize("profile", [imagecodecs.cms_profile("srgb"), b"damaged"], ids=len)
def test_an_srgb_or_damaged_profile_changes_no_pixel(profile):
    eye = healthy_eye().reduce(4)
    assert np.array_equal(decode(saved(eye, "PNG", icc_profile=profile)).pixels, eye)


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "IMG_1.jpg", "IMG_1"])
def test_an_iphone_s_picture_is_refused_by_name(tmp_path, name):
    content = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(200)
    (tmp_path / name).write_bytes(content)
    assert looks_like_photo(tmp_path / name)
    with pytest.raises(UnreadablePhoto, match=r"HEIC.*export it as JPEG"):
        decode(content)


@pytest.mark.parametrize(
    ("size", "paper", "places"),
    [
        ((560, 280), "black", [(10, 10, 256), (300, 15, 240)]),
        ((560, 280), "white", [(10, 10, 256), (290, 10, 256)]),
        ((500, 256), "black", [(0, 0, 256), (244, 0, 256)]),
        ((256, 512), "black", [(0, 0, 256), (0, 256, 256)]),
        ((400, 256), "black", [(0, 0, 256), (290, 140, 100)]),
        ((350, 262), "black", [(2, 2, 256), (275, 5, 60)]),
        ((350, 262), "black", [(2, 2, 256), (275, 5, 24)]),
        ((490, 490), "black", [(x, y, 250) for x in (0, 240) for y in (0, 240)]),
    ],
)
def test_several_eyes_in_one_picture_are_refused(size, paper, places):
    sheet = Image.new("RGB", size, paper)
    for x, y, side in places:
        sheet.paste(healthy_eye().resize((side, side)), (x, y))
    with pytest.raises(PhotoError) as refusal:
        prepare(from_image(sheet), 256)
    assert refusal.value.problem == "several-eyes"


@pytest.mark.parametrize("light", [0.08, 0.3])
def test_an_inset_is_refused_however_dark_it_is(light):
    sheet = ImageOps.expand(healthy_eye().reduce(4), (0, 0, 120, 0))
    sheet.paste(healthy_eye().resize((60, 60)).point(lambda level: level * light), (290, 5))
    with pytest.raises(PhotoError, match="more than one fundus"):
        prepare(from_image(sheet), 256)


@pytest.mark.parametrize(
    ("box", "colour"),
    [
        ((0, 110, 260, 140), "black"),
        ((180, 0, 205, 256), "black"),
        ((90, 90, 170, 170), "black"),
        ((290, 20, 360, 90), "white"),
        ((300, 0, 330, 256), "orange"),
    ],
)
def test_a_shadow_a_label_or_a_colour_bar_is_no_second_eye(box, colour):
    sheet = ImageOps.expand(healthy_eye().reduce(4), (0, 0, 120, 0))
    ImageDraw.Draw(sheet).rectangle(box, colour)
    assert prepare(from_image(sheet), 256).fundus.box[2] <= 256
