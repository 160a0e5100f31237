"""Paper 1: a CNN and a transformer, fused by evidence or by one of its controls."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models import opinions
from funduscope.models.backbones import Pretrained, Stages
from funduscope.models.base import Classifier, Outputs, Targets, pooled
from funduscope.models.gates import ChannelGate, SimAM, SpatialGate

GATES: dict[str, Callable[[int], nn.Module]] = {
    "se": lambda channels: ChannelGate(channels, with_maximum=False),
    "cbam": lambda channels: nn.Sequential(ChannelGate(channels), SpatialGate()),
    "simam": lambda _: SimAM(),
}
STRIDES = (4, 8, 16, 32)


def gamma_at(start: float, epoch: int, epochs: int) -> float:
    """The weight of Eq. 8's branch terms: exponential, from `start` to 1 - `start`."""
    return start and start * ((1 - start) / start) ** (epoch / max(1, epochs - 1))


class _Standardised(nn.Linear):
    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features)
        self.norm = nn.BatchNorm1d(in_features, affine=False)
        nn.init.zeros_(self.weight)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(self.norm(features.float()))


class FusionHeads(nn.Module):
    """Everything after the backbones, which can so be trained on cached features too.

    `standardise` departs from the paper: each head's pooled features go through a batch norm with
    no weights of its own. It adds no parameter, and folds into the head once training ends.
    """

    weights: Tensor

    def __init__(
        self,
        widths: Sequence[Sequence[int]],
        num_classes: int,
        fusion: str = "evidential",
        stages: Sequence[int] = (3, 4),
        order: opinions.FusionOrder = "chain",
        gamma: float = 0.8,
        gamma_decays: bool = True,
        kl_epochs: int = 10,
        standardise: bool = False,
    ) -> None:
        super().__init__()
        if fusion not in ("evidential", "softmax-mean", *GATES):
            raise ValueError(f"fusion is evidential, softmax-mean, {', '.join(GATES)}")
        if not stages or not set(stages) <= {1, 2, 3, 4} or not 0 <= gamma < 1:
            raise ValueError("stages are chosen from 1 to 4, and gamma lies from 0 to below 1")
        linear = partial(_Standardised if standardise else nn.Linear, out_features=num_classes)
        self.classifiers = nn.ModuleList(linear(width[-1]) for width in widths)
        self.fusion, self.stages = fusion, sorted({stage - 1 for stage in stages})
        self.gamma, self.gamma_decays, self.kl_epochs = gamma, gamma_decays, kl_epochs
        self.names: tuple[str, ...] = ()
        if fusion == "evidential":
            self.names = tuple(f"{branch}{stage + 1}" for branch in "CV" for stage in self.stages)
            self.evidence = nn.ModuleList(
                linear(width[stage]) for width in widths for stage in self.stages
            )
            weights = opinions.fusion_weights(len(self.names), order)
            self.register_buffer("weights", weights, persistent=False)
        elif fusion in GATES:
            joined = [widths[0][stage] + widths[1][stage] for stage in self.stages]
            self.gates = nn.ModuleList(map(GATES[fusion], joined))
            self.fused = linear(sum(joined))

    def forward(self, cnn: Sequence[Tensor], transformer: Sequence[Tensor]) -> Outputs:
        last = [pooled(cnn[-1:]), pooled(transformer[-1:])]
        scores = [layer(features) for layer, features in zip(self.classifiers, last, strict=True)]
        branch_logits = torch.stack(scores, dim=1).float()
        outputs = {"branch_logits": branch_logits, "features": torch.cat(last, dim=1)}
        if self.fusion == "softmax-mean":
            return outputs | {"logits": (branch_logits.softmax(-1).mean(1) + 1e-12).log()}
        if self.fusion in GATES:
            joined = (torch.cat([cnn[stage], transformer[stage]], dim=1) for stage in self.stages)
            gated = [gate(stage_map) for gate, stage_map in zip(self.gates, joined, strict=True)]
            return outputs | {"logits": self.fused(pooled(gated))}
        inputs = [pooled([branch[stage]]) for branch in (cnn, transformer) for stage in self.stages]
        scores = [head(given) for head, given in zip(self.evidence, inputs, strict=True)]
        heads = functional.softplus(torch.stack(scores, dim=1).float())
        evidence = opinions.fuse(heads, self.weights)
        return outputs | {"logits": evidence.log1p(), "evidence": evidence, "head_evidence": heads}

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        """Eq. 8."""
        labels = targets.labels
        cnn, transformer = (
            functional.cross_entropy(branch, labels)
            for branch in outputs["branch_logits"].unbind(1)
        )
        if self.fusion == "softmax-mean":
            return cnn + transformer
        if self.fusion in GATES:
            fused = functional.cross_entropy(outputs["logits"].float(), labels)
        else:
            kl_weight = min(1.0, targets.epoch / self.kl_epochs) if self.kl_epochs else 1.0
            heads, evidence = outputs["head_evidence"], outputs["evidence"]
            fused = opinions.trusted_loss(heads, evidence, labels, kl_weight).mean()
        gamma = gamma_at(self.gamma, targets.epoch * self.gamma_decays, targets.epochs)
        return (1 - gamma) * fused + gamma * (cnn + transformer)


class FusionModel(Classifier):
    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = False,
        cnn: str = "resnet50",
        transformer: str = "pvt_v2_b2",
        weight_files: Sequence[str] = (),
        **head_options: Any,
    ) -> None:
        """`weight_files` are the CNN's and the transformer's, in place of timm's."""
        super().__init__()
        first, second = weight_files if pretrained and weight_files else (pretrained, pretrained)
        self.cnn, self.transformer = (
            Stages(cnn, STRIDES, first),
            Stages(transformer, STRIDES, second),
        )
        self.widths = (self.cnn.widths, self.transformer.widths)
        self.heads = FusionHeads(self.widths, num_classes, **head_options)
        self.head_names = self.heads.names

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        cnn, transformer = self.cnn(images), self.transformer(images)
        last = self.tap(torch.cat([cnn[-1], transformer[-1]], dim=1))
        cnn[-1], transformer[-1] = last.split([width[-1] for width in self.widths], dim=1)
        return self.heads(cnn, transformer)

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        return self.heads.loss(outputs, targets)
