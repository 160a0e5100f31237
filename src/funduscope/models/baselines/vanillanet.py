"""VanillaNet-6, in its training form."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from funduscope.models.backbones import Pretrained, load_weights
from funduscope.models.base import Classifier, Outputs, pooled
from funduscope.models.baselines.layers import conv, depthwise

WIDTHS = (512, 1024, 2048, 4096, 4096)


class _FadingReLU(nn.Module):
    """A leaky ReLU whose slope is a buffer, so that it is saved with the weights."""

    slope: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("slope", torch.ones(()))

    def forward(self, features: Tensor) -> Tensor:
        return torch.where(features > 0, features, features * self.slope)


class VanillaNet(Classifier):
    def __init__(self, num_classes: int, pretrained: Pretrained = False) -> None:
        super().__init__()
        blocks = [_block(conv(3, WIDTHS[0], 4, stride=4), WIDTHS[0], pool=False)]
        blocks += [_block(conv(a, a), b, pool=a != b) for a, b in pairwise(WIDTHS)]
        self.trunk = nn.Sequential(*blocks)
        self.head = nn.Sequential(
            conv(WIDTHS[-1], num_classes), _norm(num_classes), _FadingReLU(),
            conv(num_classes, num_classes), nn.Flatten(),
        )  # fmt: skip
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.trunc_normal_(layer.weight, std=0.02)
                if layer.bias is not None:
                    # The last layer's default bias would drown its small weights.
                    nn.init.zeros_(layer.bias)
        load_weights(self.trunk, "VanillaNet", pretrained)

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        features = pooled([self.tap(self.trunk(images))])
        return {"logits": self.head(features[..., None, None]), "features": features}

    def start_epoch(self, epoch: int, epochs: int) -> None:
        for layer in self.modules():
            if isinstance(layer, _FadingReLU):
                layer.slope.fill_(min(1, 3 * epoch / epochs))


def _norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-6)


def _block(first: nn.Conv2d, width: int, pool: bool) -> nn.Sequential:
    inner = first.out_channels
    return nn.Sequential(
        first, _norm(inner), _FadingReLU(), conv(inner, width), _norm(width),
        *[nn.MaxPool2d(2)] * pool, nn.ReLU(), depthwise(width, 7, bias=False), _norm(width),
    )  # fmt: skip
