"""What is known of a photograph stays true through every change that training makes to it."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import healthy_eye
from torch import nn

from funduscope.datasets.items import NO_GRADE, Stated
from funduscope.photos.prepare import blank_outside, inside_of, is_framed, prepare
from funduscope.photos.read import from_image
from funduscope.training import cpu, macula
from funduscope.training.augment import AUGMENTATIONS
from funduscope.training.dirt import add_dark_edge, add_specks
from funduscope.training.grafts import cut_grafts
from funduscope.training.paint import paint_lesions
from funduscope.training.scars import paint_scars
from funduscope.training.scene import DISC_DIAMETER, Scene

SIDE, FOVEA, DISC = 256, (120, 132), (200, 124)
FIELD = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (SIDE // 2,) * 2, SIDE // 2 - 3, 1, -1)
seeds = st.integers(0, 10_000)


def plain_eye(label=0):
    pixels = blank_outside(np.full((SIDE, SIDE, 3), (160, 90, 50), np.uint8), FIELD)
    return Scene(pixels, None, label, Stated(side=True, macula=True, fovea=FOVEA))


def middle(mask):
    return np.argwhere(mask).mean(0)[::-1]


@given(st.sampled_from(sorted(AUGMENTATIONS)), seeds)
def test_the_fovea_and_the_side_follow_the_picture(name, seed):
    def moved(place):
        mark = cv2.circle(np.zeros_like(FIELD), place, 3, 1, -1)
        scene = Scene(plain_eye().pixels, mark, 0, plain_eye().stated)
        return AUGMENTATIONS[name](scene, np.random.default_rng(seed))

    scene, disc = moved(FOVEA), moved(DISC).lesions
    assert middle(scene.lesions) == pytest.approx(scene.stated.fovea, abs=1)
    if scene.stated.side is not None and disc.any():
        assert scene.stated.side == (middle(disc)[0] > scene.stated.fovea[0])


@pytest.mark.parametrize(
    ("fovea", "framed"),
    [((128, 128), True), ((128, 200), None), ((230, 128), False), ((-90, 128), False)],
)
def test_a_fovea_needs_retina_all_around_it(fovea, framed):
    assert is_framed(FIELD, np.array(fovea)) is framed


def test_a_hidden_macula_is_labelled_by_what_was_drawn(monkeypatch):
    monkeypatch.setattr(macula, "SHADOWED", 0.6)
    monkeypatch.setattr(macula, "CUT", 0.4)
    answers = []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        hidden = macula.hide_macula(plain_eye(label=2), rng)
        scene = AUGMENTATIONS["camera"](hidden, rng)
        answers.append(scene.stated.macula)
        x, y = map(int, hidden.stated.fovea)
        if scene.stated.macula:
            assert hidden.pixels[y - 8 : y + 8, x - 8 : x + 8, 0].mean() > 0.75 * 160
        elif hidden.stated.macula is False:
            assert hidden.pixels[y - 8 : y + 8, x - 8 : x + 8, 0].mean() < 0.65 * 160
            assert scene.label == NO_GRADE, "the shadow may hide the only lesion"
    assert min(answers.count(True), answers.count(False)) >= 5


@given(seeds)
def test_dark_specks_are_greyer_than_blood(seed):
    before = np.full((SIDE, SIDE, 3), (200, 100, 100), np.uint8)
    after = before.copy()
    add_specks(after, np.random.default_rng(seed))
    assert (after != before).any()
    red, green, blue = (1 - after / before)[after[..., 1] < 90].T
    assert (red > green / 2).all() and (blue > green - 0.02).all()


@given(seeds)
def test_a_dark_edge_follows_the_field_and_spares_its_middle(seed):
    before = plain_eye().pixels
    before[:40] = 0
    after = before.copy()
    add_dark_edge(after, np.random.default_rng(seed))
    assert after[40, SIDE // 2, 0] < 160
    assert after[110:170, 100:156, 0].min() >= 159


@given(seeds)
def test_painted_oedema_is_exudate_near_the_fovea(seed):
    scene = paint_lesions(plain_eye(), np.random.default_rng(seed))
    bright = np.argwhere(scene.pixels[..., 1] > 92)[:, ::-1]
    nearest = np.hypot(*(bright - FOVEA).T).min(initial=SIDE) / (DISC_DIAMETER * SIDE)
    if scene.stated.oedema is not None:
        assert scene.stated.oedema == (nearest < 1)


def test_real_lesions_are_cut_out_by_kind_and_suit_another_cameras_colours():
    pixels = prepare(from_image(healthy_eye()), 512).pixels.copy()
    mask = np.zeros((512, 512), np.uint8)
    for place, radius, factor in (((300, 200), 1, 0.7), ((330, 260), 5, 0.7), ((280, 300), 3, 1.4)):
        spot = cv2.circle(np.zeros_like(mask), place, radius, 1, -1) > 0
        pixels[spot, 1], mask[spot] = pixels[spot, 1] * factor, 1
    grafts = cut_grafts([Scene(pixels, mask)])
    assert list(map(len, grafts)) == [1, 1, 1]
    scene = paint_lesions(plain_eye(), np.random.default_rng(3), grafts)
    assert np.array_equal(inside_of(scene.pixels), FIELD)
    assert 0.55 < scene.pixels[scene.lesions > 0, 1].min() / 90 < 0.85


@pytest.mark.parametrize(("stride", "learns"), [(1, False), (1, True), (2, False)])
def test_the_quick_depthwise_gradient_is_the_true_one(stride, learns):
    torch.manual_seed(0)
    layer = nn.Conv2d(4, 4, 5, stride, 2, groups=4, bias=False).requires_grad_(learns)
    images = torch.randn(2, 4, 9, 9, requires_grad=True)
    (wanted,) = torch.autograd.grad(layer(images).square().sum(), images)
    with cpu.fast_depthwise(layer):
        (got,) = torch.autograd.grad(layer(images).float().square().sum(), images)
    assert torch.allclose(got, wanted, atol=0.05)


@given(seeds)
def test_laser_scars_spare_the_macula_and_change_the_grade_only_if_drawn(seed):
    before = plain_eye(label=2)
    after = paint_scars(before, np.random.default_rng(seed))
    changed = np.abs(after.pixels.astype(int) - before.pixels).max(2) > 2
    assert after.label == (4 if changed.any() else 2)
    assert np.array_equal(inside_of(after.pixels), FIELD)
    assert (np.hypot(*(np.argwhere(changed)[:, ::-1] - FOVEA).T) > DISC_DIAMETER * SIDE).all()
