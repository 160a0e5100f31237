"""Paper 2: a CNN, dual-resolution attention, and a class-evidence layer."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models.attention import coded_block, described_block
from funduscope.models.backbones import Pretrained, Stages
from funduscope.models.bagnet import BagNet, SlimBagNet
from funduscope.models.base import Classifier, Outputs, Targets, pooled
from funduscope.models.grid import spread

Block = Literal["none", "coded", "coded-fcl", "described"]
BAGNETS: dict[str, type[BagNet | SlimBagNet]] = {"bagnet33": BagNet, "slim-bagnet": SlimBagNet}


class _StandardisedEvidence(nn.Conv2d):
    """Scales each channel by how much its mean differs between photographs.

    A lesion fills one cell in a thousand, so it moves that mean too little for a short run to
    find. The scale is the same for every cell, and the logits stay the maps' means.
    """

    def __init__(self, channels: int, num_classes: int, kernel: int) -> None:
        super().__init__(channels, num_classes, kernel)
        self.means = nn.BatchNorm1d(channels, affine=False)
        nn.init.zeros_(self.weight)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            features, norm = features.float(), self.means
            assert norm.running_var is not None and norm.running_mean is not None
            variance, centre = norm.running_var, norm.running_mean
            if self.training:
                means = features.mean((2, 3))
                norm(means)
                variance, centre = torch.var_mean(means, 0, correction=0)
            weight = self.weight * (variance + norm.eps).rsqrt()[:, None, None]
            assert self.bias is not None
            return functional.conv2d(features, weight, self.bias - weight.flatten(1) @ centre)


class EvidenceMapModel(Classifier):
    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = False,
        backbone: str = "resnet50",
        block: Block = "coded",
        window: int | None = None,
        sparsity: float = 0.0,
        standardise: bool = False,
        size: int = 512,
    ) -> None:
        super().__init__()
        self.backbone: BagNet | SlimBagNet | Stages
        if bagnet := BAGNETS.get(backbone):
            self.backbone, self.stride, side = bagnet(pretrained), 8, bagnet.map_side(size)
        else:
            self.backbone, self.stride, side = Stages(backbone, [32], pretrained), 32, size // 32
        window = window or (bagnet.window if bagnet else 8)
        channels = self.backbone.widths[0]
        self.attention: nn.Module = nn.Identity()
        if block == "described":
            self.attention = described_block(channels, window)
        elif block in ("coded", "coded-fcl"):
            self.attention = coded_block(channels, window, side, mix_strips=block == "coded")
        elif block != "none":
            raise ValueError("block is none, coded, coded-fcl or described")
        self.evidence = (_StandardisedEvidence if standardise else nn.Conv2d)(
            channels, num_classes, 1
        )
        self.sparsity = sparsity
        # The paper reads its FCL variants as ordinary classifiers, explained by Grad-CAM.
        self.map_kind = "none" if block == "coded-fcl" else "logit"

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        stages = self.backbone(images)
        attended = self.tap(self.attention(stages[0]))
        cells = self.evidence(attended).float()
        outputs = {"logits": cells.mean((2, 3)), "features": pooled(stages), "cells": cells}
        if self.map_kind == "logit":
            size, centre = (
                (images.shape[2], images.shape[3]),
                self.backbone.first_centre(self.stride),
            )
            count = cells.shape[2] * cells.shape[3]
            outputs["maps"] = spread(cells / count, size, self.stride, centre)
            outputs["attention"] = spread(attended.float().mean(1), size, self.stride, centre)
        return outputs

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        """Paper 2's Eq. 1, with the penalty summed in each image and averaged over images."""
        penalty = outputs["cells"].abs().sum((1, 2, 3)).mean()
        return super().loss(outputs, targets) + self.sparsity * penalty
