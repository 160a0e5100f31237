"""What attention, sparsity and fusion each add to the shipped model.

    python benchmarks/ablation.py LABELS

LABELS is the file that recipes/shipped_labels.py writes. Fresh heads of each kind learn side by
side, from the same batches, on the shipped finder and backbone, which stay frozen.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader

from funduscope.datasets.items import Item
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.datasets.scan import scan_files
from funduscope.evaluation import metrics
from funduscope.evaluation.figures import bootstrap
from funduscope.grading.bundle import open_bundle
from funduscope.grading.task import RETINOPATHY
from funduscope.models.base import Targets
from funduscope.models.joined import JoinedModel
from funduscope.models.joined_losses import map_entropy
from funduscope.models.stored import load_model
from funduscope.training import cpu
from funduscope.training.data import CropCache, Draw, Photographs, Shares
from funduscope.training.optimising import rate_factor
from funduscope.training.recipe import Recipe

VARIANTS = {"whole": {}, "no attention": {"attention": False}, "no sparsity": {"sparsity": 0}}
BATCH, RATE, PAINTED = 4, 1e-3, 0.5
# Every so many photographs are enough for heads this small.
THINNING = 6
NO_FINDINGS = {"findings": ()}
BUNDLE = open_bundle(None)
SHIPPED = load_model(BUNDLE).to(memory_format=torch.channels_last)
MIXED = partial(torch.autocast, "cpu", enabled=cpu.has_bfloat16())


def with_features(loader: DataLoader) -> Iterator[tuple[dict, tuple]]:
    for batch in loader:
        images, inside = SHIPPED.normalise(batch["pixels"])
        with torch.no_grad(), MIXED():
            seen = SHIPPED.classifier.extract_features(images, inside)
        yield batch, (*seen, inside)


def train(items: Sequence[Item], cache: CropCache) -> dict[str, JoinedModel]:
    models = {}
    for name, change in VARIANTS.items():
        torch.manual_seed(0)
        models[name] = JoinedModel(5, **BUNDLE.settings.architecture.options | NO_FINDINGS | change)
    optimisers = [torch.optim.AdamW(model.parameters()) for model in models.values()]
    photographs = Photographs(items, cache, Recipe(augmentation="camera", painted=PAINTED))
    draws = Shares(range(photographs.painted.stop), BATCH, 0, 1, seed=0)
    loader = DataLoader(photographs, BATCH, sampler=draws)
    for step, (batch, seen) in enumerate(with_features(loader)):
        targets = Targets(batch["label"], batch["lesions"], epoch=step, epochs=len(loader))
        for model, optimiser in zip(models.values(), optimisers, strict=True):
            optimiser.param_groups[0]["lr"] = RATE * rate_factor("one-cycle", step / len(loader))
            optimiser.zero_grad()
            with MIXED():
                outputs = model.read_evidence(*seen)
            model.loss(outputs, targets).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
            optimiser.step()
    return models


@torch.no_grad()
def report(models: dict[str, JoinedModel], items: Sequence[Item], cache: CropCache) -> None:
    draws = [Draw(index, (0,)) for index in range(len(items))]
    loader = DataLoader(Photographs(items, cache), BATCH, sampler=draws)
    evidence, cells = defaultdict(list), defaultdict(list)
    for batch, seen in with_features(loader):
        for name, model in models.items():
            with MIXED():
                outputs = model.eval().read_evidence(*seen)
            evidence[name] += outputs["evidence"].tolist()
            cells[name] += map_entropy(outputs["maps"])[batch["label"] > 0].exp().tolist()
            if name == "whole":
                for index, head in enumerate(model.head_names):
                    evidence[f"{head} head alone"] += outputs["head_evidence"][:, index].tolist()
    referable = RETINOPATHY.is_referable(np.array([item.label for item in items]))
    scores = {
        name: RETINOPATHY.p_referable((alpha := np.add(each, 1)) / alpha.sum(1, keepdims=True))
        for name, each in evidence.items()
    }

    def differences(weights: np.ndarray) -> dict[str, float]:
        areas = {name: metrics.auc(referable, each, weights) for name, each in scores.items()}
        return {name: area - areas["whole"] * (name != "whole") for name, area in areas.items()}

    print(f"{items[0].source}: referable AUC, or its change; median cells that share the evidence")
    for name, figure in bootstrap(differences, np.array([item.person for item in items])).items():
        print(f"  {name:<22}{figure!s:<28}{np.median(cells[name]).round() if cells[name] else ''}")


def main(labels: Path) -> None:
    cpu.reuse_freed_memory()
    items = read_dataset(LabelSource([labels]), RETINOPATHY).items
    with tempfile.TemporaryDirectory() as scratch:
        scans = scan_files([item.file for item in items], True)
        cache = CropCache(Path(scratch), BUNDLE.settings.architecture.size, True, scans)
        models = train([item for item in items if item.split == "train"][::THINNING], cache)
        choosing = [item for item in items if item.split == "val"]
        for source in ("eyepacs", "odir"):
            report(models, [item for item in choosing if item.source == source], cache)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
