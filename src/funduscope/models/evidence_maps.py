"""Paper 2: a CNN, dual-resolution attention, and a class-evidence layer."""

from typing import Literal

from torch import Tensor, nn

from funduscope.models.attention import coded_block, described_block
from funduscope.models.backbones import Pretrained, Stages
from funduscope.models.bagnet import BagNet
from funduscope.models.base import Classifier, Outputs, Targets, pooled
from funduscope.models.grid import spread

Block = Literal["none", "coded", "coded-fcl", "described"]


class EvidenceMapModel(Classifier):
    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = False,
        backbone: str = "resnet50",
        block: Block = "coded",
        window: int | None = None,
        sparsity: float = 0.0,
        size: int = 512,
    ) -> None:
        super().__init__()
        self.backbone: BagNet | Stages
        if backbone == "bagnet33":
            self.backbone, self.stride, side = BagNet(pretrained), 8, BagNet.map_side(size)
        else:
            self.backbone, self.stride, side = Stages(backbone, [32], pretrained), 32, size // 32
        window = window or (10 if backbone == "bagnet33" else 8)
        channels = self.backbone.widths[0]
        self.attention: nn.Module = nn.Identity()
        if block == "described":
            self.attention = described_block(channels, window)
        elif block in ("coded", "coded-fcl"):
            self.attention = coded_block(channels, window, side, mix_strips=block == "coded")
        elif block != "none":
            raise ValueError("block is none, coded, coded-fcl or described")
        self.evidence = nn.Conv2d(channels, num_classes, 1)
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
