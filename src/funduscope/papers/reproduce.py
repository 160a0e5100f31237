"""Run a table's rows, keeping each finished row so that the table resumes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch
from tqdm import trange

from funduscope.datasets.audit import audit
from funduscope.datasets.items import EXCLUDED, Dataset, Item
from funduscope.errors import FunduscopeError
from funduscope.grading import gate
from funduscope.models.normalise import PixelModel
from funduscope.papers import cached
from funduscope.papers.tables import REDUCED_BAGNET, Table, TableRow
from funduscope.parallel import in_parallel
from funduscope.photos.prepare import Prepared, prepare_file
from funduscope.photos.read import read_bytes
from funduscope.storage import write_bytes
from funduscope.training.fit import on_gpu
from funduscope.training.recipe import Recipe, read_recipe
from funduscope.training.run import train
from funduscope.training.trained import trained_model

REDUCED_TRAINING_SET = 3000


class Outcome(msgspec.Struct):
    """A row's answers on the test split, as the papers take them: no gate, no calibration."""

    setting: str
    grades: list[list[int]] = []
    """For each seed. Empty if the row could not run, which `setting` then explains."""
    uncertainty: dict[str, list[float]] = {}
    format: int = 1


@dataclass
class Reproduction:
    table: Table
    folder: Path
    reduced: bool
    overrides: Path | None = None
    bagnet_weights: Path | None = None
    end_to_end: bool = False
    _features: cached.Features = field(default=(), init=False)

    def prepare(self, dataset: Dataset, seed: int, keep_poor: bool) -> Dataset:
        """The audited photographs that the table uses."""
        items = dataset.items
        if self.table.filters_quality and not keep_poor:
            usable = in_parallel(_is_good, items, "Filtering", len(items))
            items = [item for item, good in zip(items, usable, strict=True) if good]
        dataset, _ = audit(Dataset(dataset.task, items), seed, self.table.shares)
        dataset.items = [item for item in dataset.items if item.split != EXCLUDED]
        if not any(item.split == "test" for item in dataset.items):
            raise FunduscopeError("The dataset's split has no test photographs.")
        return dataset

    def run(self, dataset: Dataset, only: Sequence[str]) -> dict[str, Outcome]:
        """Empty in all but the first process of a distributed run."""
        names = [row.name for row in self.table.rows]
        if unknown := set(only) - set(names):
            raise FunduscopeError(f"No row is named {unknown.pop()!r}. Rows: {', '.join(names)}.")
        self.folder.mkdir(parents=True, exist_ok=True)
        outcomes = {}
        for row in self.table.rows:
            if row.name in (only or names) and (outcome := self._outcome(row, dataset)):
                outcomes[row.name] = outcome
        return outcomes

    def _outcome(self, row: TableRow, dataset: Dataset) -> Outcome | None:
        frozen = self.reduced and row.cached is not None and not self.end_to_end
        # Every frozen row reads both backbones, as the last row's recipe names them.
        recipe = self._recipe(self.table.rows[-1] if frozen else row)
        path = self.folder / f"{row.name}.{_key(dataset, recipe)}.json"
        if path.exists():
            return msgspec.json.decode(path.read_bytes(), type=Outcome)
        try:
            outcome = (self._frozen if frozen else self._end_to_end)(row, recipe, dataset)
        except FunduscopeError as error:
            return Outcome(f"not run: {error}")
        if outcome:
            write_bytes(path, msgspec.json.encode(outcome))
        return outcome

    def _recipe(self, row: TableRow) -> Recipe:
        settings = row.reduced if self.reduced else row.full
        if self.bagnet_weights and "bagnet" in settings["model"]:
            settings = row.full | (REDUCED_BAGNET if self.reduced else {})
            settings["pretrained"] = str(self.bagnet_weights)
        return read_recipe(self.overrides, settings)

    def _frozen(self, row: TableRow, recipe: Recipe, dataset: Dataset) -> Outcome:
        if not self._features:
            backbones = (
                recipe.pretrained,
                recipe.size,
                *map(recipe.options.get, ("cnn", "transformer")),
            )
            path = self.folder / f"features.{_key(dataset, backbones)}.pt"
            self._features = cached.frozen_features(dataset, recipe, path)
        runs = [
            cached.train_heads(self._features, dataset, row.cached or {}, seed)
            for seed in range(cached.SEEDS)
        ]
        first, heads = runs[0]
        return Outcome(
            f"frozen {_start(recipe)} backbones{_stand_in(recipe)}, {cached.SEEDS} seeds",
            [outputs["logits"].argmax(1).tolist() for outputs, _ in runs],
            _uncertainty(heads, first["head_evidence"].numpy()) if heads else {},
        )

    def _end_to_end(self, row: TableRow, recipe: Recipe, dataset: Dataset) -> Outcome | None:
        # Groups are named by a hash, so their order is as good as random.
        training = sorted((i for i in dataset.items if i.split == "train"), key=lambda i: i.group)
        training = training[:REDUCED_TRAINING_SET] if self.reduced else training
        items = [*training, *(item for item in dataset.items if item.split != "train")]
        # Without the earlier findings, which the run's own audit would count again.
        if not train(Dataset(dataset.task, items), recipe, self.folder / row.name, measure=False):
            return None
        model = trained_model(self.folder / row.name)
        answers, heads = _answers(model, recipe, dataset), model.classifier.head_names
        return Outcome(
            f"{_start(recipe)}{_stand_in(recipe)}, {recipe.size} px, {recipe.epochs} epochs of "
            f"{recipe.optimiser} on {len(training)} photographs",
            [answers["logits"].argmax(1).tolist()],
            _uncertainty(heads, answers["head_evidence"]) if heads else {},
        )


@torch.no_grad()
def _answers(model: PixelModel, recipe: Recipe, dataset: Dataset) -> dict[str, np.ndarray]:
    """On the test split."""
    assert recipe.size
    device = "cuda" if on_gpu(recipe) else "cpu"
    model.to(device)
    test, parts = [item for item in dataset.items if item.split == "test"], defaultdict(list)
    for first in trange(0, len(test), recipe.batch_size, desc="Testing", disable=None):
        batch = test[first : first + recipe.batch_size]
        pixels = np.array([prepared(i, recipe.size, dataset.task.is_fundus).pixels for i in batch])
        outputs = model(torch.from_numpy(pixels).to(device))
        for name in outputs.keys() & {"logits", "head_evidence"}:
            parts[name].append(outputs[name].cpu())
    return {name: torch.cat(part).numpy() for name, part in parts.items()}


def prepared(item: Item, size: int, is_fundus: bool) -> Prepared:
    return prepare_file(read_bytes(item.file), size, is_fundus)


def _is_good(item: Item) -> bool:
    try:
        return not gate.inspect(prepared(item, 256, True), novelty=1).refused
    except FunduscopeError:
        return False


def _key(dataset: Dataset, settings: object) -> str:
    rows = [(item.group, item.label, item.split) for item in dataset.items]
    return hashlib.sha256(msgspec.json.encode((rows, settings))).hexdigest()[:8]


def _start(recipe: Recipe) -> str:
    return "pretrained" if recipe.pretrained else "randomly started"


def _stand_in(recipe: Recipe) -> str:
    name = recipe.options.get("transformer") or recipe.options.get("backbone")
    return f" with {name}" if name else ""


def _uncertainty(heads: Sequence[str], evidence: np.ndarray) -> dict[str, list[float]]:
    values = evidence.shape[-1] / (evidence + 1).sum(-1)
    return dict(zip(heads, values.T.tolist(), strict=True))
