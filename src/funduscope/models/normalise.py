"""From prepared pixels to a network's input. This is exported with the network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.grading.bundle import CHANNEL_STATISTICS, Normalisation
from funduscope.models.base import Classifier, Outputs


def local_contrast(colour: Tensor, inside: Tensor) -> Tensor:
    """Each pixel relative to the colour around it, at one contrast for every photograph.

    This takes out most of what differs between cameras: tint, exposure and vignetting.
    """
    blur = _blur_matrix(colour.shape[-1], colour.device)
    around = blur.T @ colour @ blur / (blur.T @ inside @ blur + 1e-4)
    # The offset keeps noise in a nearly black channel from being blown up.
    gain = functional.interpolate(1 / (around + 20), colour.shape[-2:], mode="bilinear")
    relative = ((colour + 20) * gain - 1) * inside
    contrast = relative[:, 1:2].abs().sum((2, 3), keepdim=True) / (
        inside.sum((2, 3), keepdim=True) + 1
    )
    return (relative * (0.6 / (contrast + 0.004))).clamp(-6, 6)


def _blur_matrix(side: int, device: torch.device) -> Tensor:
    """Shrinks to about 64 cells and blurs. As a product, it runs faster than pooling does."""
    weights = functional.avg_pool1d(torch.eye(side, device=device), max(1, side // 64))
    for _ in range(2):
        weights = functional.avg_pool1d(weights, 5, stride=1, padding=2)
    return weights


class PixelModel(nn.Module):
    """A classifier that takes prepared pixels: bytes shaped (batch, side, side, 3)."""

    def __init__(self, classifier: Classifier, normalisation: Normalisation) -> None:
        super().__init__()
        self.classifier = classifier
        self.normalisation = normalisation

    def normalise(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        colour = pixels.permute(0, 3, 1, 2).float()
        inside = colour[:, 1:2].clamp(max=1)
        if self.normalisation == "local":
            return local_contrast(colour, inside), inside
        mean, std = (
            colour.new_tensor(values)[:, None, None]
            for values in CHANNEL_STATISTICS[self.normalisation]
        )
        return (colour / 255 - mean) / std, inside

    def forward(self, pixels: Tensor) -> Outputs:
        with torch.autocast(pixels.device.type, enabled=False):
            images, inside = self.normalise(pixels)
        outputs = self.classifier(images, inside)
        return self.classifier.with_findings(outputs, pixels.permute(0, 3, 1, 2), inside)
