"""Dirichlet opinions, their fusion and their losses (paper 1, Eqs. 1 to 7).

Evidence has classes on its last axis, and heads, where there are several, on the one before.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

FusionOrder = Literal["chain", "equal"]


class Opinion(NamedTuple):
    belief: Tensor
    uncertainty: Tensor
    probability: Tensor


def opinion(evidence: Tensor) -> Opinion:
    """Eq. 1."""
    strength = (evidence + 1).sum(-1, keepdim=True)
    return Opinion(
        evidence / strength, evidence.shape[-1] / strength[..., 0], (evidence + 1) / strength
    )


def fusion_weights(heads: int, order: FusionOrder) -> Tensor:
    """Eq. 3 averages two opinions' evidence, so a chain of them halves the earlier weights."""
    if order == "equal":
        return torch.full((heads,), 1 / heads)
    if order != "chain":
        raise ValueError(f"the fusion order is 'chain' or 'equal', not {order!r}")
    return torch.tensor([0.5 ** (heads - max(head, 1)) for head in range(heads)])


def fuse(head_evidence: Tensor, weights: Tensor) -> Tensor:
    return (head_evidence * weights[:, None]).sum(-2)


def expected_cross_entropy(evidence: Tensor, labels: Tensor) -> Tensor:
    """Eq. 4."""
    alpha = evidence + 1
    return alpha.sum(-1).digamma() - alpha.gather(-1, labels[..., None])[..., 0].digamma()


def misleading_kl(evidence: Tensor, labels: Tensor) -> Tensor:
    """The KL term of Eq. 5, in double precision: its log-gammas cancel at high evidence."""
    classes = evidence.shape[-1]
    alpha = 1 + evidence.double() * (1 - functional.one_hot(labels, classes))
    strength = alpha.sum(-1)
    divergence = (
        strength.lgamma()
        - alpha.new_tensor(classes).lgamma()
        - alpha.lgamma().sum(-1)
        + ((alpha - 1) * (alpha.digamma() - strength.digamma()[..., None])).sum(-1)
    )
    return divergence.to(evidence.dtype)


def evidential_loss(evidence: Tensor, labels: Tensor, kl_weight: float) -> Tensor:
    """Eq. 5."""
    return expected_cross_entropy(evidence, labels) + kl_weight * misleading_kl(evidence, labels)


def conflict_loss(head_evidence: Tensor) -> Tensor:
    """Eq. 6, over ordered pairs of heads."""
    _, uncertainty, probability = opinion(head_evidence)
    distance = (probability[..., None, :, :] - probability[..., :, None, :]).abs().sum(-1) / 2
    certainty = 1 - uncertainty
    pairs = distance * certainty[..., None, :] * certainty[..., :, None]
    return pairs.sum((-1, -2)) / max(head_evidence.shape[-2] - 1, 1)


def trusted_loss(head_evidence: Tensor, fused: Tensor, labels: Tensor, kl_weight: float) -> Tensor:
    """Eq. 7, for each photograph."""
    head_labels = labels[:, None].expand(head_evidence.shape[:2])
    return (
        evidential_loss(fused, labels, kl_weight)
        + evidential_loss(head_evidence, head_labels, kl_weight).sum(-1)
        + conflict_loss(head_evidence)
    )
