"""The multi-scale binary pattern network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models.backbones import Pretrained, Stages
from funduscope.models.base import Classifier, Outputs
from funduscope.models.baselines.layers import conv


class MSBP(Classifier):
    def __init__(self, num_classes: int, pretrained: Pretrained = False) -> None:
        super().__init__()
        self.trunk = Stages("resnet50", (2, 4, 8, 16, 32), pretrained)
        self.projections = nn.ModuleList(conv(width, 256) for width in self.trunk.widths)
        self.code_tower, self.mean_tower = _tower(), _tower()
        self.head = nn.Linear(1024, num_classes)

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        maps = self.trunk(images)
        maps[0] = functional.max_pool2d(maps[0], 3, stride=2, padding=1)
        scales = [
            functional.interpolate(project(stage_map), maps[2].shape[2:], None, "bilinear", True)
            for project, stage_map in zip(self.projections, maps, strict=True)
        ]
        mean = torch.stack(scales).mean(0)
        code = sum(2**bit * (scaled >= mean).to(mean.dtype) for bit, scaled in enumerate(scales))
        towers = self.tap(torch.cat([self.code_tower(code), self.mean_tower(mean)], dim=1))
        features = towers.amax((2, 3))
        return {"logits": self.head(features), "features": features}


def _tower() -> nn.Sequential:
    return nn.Sequential(
        conv(256, 512), conv(512, 512, 3, bias=False), nn.BatchNorm2d(512, momentum=0.9), nn.ReLU()
    )
