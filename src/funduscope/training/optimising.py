"""Which weights learn, and how fast."""

import math
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Any

from torch import nn

from funduscope.errors import FunduscopeError
from funduscope.training.recipe import Recipe


def freeze(model: nn.Module, patterns: Sequence[str]) -> list[nn.Module]:
    """Returns the frozen batch norms, whose statistics must stand still too."""
    for pattern in patterns:
        for parameter in _matching(model, pattern, "frozen"):
            parameter.requires_grad_(False)
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
    return [norm for norm in norms if norm.affine and not norm.weight.requires_grad]


def parameter_groups(model: nn.Module, recipe: Recipe) -> list[dict[str, Any]]:
    """A checkpoint knows a group by its place, so those that decay come first."""
    factors = {
        parameter: factor
        for pattern, factor in recipe.rate_factors.items()
        for parameter in _matching(model, pattern, "rate_factors")
    }
    groups: dict[tuple[bool, float], list[nn.Parameter]] = {}
    for parameter in (parameter for parameter in model.parameters() if parameter.requires_grad):
        spared = recipe.optimiser == "adamw" and parameter.ndim <= 1
        groups.setdefault((spared, factors.get(parameter, 1.0)), []).append(parameter)
    rate, decay = recipe.learning_rate or 1e-3, recipe.weight_decay
    return [
        {"params": members, "lr": rate * factor, "weight_decay": 0 if spared else decay}
        for (spared, factor), members in sorted(groups.items())
    ]


def rate_factor(schedule: str, progress: float) -> float:
    if schedule == "polynomial":
        return (1 - progress) ** 0.9
    if schedule == "floored-cosine":
        # Paper 2's code: a 50-epoch cosine in a 70-epoch run, held at a tenth.
        return max(0.1, (1 + math.cos(math.pi * min(1, progress * 70 / 50))) / 2)
    warm_up = 0.08
    if progress < warm_up:
        return progress / warm_up
    return (1 + math.cos(math.pi * (progress - warm_up) / (1 - warm_up))) / 2


def _matching(model: nn.Module, pattern: str, setting: str) -> list[nn.Parameter]:
    matched = [parameter for name, parameter in model.named_parameters() if fnmatch(name, pattern)]
    if not matched:
        raise FunduscopeError(f"{setting}: no parameter's name matches {pattern!r}")
    return matched
