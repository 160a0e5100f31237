"""Channel and spatial attention, shared by several comparison models."""

import torch
from torch import Tensor, nn


class ChannelGate(nn.Module):
    """Squeeze-and-excitation weights or, with the maximum too, CBAM's."""

    def __init__(self, channels: int, with_maximum: bool = True) -> None:
        super().__init__()
        narrow = max(1, channels // 16)
        self.with_maximum = with_maximum
        self.excite = nn.Sequential(
            nn.Linear(channels, narrow, bias=False),
            nn.ReLU(),
            nn.Linear(narrow, channels, bias=False),
        )

    def forward(self, features: Tensor) -> Tensor:
        scores = self.excite(features.mean((2, 3)))
        if self.with_maximum:
            scores = scores + self.excite(features.amax((2, 3)))
        return features * scores.sigmoid()[..., None, None]


class SpatialGate(nn.Module):
    def __init__(self, bias: bool = False, norm: bool = False) -> None:
        super().__init__()
        self.score = nn.Conv2d(2, 1, 7, padding=3, bias=bias)
        self.norm = nn.BatchNorm2d(1) if norm else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        summary = torch.stack([features.amax(1), features.mean(1)], dim=1)
        return features * self.norm(self.score(summary)).sigmoid()


class SimAM(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        deviation = (features - features.mean((2, 3), keepdim=True)).square()
        positions = features.shape[2] * features.shape[3]
        variance = deviation.sum((2, 3), keepdim=True) / max(1, positions - 1)
        return features * (deviation / (4 * (variance + 1e-4)) + 0.5).sigmoid()
