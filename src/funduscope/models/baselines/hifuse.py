"""HiFuse-Tiny: a local branch, a global branch, and a third that fuses them."""

import torch
from timm.layers import LayerNorm2d
from timm.models.swin_transformer import (
    PatchMerging,
    WindowAttention,
    window_partition,
    window_reverse,
)
from torch import Tensor, nn

from funduscope.models.backbones import Pretrained
from funduscope.models.baselines.layers import PooledClassifier, Residual, conv, depthwise
from funduscope.models.gates import ChannelGate, SpatialGate

WIDTHS = (96, 192, 384, 768)
WINDOW, SHIFT = 7, 3


class _GlobalBlock(nn.Module):
    """Channels last."""

    def __init__(self, channels: int, shift: int) -> None:
        super().__init__()
        self.shift = shift
        self.norm = nn.LayerNorm(channels)
        self.attention = WindowAttention(channels, channels // 32, window_size=WINDOW)
        self.mix = nn.Sequential(nn.Linear(channels, channels), nn.GELU())

    def forward(self, features: Tensor) -> Tensor:
        _, height, width, channels = features.shape
        rolled = self.norm(features).roll((-self.shift, -self.shift), (1, 2))
        mask = self._mask(height, width).to(rolled) if self.shift else None
        mixed = self.attention(_windows(rolled), mask).reshape(-1, WINDOW, WINDOW, channels)
        mixed = window_reverse(mixed, (WINDOW, WINDOW), height, width)
        return features + self.mix(mixed.roll((self.shift, self.shift), (1, 2)))

    def _mask(self, height: int, width: int) -> Tensor:
        """Keeps apart positions that only the roll brought together."""
        rows, columns = (torch.arange(side) >= side - self.shift for side in (height, width))
        zones = _windows((2 * rows[:, None] + columns)[None, ..., None])
        return (zones != zones.mT) * -100.0


def _windows(features: Tensor) -> Tensor:
    return window_partition(features.contiguous(), (WINDOW, WINDOW)).flatten(1, 2)


class _Fusion(nn.Module):
    def __init__(self, width: int, first: bool) -> None:
        super().__init__()
        wide, joined = 3 * width, (2 if first else 3) * width
        self.local_in = nn.Sequential(conv(width, width), nn.BatchNorm2d(width))
        self.global_in = nn.Sequential(conv(width, width), nn.BatchNorm2d(width))
        if not first:
            self.carry = nn.Sequential(
                conv(width // 2, width), nn.BatchNorm2d(width), nn.ReLU(), nn.AvgPool2d(2)
            )
        self.merge = nn.Sequential(
            LayerNorm2d(joined), conv(joined, width), nn.BatchNorm2d(width), nn.GELU()
        )
        self.spatial_gate, self.channel_gate = SpatialGate(norm=True), ChannelGate(width)
        # The 3 x 3 layer is dense in the source, and the published count depends on that.
        self.refine = nn.Sequential(
            LayerNorm2d(wide), Residual(conv(wide, wide, 3, bias=False), nn.GELU()),
            nn.BatchNorm2d(wide), conv(wide, 4 * wide, bias=False), nn.GELU(),
            conv(4 * wide, width, bias=False), nn.BatchNorm2d(width),
        )  # fmt: skip

    def forward(self, local: Tensor, broad: Tensor, previous: Tensor | None) -> Tensor:
        carried = [] if previous is None else [self.carry(previous)]
        merged = self.merge(torch.cat([*carried, self.local_in(local), self.global_in(broad)], 1))
        gated = torch.cat([self.channel_gate(broad), self.spatial_gate(local), merged], 1)
        return self.refine(gated) + sum(carried)


class _Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.local_stages, self.global_stages = nn.ModuleList(), nn.ModuleList()
        self.global_stem = _stem()
        self.fusions = nn.ModuleList(_Fusion(width, width == WIDTHS[0]) for width in WIDTHS)
        for width in WIDTHS:
            local_entry, global_entry = _stem(), nn.Sequential()
            if width != WIDTHS[0]:
                local_entry = nn.Sequential(LayerNorm2d(width // 2), conv(width // 2, width, 2, 2))
                global_entry = nn.Sequential(PatchMerging(width // 2))
            blocks = (
                Residual(depthwise(width), LayerNorm2d(width), conv(width, width), nn.GELU())
                for _ in range(2)
            )
            self.local_stages.append(nn.Sequential(local_entry, *blocks))
            self.global_stages.append(
                nn.Sequential(global_entry, _GlobalBlock(width, 0), _GlobalBlock(width, SHIFT))
            )

    def forward(self, images: Tensor) -> Tensor | None:
        local, broad, fused = images, self.global_stem(images).permute(0, 2, 3, 1), None
        for local_stage, global_stage, fusion in zip(
            self.local_stages, self.global_stages, self.fusions, strict=True
        ):
            local, broad = local_stage(local), global_stage(broad)
            fused = fusion(local, broad.permute(0, 3, 1, 2), fused)
        return fused


class HiFuse(PooledClassifier):
    def __init__(self, num_classes: int, pretrained: Pretrained = False, size: int = 224) -> None:
        if size % 224:
            raise ValueError("its windows need a size that is a multiple of 224")
        super().__init__(_Trunk(), WIDTHS[-1], num_classes, pretrained, norm=True)


def _stem() -> nn.Sequential:
    return nn.Sequential(conv(3, WIDTHS[0], 4, 4), LayerNorm2d(WIDTHS[0]))
