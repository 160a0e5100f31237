"""Each table's rows, with a full and a reduced recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from funduscope.papers import published
from funduscope.papers.published import GRADING, HISTOLOGY

Settings = dict[str, Any]
STAND_IN = "swin_tiny_patch4_window7_224"
NO_PUBLISHED_WEIGHTS = ("mplnet", "vanillanet-6", "hifuse-tiny", "smt-large", "stvit-base")
# The paper does not say how AREDS's twelve levels become six classes. This is our choice.
AREDS_LEVELS = tuple((str(level), grade) for level, grade in enumerate("011222333455", start=1))
COST = ("paper-2/cost", "Parameters, memory and time; needs no data")

PAPER_1_RECIPE: Settings = {
    "size": 224, "normalisation": "imagenet", "augmentation": "paper-1", "epochs": 500,
    "batch_size": 16, "optimiser": "sgd", "learning_rate": 1e-3, "schedule": "polynomial",
    "weight_decay": 1e-4, "gradient_clip": 0, "averaging": 0, "keep": "kappa",
    "grade_by": "top-class",
}  # fmt: skip
PAPER_2_RECIPE: Settings = {
    "normalisation": "kaggle", "augmentation": "paper-2", "epochs": 70, "batch_size": 10,
    "optimiser": "nesterov", "learning_rate": 1e-3, "schedule": "floored-cosine",
    "weight_decay": 5e-4, "gradient_clip": 0, "averaging": 0, "keep": "accuracy",
    "grade_by": "top-class",
}  # fmt: skip

# Every setting from here on departs from a paper. docs/papers.md gives the reasons.
REDUCED_RECIPE: Settings = {
    "epochs": 4, "optimiser": "adamw", "learning_rate": 2e-4, "schedule": "one-cycle",
    "gradient_clip": 5, "gate_sample": 50,
}  # fmt: skip
REDUCED_PAPER_1 = REDUCED_RECIPE | {"epochs": 6, "augmentation": "flips", "averaging": 0.98}
LATE_GRADES_TWICE = {3: 2, 4: 2}
HEAD_RATE = 15
HEADS = {"resnet50": "network.fc.*", "pvt-v2-b2": "network.head.*", "pvt-v2-b3": "network.head.*"}
FUSION_OPTIONS: Settings = {"standardise": True, "kl_epochs": 2, "transformer": STAND_IN}
FUSION_EARLY_STAGES = (
    "cnn.network.conv1.*", "cnn.network.bn1.*", "cnn.network.layer[12].*",
    "transformer.network.patch_embed.*", "transformer.network.*_[01].*",
)  # fmt: skip
# BagNet-33's map is then 20 cells wide, which its window divides.
REDUCED_BAGNET = REDUCED_RECIPE | {"size": 192}
SLIM_RECIPE = REDUCED_RECIPE | {
    "epochs": 2, "batch_size": 8, "learning_rate": 2e-3, "normalisation": "local",
    "frozen": ["backbone.stem.*"], "keep": "last", "weight_decay": 0.02,
}  # fmt: skip
SLIM_OPTIONS: Settings = {"backbone": "slim-bagnet", "standardise": True}


@dataclass(frozen=True)
class TableRow:
    name: str
    full: Settings
    reduced: Settings
    figures: Sequence[float] = ()
    cached: Settings | None = None
    """In a reduced run, train only heads with these options, on frozen features."""


@dataclass(frozen=True)
class Table:
    title: str
    dataset: str
    rows: Sequence[TableRow]
    reference: str
    """The row that the others are compared with, by paired intervals."""
    metrics: Sequence[str] = GRADING
    filters_quality: bool = False
    shares: Mapping[str, float] = field(
        default_factory=lambda: {"train": 0.7, "val": 0.1, "test": 0.2}
    )


def _paper_1_row(
    model: str, dataset: str, name: str = "", figures: Sequence[float] = (), **options: Any
) -> TableRow:
    full = PAPER_1_RECIPE | {"model": model, "options": options}
    full["pretrained"] = model not in NO_PUBLISHED_WEIGHTS
    if dataset == "Chaoyang":
        full["keep"] = "accuracy"
    reduced = full | REDUCED_PAPER_1
    if model.endswith("fusion"):
        reduced |= {"options": options | FUSION_OPTIONS, "frozen": FUSION_EARLY_STAGES}
    if heads := "heads.*" if model.endswith("fusion") else HEADS.get(model):
        reduced["rate_factors"] = {heads: HEAD_RATE}
    if dataset != "Chaoyang":
        reduced["class_repeats"] = LATE_GRADES_TWICE
    if not name and model in published.PAPER_1:
        figures = published.PAPER_1[model][published.PAPER_1_DATASETS.index(dataset)]
    return TableRow(name or model, full, reduced, figures)


def _cached(row: TableRow, **options: Any) -> TableRow:
    return TableRow(row.name, row.full, row.reduced, row.figures, options)


def _paper_1_tables(dataset: str) -> dict[str, Table]:
    metrics, tag = HISTOLOGY if dataset == "Chaoyang" else GRADING, dataset.lower()
    models = [_paper_1_row(model, dataset) for model in list(published.PAPER_1)[:10]]
    transformer = _paper_1_row("pvt-v2-b2", dataset)
    transformer.reduced["options"] = {"backbone": STAND_IN}  # As in the fusion models.
    fusions = [
        _cached(_paper_1_row("resnet50", dataset), fusion="softmax-mean", branch=0),
        _cached(transformer, fusion="softmax-mean", branch=1),
        *(
            _cached(_paper_1_row(f"{fusion}-fusion", dataset), fusion=fusion)
            for fusion in ("softmax-mean", "se", "cbam", "simam", "evidential")
        ),
    ]
    tables = {
        f"paper-1/models-{tag}": Table(
            f"Ten models on {dataset}", dataset, models, "evidential-fusion", metrics
        ),
        f"paper-1/fusion-{tag}": Table(
            f"Fusions and controls on {dataset}", dataset, fusions, "evidential-fusion", metrics
        ),
    }
    if dataset != "Chaoyang":
        column = published.PAPER_1_DATASETS.index(dataset)
        rows = [
            _paper_1_row(
                "evidential-fusion", dataset, f"gamma-{gamma}", figures[column], gamma=gamma
            )
            for gamma, figures in published.GAMMA.items()
        ]
        tables[f"paper-1/gamma-{tag}"] = Table(
            f"The starting gamma on {dataset}", dataset, rows, "gamma-0.8"
        )
    return tables


def _stage_row(name: str, **options: Any) -> TableRow:
    return _cached(_paper_1_row("evidential-fusion", "APTOS", name, **options), **options)


def _paper_2_row(
    model: str, name: str = "", figures: Sequence[float] = (), **options: Any
) -> TableRow:
    full = PAPER_2_RECIPE | {"model": model, "options": options}
    full["size"] = 384 if model in ("vit-base", "swin-base") else 512
    reduced = full | REDUCED_RECIPE | {"size": 256}
    if model == "vit-base":
        reduced |= {"size": 224, "options": {"backbone": "vit_base_patch16_224"}}
    elif model == "swin-base":
        reduced |= {"size": 224, "options": {"backbone": STAND_IN}}
    elif "bagnet" in model:
        reduced = full | SLIM_RECIPE | {"options": options | SLIM_OPTIONS}
    return TableRow(name or model, full, reduced, figures)


def _paper_2_table(title: str, dataset: str, rows: Sequence[TableRow], reference: str) -> Table:
    shares = {"train": 0.75, "val": 0.1, "test": 0.15}
    metrics = GRADING if dataset == "AREDS" else (*GRADING, "sensitivity/3", "sensitivity/4")
    return Table(title, dataset, rows, reference, metrics, dataset != "AREDS", shares)


def _paper_2_models(column: int) -> list[TableRow]:
    return [
        _paper_2_row(model, figures=figures[column]) for model, figures in published.PAPER_2.items()
    ]


def _patch_rows() -> list[TableRow]:
    blocks = {"plain": "none", "described": "described", "coded": "coded"}
    return [
        _paper_2_row(f"{sparse}bagnet-conv-sa", f"{sparse}{name}", block=block)
        for name, block in blocks.items()
        for sparse in ("", "sparse-")
    ]


TABLES: dict[str, Table] = {
    **_paper_1_tables("APTOS"),
    **_paper_1_tables("DRTiD"),
    **_paper_1_tables("Chaoyang"),
    "paper-1/stages": Table(
        "Which stages give opinions, and the order of fusion, on APTOS",
        "APTOS",
        [
            *(
                _stage_row(f"stages-{first}-to-4", stages=list(range(first, 5)))
                for first in (4, 3, 2, 1)
            ),
            _stage_row("stages-3-to-4-equal", order="equal"),
        ],
        "stages-3-to-4",
    ),
    "paper-2/amd": _paper_2_table("Ten models on AREDS", "AREDS", _paper_2_models(0), "bagnet33"),
    "paper-2/dr": _paper_2_table(
        "Ten models on Kaggle DR", "Kaggle DR", _paper_2_models(1), "bagnet33"
    ),
    "paper-2/patches": _paper_2_table(
        "BagNet, dense and sparse, with each form of attention", "Kaggle DR", _patch_rows(), "plain"
    ),
    "paper-2/sparsity": _paper_2_table(
        "The L1 weight, and sensitivity to late disease",
        "Kaggle DR",
        [
            _paper_2_row("resnet-conv-sa", f"lambda-{weight}", sparsity=weight)
            for weight in (0, 8e-6, 8e-5, 8e-4)
        ],
        "lambda-0",
    ),
    "paper-2/window": _paper_2_table(
        "The attention window",
        "Kaggle DR",
        [_paper_2_row("resnet-conv-sa", f"window-{side}", window=side) for side in (4, 8, 16)],
        "window-8",
    ),
}
