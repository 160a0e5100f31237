"""A bundle's network in PyTorch, for gradients and inner maps."""

from typing import Any

from safetensors.torch import load_file
from torch import Tensor

from funduscope.grading.bundle import WEIGHTS, Bundle, Normalisation
from funduscope.models.normalise import PixelModel
from funduscope.models.registry import create_model


def load_model(bundle: Bundle) -> PixelModel:
    built, classes = bundle.settings.architecture, len(bundle.settings.task.classes)
    weights = load_file(bundle.folder / WEIGHTS)
    return restore_model(weights, built.name, classes, built.options, built.normalisation)


def restore_model(
    weights: dict[str, Tensor],
    name: str,
    classes: int,
    options: dict[str, Any],
    normalisation: Normalisation,
) -> PixelModel:
    classifier = create_model(name, classes, **options)
    classifier.load_state_dict(weights)
    return PixelModel(classifier, normalisation).eval()
