"""The joined model: paper 2's evidence maps, summed into paper 1's opinions and fused."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.models import finder as lesion_finder
from funduscope.models import opinions
from funduscope.models.attention import described_block
from funduscope.models.backbones import Pretrained, stages_of
from funduscope.models.base import Classifier, Outputs, Targets
from funduscope.models.finder import LesionFinder, SecondOpinion, finder_loss, lesion_strength
from funduscope.models.findings import FindingHeads
from funduscope.models.grid import GRID_STRIDE, Cells, spread
from funduscope.models.joined_losses import lesion_loss, map_entropy, ordinal_loss, stray_evidence

HEAD_STRIDES = {"local": 8, "regional": 16, "context": 32}
# Keeps exp() finite. One cell can still outweigh a whole healthy retina.
MAX_LOG_DENSITY = 12.0
FINDER_WEIGHT = 3.0
# What a cell with no find, and a sure find, keep of a coarse head's disease evidence. The first
# leaves room for signs that the finder does not know.
GATE_SHUT, GATE_OPEN = 0.01, 2.0


class JoinedModel(Classifier):
    """With `finder`, the local head reads the lesion finder, and every head reads its finds.

    With `second_opinion`, the backbone corrects the finds. With `gated`, the coarse heads say how
    much a find counts, and the finder says where.
    """

    map_kind = "evidence"
    weights: Tensor

    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = False,
        backbone: str = "efficientnet_lite0",
        backbone_scale: float = 1.0,
        finder: bool = False,
        second_opinion: bool = False,
        gated: bool = False,
        findings: Sequence[str] = (),
        skip_rim: bool = False,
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
        if finder and "local" not in heads:
            raise ValueError("the finder needs the local head")
        if (second_opinion or gated or findings) and not (finder and "context" in heads):
            raise ValueError("second_opinion, gated and findings need the finder and `context`")
        if not 0 < backbone_scale <= 1:
            raise ValueError("backbone_scale lies above 0, and is at most 1")
        self.head_names = tuple(name for name in HEAD_STRIDES if name in heads)
        self.strides = [HEAD_STRIDES[name] for name in self.head_names]
        del self.strides[: finder and not second_opinion]
        self.backbone = stages_of(backbone, self.strides, pretrained) if self.strides else None
        self.finder = LesionFinder() if finder else None
        stages = self.backbone.widths if self.backbone else []
        self.second_opinion = SecondOpinion(stages) if second_opinion else None
        self.findings = FindingHeads(findings, stages[-1], skip_rim) if findings else None
        self.finding_names, self.gated = tuple(findings), gated
        widths = [lesion_finder.WIDTH] * finder + stages[second_opinion:]
        lesion_channels = len(lesion_finder.KINDS) * finder
        self.necks = nn.ModuleList(
            _neck(name, width, lesion_channels, window if attention else None, dropout)
            for name, width in zip(self.head_names, widths, strict=True)
        )
        self.classifiers = nn.ModuleList(
            _evidence_layer(name, lesion_channels, num_classes) for name in self.head_names
        )
        self.register_buffer(
            "weights", opinions.fusion_weights(len(widths), "equal"), persistent=False
        )
        self.backbone_scale = backbone_scale
        self.kl_weight, self.sparsity, self.lesion_weight = kl_weight, sparsity, lesion_weight

    def forward(self, images: Tensor, inside: Tensor | None = None) -> Outputs:
        if inside is None:
            inside = torch.ones_like(images[:, :1])
        return self.read_evidence(*self.extract_features(images, inside), inside)

    def extract_features(self, images: Tensor, inside: Tensor) -> tuple[list[Cells], Outputs]:
        """Everything before the heads: each one's cells, and the finder's outputs."""
        grids, found = self._backbone_cells(images), {}
        if self.finder:
            features, lesion_logits = self.finder(images, inside)
            if self.second_opinion:
                lesion_logits = lesion_logits + self.second_opinion(
                    features, [grid.features for grid in grids]
                )
                grids = grids[1:]
            found = {"lesion_logits": lesion_logits, "green": images[:, 1:2]}
            grids.insert(0, Cells(features, lesion_finder.FIRST_CENTRE, lesion_finder.STRIDE))
        grids[-1] = grids[-1]._replace(features=self.tap(grids[-1].features))
        if self.findings:
            found["scene"] = grids[-1].features
        return grids, found

    def read_evidence(self, grids: Sequence[Cells], found: Outputs, inside: Tensor) -> Outputs:
        read = [
            self._read(head, cells, found.get("lesion_logits")) for head, cells in enumerate(grids)
        ]
        with torch.autocast(inside.device.type, enabled=False):
            size, head_maps, means = (inside.shape[2], inside.shape[3]), [], []
            for cells, features, classifier in zip(grids, read, self.classifiers, strict=True):
                scores, shares = classifier(features.float()), cells.shares(inside)
                density = (MAX_LOG_DENSITY - functional.softplus(MAX_LOG_DENSITY - scores)).exp()
                head_maps.append(spread(density * shares, size, cells.pitch, cells.first_centre))
                means.append((cells.features * shares).sum((2, 3)))
            if self.gated:
                gate = _gate(found["lesion_logits"], size, head_maps[0].shape[1])
                head_maps[1:] = [head_map * gate for head_map in head_maps[1:]]
            stacked = torch.stack(head_maps, dim=1)
            maps = (stacked * self.weights[:, None, None, None]).sum(1)
            evidence = maps.sum((-1, -2))
            return found | {
                "logits": evidence.log1p(),
                "evidence": evidence,
                "head_evidence": stacked.sum((-1, -2)),
                "maps": maps,
                "head_maps": stacked,
                "features": torch.cat(means, dim=1),
            }

    def with_findings(self, outputs: Outputs, colour: Tensor, inside: Tensor) -> Outputs:
        if not self.findings:
            return outputs
        cells = self._cells(outputs["scene"], self.strides[-1])
        return outputs | self.findings(cells, outputs["lesion_logits"], colour, inside)

    def _backbone_cells(self, images: Tensor) -> list[Cells]:
        if not self.backbone:
            return []
        scale = self.backbone_scale
        if scale < 1:
            # As a size, since runtimes round a scale in different ways.
            size = [int(side * scale) for side in images.shape[2:]]
            images = functional.interpolate(images, size, mode="bilinear")
        return list(map(self._cells, self.backbone(images), self.strides))

    def _cells(self, stage: Tensor, stride: int) -> Cells:
        assert self.backbone
        scale = self.backbone_scale
        return Cells(stage, self.backbone.first_centre(stride) / scale, stride / scale)

    def _read(self, head: int, cells: Cells, lesion_logits: Tensor | None) -> Tensor:
        if lesion_logits is None:
            return self.necks[head](cells.features)
        strength = lesion_strength(lesion_logits, (cells.centres(2), cells.centres(3)), cells.pitch)
        features = self.necks[head](torch.cat([cells.features, strength / 4], dim=1))
        return torch.cat([features, strength], dim=1)

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        total = self.findings.loss(outputs, targets) if self.findings else torch.zeros(())
        if (graded := targets.labels >= 0).any():
            total = total + self._grade_loss(outputs, targets, graded) * graded.float().mean()
        if targets.ordered and targets.lesions is not None:
            total = total + self._mask_loss(outputs, targets.lesions, targets.labels)
        return total

    def _grade_loss(self, outputs: Outputs, targets: Targets, graded: Tensor) -> Tensor:
        labels = targets.labels[graded]
        heads, fused, maps = (outputs[key][graded] for key in ("head_evidence", "evidence", "maps"))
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
        return total + self.sparsity * (map_entropy(maps) * (labels > 0)).mean()

    def _mask_loss(self, outputs: Outputs, lesions: Tensor, labels: Tensor) -> Tensor:
        total = torch.zeros(())
        if self.finder:
            total = FINDER_WEIGHT * finder_loss(
                outputs["lesion_logits"], outputs["green"], lesions, labels
            )
        if self.gated:
            return total + self.lesion_weight * stray_evidence(outputs["maps"], lesions)
        for head, name in enumerate(self.head_names):
            if name == "regional" or (name == "local" and not self.finder):
                maps, reach = outputs["head_maps"][:, head], HEAD_STRIDES[name] // GRID_STRIDE
                total = total + self.lesion_weight * lesion_loss(maps, lesions, reach)
        return total


def _gate(lesion_logits: Tensor, size: tuple[int, int], classes: int) -> Tensor:
    """A factor for each class and cell of the grid. Class 0, health, is not gated."""
    found = lesion_logits.sigmoid().amax(1, keepdim=True)
    found = spread(found, size, lesion_finder.STRIDE, lesion_finder.FIRST_CENTRE)
    disease = (GATE_SHUT + GATE_OPEN * found).expand(-1, classes - 1, -1, -1)
    return torch.cat([torch.ones_like(found), disease], dim=1)


def _neck_width(head: str) -> int:
    return 64 if head == "local" else 128


def _neck(
    head: str, channels: int, lesion_channels: int, window: int | None, dropout: float
) -> nn.Module:
    width = _neck_width(head)
    kernel = 3 if head == "local" and not lesion_channels else 1
    entry = nn.Conv2d(channels + lesion_channels, width, kernel, padding=kernel // 2)
    layers: list[nn.Module] = [entry, nn.ReLU()]
    if head == "context" and window:
        layers.append(described_block(width, window, dropout))
    return nn.Sequential(*layers, nn.Dropout2d(dropout))


def _evidence_layer(head: str, lesion_channels: int, num_classes: int) -> nn.Conv2d:
    layer = nn.Conv2d(_neck_width(head) + lesion_channels, num_classes, 1)
    # Small weights keep the exponential near 1 at the start.
    nn.init.normal_(layer.weight, std=0.01)
    if lesion_channels:
        # One sure lesion then starts with about a healthy retina's evidence, at any stride.
        gain = {"local": 0.9, "regional": 0.7, "context": 0.55}[head]
        layer.weight.data[1:, -lesion_channels:, 0, 0] = gain * torch.tensor([1.0, 0.6])
    return layer
