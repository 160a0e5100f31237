"""Paper 2's cost table, on this machine."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from funduscope.models.registry import create_model
from funduscope.papers.published import PAPER_2
from funduscope.papers.tables import TABLES


def cost_table(only: Sequence[str]) -> Iterator[str]:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    yield f"One image in eager PyTorch on the {device}. The published costs are on an A40."
    yield f"{'':<24}  parameters  weights MB  published{'ms':>16}  published"
    for row in TABLES["paper-2/dr"].rows:
        if row.name in (only or PAPER_2):
            model = create_model(row.name).eval().to(device)
            images = torch.randn(1, 3, row.full["size"], row.full["size"], device=device)
            times = [_time(model, images) for _ in range(4 if device.type == "cpu" else 200)][1:]
            count = sum(parameter.numel() for parameter in model.parameters())
            megabytes, milliseconds = PAPER_2[row.name][2]
            ours = f"{np.mean(times):.1f} ± {np.std(times):.1f}"
            memory = f"{4 * count / 1e6:>12.0f}{megabytes:>11}"
            yield f"{row.name:<24}{count:>12,}{memory}{ours:>16}{milliseconds:>11}"


@torch.no_grad()
def _time(model: torch.nn.Module, images: torch.Tensor) -> float:
    started = time.perf_counter()
    model(images)["logits"].cpu()  # The copy waits for the GPU.
    return 1000 * (time.perf_counter() - started)
