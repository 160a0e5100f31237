"""Settle a recipe's open choices, and build the model that it starts from."""

from collections.abc import Sequence
from fnmatch import fnmatch

import torch
from msgspec.structs import replace
from safetensors.torch import load_file

from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import WEIGHTS, Architecture, Bundle, open_bundle
from funduscope.grading.task import Task
from funduscope.models.backbones import Pretrained
from funduscope.models.normalise import PixelModel
from funduscope.models.registry import create_model, entry_for
from funduscope.training.recipe import Recipe

SHIPPED = "shipped"


def ancestors_of(recipe: Recipe) -> list[Bundle]:
    """The bundles that some or all of the starting weights come from."""
    return [_open(name) for name in (recipe.start_from, *recipe.borrow_from) if name]


def resolve(recipe: Recipe, task: Task) -> Recipe:
    """With no model named, fundus photographs fine-tune the shipped one."""
    if not recipe.model and not recipe.start_from:
        recipe = replace(
            recipe, **{"start_from": SHIPPED} if task.is_fundus else {"model": "joined"}
        )
    if (recipe.painted or recipe.scarred) and not task.is_retinopathy:
        raise FunduscopeError("`painted` and `scarred` need the five grades of retinopathy.")
    if recipe.findings and not task.is_fundus:
        raise FunduscopeError("`findings` needs photographs of the fundus.")
    parent = _open(recipe.start_from) if recipe.start_from else None
    if parent:
        size, normalisation = (
            parent.settings.architecture.size,
            parent.settings.architecture.normalisation,
        )
    else:
        entry = entry_for(recipe.model or "")
        size, normalisation = entry.size, entry.normalisation
        if recipe.model == "joined" and not task.is_fundus:
            size, normalisation = 224, "imagenet"
    return replace(
        recipe,
        size=recipe.size or size,
        normalisation=recipe.normalisation or normalisation,
        augmentation=recipe.augmentation or ("camera" if task.is_fundus else "flips"),
        learning_rate=recipe.learning_rate or (2e-4 if parent else 6e-4),
    )


def starting_model(recipe: Recipe, task: Task, resuming: bool) -> tuple[PixelModel, Architecture]:
    """`recipe` is resolved. A run that resumes has its weights already, and fetches none."""
    assert recipe.size and recipe.normalisation
    torch.manual_seed(recipe.seed)
    parent = _open(recipe.start_from) if recipe.start_from else None
    name, options = recipe.model or "", recipe.options
    pretrained: Pretrained = False if resuming or parent else recipe.pretrained
    if parent:
        name = parent.settings.architecture.name
        inherited = parent.settings.architecture.options
        if inherited.get("gated") and not task.is_retinopathy:
            # The finder knows only the lesions of retinopathy, and must not hide other signs.
            inherited = inherited | {"gated": False}
        options = inherited | options
    # A finding that this run does not teach would drift with the layers below it, so it goes.
    options = {key: value for key, value in options.items() if key != "findings"}
    options |= {"findings": recipe.findings} if recipe.findings else {}
    options = entry_for(name).sized(options, recipe.size)
    try:
        classifier = create_model(name, len(task.classes), pretrained, **options)
    except (TypeError, ValueError) as error:
        raise FunduscopeError(f"The recipe's options do not fit {name}: {error}") from error
    if parent:
        _inherit(classifier, parent, task)
    for lender, pattern in recipe.borrow_from.items():
        _borrow(classifier, _open(lender), pattern)
    architecture = Architecture(
        name,
        options,
        recipe.normalisation,
        recipe.size,
        classifier.head_names,
        classifier.map_kind,
        sum(parameter.numel() for parameter in classifier.parameters()),
    )
    return PixelModel(classifier, recipe.normalisation), architecture


def describe_pretraining(recipe: Recipe, teachers: Sequence[Recipe]) -> str:
    names = (teacher.options.get("backbone") or teacher.model or "a bundle" for teacher in teachers)
    return "; taught by a run of ".join([_describe_start(recipe), *names])


def _describe_start(recipe: Recipe) -> str:
    lines = [
        f"{ancestor.settings.name} ({ancestor.version}), from {ancestor.settings.pretraining}"
        for ancestor in ancestors_of(recipe)
    ]
    if recipe.start_from:
        return lines[0]
    own = {False: "a random start", True: "timm's published weights"}
    start = own[recipe.pretrained] if isinstance(recipe.pretrained, bool) else "a weights file"
    return "; with layers of ".join([start, *lines])


def _open(name: str) -> Bundle:
    return open_bundle(None if name == SHIPPED else name)


def _borrow(classifier: torch.nn.Module, lender: Bundle, pattern: str) -> None:
    shapes = {name: value.shape for name, value in classifier.state_dict().items()}
    lent = load_file(lender.folder / WEIGHTS)
    weights = {name: value for name, value in lent.items() if fnmatch(name, pattern)}
    if not weights:
        raise FunduscopeError(f"borrow_from: no layer of {lender.folder} matches {pattern!r}.")
    if misfits := [name for name, value in weights.items() if shapes.get(name) != value.shape]:
        raise FunduscopeError(f"borrow_from: the model has no layer that fits {misfits[0]}.")
    classifier.load_state_dict(weights, strict=False)


def _is_finding(layer: str) -> bool:
    return layer.startswith("findings.")


def _inherit(classifier: torch.nn.Module, parent: Bundle, task: Task) -> None:
    weights = load_file(parent.folder / WEIGHTS)
    if parent.settings.task.classes != task.classes:
        # The layers that depend on the classes start afresh, even if their number is the same.
        architecture = parent.settings.architecture
        with torch.device("meta"):
            wider = create_model(
                architecture.name, len(parent.settings.task.classes) + 1, **architecture.options
            )
        shapes = {name: value.shape for name, value in wider.state_dict().items()}
        fresh = classifier.state_dict()
        weights = {
            name: value if value.shape == shapes[name] else fresh[name]
            for name, value in weights.items()
        }
    # The heads of findings come from the parent only if both have them.
    own = {name: value for name, value in classifier.state_dict().items() if _is_finding(name)}
    weights = own | {name: value for name, value in weights.items() if own or not _is_finding(name)}
    try:
        classifier.load_state_dict(weights)
    except RuntimeError as error:
        raise FunduscopeError(
            f"The recipe's options change the network, so {parent.folder} cannot be its start."
        ) from error
