"""Compare the shipped graph, which is partly in 8 bits, with its weights in float32, on one core.

    python benchmarks/precision.py LABELS

It is also timed without the layers that only the findings need.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from onnx.utils import extract_model

import funduscope
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.evaluation.metrics import auc
from funduscope.grading.bundle import NETWORK
from funduscope.grading.runtime import Network
from funduscope.training.export import export_network

FINDING_OUTPUTS = {"findings", "fovea", "oedema_map"}


def main(labels: Path) -> None:
    grader = funduscope.load()
    items = read_dataset(LabelSource([labels]), grader.task).items
    referable = grader.task.is_referable(np.array([item.label for item in items]))
    pictures = [grader.prepare(item.file) for item in items]
    with tempfile.TemporaryDirectory() as folder:
        exact = export_network(grader.to_torch(), pictures[0], Path(folder) / "model.onnx")
        path, wanted = Path(folder) / "grade.onnx", set(grader.network.names) - FINDING_OUTPUTS
        extract_model(grader.bundle.folder / NETWORK, path, ["pixels"], sorted(wanted), False)
        networks = {"float32": exact, "shipped": grader.network, "no findings": Network(path)}
    scores = []
    for name, network in networks.items():
        started = time.perf_counter()
        logits = np.array([network(pixels)["logits"] for pixels in pictures])
        each = 1000 * (time.perf_counter() - started) / len(pictures)
        scores.append(grader.task.p_referable(grader.settings.calibration.probabilities(logits)))
        print(f"{name}: {each:.1f} ms, referable AUC {auc(referable, scores[-1]):.3f}")
    moves = np.abs(scores[1] - scores[0])
    print(f"p_referable moves by {moves.mean():.3f} on average, and at most {moves.max():.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
