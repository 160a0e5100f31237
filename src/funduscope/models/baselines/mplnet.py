"""MPLNet: VGG-16 with attention gates and an auxiliary any-disease task."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models.backbones import Pretrained, load_weights
from funduscope.models.base import Classifier, Outputs, Targets, pooled
from funduscope.models.baselines.layers import conv
from funduscope.models.gates import ChannelGate, SpatialGate

GROUPS = 5  # The source keeps five whatever the number of classes.


class MPLNet(Classifier):
    def __init__(self, num_classes: int, pretrained: Pretrained = False) -> None:
        super().__init__()
        self.early = nn.Sequential(
            _block(3, 64, 2), nn.MaxPool2d(2), _block(64, 128, 2), nn.MaxPool2d(2),
            _block(128, 256, 3), nn.MaxPool2d(2), _block(256, 512, 3),
        )  # fmt: skip
        self.late = nn.Sequential(nn.MaxPool2d(2), _block(512, 512, 3), nn.MaxPool2d(2))
        self.channel_gate, self.spatial_gate = ChannelGate(512), SpatialGate(bias=True)
        self.categories = nn.Sequential(conv(512, GROUPS**2), nn.BatchNorm2d(GROUPS**2), nn.ReLU())
        self.auxiliary = nn.Linear(512, 2)
        self.log_variances = nn.Parameter(torch.zeros(2))
        load_weights(self, "MPLNet", pretrained)
        self.head = nn.Sequential(
            nn.AdaptiveAvgPool2d(7), nn.Flatten(),
            nn.Linear(512 * 49, 4096), nn.ReLU(), nn.Dropout(0.5),
            nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout(0.5), nn.Linear(4096, num_classes),
        )  # fmt: skip

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        early = self.early(images)
        early = (self.channel_gate(early) + self.spatial_gate(early)) / 2
        late = self.late(early)
        groups = self.categories(late).unflatten(1, (GROUPS, GROUPS))
        scores = functional.dropout(groups, 0.5, self.training).amax((3, 4)).mean(2)
        category = (scores[..., None, None] * groups.mean(2)).mean(1, keepdim=True)
        late = self.tap((self.channel_gate(late) + self.spatial_gate(late) + late * category) / 3)
        return {
            "logits": self.head(late),
            "auxiliary": self.auxiliary(pooled([early])),
            "features": pooled([late]),
        }

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        diseased = (targets.labels > 0).long()
        auxiliary = functional.cross_entropy(outputs["auxiliary"].float(), diseased)
        losses = torch.stack([auxiliary, super().loss(outputs, targets)])
        return ((-self.log_variances).exp() * losses + self.log_variances).sum()


def _block(channels: int, width: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index in range(depth):
        layers += [conv(width if index else channels, width, 3), nn.BatchNorm2d(width), nn.ReLU()]
    return nn.Sequential(*layers)
