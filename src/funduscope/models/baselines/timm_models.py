"""timm's own classifiers."""

from typing import Any

import torch
from timm.models import VisionTransformer
from torch import Tensor, nn

from funduscope.models.backbones import Pretrained, timm_model
from funduscope.models.base import Classifier, Outputs


class TimmClassifier(Classifier):
    def __init__(
        self, num_classes: int, pretrained: Pretrained, backbone: str, size: int | None = None
    ) -> None:
        super().__init__()
        sizing = {"img_size": size} if size else {}
        self.network: Any = timm_model(backbone, pretrained, num_classes=num_classes, **sizing)
        if isinstance(self.network, VisionTransformer):
            # After the last block only the class token matters, so patches are read before it.
            self.network.blocks[-1].register_forward_pre_hook(self._tap_patches)

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        last = self.network.forward_features(images)
        if getattr(self.network, "output_fmt", None) == "NHWC":
            last = self.tap(last.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        elif last.ndim == 4:
            last = self.tap(last)
        features = self.network.forward_head(last, pre_logits=True)
        return {"logits": self.network.forward_head(last), "features": features}

    def _tap_patches(self, _: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
        prefix, grid = self.network.num_prefix_tokens, self.network.patch_embed.grid_size
        patches = self.tap(inputs[0][:, prefix:].mT.unflatten(2, grid))
        return torch.cat([inputs[0][:, :prefix], patches.flatten(2).mT], dim=1)
