"""The joined model: paper 2's evidence maps, summed into paper 1's opinions and fused."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models import opinions
from funduscope.models.attention import described_block
from funduscope.models.backbones import Pretrained, Stages
from funduscope.models.base import Classifier, Outputs, Targets
from funduscope.models.grid import GRID_STRIDE, spread
from funduscope.models.joined_losses import lesion_loss, map_entropy, ordinal_loss

HEAD_STRIDES = {"local": 8, "regional": 16, "context": 32}
# Keeps exp() finite. One cell can still outweigh a whole healthy retina.
MAX_LOG_DENSITY = 12.0


class JoinedModel(Classifier):
    map_kind = "evidence"
    weights: Tensor

    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = False,
        backbone: str = "efficientnet_lite0",
        heads: Sequence[str] = tuple(HEAD_STRIDES),
        attention: bool = True,
        window: int = 8,
        dropout: float = 0.1,
        kl_weight: float = 0.02,
        sparsity: float = 0.02,
        lesion_weight: float = 0.5,
    ) -> None:
        super().__init__()
        if not heads or not set(heads) <= set(HEAD_STRIDES):
            raise ValueError(f"heads are chosen from {list(HEAD_STRIDES)}")
        self.head_names = tuple(name for name in HEAD_STRIDES if name in heads)
        self.strides = [HEAD_STRIDES[name] for name in self.head_names]
        self.backbone = Stages(backbone, self.strides, pretrained)
        self.necks = nn.ModuleList(
            _neck(name, width, window if attention else None, dropout)
            for name, width in zip(self.head_names, self.backbone.widths, strict=True)
        )
        self.classifiers = nn.ModuleList(
            _evidence_layer(_neck_width(name), num_classes) for name in self.head_names
        )
        self.register_buffer(
            "weights", opinions.fusion_weights(len(self.strides), "equal"), persistent=False
        )
        self.kl_weight, self.sparsity, self.lesion_weight = kl_weight, sparsity, lesion_weight

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        if inside is None:
            inside = torch.ones_like(images[:, :1])
        stages = self.backbone(images)
        stages[-1] = self.tap(stages[-1])
        features = [neck(stage) for neck, stage in zip(self.necks, stages, strict=True)]
        with torch.autocast(images.device.type, enabled=False):
            shares = [
                self._cell_shares(inside, stride, stage)
                for stride, stage in zip(self.strides, stages, strict=True)
            ]
            head_maps = torch.stack(
                [
                    self._head_map(head, features[head].float(), share, inside)
                    for head, share in enumerate(shares)
                ],
                dim=1,
            )
            maps = (head_maps * self.weights[:, None, None, None]).sum(1)
            evidence = maps.sum((-1, -2))
            means = [
                (stage * share).sum((2, 3)) for stage, share in zip(stages, shares, strict=True)
            ]
            return {
                "logits": evidence.log1p(),
                "evidence": evidence,
                "head_evidence": head_maps.sum((-1, -2)),
                "maps": maps,
                "head_maps": head_maps,
                "features": torch.cat(means, dim=1),
            }

    def _cell_shares(self, inside: Tensor, stride: int, stage: Tensor) -> Tensor:
        """Only cells centred on the fundus count, so that the frame's shape gives no evidence."""
        first = int(self.backbone.first_centre(stride))
        seen = functional.pad(inside, (0, stride, 0, stride))[..., first::stride, first::stride]
        seen = seen[..., : stage.shape[2], : stage.shape[3]]
        return seen / seen.sum((2, 3), keepdim=True).clamp(min=1)

    def _head_map(self, head: int, features: Tensor, shares: Tensor, inside: Tensor) -> Tensor:
        stride, scores = self.strides[head], self.classifiers[head](features)
        density = (MAX_LOG_DENSITY - functional.softplus(MAX_LOG_DENSITY - scores)).exp()
        size = (inside.shape[2], inside.shape[3])
        return spread(density * shares, size, stride, self.backbone.first_centre(stride))

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        labels, heads, fused = targets.labels, outputs["head_evidence"], outputs["evidence"]
        kl_weight = self.kl_weight * min(1.0, 3 * targets.epoch / targets.epochs)
        # Cross-entropy on log evidence plays the part of Eq. 8's branch terms. It also
        # revives a head whose evidence has fallen to nothing.
        scores = (torch.cat([heads, fused[:, None]], dim=1) + 1e-6).log()
        every_label = labels[:, None].expand(scores.shape[:2])
        total = functional.cross_entropy(scores.transpose(1, 2), every_label)
        total = total + opinions.trusted_loss(heads, fused, labels, kl_weight).mean() / (
            2 * scores.shape[1]
        )
        if not targets.ordered:
            return total
        total = total + ordinal_loss(scores, every_label)
        total = total + self.sparsity * (map_entropy(outputs["maps"]) * (labels > 0)).mean()
        if targets.lesions is not None:
            for head, name in enumerate(self.head_names):
                if name != "context":
                    reach = self.strides[head] // GRID_STRIDE
                    maps = outputs["head_maps"][:, head]
                    total = total + self.lesion_weight * lesion_loss(maps, targets.lesions, reach)
        return total


def _neck_width(head: str) -> int:
    return 64 if head == "local" else 128


def _neck(head: str, channels: int, window: int | None, dropout: float) -> nn.Module:
    width = _neck_width(head)
    kernel = 3 if head == "local" else 1
    layers: list[nn.Module] = [nn.Conv2d(channels, width, kernel, padding=kernel // 2), nn.ReLU()]
    if head == "context" and window:
        layers.append(described_block(width, window, dropout))
    return nn.Sequential(*layers, nn.Dropout2d(dropout))


def _evidence_layer(channels: int, num_classes: int) -> nn.Conv2d:
    layer = nn.Conv2d(channels, num_classes, 1)
    # Small weights keep the exponential near 1 at the start.
    nn.init.normal_(layer.weight, std=0.01)
    return layer
