"""Grad-CAM, from Captum: the comparison for evidence maps, and the map of models without one."""

import numpy as np
import torch
from captum.attr import LayerGradCam

from funduscope.models.normalise import PixelModel


class GradCam:
    def __init__(self, model: PixelModel, classes: int) -> None:
        self.model, self.classes = model, classes
        self.method = LayerGradCam(self._logits, model.classifier.tap)

    def _logits(self, images: torch.Tensor, inside: torch.Tensor) -> torch.Tensor:
        return self.model.classifier(images, inside)["logits"]

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        images, inside = self.model.normalise(torch.from_numpy(pixels)[None])
        maps = [
            self.method.attribute(images, target, (inside,), relu_attributions=True)
            for target in range(self.classes)
        ]
        return np.stack([layer.detach().numpy()[0, 0] for layer in maps])  # type: ignore[union-attr]
