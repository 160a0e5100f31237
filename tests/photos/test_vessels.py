import cv2
import numpy as np
import pytest
from pictures import drawn_fundus, healthy_eye
from PIL import ImageEnhance, ImageOps

from funduscope.photos.overlay import to_jpeg
from funduscope.photos.prepare import prepare
from funduscope.photos.read import from_image
from funduscope.photos.vessels import compare, find_vessels
from funduscope.policy.pairs import SURELY_DIFFERENT, SURELY_SAME


def vessels_of(image):
    return find_vessels(to_jpeg(prepare(from_image(image), 640).pixels))


def is_same(likeness):
    return likeness.points >= SURELY_SAME.points and likeness.correlation >= SURELY_SAME.correlation


@pytest.mark.parametrize(
    "change",
    [
        lambda eye: eye.rotate(12, translate=(60, -30)),
        lambda eye: eye.rotate(180),
        lambda eye: ImageEnhance.Brightness(eye.crop((90, 90, 934, 934))).enhance(0.6),
    ],
    ids=["moved", "inverted", "closer and darker"],
)
def test_another_photograph_of_an_eye_matches(change):
    assert is_same(compare(vessels_of(healthy_eye()), vessels_of(change(healthy_eye()))))


@pytest.mark.parametrize("other", [ImageOps.mirror(healthy_eye()), drawn_fundus(1, side=640)])
def test_another_eye_does_not_match(other):
    likeness = compare(vessels_of(healthy_eye()), vessels_of(other))
    assert likeness.points < SURELY_DIFFERENT.points
    assert likeness.correlation < SURELY_DIFFERENT.correlation


def test_one_lens_s_dust_does_not_make_two_eyes_one():
    def dusty(eye):
        pixels = np.array(eye)
        for x, y in np.random.default_rng(0).integers(200, 824, (40, 2)).tolist():
            cv2.circle(pixels, (x, y), 5, (110, 45, 30), -1)
        return find_vessels(to_jpeg(cv2.resize(pixels, (640, 640), interpolation=cv2.INTER_AREA)))

    assert not is_same(compare(dusty(healthy_eye()), dusty(ImageOps.mirror(healthy_eye()))))


@pytest.mark.parametrize("content", [b"no picture", to_jpeg(np.zeros((64, 64, 3), np.uint8))])
def test_what_shows_no_vessels_has_none(content):
    assert find_vessels(content) is None
