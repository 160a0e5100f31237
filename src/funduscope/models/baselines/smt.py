"""SMT-Large, the scale-aware modulation transformer."""

import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models.backbones import Pretrained
from funduscope.models.baselines.layers import PooledClassifier, Residual, conv, depthwise

# Width, MLP ratio, and each block's attention heads; 0 is a modulation block.
STAGES = ((96, 8, [0] * 4), (192, 6, [0] * 6), (384, 4, [0, 8] * 14), (768, 2, [16] * 4))


class _Modulation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inputs = conv(width, 2 * width)
        self.scales = nn.ModuleList(depthwise(width // 4, kernel) for kernel in (3, 5, 7, 9))
        self.aggregate = nn.Sequential(
            conv(width, 2 * width, groups=width // 4), nn.BatchNorm2d(2 * width), nn.GELU(),
            conv(2 * width, width),
        )  # fmt: skip
        self.output = conv(width, width)

    def forward(self, features: Tensor) -> Tensor:
        value, signal = self.inputs(features).chunk(2, dim=1)
        parts = [scale(part) for scale, part in zip(self.scales, signal.chunk(4, 1), strict=True)]
        return self.output(self.aggregate(torch.stack(parts, dim=2).flatten(1, 2)) * value)


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.local = conv(width, 3 * width), depthwise(width)
        self.output = conv(width, width)

    def forward(self, features: Tensor) -> Tensor:
        maps = self.qkv(features).chunk(3, dim=1)
        query, key, value = (
            stage_map.flatten(2).unflatten(1, (self.heads, -1)).mT for stage_map in maps
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)
        return self.output(mixed.mT.reshape(features.shape) + self.local(maps[2]))


class SMT(PooledClassifier):
    def __init__(self, num_classes: int, pretrained: Pretrained = False) -> None:
        layers: list[nn.Module] = [conv(3, 96, 7, 2, bias=False), nn.BatchNorm2d(96), nn.ReLU()]
        for width, ratio, blocks in STAGES:
            layers += [conv(96, 96, 2, 2) if width == 96 else conv(width // 2, width, 3, 2)]
            layers += [LayerNorm2d(width)]
            for heads in blocks:
                mixer = _Attention(width, heads) if heads else _Modulation(width)
                layers += [Residual(LayerNorm2d(width), mixer), _mlp(width, ratio * width)]
            layers += [LayerNorm2d(width)]
        super().__init__(nn.Sequential(*layers), STAGES[-1][0], num_classes, pretrained)


def _mlp(width: int, wide: int) -> Residual:
    return Residual(
        LayerNorm2d(width),
        conv(width, wide),
        Residual(depthwise(wide)),
        nn.GELU(),
        conv(wide, width),
    )
