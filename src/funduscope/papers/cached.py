"""Paper 1's ablations on frozen backbones: the features are computed once, the heads often."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from funduscope.datasets.items import Dataset
from funduscope.evaluation import metrics
from funduscope.models.base import Outputs, Targets
from funduscope.models.fusion import GATES, FusionHeads, FusionModel
from funduscope.models.normalise import PixelModel
from funduscope.photos.prepare import prepare_file
from funduscope.photos.read import read_bytes
from funduscope.storage import replacing
from funduscope.training import cpu
from funduscope.training.recipe import Recipe

SEEDS, EPOCHS, BATCH = 5, 20, 64
# The gates of stages 3 and 4 need some space to attend over.
GRIDS = (1, 1, 3, 3)
Features = Sequence[Sequence[Tensor]]
"""By branch, then by stage."""


def frozen_features(dataset: Dataset, recipe: Recipe, path: Path) -> Features:
    if not path.exists():
        features = _extract(dataset, recipe)
        with replacing(path) as scratch:
            torch.save(features, scratch)
    training = torch.tensor([item.split == "train" for item in dataset.items])

    def standardised(stage: Tensor) -> Tensor:
        stage = stage.float()
        spread, mean = torch.std_mean(stage[training].mean((2, 3), keepdim=True), dim=0)
        return (stage - mean) / (spread + 0.1 * spread.mean())

    return [list(map(standardised, branch)) for branch in torch.load(path, weights_only=True)]


@torch.no_grad()
def _extract(dataset: Dataset, recipe: Recipe) -> list[list[Tensor]]:
    names = {
        name: recipe.options[name] for name in ("cnn", "transformer") if name in recipe.options
    }
    network = FusionModel(2, recipe.pretrained, **names).eval()
    model, size = PixelModel(network, "imagenet"), recipe.size or 224
    cpu.reuse_freed_memory()
    batches = []
    for start in tqdm(range(0, len(dataset.items), 8), "Features", leave=False, disable=None):
        pixels = [
            prepare_file(read_bytes(item.file), size, dataset.task.is_fundus).pixels
            for item in dataset.items[start : start + 8]
        ]
        images, _ = model.normalise(torch.from_numpy(np.stack(pixels)))
        with torch.autocast("cpu", enabled=cpu.has_bfloat16()):
            stages = [*network.cnn(images), *network.transformer(images)]
        batches.append(
            [
                functional.adaptive_avg_pool2d(stage.float(), grid).half()
                for stage, grid in zip(stages, GRIDS * 2, strict=True)
            ]
        )
    joined = [torch.cat(parts) for parts in zip(*batches, strict=True)]
    return [joined[:4], joined[4:]]


def train_heads(
    features: Features, dataset: Dataset, options: dict[str, Any], seed: int
) -> tuple[Outputs, tuple[str, ...]]:
    """Test outputs from the best validation epoch, and the names of the opinions."""
    options = dict(options)
    branch = options.pop("branch", None)
    if options.get("fusion") not in GATES:
        features = [[stage.mean((2, 3), keepdim=True) for stage in feature] for feature in features]
    labels = torch.tensor([item.label for item in dataset.items])
    train, val, test = (
        torch.tensor([index for index, item in enumerate(dataset.items) if item.split == split])
        for split in ("train", "val", "test")
    )
    torch.manual_seed(seed)
    classes = len(dataset.task.classes)
    heads = FusionHeads(
        [[stage.shape[1] for stage in feature] for feature in features], classes, **options
    )
    optimiser = torch.optim.AdamW(heads.parameters(), 5e-4, weight_decay=0.05, fused=True)

    def predict(chosen: Tensor) -> Outputs:
        outputs = heads(*([stage[chosen] for stage in feature] for feature in features))
        return (
            outputs if branch is None else outputs | {"logits": outputs["branch_logits"][:, branch]}
        )

    merit = metrics.quadratic_kappa if dataset.task.ordered else metrics.accuracy
    best, kept = -np.inf, {}
    for epoch in range(EPOCHS):
        for batch in train[torch.randperm(len(train))].split(BATCH):
            optimiser.zero_grad()
            heads.loss(
                predict(batch), Targets(labels[batch], epoch=epoch, epochs=EPOCHS)
            ).backward()
            optimiser.step()
        with torch.no_grad():
            grades = predict(val)["logits"].argmax(1).numpy()
            score = np.nan_to_num(merit(metrics.confusion(labels[val].numpy(), grades, classes)))
            if score > best:
                best, kept = score, predict(test)
    return kept, heads.names
