import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Dirichlet, kl_divergence

from funduscope.models import opinions
from funduscope.models.base import Targets
from funduscope.models.fusion import FusionModel, gamma_at
from funduscope.models.joined_losses import map_entropy

LABELS = torch.tensor([0, 3])


@st.composite
def evidence(draw):
    """Two photographs, four heads, five classes."""
    generator = torch.Generator().manual_seed(draw(st.integers(0, 10_000)))
    return (2 * torch.randn(2, 4, 5, generator=generator, dtype=torch.float64)).exp()


def test_the_worked_example():
    heads, label = torch.tensor([[[4.0, 1, 0], [0, 1, 1]]]), torch.tensor([0])
    fused = opinions.fuse(heads, opinions.fusion_weights(2, "chain"))
    assert opinions.opinion(heads).uncertainty[0].tolist() == pytest.approx([0.375, 0.6])
    assert (fused + 1)[0].tolist() == [3, 2, 1.5]
    found = [
        opinions.opinion(fused).uncertainty,
        opinions.expected_cross_entropy(fused, label),
        opinions.misleading_kl(fused, label),
        opinions.conflict_loss(heads),
    ]
    assert torch.cat(found).tolist() == pytest.approx([0.4615, 0.8701, 0.2391, 0.2125], abs=1e-4)


@given(evidence())
def test_an_opinion_is_a_dirichlet(heads):
    belief, uncertainty, probability = opinions.opinion(heads)
    assert torch.allclose(belief.sum(-1) + uncertainty, torch.ones_like(uncertainty))
    assert torch.allclose(probability, Dirichlet(heads + 1).mean)


@given(evidence())
def test_chained_weights_are_equation_3_folded_from_the_left(heads):
    belief, uncertainty, _ = opinions.opinion(heads)
    b, u = belief[:, 0], uncertainty[:, :1]
    for head in range(1, 4):
        other_b, other_u = belief[:, head], uncertainty[:, head, None]
        b, u = (b * other_u + other_b * u) / (u + other_u), 2 * u * other_u / (u + other_u)
    fused = opinions.opinion(opinions.fuse(heads, opinions.fusion_weights(4, "chain")))
    assert torch.allclose(fused.belief, b)
    assert torch.allclose(fused.uncertainty, u[:, 0])


@given(evidence())
def test_the_kl_term_matches_torch(heads):
    alpha = (heads[:, 0] + 1).scatter(1, LABELS[:, None], 1.0)
    expected = kl_divergence(Dirichlet(alpha), Dirichlet(torch.ones_like(alpha)))
    assert torch.allclose(opinions.misleading_kl(heads[:, 0], LABELS), expected, atol=1e-6)


def test_expected_cross_entropy_matches_sampling():
    torch.manual_seed(0)
    given_evidence = torch.tensor([[3.0, 0.5, 7]])
    sampled = -Dirichlet(given_evidence + 1).sample((100_000,))[..., 0].log().mean()
    found = opinions.expected_cross_entropy(given_evidence, torch.tensor([0]))
    assert found.item() == pytest.approx(sampled.item(), abs=0.01)


@given(evidence())
def test_conflict_ignores_order_and_vanishes_in_agreement(heads):
    assert torch.allclose(opinions.conflict_loss(heads), opinions.conflict_loss(heads.flip(1)))
    assert not opinions.conflict_loss(heads[:, :1].expand_as(heads)).any()
    assert not opinions.conflict_loss(heads[:, :1]).any()


def test_the_objective_is_equations_7_and_8():
    model = FusionModel(5, cnn="resnet18", transformer="pvt_v2_b0")
    outputs = model(torch.randn(2, 3, 64, 64))
    heads, gamma = outputs["head_evidence"], gamma_at(0.8, 5, 11)
    each = [outputs["evidence"], *heads.unbind(1)]
    trusted = sum(opinions.evidential_loss(e, LABELS, 0.5) for e in each) + opinions.conflict_loss(
        heads
    )
    branches = sum(
        torch.nn.functional.cross_entropy(b, LABELS) for b in outputs["branch_logits"].unbind(1)
    )
    expected = (1 - gamma) * trusted.mean() + gamma * branches
    assert torch.allclose(model.loss(outputs, Targets(LABELS, epoch=5, epochs=11)), expected)
    assert [
        gamma_at(0.8, 0, 11),
        gamma,
        gamma_at(0.8, 10, 11),
        gamma_at(0, 3, 11),
    ] == pytest.approx([0.8, 0.4, 0.2, 0])


def test_sparsity_ignores_scale_and_prefers_one_spot():
    spread, spot = torch.ones(1, 3, 8, 8), torch.zeros(1, 3, 8, 8)
    spot[0, 1, 2, 2] = 1
    assert torch.allclose(map_entropy(spread), map_entropy(100 * spread))
    assert map_entropy(spot) < 1e-6 < map_entropy(spread)
