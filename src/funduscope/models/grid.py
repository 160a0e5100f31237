"""Put maps of any stride onto one even grid over the image, keeping their sums."""

from typing import NamedTuple

import torch
from torch import Tensor

GRID_STRIDE = 8


class Cells(NamedTuple):
    """What a head reads, and where its cells lie in the image."""

    features: Tensor
    first_centre: float
    pitch: float

    def centres(self, axis: int) -> Tensor:
        steps = torch.arange(self.features.shape[axis], device=self.features.device)
        return steps * self.pitch + self.first_centre

    def shares(self, inside: Tensor) -> Tensor:
        """Only cells centred on the fundus count, so that the frame's shape gives no evidence."""
        for axis in (2, 3):
            pixels = self.centres(axis).long().clamp(max=inside.shape[axis] - 1)
            inside = inside.index_select(axis, pixels)
        return inside / inside.sum((2, 3), keepdim=True).clamp(min=1)


def spread(maps: Tensor, size: tuple[int, int], stride: float, first_centre: float) -> Tensor:
    """Share each cell's value among the grid cells around the centre of its receptive field.

    A plain resize would misplace a padded network's cells by half a stride.
    """
    down, across = (
        _shares(cells, pixels, stride, first_centre, maps.device)
        for cells, pixels in zip(maps.shape[-2:], size, strict=True)
    )
    with torch.autocast(maps.device.type, enabled=False):
        return down @ maps @ across.T


def _shares(
    cells: int, pixels: int, stride: float, first_centre: float, device: torch.device
) -> Tensor:
    steps = pixels // GRID_STRIDE
    centres = torch.arange(cells, device=device) * stride + first_centre
    grid = (torch.arange(steps, device=device) + 0.5) * (pixels / steps)
    reach = max(stride, GRID_STRIDE)
    shares = (1 - (grid[:, None] - centres).abs() / reach).clamp(min=0)
    return shares / shares.sum(0)
