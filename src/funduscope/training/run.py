"""A whole run: audit, train, export, and measure on the test split."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import torch

from funduscope.datasets.audit import audit
from funduscope.datasets.audit_report import describe
from funduscope.datasets.items import NO_GRADE, Dataset
from funduscope.errors import FunduscopeError
from funduscope.evaluation import page, summary
from funduscope.evaluation.evaluate import evaluate
from funduscope.evaluation.sample import AllSeen, take_sample
from funduscope.grading.bundle import Bundle, open_bundle
from funduscope.grading.grader import Grader
from funduscope.storage import exclusive
from funduscope.training import start
from funduscope.training.data import CropCache
from funduscope.training.export import Origin, export_bundle
from funduscope.training.fit import create_trainer, fit
from funduscope.training.module import Learner
from funduscope.training.recipe import Recipe
from funduscope.training.run_folder import BUNDLE, CHECKPOINT, open_run, teacher_recipe

TEST, CACHE = "test", "cache"


def train(
    dataset: Dataset, recipe: Recipe, folder: Path, split_seed: int = 0, measure: bool = True
) -> bool:
    """Run or resume. Every process of a distributed run calls this, and the first gets True."""
    recipe = start.resolve(recipe, dataset.task)
    trainer = create_trainer(recipe, folder)
    leading = trainer.node_rank == trainer.local_rank == 0
    # The audit is deterministic, so the processes agree on the split without talking.
    dataset, scans = audit(replace(dataset, unlisted=[]), split_seed)
    _require_splits(dataset)
    teachers = [
        teacher_recipe(Path(teacher), recipe, dataset, scans) for teacher in recipe.teachers
    ]
    with exclusive(folder) if leading else nullcontext():
        if leading:
            print(describe(dataset))
            open_run(folder, recipe, dataset, scans)
        if not (folder / BUNDLE).exists():
            assert recipe.size
            model, architecture = start.starting_model(
                recipe, dataset.task, resuming=(folder / CHECKPOINT).exists()
            )
            cache = CropCache(folder / CACHE, recipe.size, dataset.task.is_fundus, scans)
            learner = Learner(model, architecture, recipe, dataset, cache)
            fit(trainer, learner, folder)
            if torch.distributed.is_initialized():
                torch.distributed.destroy_process_group()
            if leading and recipe.export:
                print(f"Exporting epoch {learner.kept['epoch']}")
                learner.averaged.classifier.load_state_dict(learner.kept["weights"])
                name = recipe.name or folder.absolute().name
                origin = Origin(
                    name,
                    architecture,
                    start.describe_pretraining(recipe, teachers),
                    [
                        ancestor
                        for own in (recipe, *teachers)
                        for ancestor in start.ancestors_of(own)
                    ],
                )
                export_bundle(learner.averaged, origin, recipe, dataset, cache, folder / BUNDLE)
        if leading:
            shutil.rmtree(folder / CACHE, ignore_errors=True)
            if measure and (folder / BUNDLE).exists():
                _measure(open_bundle(folder / BUNDLE), dataset, folder / TEST)
        return leading


def _require_splits(dataset: Dataset) -> None:
    for split, classes in (("train", 2), ("val", 1)):
        if (
            len({item.label for item in dataset.items if item.split == split} - {NO_GRADE})
            < classes
        ):
            raise FunduscopeError(
                f"Too few usable photographs in the {split} split.\n{describe(dataset)}\n"
                "`funduscope audit` shows what was left out."
            )


def _measure(bundle: Bundle, dataset: Dataset, folder: Path) -> None:
    items = [item for item in dataset.items if item.split == "test" and item.label != NO_GRADE]
    if not items or (folder / page.RESULT).exists():
        return
    graders = [Grader(bundle, "cpu")]
    try:
        sample = take_sample(Dataset(dataset.task, items), graders)
    except AllSeen:
        print("No test figures: the starting model had already seen every test photograph.")
        return
    evaluation = evaluate(sample)
    page.write_evaluation(evaluation, sample, folder)
    print(f"On the test split:\n{summary.describe(evaluation)}")
