"""Let larger models, which are too slow to grade with, teach a small one their answers."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from funduscope.models.base import Outputs
from funduscope.models.normalise import PixelModel
from funduscope.training.trained import trained_model

# Softening shows how a teacher ranks the eyes that it is nearly sure of.
TEMPERATURE = 2.0
# A photograph's cells count as if it held this many more finds, so that one false find is no ruin.
SPARE_FINDS = 30.0


class Teachers:
    """They see each photograph as the pupil does, with its dirt and its painted lesions.

    This is no module, so that checkpoints leave them out. They load at the first step, which
    a finished run never takes.
    """

    def __init__(self, folders: Sequence[str], device: torch.device) -> None:
        self.folders, self.device = folders, device

    @cached_property
    def models(self) -> list[PixelModel]:
        return [
            trained_model(Path(folder)).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            for folder in self.folders
        ]

    @torch.no_grad()
    def answer(self, pixels: Tensor) -> Outputs:
        """The mean of their logits, for whatever they all give."""
        answers = [model(pixels) for model in self.models]
        return {
            name: torch.stack([answer[name].float() for answer in answers]).mean(0)
            for name in ("logits", "findings", "lesion_logits")
            if all(name in answer for answer in answers)
        }


def teaching_loss(outputs: Outputs, taught: Outputs) -> Tensor:
    """It is 0 where the pupil answers as its teachers do, and above 0 elsewhere."""
    ours, theirs = (
        (said["logits"].float() / TEMPERATURE).log_softmax(1) for said in (outputs, taught)
    )
    total = functional.kl_div(ours, theirs, reduction="batchmean", log_target=True)
    if "findings" in outputs and "findings" in taught:
        softened = (said["findings"] / TEMPERATURE for said in (outputs, taught))
        total = total + _divergence(*softened).mean()
    total = TEMPERATURE**2 * total
    if "lesion_logits" in outputs and "lesion_logits" in taught:
        apart = _divergence(outputs["lesion_logits"], taught["lesion_logits"]).sum((1, 2, 3))
        total = (
            total
            + (apart / (taught["lesion_logits"].sigmoid().sum((1, 2, 3)) + SPARE_FINDS)).mean()
        )
    return total


def _divergence(ours: Tensor, theirs: Tensor) -> Tensor:
    """Kullback-Leibler, between the two-way choices that these logits stand for."""
    return (
        functional.softplus(ours) - functional.softplus(theirs) - theirs.sigmoid() * (ours - theirs)
    )
