"""Commands that need PyTorch."""

import dataclasses
from argparse import Namespace
from pathlib import Path
from typing import Any

from funduscope.cli.options import add_labels, add_out, command, label_source, positive
from funduscope.errors import FunduscopeError, needing_extra


def add_commands(commands: Any) -> None:
    parser = command(commands, train)
    add = parser.add_argument
    add_labels(parser, defines_classes=True)
    add_out(parser, "the run folder; the same command resumes it")
    add("--recipe", type=Path, metavar="FILE", help="YAML settings; default: fine-tune the shipped")
    add("--model", metavar="NAME", help="a registered model to start, or a bundle to fine-tune")
    add("--epochs", type=positive, metavar="N", help="in place of the recipe's")
    add("--logger", action="append", default=[], metavar="NAME",
        help="one of Lightning's: csv, tensorboard, mlflow, wandb, comet")  # fmt: skip

    parser = command(commands, reproduce)
    add = parser.add_argument
    add("table", nargs="?", metavar="TABLE", help="leave out to list the tables")
    add_labels(parser, defines_classes=True, required=False)
    add("--out", type=Path, metavar="DIR", help="a folder for the runs; the same command resumes")
    add("--reduced", action="store_true", help="the recipe that two cores finish, not the paper's")
    add("--end-to-end", action="store_true", help="train backbones that --reduced would freeze")
    add("--only", action="append", default=[], metavar="ROW", help="run only this row")
    add("--recipe", type=Path, metavar="FILE", help="settings to change in every row")
    add("--bagnet-weights", type=Path, metavar="FILE", help="BagNet-33's ImageNet weights")
    add("--keep-poor", action="store_true", help="turn off paper 2's quality filter")

    command(commands, models)


def train(options: Namespace) -> None:
    """Train a model on labelled photographs, ending in a calibrated bundle."""
    from msgspec.structs import replace

    from funduscope.datasets.labels import read_dataset
    from funduscope.grading.bundle import open_bundle

    with needing_extra("train"):
        from funduscope.models.registry import REGISTRY
        from funduscope.training import run
        from funduscope.training.recipe import read_recipe

        recipe = read_recipe(options.recipe)
    if options.model:
        is_bundle = options.model == "shipped" or Path(options.model).is_dir()
        if is_bundle and options.model not in REGISTRY:
            recipe = replace(recipe, model=None, start_from=options.model)
        else:
            recipe = replace(recipe, model=options.model, start_from=None)
    if options.epochs:
        recipe = replace(recipe, epochs=options.epochs, validate_every=1)
    recipe = replace(recipe, loggers=dict.fromkeys(options.logger) | recipe.loggers)
    dataset = read_dataset(dataclasses.replace(label_source(options), findings=recipe.findings))
    if not run.train(dataset, recipe, options.out, options.split_seed):
        return
    if not (options.out / run.BUNDLE).exists():
        print("Trained. For a bundle, take `export: false` out of the recipe and run this again.")
        return
    thresholds = open_bundle(options.out).settings.thresholds
    if thresholds and not thresholds.clear:
        print(
            "The val split has too few referable eyes to set a safe threshold, so this model "
            "clears no eye. `funduscope calibrate` on more photographs sets one."
        )
    print(f"Bundle: {options.out / run.BUNDLE}")


def reproduce(options: Namespace) -> None:
    """Run one of the papers' tables, and print our figures beside the published ones."""
    from funduscope.datasets.labels import read_dataset
    from funduscope.papers.tables import AREDS_LEVELS, COST, TABLES

    if options.table is None:
        for name, title in [*((name, table.title) for name, table in TABLES.items()), COST]:
            print(f"{name:<26}{title}")
        return
    if options.table not in (*TABLES, COST[0]):
        raise FunduscopeError(f"There is no table {options.table!r}. `reproduce` lists them.")
    with needing_extra("train"):
        from funduscope.papers import cost, page
        from funduscope.papers.reproduce import Reproduction

    if options.table == COST[0]:
        for line in cost.cost_table(options.only):
            print(line, flush=True)
        return
    if not options.labels or not options.out:
        raise FunduscopeError("Give the dataset and a folder: reproduce TABLE LABELS --out DIR")
    table = TABLES[options.table]
    if table.dataset == "AREDS" and not (options.merge or options.classes):
        options.merge, options.classes = AREDS_LEVELS, tuple("012345")
    run = Reproduction(
        table,
        options.out,
        options.reduced,
        options.recipe,
        options.bagnet_weights,
        options.end_to_end,
    )
    dataset = run.prepare(
        read_dataset(label_source(options)), options.split_seed, options.keep_poor
    )
    outcomes = run.run(dataset, options.only)
    if outcomes:
        print(page.write_table_report(run, dataset, outcomes))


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
