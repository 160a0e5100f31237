"""Ask of a spoiled photograph the answer that the starting model gives to a clean, larger copy."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from funduscope.grading.bundle import Bundle
from funduscope.models import finder
from funduscope.models.base import Outputs
from funduscope.models.stored import load_model

# Enlarging shows small lesions better, and moves each against the network's strides.
MOST_ENLARGED, SIDE_STEP = 1.25, 32


class ClearView:
    """This is no module, so that checkpoints leave it out."""

    def __init__(self, start: Bundle, findings: Sequence[str], device: torch.device) -> None:
        self.model = load_model(start).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.has_findings = bool(findings) and self.model.classifier.finding_names == (*findings,)

    @torch.no_grad()
    def answer(self, clean: Tensor) -> Outputs:
        """The finds lie on the cells of the photograph as it was given."""
        side = clean.shape[1]
        most = max(1, round(side * (MOST_ENLARGED - 1) / SIDE_STEP))
        larger = side + SIDE_STEP * int(torch.randint(1, most + 1, ()))
        # One photograph at a time fits a processor's cache.
        parts = clean.split(1 if clean.is_cpu else len(clean))
        answers = [self._answer(part, larger) for part in parts]
        return {name: torch.cat([each[name] for each in answers]) for name in answers[0]}

    def _answer(self, clean: Tensor, larger: int) -> Outputs:
        classifier = self.model.classifier
        with torch.autocast(clean.device.type, enabled=False):
            # Normalised first, as the black surround would bleed into the rim.
            images, inside = self.model.normalise(clean)
            inside = functional.interpolate(inside, larger, mode="nearest-exact")
            images = functional.interpolate(images, larger, mode="bicubic", antialias=True)
        outputs = classifier(images * inside, inside)
        answer = {"logits": outputs["logits"].float()}
        if self.has_findings:
            colour = functional.interpolate(clean.permute(0, 3, 1, 2), larger, mode="nearest-exact")
            answer["findings"] = classifier.with_findings(outputs, colour, inside)["findings"]
        if "finds" in outputs:
            answer["finds"] = _on_fewer_cells(outputs["finds"], clean.shape[1] // finder.STRIDE)
        return answer


def _on_fewer_cells(finds: Tensor, cells: int) -> Tensor:
    """A large cell holds a lesion if any of the small ones that it covers does."""
    empty = functional.interpolate((-finds).sigmoid(), cells, mode="bilinear", align_corners=True)
    return -(empty ** (finds.shape[-1] / cells) ** 2).logit(eps=1e-7)
