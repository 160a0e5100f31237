"""The settings of a training run."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import Normalisation

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, lt=1)]
FindingName = Literal["oedema", "other", "side", "macula"]


class Recipe(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, frozen=True):
    """docs/training.md explains each field."""

    name: str | None = None
    model: str | None = None
    options: dict[str, Any] = {}
    pretrained: bool | str = True
    start_from: str | None = None
    borrow_from: dict[str, str] = {}
    size: Annotated[int, Meta(ge=32, le=2048, multiple_of=32)] | None = None
    normalisation: Normalisation | None = None
    augmentation: Literal["camera", "undilated", "flips", "paper-1", "paper-2", "none"] | None = (
        None
    )
    frozen: list[str] = []
    findings: list[FindingName] = []
    teachers: list[str] = []
    teaching: Annotated[float, Meta(gt=0)] = 3.0

    epochs: Count = 10
    batch_size: Annotated[int, Meta(ge=2)] = 8
    optimiser: Literal["adamw", "sgd", "nesterov"] = "adamw"
    learning_rate: Annotated[float, Meta(gt=0)] | None = None
    rate_factors: dict[str, Annotated[float, Meta(gt=0)]] = {}
    schedule: Literal["one-cycle", "polynomial", "floored-cosine"] = "one-cycle"
    weight_decay: Annotated[float, Meta(ge=0)] = 0.02
    gradient_clip: Annotated[float, Meta(ge=0)] = 5.0
    averaging: Share = 0.99
    mask_repeats: Count = 3
    painted: Annotated[float, Meta(ge=0, le=1)] = 0.0
    transplanted: Annotated[float, Meta(ge=0, le=1)] = 0.0
    scarred: Annotated[float, Meta(ge=0, le=1)] = 0.0
    class_repeats: dict[int, Count] = {}
    seed: Annotated[int, Meta(ge=0)] = 0

    validate_every: Count = 1
    checkpoint_every: Count = 200
    patience: Count | None = None
    keep: Literal["score", "kappa", "accuracy", "last"] = "score"
    grade_by: Literal["cuts", "top-class"] = "cuts"
    export: bool = True
    sensitivity: Annotated[float, Meta(gt=0, lt=1)] = 0.9
    false_alarms: dict[Literal["oedema", "other"], Share] = {}
    quantised: list[str] = []
    gate_sample: Annotated[int, Meta(ge=2)] = 1000

    accelerator: Literal["auto", "cpu", "gpu"] = "auto"
    devices: Count | None = None
    nodes: Count = 1
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed"] = "auto"
    workers: Annotated[int, Meta(ge=0)] | None = None
    loggers: dict[str, dict[str, Any] | None] = {}

    def __post_init__(self) -> None:
        if self.epochs % self.validate_every:
            raise ValueError("epochs must be a multiple of validate_every")
        if self.model and self.start_from:
            raise ValueError("give either model or start_from, not both")
        if self.borrow_from and not self.model:
            raise ValueError("borrow_from needs a model to borrow for")


def read_recipe(path: Path | None, defaults: dict[str, Any] | None = None) -> Recipe:
    """The file's settings over the defaults. Model options are merged one by one."""
    defaults = defaults or {}
    try:
        given = msgspec.yaml.decode(path.read_bytes(), type=dict[str, Any] | None) if path else None
        settings = defaults | (given or {})
        if isinstance(settings.get("options"), dict):
            settings["options"] = defaults.get("options", {}) | settings["options"]
        # YAML reads 1e-3 as text, which strict=False turns into the number meant.
        return msgspec.convert(settings, Recipe, strict=False)
    except msgspec.MsgspecError as error:
        raise FunduscopeError(f"The recipe {path} is not valid: {error}") from error
