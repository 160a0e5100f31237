"""Paper 2's dual-resolution self-attention block."""

from collections.abc import Callable

import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn
from torch.nn import functional


class WindowAttention(nn.Module):
    """Single-head attention within square windows, as the paper describes it."""

    def __init__(self, channels: int, window: int) -> None:
        super().__init__()
        self.window = window
        self.qkv = nn.Conv2d(channels, 3 * channels, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        batch, channels, height, width = features.shape
        side = self.window
        rows, columns = -(-height // side), -(-width // side)

        def windows(grid: Tensor) -> Tensor:
            grid = functional.pad(grid, (0, columns * side - width, 0, rows * side - height))
            grid = grid.reshape(grid.shape[0], -1, rows, side, columns, side)
            return grid.permute(0, 2, 4, 3, 5, 1).flatten(3, 4).flatten(1, 2)

        query, key, value = windows(self.qkv(features)).chunk(3, dim=-1)
        padding = 1 - windows(features.new_ones(1, 1, height, width)).transpose(-1, -2)
        scores = query @ key.transpose(-1, -2) / channels**0.5 - 1e4 * padding
        mixed = (scores.softmax(-1) @ value).reshape(batch, rows, columns, side, side, channels)
        mixed = mixed.permute(0, 5, 1, 3, 2, 4).reshape(batch, channels, rows * side, -1)
        return mixed[..., :height, :width]


class StripAttention(nn.Module):
    """Attention within 1 x w strips, as the paper's authors coded it.

    With `mix_strips` (Conv-SA), Q, K and V mix all strips, so the block is not local.
    Without (FCL-SA), they mix the positions within a strip.
    """

    def __init__(self, positions: int, window: int, mix_strips: bool, scale: nn.Parameter) -> None:
        super().__init__()
        if positions % window:
            raise ValueError(f"a window of {window} does not divide {positions} positions")
        self.window, self.mix_strips, self.scale = window, mix_strips, scale
        width = positions // window if mix_strips else window
        self.qkv = nn.Linear(width, 3 * width, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        strips = features.flatten(2).unflatten(2, (-1, self.window))
        if self.mix_strips:
            parts = self.qkv(strips.transpose(2, 3)).transpose(2, 3).chunk(3, dim=2)
        else:
            parts = self.qkv(strips).chunk(3, dim=3)
        query, key, value = (part.permute(0, 2, 3, 1) for part in parts)
        cosines = functional.normalize(query, dim=-1) @ functional.normalize(key, dim=-1).mT
        mixed = (cosines * self.scale).softmax(-1) @ value
        return mixed.permute(0, 3, 1, 2).reshape(features.shape)


class GatedFeedForward(nn.Module):
    """The gated depthwise feed-forward network (GDFN)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        wide = 4 * channels
        self.expand = nn.Conv2d(channels, wide, 1, bias=False)
        self.mix = nn.Conv2d(wide, wide, 3, padding=1, groups=wide, bias=False)
        self.reduce = nn.Conv2d(wide // 2, channels, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        gate, signal = torch.chunk(self.mix(self.expand(features)), 2, dim=1)
        return self.reduce(functional.gelu(gate) * signal)


class DualResolutionAttention(nn.Module):
    """Attention at full and at half resolution, merged and refined.

    The factories take the reduction of the map that they serve: 1 or 2.
    """

    def __init__(
        self,
        channels: int,
        attention: Callable[[int], nn.Module],
        norm: Callable[[int], nn.Module],
        dropout: float,
    ) -> None:
        super().__init__()
        self.high = nn.Sequential(norm(1), attention(1))
        self.low = nn.Sequential(nn.MaxPool2d(2, ceil_mode=True), norm(2), attention(2))
        self.up = nn.ConvTranspose2d(channels, channels, 2, stride=2)
        self.project = nn.Sequential(
            nn.Conv2d(channels, channels, 1, bias=False), nn.Dropout(dropout)
        )
        self.norm = norm(1)
        self.refine = GatedFeedForward(channels)

    def forward(self, features: Tensor) -> Tensor:
        height, width = features.shape[-2:]
        low = self.up(self.low(features))[..., :height, :width]
        merged = self.norm(features + self.project(self.high(features) + low))
        return merged + self.refine(merged)


def described_block(channels: int, window: int, dropout: float = 0.1) -> DualResolutionAttention:
    return DualResolutionAttention(
        channels,
        attention=lambda _: WindowAttention(channels, window),
        norm=lambda _: LayerNorm2d(channels),
        dropout=dropout,
    )


def coded_block(
    channels: int, window: int, side: int, mix_strips: bool, dropout: float = 0.1
) -> DualResolutionAttention:
    """Its norms and mixing matrices fix the map's side, and so the size of the image."""
    scale = nn.Parameter(torch.tensor([channels**-0.5]))
    sides = {1: side, 2: -(-side // 2)}
    return DualResolutionAttention(
        channels,
        attention=lambda step: StripAttention(sides[step] ** 2, window, mix_strips, scale),
        norm=lambda step: nn.LayerNorm([sides[step], sides[step]]),
        dropout=dropout,
    )
