"""Heads for what a photograph shows beside its grade."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models import finder
from funduscope.models.base import Outputs, Targets
from funduscope.models.grid import Cells, spread

WIDTH = 64
# A disc diameter and a little more, as a share of the field, and how softly that limit is drawn.
OEDEMA_REACH, OEDEMA_EDGE = 0.145, 0.012
LOSS_WEIGHTS = {"oedema": 0.7, "other": 1.0, "side": 0.3, "macula": 0.6}
FOVEA_WEIGHT = 0.15


class FindingHeads(nn.Module):
    """Oedema is the finder's bright lesions near the fovea, so its map is its whole evidence.

    With `skip_rim`, the field's outermost cells count towards other disease in training alone.
    They take up what a source's frame gives away, which means nothing on another camera.
    """

    def __init__(self, names: Sequence[str], channels: int, skip_rim: bool) -> None:
        super().__init__()
        if not set(names) <= set(LOSS_WEIGHTS) or len(set(names)) < len(names):
            raise ValueError(f"findings are chosen, once each, from {list(LOSS_WEIGHTS)}")
        self.names, self.skip_rim = tuple(names), skip_rim
        self.entry = _layer(channels + 4, WIDTH, 1)
        self.wider = nn.ModuleList(_layer(WIDTH, WIDTH, 3, dilation) for dilation in (1, 3, 5))
        self.fovea, self.exudate = nn.Conv2d(WIDTH, 1, 1), nn.Conv2d(WIDTH, 1, 1)
        # With no fovea among the labels, it then stays at the middle of the field.
        nn.init.zeros_(self.fovea.weight)
        self.view = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2))
        self.other = nn.Sequential(
            _layer(channels, 3 * WIDTH, 1), nn.Dropout2d(0.1), nn.Conv2d(3 * WIDTH, 1, 1)
        )

    def forward(
        self, cells: Cells, lesion_logits: Tensor, colour: Tensor, inside: Tensor
    ) -> Outputs:
        shares = cells.shares(inside)
        features = self.entry(torch.cat([cells.features, _light(cells, colour, shares)], dim=1))
        for layer in self.wider:
            features = features + layer(features)
        disease = self.other(cells.features).float()
        with torch.autocast(inside.device.type, enabled=False):
            features, side = features.float(), inside.shape[-1]
            places = torch.cartesian_prod(cells.centres(2), cells.centres(3)).flip(1) / side
            fovea_logits = (self.fovea(features) + (shares + 1e-12).log()).flatten(1)
            # Sharpened, so that a faint second guess does not pull the place aside.
            attention = (2 * fovea_logits.detach()).softmax(1)
            fovea = attention @ places
            at_fovea = (features.flatten(2) * attention[:, None]).sum(2)
            view = self.view(torch.cat([(features * shares).sum((2, 3)), at_fovea], dim=1))
            exudates = self._exudates(features, lesion_logits, fovea, side)
            counted = _without_rim(shares) if self.skip_rim and not self.training else shares
            logits = {
                "oedema": 2 * (exudates.sum((1, 2, 3)) + 0.02).log(),
                "other": (disease + (counted + 1e-12).log()).flatten(1).logsumexp(1),
                "side": view[:, 0],
                "macula": view[:, 1],
            }
            outputs = {
                "findings": torch.stack([logits[name] for name in self.names], dim=1),
                "fovea": fovea,
                "fovea_logits": fovea_logits,
                "fovea_places": places,
            }
            if "oedema" in self.names:
                grid = spread(exudates, (side, side), finder.STRIDE, finder.FIRST_CENTRE)
                outputs["oedema_map"] = grid[:, 0]
            return outputs

    def _exudates(
        self, features: Tensor, lesion_logits: Tensor, fovea: Tensor, side: int
    ) -> Tensor:
        """On the finder's cells. Context weighs each find, as drusen are bright too."""
        weight = functional.interpolate(
            self.exudate(features), lesion_logits.shape[2:], mode="bilinear"
        )
        steps = Cells(lesion_logits, finder.FIRST_CENTRE, finder.STRIDE).centres(2) / side
        across, down = ((steps - fovea[:, axis, None]) ** 2 for axis in (0, 1))
        distance = (down[:, None, :, None] + across[:, None, None, :]).sqrt()
        near = ((OEDEMA_REACH - distance) / OEDEMA_EDGE).sigmoid()
        bright = lesion_logits[:, finder.KINDS.index("bright"), None]
        return (bright + weight).sigmoid() * near

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        assert targets.findings is not None and targets.fovea is not None
        errors = functional.binary_cross_entropy_with_logits(
            outputs["findings"], targets.findings.nan_to_num(), reduction="none"
        )
        weights = errors.new_tensor([LOSS_WEIGHTS[name] for name in self.names])
        total = (errors * weights * targets.findings.isfinite()).sum(1).mean()
        logits, places = outputs["fovea_logits"], outputs["fovea_places"]
        pitch = places[1, 0] - places[0, 0]
        distance = torch.cdist(targets.fovea.nan_to_num(-1), places) / pitch
        # A fovea that is unknown, or off the fundus, is near no cell that counts.
        nearness = (-2 * distance**2).exp() * (logits > -20)
        wanted = nearness / nearness.sum(1, keepdim=True).clamp(min=0.5)
        return total - FOVEA_WEIGHT * (wanted * logits.log_softmax(1)).sum(1).mean()


def _layer(channels: int, width: int, kernel: int, dilation: int = 1) -> nn.Module:
    padding = dilation * (kernel // 2)
    convolution = nn.Conv2d(channels, width, kernel, 1, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU())


def _without_rim(shares: Tensor) -> Tensor:
    outside = functional.pad((shares == 0).float(), (1, 1, 1, 1), value=1)
    return shares * (1 - functional.max_pool2d(outside, 3, stride=1))


def _light(cells: Cells, colour: Tensor, shares: Tensor) -> Tensor:
    """Each cell's log colour against the field's, and whether it is in the field."""
    small = functional.avg_pool2d(colour[..., ::4, ::4].float(), 3, stride=1, padding=1)
    for axis in (2, 3):
        nearest = (cells.centres(axis) / 4).long().clamp(max=small.shape[axis] - 1)
        small = small.index_select(axis, nearest)
    light, in_field = (small + 8).log(), (shares > 0).float()
    relative = (light - (light * shares).sum((2, 3), keepdim=True)) * in_field
    return 8 * torch.cat([relative, (1 - in_field) / 2], dim=1)
