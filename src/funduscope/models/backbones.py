"""timm networks as sources of feature maps."""

from collections.abc import Sequence
from typing import Any

import timm
from timm.layers import Conv2dSame
from timm.models import load_state_dict
from torch import Tensor, nn
from torch.nn import functional

from funduscope.errors import FunduscopeError

Pretrained = bool | str
"""True for timm's published weights, or the path of a weights file."""


def timm_model(name: str, pretrained: Pretrained, **options: Any) -> Any:
    if not timm.is_model(name):
        raise FunduscopeError(f"timm has no backbone named {name!r}")
    if isinstance(pretrained, str):
        options["pretrained_cfg_overlay"] = {"file": pretrained}
    try:
        return timm.create_model(name, pretrained=bool(pretrained), **options)
    except Exception as error:  # The hub client and the loaders share no base error.
        if not pretrained:
            raise
        raise FunduscopeError(
            f"The pretrained weights of {name} could not be loaded ({type(error).__name__}). "
            "Go online so that timm can fetch them, give a weights file as `pretrained: FILE`, "
            "choose another backbone, or ask for a random start with `pretrained: false`."
        ) from error


def load_weights(network: nn.Module, name: str, pretrained: Pretrained) -> None:
    """For a network that timm does not have. A file's classifier, if any, is left out."""
    if pretrained is True:
        raise FunduscopeError(
            f"There are no published weights that {name} can fetch. Give a weights file as "
            "`pretrained: FILE`, or ask for a random start with `pretrained: false`."
        )
    if not pretrained:
        return
    try:
        weights = load_state_dict(pretrained, weights_only=True)
        missing, _ = network.load_state_dict(weights, strict=False)
    except Exception as error:  # The two loaders share no base error.
        raise FunduscopeError(f"{pretrained} holds no weights for {name}: {error}") from error
    if missing:
        raise FunduscopeError(f"{pretrained} lacks weights that {name} needs: {missing[0]}, ...")


class Stages(nn.Module):
    """A backbone's feature maps at the given strides, channels first."""

    def __init__(
        self, name: str, strides: Sequence[int], pretrained: Pretrained, **options: Any
    ) -> None:
        super().__init__()
        # Every supported backbone ends at stride 32 and halves its map at each stage.
        stages = [-(32 // stride).bit_length() for stride in strides]
        self.network = timm_model(
            name, pretrained, features_only=True, out_indices=stages, **options
        )
        if self.network.feature_info.reduction() != list(strides):
            raise FunduscopeError(f"{name} has no feature maps at strides {list(strides)}")
        self.widths: list[int] = self.network.feature_info.channels()
        self.channels_last = getattr(self.network, "output_fmt", None) == "NHWC"
        self.stem = _stem_kind(self.network)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.network(images)
        if not self.channels_last:
            return list(maps)
        # Swin's stages end without a norm, and their few huge values would swamp a head.
        return [
            functional.layer_norm(stage_map, stage_map.shape[-1:]).permute(0, 3, 1, 2)
            for stage_map in maps
        ]

    def first_centre(self, stride: int) -> float:
        """Where the first cell's receptive field is centred, in pixels from the image's edge."""
        return {"padded": 0.5, "patches": stride / 2, "same": stride - 0.5}[self.stem]


class PatchStages(nn.Module):
    """A plain vision transformer as `Stages`: blocks at even steps, resampled to each stride."""

    PATCH, USUAL_SIZE = 16, 640

    def __init__(self, name: str, strides: Sequence[int], pretrained: Pretrained) -> None:
        super().__init__()
        self.network = timm_model(
            name,
            pretrained,
            num_classes=0,
            patch_size=self.PATCH,
            img_size=self.USUAL_SIZE,
            dynamic_img_size=True,
        )
        depth = len(self.network.blocks)
        self.blocks = [depth * {8: 1, 16: 2, 32: 3}[stride] // 3 - 1 for stride in strides]
        self.strides, self.widths = strides, [self.network.embed_dim] * len(strides)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.network.forward_intermediates(
            images, self.blocks, norm=True, intermediates_only=True
        )
        return [
            functional.avg_pool2d(stage_map, stride // self.PATCH)
            if stride > self.PATCH
            else functional.interpolate(stage_map, scale_factor=self.PATCH / stride)
            for stage_map, stride in zip(maps, self.strides, strict=True)
        ]

    def first_centre(self, stride: int) -> float:
        return stride / 2


def stages_of(name: str, strides: Sequence[int], pretrained: Pretrained) -> Stages | PatchStages:
    return (PatchStages if name.startswith("vit_") else Stages)(name, strides, pretrained)


def _stem_kind(network: nn.Module) -> str:
    first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
    if isinstance(first, Conv2dSame):
        return "same"
    return "patches" if first.kernel_size == first.stride else "padded"
