"""The model that a run has kept, whether or not it has been exported."""

from pathlib import Path

import torch

from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import open_bundle
from funduscope.models.normalise import PixelModel
from funduscope.models.stored import load_model, restore_model
from funduscope.training.run_folder import BUNDLE, CHECKPOINT


def trained_model(folder: Path) -> PixelModel:
    if (folder / BUNDLE).exists():
        return load_model(open_bundle(folder))
    path = folder / CHECKPOINT
    checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True) if path.exists() else {}
    if not checkpoint.get("finished"):
        raise FunduscopeError(f"The run in {folder} has not finished. Repeat its command first.")
    return restore_model(checkpoint["kept"]["weights"], **checkpoint["built"])
