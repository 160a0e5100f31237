"""STViT-Base, the super-token transformer."""

import numpy as np
import torch
from timm.layers import DropPath, LayerNorm2d, LayerScale2d
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models.backbones import Pretrained
from funduscope.models.baselines.layers import (
    GlobalAttention,
    PooledClassifier,
    Residual,
    conv,
    depthwise,
)

# Width, blocks, heads and cell size; a cell size of 0 is plain attention with layer scale.
STAGES = ((96, 4, 2, 8), (192, 6, 3, 4), (384, 14, 6, 0), (512, 6, 8, 0))
STEM = ((3, 48, 2), (48, 48, 1), (48, 96, 2), (96, 96, 1))
DROP_PATH = 0.1


class _SuperTokenAttention(nn.Module):
    def __init__(self, width: int, heads: int, cell: int) -> None:
        super().__init__()
        self.cell, self.attention = cell, GlobalAttention(width, heads)

    def forward(self, features: Tensor) -> Tensor:
        (batch, width, height, across), cell = features.shape, self.cell
        padded = functional.pad(features, (0, -across % cell, 0, -height % cell))
        rows, columns = padded.shape[2] // cell, padded.shape[3] // cell
        # (batch, rows, columns, positions in the cell, channels)
        cells = padded.reshape(batch, width, rows, cell, columns, cell)
        cells = cells.permute(0, 2, 4, 3, 5, 1).flatten(3, 4)
        weights = (cells @ _gather(cells.mean(3)).mT * width**-0.5).softmax(-1).detach()
        tokens = _scatter(weights.mT @ cells) / (_scatter(weights.sum(3)[..., None]) + 1e-12)
        tokens = self.attention(tokens.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        mixed = (weights @ _gather(tokens)).unflatten(3, (cell, cell)).permute(0, 5, 1, 3, 2, 4)
        return mixed.reshape(padded.shape)[..., :height, :across]


def _neighbours(grid: Tensor) -> np.ndarray:
    """The numbers of the 3 x 3 cells around each. Beyond the edge is one more cell, of zeros.

    As constant indices, these export in a few steps, where shifted copies take hundreds.
    """
    rows, columns = grid.shape[1:3]
    numbers = np.arange(rows * columns).reshape(rows, columns)
    padded = np.pad(numbers, 1, constant_values=numbers.size)
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(rows, columns, 9).copy()


def _gather(tokens: Tensor) -> Tensor:
    cells = functional.pad(tokens.flatten(1, 2), (0, 0, 0, 1))
    return cells[:, torch.from_numpy(_neighbours(tokens))]


def _scatter(parts: Tensor) -> Tensor:
    """Sum what each cell's neighbours send it: the transpose of `_gather`."""
    sent = functional.pad(parts.flatten(1, 3), (0, 0, 0, 9))
    return sent[:, torch.from_numpy(9 * _neighbours(parts)[..., ::-1] + np.arange(9))].sum(3)


class STViT(PooledClassifier):
    def __init__(self, num_classes: int, pretrained: Pretrained = False) -> None:
        layers: list[nn.Module] = []
        for channels, width, stride in STEM:
            layers += [conv(channels, width, 3, stride), nn.GELU(), nn.BatchNorm2d(width)]
        depth, done, channels = sum(stage[1] for stage in STAGES), 0, 96
        for width, blocks, heads, cell in STAGES:
            if width != channels:
                layers += [conv(channels, width, 3, 2), nn.BatchNorm2d(width)]
            for index in range(done, done + blocks):
                layers += _block(width, heads, cell, DROP_PATH * index / (depth - 1))
            done, channels = done + blocks, width
        layers += [conv(channels, 1024), nn.BatchNorm2d(1024), nn.SiLU()]
        super().__init__(nn.Sequential(*layers), 1024, num_classes, pretrained)


def _block(width: int, heads: int, cell: int, drop: float) -> list[nn.Module]:
    def ending() -> list[nn.Module]:
        return [DropPath(drop)] if cell else [LayerScale2d(width, 1e-6), DropPath(drop)]

    mixer = _SuperTokenAttention(width, heads, cell) if cell else GlobalAttention(width, heads)
    mlp = (
        conv(width, 4 * width),
        nn.GELU(),
        Residual(depthwise(4 * width)),
        conv(4 * width, width),
    )
    return [
        Residual(depthwise(width)),
        Residual(LayerNorm2d(width), mixer, *ending()),
        Residual(nn.BatchNorm2d(width), *mlp, *ending()),
    ]
