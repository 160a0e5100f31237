"""Does paper 1's uncertainty find errors, blur and other cameras better than softmax does?

    python benchmarks/trust.py RUN OTHER_LABELS

RUN is a finished run of `evidential-fusion`, and OTHER_LABELS lists photographs of other cameras.
The softmax is that of the model's own two classifiers, which learned by cross-entropy.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from funduscope.datasets.items import Item
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.evaluation import metrics
from funduscope.evaluation.figures import bootstrap
from funduscope.grading.bundle import open_bundle
from funduscope.models.normalise import PixelModel
from funduscope.models.opinions import conflict_loss, opinion
from funduscope.models.stored import load_model
from funduscope.papers.reproduce import prepared
from funduscope.photos.prepare import blank_outside, inside_of
from funduscope.training import cpu

BATCH, MOST_UNUSUAL = 8, 200
BLUR = 0.01
"""A Gaussian's width, as a share of the photograph's."""
CONTROL = "softmax: top probability"


@torch.no_grad()
def doubts_of(model: PixelModel, pictures: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Each measure of doubt, and the grade."""
    with torch.autocast("cpu", enabled=cpu.has_bfloat16()):
        batches = [model(each) for each in torch.from_numpy(np.stack(pictures)).split(BATCH)]
    outputs = {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
    fused, softmax = opinion(outputs["evidence"]), outputs["branch_logits"].softmax(-1).mean(1)
    doubts = {
        "grade": outputs["evidence"].argmax(1),
        CONTROL: -softmax.amax(1),
        "softmax: entropy": torch.special.entr(softmax).sum(1),
        "evidence: uncertainty": fused.uncertainty,
        "evidence: top probability": -fused.probability.amax(1),
        "evidence: conflict": conflict_loss(outputs["head_evidence"]),
    }
    return {name: each.numpy() for name, each in doubts.items()}


def blurred(pixels: np.ndarray) -> np.ndarray:
    return blank_outside(cv2.GaussianBlur(pixels, (0, 0), BLUR * len(pixels)), inside_of(pixels))


def report(title: str, wanted: np.ndarray, doubts: dict, groups: Sequence[object]) -> None:
    def areas(weights: np.ndarray) -> dict[str, float]:
        own = {name: metrics.auc(wanted, each, weights) for name, each in doubts.items()}
        return own | {f"{name} less": area - own[CONTROL] for name, area in own.items()}

    figures = bootstrap(areas, np.array(groups))
    print(f"{title}, {wanted.sum()} among {len(wanted)}: AUC; less that of the first row")
    for name in doubts:
        print(f"  {name:<28}{figures[name]!s:<26}{figures[f'{name} less']}")


def main(run: Path, other_labels: Path) -> None:
    cpu.reuse_freed_memory()
    bundle = open_bundle(run)
    model, settings = load_model(bundle).to(memory_format=torch.channels_last), bundle.settings

    def pictures(items: Sequence[Item]) -> list[np.ndarray]:
        return [prepared(item, settings.architecture.size, True).pixels for item in items]

    test = read_dataset(LabelSource([run / "split.csv"], split="test"), settings.task).items
    plain = doubts_of(model, pictures(test))
    wrong = plain.pop("grade") != [item.label for item in test]
    groups = [item.group for item in test]
    report("Errors", wrong, plain, groups)

    others = read_dataset(LabelSource([other_labels]), settings.task).items
    some, others = (each[:: len(each) // MOST_UNUSUAL + 1] for each in (test, others))
    unusual = {
        "Blurred": (list(map(blurred, pictures(some))), [item.group for item in some]),
        "Other cameras": (pictures(others), [item.person or str(item.file) for item in others]),
    }
    for title, (changed, their_groups) in unusual.items():
        theirs = doubts_of(model, changed)
        both = {name: np.concatenate([each, theirs[name]]) for name, each in plain.items()}
        report(title, np.arange(len(test) + len(changed)) >= len(test), both, groups + their_groups)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
