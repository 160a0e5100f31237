"""Commands that need PyTorch."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from funduscope.cli.options import add_labels, add_out, command, label_source, positive
from funduscope.errors import needing_extra


def add_commands(commands: Any) -> None:
    parser = command(commands, train)
    add = parser.add_argument
    add_labels(parser, defines_classes=True)
    add_out(parser, "the run folder; the same command resumes it")
    add("--recipe", type=Path, metavar="FILE", help="YAML settings; default: fine-tune the shipped")
    add("--model", metavar="NAME", help="a registered model to start, or a bundle to fine-tune")
    add("--epochs", type=positive, metavar="N", help="in place of the recipe's")

    command(commands, models)


def train(options: Namespace) -> None:
    """Train a model on labelled photographs, ending in a calibrated bundle."""
    from msgspec.structs import replace

    from funduscope.datasets.labels import read_dataset

    with needing_extra("train"):
        from funduscope.models.registry import REGISTRY
        from funduscope.training import run
        from funduscope.training.recipe import Recipe, read_recipe

        recipe = read_recipe(options.recipe) if options.recipe else Recipe()
    if options.model:
        is_bundle = options.model == "shipped" or Path(options.model).is_dir()
        if is_bundle and options.model not in REGISTRY:
            recipe = replace(recipe, model=None, start_from=options.model)
        else:
            recipe = replace(recipe, model=options.model, start_from=None)
    if options.epochs:
        recipe = replace(recipe, epochs=options.epochs, validate_every=1)
    bundle = run.train(read_dataset(label_source(options)), recipe, options.out, options.split_seed)
    if bundle:
        thresholds = bundle.settings.thresholds
        if thresholds and not thresholds.clear:
            print(
                "The val split has too few referable eyes to set a safe threshold, so this model "
                "clears no eye. `funduscope calibrate` on more photographs sets one."
            )
        print(f"Bundle: {options.out / run.BUNDLE}")


def models(options: Namespace) -> None:
    """List the architectures that train can start."""
    with needing_extra("train"):
        import torch

        from funduscope.models.registry import REGISTRY, create_model

    print(f"{'Name':<24}{'Parameters':>12}{'Size':>6}  About")
    for name, entry in REGISTRY.items():
        with torch.device("meta"):
            count = sum(parameter.numel() for parameter in create_model(name).parameters())
        print(f"{name:<24}{count:>12,}{entry.size:>6}  {entry.about}")
