"""A run folder: what was asked for, and whether a later command may go on with it."""

import hashlib
import importlib.metadata
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from funduscope import __version__
from funduscope.datasets.audit_report import write_audit
from funduscope.datasets.items import Dataset
from funduscope.datasets.scan import Scan
from funduscope.drawing import plots
from funduscope.drawing.pages import write_page
from funduscope.errors import FunduscopeError
from funduscope.storage import check_format, write_bytes, write_json
from funduscope.training import loggers
from funduscope.training.recipe import Recipe

FORMAT = 1
RECORD, RECIPE, PAGE = "run.json", "recipe.yaml", "run.html"
CHECKPOINT, BUNDLE = "last.ckpt", "bundle"
LIBRARIES = ("torch", "lightning", "timm", "onnx", "numpy", "pillow")
# These may change when a run resumes, as they do not change what it learns from.
MACHINE_SETTINGS = {"accelerator", "devices", "nodes", "precision", "workers"}
MACHINE_SETTINGS |= {"checkpoint_every", "loggers"}
# These may change until the bundle is made, as only the export reads them.
EXPORT_SETTINGS = {"export", "name", "sensitivity", "false_alarms", "quantised", "gate_sample"}


class Record(msgspec.Struct):
    format: int
    data: str
    """A digest of the photographs, their labels and their splits."""
    recipe: dict[str, Any]
    versions: dict[str, str]


def open_run(folder: Path, recipe: Recipe, dataset: Dataset, scans: Mapping[Path, Scan]) -> None:
    """Start the folder, or check that it holds this very run."""
    data = _digest(recipe, dataset, scans)
    # A logger's options may hold a key, which must not travel with the folder.
    recipe = msgspec.structs.replace(recipe, loggers=dict.fromkeys(recipe.loggers))
    settings = msgspec.to_builtins(recipe)
    if not (folder / RECORD).exists() and set(folder.glob("[!.]*")) - {folder / loggers.FOLDER}:
        raise FunduscopeError(f"{folder} is not empty, and holds no run. Choose another --out.")
    if any((folder / name).exists() for name in (CHECKPOINT, BUNDLE)):
        free = MACHINE_SETTINGS | (set() if (folder / BUNDLE).exists() else EXPORT_SETTINGS)
        record = _require_same(folder, data, settings, free)
        if not (folder / BUNDLE).exists():
            write_json(folder / RECORD, msgspec.structs.replace(record, recipe=settings))
            write_bytes(folder / RECIPE, msgspec.yaml.encode(recipe))
        return
    versions = {"funduscope": __version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in LIBRARIES}
    write_json(folder / RECORD, Record(FORMAT, data, settings, versions))
    write_audit(dataset, folder)
    write_bytes(folder / RECIPE, msgspec.yaml.encode(recipe))


def teacher_recipe(
    folder: Path, pupil: Recipe, dataset: Dataset, scans: Mapping[Path, Scan]
) -> Recipe:
    """A teacher that had learned from other photographs would pass them on unrecorded."""
    if not (folder / RECORD).is_file():
        raise FunduscopeError(f"teachers: {folder} is not the folder of a run.")
    record = _read_record(folder)
    recipe = msgspec.convert(record.recipe, Recipe, str_keys=True)
    if record.data != _digest(recipe, dataset, scans):
        raise FunduscopeError(f"teachers: {folder} has other photographs, labels or splits.")
    if recipe.size != pupil.size or recipe.findings not in ([], pupil.findings):
        raise FunduscopeError(f"teachers: {folder} has another size, or other findings.")
    return recipe


def _digest(recipe: Recipe, dataset: Dataset, scans: Mapping[Path, Scan]) -> str:
    rows = sorted((scans[item.file].digest, item.label, item.split) for item in dataset.items)
    facts: tuple[object, ...] = (rows, dataset.task)
    if recipe.findings:
        facts += (sorted(repr((scans[item.file].digest, item.stated)) for item in dataset.items),)
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()


def _read_record(folder: Path) -> Record:
    record = msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
    check_format(record.format, FORMAT, folder)
    return record


def _require_same(folder: Path, data: str, settings: dict[str, Any], free: set[str]) -> Record:
    record = _read_record(folder)
    # A run from before there was a choice goes on by either rule.
    earlier = {"grade_by": settings["grade_by"]} | record.recipe
    stored = msgspec.to_builtins(msgspec.convert(earlier, Recipe, str_keys=True))
    changed = [name for name in settings.keys() - free if settings[name] != stored[name]]
    if changed or record.data != data:
        what = f"another {', '.join(sorted(changed))}" if changed else "other photographs or labels"
        raise FunduscopeError(
            f"{folder} holds a run with {what}. Repeat its command to resume it, "
            "or choose another --out."
        )
    return record


def write_curves(folder: Path, history: list[dict[str, float]], kept_epoch: int | None) -> None:
    def curves(names: list[str]) -> dict[str, plots.Curve]:
        return {
            name.removeprefix("head/"): (
                [row["epoch"] for row in history if name in row],
                [row[name] for row in history if name in row],
            )
            for name in names
        }

    names = list(dict.fromkeys(name for row in history for name in row))
    heads = [name for name in names if name.startswith("head/")]
    panels = {
        "Training loss": ["loss"],
        "Validation": [name for name in names if name in ("accuracy", "kappa", "auc")],
        "Each head's accuracy": [name for name in heads if name.endswith("accuracy")],
        "Each head's mean uncertainty": [name for name in heads if name.endswith("uncertainty")],
    }
    write_page(
        folder / PAGE,
        PAGE,
        name=folder.absolute().name,
        history=history,
        columns=[name for name in names if name not in heads],
        kept_epoch=kept_epoch,
        recipe=(folder / RECIPE).read_text(encoding="utf-8"),
        plots=[
            plots.line_plot(title, "epoch", "", curves(shown), marker="o")
            for title, shown in panels.items()
            if shown
        ],
    )
