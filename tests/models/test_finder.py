import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import healthy_eye

from funduscope.models.finder import BACKGROUND_LOGIT, finder_loss, lesion_strength
from funduscope.models.findings import FindingHeads
from funduscope.models.grid import Cells
from funduscope.photos.prepare import inside_of, prepare
from funduscope.photos.read import from_image
from funduscope.training.paint import paint_lesions
from funduscope.training.scene import Scene

HEALTHY = {side: prepare(from_image(healthy_eye()), side).pixels for side in (64, 512)}


@given(st.sampled_from(sorted(HEALTHY)), st.integers(0, 10_000))
def test_painted_lesions_lie_under_their_mask_and_on_the_fundus(side, seed):
    before = HEALTHY[side].copy()
    scene = paint_lesions(Scene(HEALTHY[side]), np.random.default_rng(seed))
    pixels, mask, grade = scene.pixels, scene.lesions, scene.label
    assert np.array_equal(HEALTHY[side], before)
    assert np.array_equal(inside_of(pixels), inside_of(before))
    assert mask.any()
    change = pixels[..., 1] / before[..., 1].clip(min=1) - inside_of(before)
    assert np.abs(change[mask == 0]).max() < 0.4
    if side == 512:
        assert np.abs(change[mask > 0]).mean() > 0.04
    assert grade == 2 or (grade == 1 and change.max() <= 0)


@given(st.sampled_from([8, 16, 32, 16 / 0.875, 32 / 0.875]), st.integers(0, 55), st.integers(0, 55))
def test_no_find_falls_between_a_heads_cells(pitch, row, column):
    logits = torch.full((1, 2, 64, 64), -20.0)
    logits[0, 0, row, column] = 2
    side = round(512 / pitch)
    cells = Cells(torch.zeros(1, 1, side, side), 0.5, pitch)
    strength = lesion_strength(logits, (cells.centres(2), cells.centres(3)), pitch)
    assert strength.shape == (1, 2, side, side)
    assert strength.amax((0, 2, 3)).tolist() == [2 - BACKGROUND_LOGIT, 0]
    found = strength[0, 0].nonzero() * pitch
    assert (found - 8 * torch.tensor([row, column])).abs().max() <= pitch * 0.7


@pytest.mark.parametrize(("shade", "kind"), [(-1.0, 0), (1.0, 1)])
def test_the_finder_learns_each_kind_at_its_cell_and_nothing_from_an_unmasked_eye(shade, kind):
    logits = torch.zeros(3, 2, 8, 8, requires_grad=True)
    lesions = torch.full((3, 64, 64), -1)
    lesions[0], lesions[0, 21:28, 37:44] = 0, 1
    labels = torch.tensor([2, 0, 2])
    finder_loss(logits, torch.full((3, 1, 64, 64), shade), lesions, labels).backward()
    masked, healthy, unmasked = logits.grad
    assert (masked < 0).nonzero().tolist() == [[kind, 3, 5]]
    assert (healthy > 0).all()
    assert not unmasked.any()


def test_the_rim_of_the_field_can_be_kept_from_showing_other_disease():
    torch.manual_seed(0)
    features, colour = torch.randn(1, 8, 6, 6), torch.full((1, 3, 192, 192), 99.0)
    marked = features.clone()
    marked[..., 0, 2] *= 1000

    def moved(heads):
        lesion_logits, inside = torch.zeros(1, 2, 24, 24), torch.ones(1, 1, 192, 192)
        plain, changed = (
            heads(Cells(each, 16, 32), lesion_logits, colour, inside) for each in (features, marked)
        )
        return (changed["findings"] - plain["findings"]).abs().item()

    heads = FindingHeads(["other"], 8, skip_rim=False).eval()
    heads.other[-1].weight.data.abs_()
    assert moved(heads) > 1
    heads = FindingHeads(["other"], 8, skip_rim=True).eval()
    assert moved(heads) < 1e-4
