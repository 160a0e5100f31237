"""From a trained network to a calibrated bundle."""

import logging
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import save_file
from scipy import special

from funduscope.datasets.items import NO_GRADE, Dataset, Item
from funduscope.errors import FunduscopeError
from funduscope.evaluation.calibration import calibrate, fit_finding, with_false_alarms
from funduscope.grading import bundle
from funduscope.grading.bundle import Architecture, Bundle, DataUse, FindingRule, Settings
from funduscope.grading.familiarity import distance, fit_familiarity
from funduscope.grading.regions import disease_map
from funduscope.grading.runtime import Network
from funduscope.grading.task import Task
from funduscope.models.normalise import PixelModel
from funduscope.models.opinions import conflict_loss
from funduscope.parallel import in_parallel
from funduscope.photos.fingerprint import fingerprint
from funduscope.storage import write_json
from funduscope.training.augment import AUGMENTATIONS
from funduscope.training.data import CropCache
from funduscope.training.quantise import quantise
from funduscope.training.recipe import Recipe

AGREEMENT, QUANTISED_AGREEMENT = 1e-3, 0.03
EXAMPLES = 48
# This share of healthy validation photographs shows no region at all.
QUIET_SHARE = 0.8
FALSE_ALARMS = 0.02
NONE = np.zeros(0)


class _Graph(torch.nn.Module):
    """What grading reads of a model."""

    def __init__(self, model: PixelModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> dict[str, torch.Tensor]:
        outputs = self.model(pixels)
        names: tuple[str, ...] = ("logits", "features", "evidence", "head_evidence", "maps")
        names += ("findings", "fovea", "oedema_map")
        wanted = {name: outputs[name] for name in names if name in outputs}
        if "head_evidence" in wanted:
            # The mean over pairs of heads.
            heads = wanted["head_evidence"]
            wanted["conflict"] = conflict_loss(heads) / heads.shape[1]
        return wanted


def export_network(model: PixelModel, example: np.ndarray, path: Path) -> Network:
    """Write the ONNX graph, and check it against PyTorch on the example."""
    graph = _Graph(model.float().cpu()).eval()
    pixels = torch.from_numpy(example)[None]
    with torch.no_grad(), _quiet():
        expected = graph(pixels)
        program = torch.onnx.export(
            graph, (pixels,), input_names=["pixels"], output_names=list(expected), verbose=False
        )
    assert program
    proto = program.model_proto
    _strip_notes(proto)
    onnx.save(proto, path)
    network = Network(path, "cpu")
    exported = torch.from_numpy(network(example)["logits"]).softmax(-1)
    gap = float((exported - expected["logits"][0].softmax(-1)).abs().max())
    if not gap <= AGREEMENT:
        raise FunduscopeError(f"The exported model differs from the trained one by {gap:.2g}.")
    return network


@dataclass(frozen=True)
class Origin:
    name: str
    architecture: Architecture
    pretraining: str
    ancestors: Sequence[Bundle]


def export_bundle(
    model: PixelModel, origin: Origin, recipe: Recipe, dataset: Dataset, cache: CropCache, out: Path
) -> None:
    task, ancestors = dataset.task, origin.ancestors
    learned, choosing = (
        [item for item in dataset.items if item.split == split] for split in ("train", "val")
    )
    with bundle.building(out) as folder:
        weights = model.classifier.state_dict()
        save_file({k: v.contiguous().clone() for k, v in weights.items()}, folder / bundle.WEIGHTS)
        (folder / bundle.WEIGHTS).chmod(0o644)
        network = export_network(model, cache.load(choosing[0]).pixels, folder / bundle.NETWORK)
        if recipe.quantised:
            examples = [*map(partial(_example, learned, cache, recipe, EXAMPLES), range(EXAMPLES))]
            network = _quantised(network, folder / bundle.NETWORK, recipe.quantised, examples)
        familiar = _fit_familiar(network, learned, cache, recipe)
        np.save(folder / bundle.FAMILIAR, familiar)
        prints = [fingerprint(cache.load(item).pixels)[None] for item in (*learned, *choosing)]
        inherited = [ancestor.array(bundle.SEEN) for ancestor in ancestors]
        np.save(folder / bundle.SEEN, np.unique(np.concatenate(prints + inherited), axis=0))
        files = [ancestor.folder / bundle.TERMS for ancestor in ancestors]
        if terms := dict.fromkeys(file.read_bytes() for file in files if file.exists()):
            (folder / bundle.TERMS).write_bytes(b"\n".join(terms))

        def validate(item: Item) -> tuple[np.ndarray, float, float, np.ndarray]:
            outputs = network(cache.load(item).pixels)
            far, found = distance(familiar, outputs["features"]), outputs.get("findings", NONE)
            return outputs["logits"], far, _peak(outputs, task), found

        rows = in_parallel(validate, choosing, "Calibrating", len(choosing))
        logits, distances, peaks, findings = map(np.array, zip(*rows, strict=True))
        labels = np.array([item.label for item in choosing])
        sources = np.array([item.source for item in choosing])
        people = np.array([item.group for item in choosing])
        graded = labels != NO_GRADE
        calibration, thresholds = calibrate(
            logits[graded],
            labels[graded],
            sources[graded],
            people[graded],
            task,
            recipe.sensitivity,
        )
        earlier = [use for ancestor in ancestors for use in ancestor.settings.learned_from]
        settings = Settings(
            name=origin.name,
            task=task,
            architecture=origin.architecture,
            calibration=calibration,
            thresholds=thresholds,
            findings=_finding_rules(findings, choosing, task, recipe),
            evidence_floor=_evidence_floor(peaks[graded], labels[graded], task),
            usual_distance=max(1e-6, float(np.median(distances))),
            pretraining=origin.pretraining,
            learned_from=tuple(dict.fromkeys((*earlier, *_data_uses(dataset)))),
        )
        write_json(folder / bundle.SETTINGS, settings)


def _example(
    items: Sequence[Item], cache: CropCache, recipe: Recipe, count: int, draw: int
) -> np.ndarray:
    """Every other one is augmented, so that another camera's tint counts for little."""
    scene = cache.load(items[draw * len(items) // count])
    augment = AUGMENTATIONS[(recipe.augmentation or "none") if draw % 2 else "none"]
    return augment(scene, np.random.default_rng(draw)).pixels


def _quantised(
    exact: Network, path: Path, layers: Sequence[str], examples: Sequence[np.ndarray]
) -> Network:
    with _quiet():
        quantise(path, layers, examples)
    network = Network(path, "cpu")
    before, after = (
        special.softmax([graph_of(pixels)["logits"] for pixels in examples], axis=1)
        for graph_of in (exact, network)
    )
    gap = float(np.abs(after - before).max(1).mean())
    if not gap <= QUANTISED_AGREEMENT:
        raise FunduscopeError(
            f"Quantising moves a probability by {gap:.2g} on average. Name fewer layers under "
            "`quantised`, and run the same command again."
        )
    return network


def _fit_familiar(
    network: Network, items: Sequence[Item], cache: CropCache, recipe: Recipe
) -> np.ndarray:
    count = min(recipe.gate_sample, 2 * len(items))

    def features(draw: int) -> np.ndarray:
        return network(_example(items, cache, recipe, count, draw))["features"]

    return fit_familiarity(np.array([*in_parallel(features, range(count), "Exporting", count)]))


def _finding_rules(
    logits: np.ndarray, items: Sequence[Item], task: Task, recipe: Recipe
) -> dict[str, FindingRule]:
    rules: dict[str, FindingRule] = {}
    labels = np.array([item.label for item in items])
    for name, column in zip(recipe.findings, logits.T, strict=True):
        truth = np.array([getattr(item.stated, name) for item in items], float)
        known = ~np.isnan(truth)
        rules[name] = fit_finding(column[known], truth[known] > 0)
        if name in ("oedema", "other"):
            # Eyes that do not state the finding count too, as screening sets seldom do.
            ordinary = column[(truth != 1) & ~task.is_referable(labels)]
            share = recipe.false_alarms.get(name, FALSE_ALARMS)  # type: ignore[call-overload]
            rules[name] = with_false_alarms(rules[name], ordinary, share)
    return rules


def _peak(outputs: dict[str, np.ndarray], task: Task) -> float:
    if "maps" not in outputs:
        return 0.0
    return float((disease_map(outputs["maps"], task) if task.diseased else outputs["maps"]).max())


def _evidence_floor(peaks: np.ndarray, labels: np.ndarray, task: Task) -> float:
    healthy = peaks[~np.isin(labels, task.diseased)]
    if task.diseased and healthy.size:
        return max(1e-6, float(np.quantile(healthy, QUIET_SHARE)))
    return max(1e-6, float(np.median(peaks)) / 10)


def _data_uses(dataset: Dataset) -> Iterator[DataUse]:
    counts: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for item in dataset.items:
        counts[item.split, item.source][item.label] += 1
    for (split, source), count in sorted(counts.items()):
        by_class = tuple(count[label] for label in range(len(dataset.task.classes)))
        if split in ("train", "val"):
            yield DataUse("trained" if split == "train" else "calibrated", source, by_class)


def _strip_notes(proto: onnx.ModelProto) -> None:
    """The exporter notes stack traces, with this machine's paths, on every node."""
    graph = proto.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
