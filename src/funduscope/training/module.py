"""The Lightning module: steps, weight averaging and the choice of an epoch."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import lightning
import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from funduscope.datasets.items import Dataset, Item, Stated
from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import Architecture
from funduscope.models.base import Targets
from funduscope.models.normalise import PixelModel
from funduscope.training.data import CropCache, Photographs, Shares
from funduscope.training.optimising import freeze, parameter_groups, rate_factor
from funduscope.training.recipe import Recipe
from funduscope.training.teaching import Teachers, teaching_loss
from funduscope.training.validation import measure_epoch


class Learner(lightning.LightningModule):
    def __init__(
        self,
        model: PixelModel,
        architecture: Architecture,
        recipe: Recipe,
        dataset: Dataset,
        cache: CropCache,
    ) -> None:
        super().__init__()
        self.recipe, self.task, self.cache = recipe, dataset.task, cache
        self.learning = [item for item in dataset.items if item.split == "train"]
        self.choosing = [item for item in dataset.items if item.split == "val"]
        self.model, self.architecture = model, architecture
        self._frozen_norms = freeze(model.classifier, recipe.frozen)
        self.averaged = copy.deepcopy(model).requires_grad_(False)
        self.history: list[dict[str, float]] = []
        self.kept: dict[str, Any] = {}
        self._losses: list[float] = []
        """One for each step of this epoch so far."""
        self._validated: list[dict[str, Tensor]] = []
        self._figures: dict[str, float] = {}

    def train_dataloader(self) -> DataLoader[Any]:
        indices = [
            index for index, item in enumerate(self.learning) for _ in range(self._repeats(item))
        ]
        photographs = Photographs(self.learning, self.cache, self.recipe)
        indices += [*photographs.painted, *photographs.scarred]
        return self._loader(photographs, indices, self.recipe.seed)

    def _repeats(self, item: Item) -> int:
        recipe = self.recipe
        return recipe.mask_repeats if item.mask else recipe.class_repeats.get(item.label, 1)

    def val_dataloader(self) -> DataLoader[Any]:
        photographs = Photographs(self.choosing, self.cache)
        return self._loader(photographs, range(len(self.choosing)), None)

    def _loader(
        self, photographs: Photographs, indices: Sequence[int], seed: int | None
    ) -> DataLoader[Any]:
        batch, world = self.recipe.batch_size, self.trainer.world_size
        if batch % world:
            raise FunduscopeError(f"batch_size {batch} cannot be shared among {world} processes")
        on_gpu = self.device.type == "cuda"
        shares = Shares(indices, batch, self.global_rank, world, seed)
        if seed is not None:
            shares.resume_at = len(self.history), len(self._losses) * batch
            shares.set_epoch(len(self.history))
        workers = 4 * on_gpu if self.recipe.workers is None else self.recipe.workers
        return DataLoader(
            photographs,
            batch_size=batch // world,
            sampler=shares,
            num_workers=workers,
            persistent_workers=workers > 0,
            worker_init_fn=_keep_to_one_thread,
            pin_memory=on_gpu,
        )

    def configure_optimizers(self) -> Any:
        recipe = self.recipe
        groups = parameter_groups(self.model.classifier, recipe)
        optimiser: torch.optim.Optimizer
        if recipe.optimiser == "adamw":
            # On a GPU, a fused step would unscale half-precision gradients after they are clipped.
            optimiser = torch.optim.AdamW(groups, fused=self.device.type == "cpu" or None)
        else:
            nesterov = recipe.optimiser == "nesterov"
            optimiser = torch.optim.SGD(groups, momentum=0.9, nesterov=nesterov)
        steps = self.trainer.estimated_stepping_batches
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: rate_factor(recipe.schedule, min(1, (step + 0.5) / steps))
        )
        return [optimiser], [{"scheduler": scheduler, "interval": "step"}]

    def configure_gradient_clipping(self, *_: Any, **__: Any) -> None:
        """Lightning's own refuses every fused optimiser."""
        if self.recipe.gradient_clip:
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.gradient_clip)

    def on_train_batch_start(self, *_: Any) -> None:
        # For each step, as a run may resume in the middle of an epoch.
        torch.manual_seed(hash((self.recipe.seed, self.global_step, self.global_rank)))
        self.model.train()
        for norm in self._frozen_norms:
            norm.eval()
        self.model.classifier.start_epoch(self.current_epoch, self.recipe.epochs)

    def training_step(self, batch: dict[str, Tensor], _: int) -> Tensor:
        targets = Targets(
            batch["label"],
            batch.get("lesions"),
            self.task.ordered,
            self.current_epoch,
            self.recipe.epochs,
            batch["findings"][:, [Stated._fields.index(name) for name in self.recipe.findings]],
            batch["fovea"],
        )
        taught = self._teachers.answer(batch["pixels"]) if self.recipe.teachers else None
        outputs = self.model(batch["pixels"])
        with torch.autocast(self.device.type, enabled=False):
            loss = self.model.classifier.loss(outputs, targets)
            if taught:
                loss = loss + self.recipe.teaching * teaching_loss(outputs, taught)
        self._stop_unless_finite(loss, "loss")
        self._losses.append(loss.item())
        return loss

    @cached_property
    def _teachers(self) -> Teachers:
        return Teachers(self.recipe.teachers, self.device)

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        self._average()

    @torch.no_grad()
    def _average(self) -> None:
        # The average forgets faster at first, or a short run would keep its starting weights.
        memory = min(self.recipe.averaging, self.global_step / (self.global_step + 9))
        average, current = (
            [value for value in model.state_dict().values() if value.is_floating_point()]
            for model in (self.averaged, self.model)
        )
        get_ema_multi_avg_fn(memory)(average, current, None)

    def validation_step(self, batch: dict[str, Tensor], _: int) -> None:
        outputs = self.averaged(batch["pixels"])
        wanted = {
            name: outputs[name].float().cpu()
            for name in ("logits", "head_evidence", "findings")
            if name in outputs
        }
        self._validated.append({"index": batch["index"].cpu(), **wanted})

    def on_validation_epoch_end(self) -> None:
        shares: list[Any] = [self._validated] * self.trainer.world_size
        if self.trainer.world_size > 1:
            torch.distributed.all_gather_object(shares, self._validated)
        batches = [batch for share in shares for batch in share]
        self._validated = []
        outputs = {name: torch.cat([batch[name] for batch in batches]) for name in batches[0]}
        _, once = np.unique(outputs["index"].numpy(), return_index=True)
        outputs = {name: values[once] for name, values in outputs.items()}
        self._stop_unless_finite(outputs["logits"], "validation output")
        self._figures = measure_epoch(
            outputs, self.choosing, self.task, self.model.classifier, self.recipe.grade_by
        )
        merit = self._figures.get(self.recipe.keep, self.current_epoch)
        merit = -math.inf if math.isnan(merit) else merit
        if merit >= self.kept.get("merit", -math.inf):
            weights = self.averaged.classifier.state_dict()
            self.kept = {
                "merit": merit,
                "epoch": self.current_epoch + 1,
                "weights": {name: value.cpu().clone() for name, value in weights.items()},
            }

    def on_train_epoch_end(self) -> None:
        sums = [tensor.float().sum() for tensor in self.model.state_dict().values()]
        self._stop_unless_finite(torch.stack(sums), "weights")
        loss = self.trainer.strategy.reduce(torch.tensor(self._losses, device=self.device).mean())
        self.history.append({"epoch": self.current_epoch + 1, "loss": float(loss), **self._figures})
        self._losses, self._figures = [], {}
        self._stop_if_stale()

    def on_train_start(self) -> None:
        self._stop_if_stale()  # A run may resume from its very last checkpoint.

    def _stop_if_stale(self) -> None:
        waited = len(self.history) - self.kept.get("epoch", len(self.history))
        if self.recipe.patience and waited >= self.recipe.patience:
            self.trainer.should_stop = True

    def _stop_unless_finite(self, values: Tensor, what: str) -> None:
        # Every process must stop together, or the others would wait for it for ever.
        if self.trainer.strategy.reduce_boolean_decision(not values.isfinite().all(), all=False):
            raise FunduscopeError(
                f"Training stopped in epoch {self.current_epoch + 1}: NaN or infinity in the "
                f"{what}. The last good checkpoint is kept. Try a lower learning_rate."
            )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"history": self.history, "kept": self.kept, "losses": self._losses}
        # So that the kept weights can be used with no bundle.
        checkpoint["finished"] = self.trainer.should_stop or len(self.history) == self.recipe.epochs
        checkpoint["built"] = {"classes": len(self.task.classes)} | {
            name: getattr(self.architecture, name) for name in ("name", "options", "normalisation")
        }

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history, self.kept = checkpoint["history"], checkpoint["kept"]
        self._losses = checkpoint.get("losses", [])


def _keep_to_one_thread(_: int) -> None:
    cv2.setNumThreads(0)
