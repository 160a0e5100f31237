"""Run Lightning's trainer, with checkpoints that survive a kill."""

import logging
import os
import signal
import time
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import lightning
import msgspec
import torch
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from msgspec.structs import replace
from tqdm import tqdm

from funduscope.errors import FunduscopeError
from funduscope.storage import replacing, write_json
from funduscope.training import cpu
from funduscope.training.loggers import create_loggers
from funduscope.training.module import Learner
from funduscope.training.recipe import Recipe
from funduscope.training.run_folder import CHECKPOINT, write_curves


class Progress(lightning.Callback):
    """One bar over the whole run, so that the time left is the run's."""

    def on_train_start(self, trainer: lightning.Trainer, learner: Any) -> None:
        self.bar = tqdm(
            desc="Training",
            total=trainer.estimated_stepping_batches,
            initial=trainer.global_step,
            unit="step",
            smoothing=0,
            mininterval=0.5 if os.isatty(2) else 30,
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(self, trainer: lightning.Trainer, _: Any, step: Any, *__: Any) -> None:
        self.bar.update()
        if trainer.global_step % trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            for logger in trainer.loggers:
                logger.log_metrics({"step_loss": float(step["loss"])}, trainer.global_step)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "bar"):
            self.bar.close()


class Checkpoints(lightning.pytorch.callbacks.Checkpoint):
    """Lightning calls a Checkpoint after the module's own hook, so the history is whole."""

    def __init__(self, folder: Path, every: int) -> None:
        self.folder, self.every = folder, every

    def on_train_start(self, *_: Any) -> None:
        self.started = time.monotonic()

    def on_train_batch_end(self, trainer: lightning.Trainer, *details: Any) -> None:
        done = details[-1] + 1
        if done % self.every == 0 and done < trainer.num_training_batches:
            self._save(trainer)

    def _save(self, trainer: lightning.Trainer) -> None:
        if not trainer.is_global_zero:
            trainer.save_checkpoint(self.folder / CHECKPOINT)  # Only takes part in the barrier.
            return
        with replacing(self.folder / CHECKPOINT) as scratch:
            trainer.save_checkpoint(scratch)

    def on_train_epoch_end(self, trainer: lightning.Trainer, learner: Any) -> None:
        latest = learner.history[-1]
        latest["seconds"] = round(time.monotonic() - self.started, 1)
        self.started = time.monotonic()
        self._save(trainer)
        if not trainer.is_global_zero:
            return
        for logger in trainer.loggers:
            logger.log_metrics(latest, trainer.global_step)
            logger.save()
        write_json(self.folder / "history.json", learner.history)
        write_curves(self.folder, learner.history, learner.kept.get("epoch"))
        shown = [name for name in ("loss", "accuracy", "kappa", "auc") if name in latest]
        figures = ", ".join(f"{name} {latest[name]:.3f}" for name in shown)
        tqdm.write(f"Epoch {latest['epoch']} of {trainer.max_epochs}: {figures}")


def on_gpu(recipe: Recipe) -> bool:
    if recipe.accelerator == "gpu" and not torch.cuda.is_available():
        raise FunduscopeError("The recipe asks for a GPU, but PyTorch finds none.")
    return recipe.accelerator != "cpu" and torch.cuda.is_available()


def create_trainer(recipe: Recipe, folder: Path) -> lightning.Trainer:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", module=r"lightning\.pytorch\.utilities\._pytree")
    logging.getLogger("timm").setLevel(logging.ERROR)
    gpu = on_gpu(recipe)
    devices = recipe.devices or int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    several = devices * recipe.nodes > 1
    precision: Any = recipe.precision
    if precision == "auto" and gpu:
        precision = "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed"
    elif precision == "auto":
        precision = "bf16-mixed" if cpu.has_bfloat16() else "32-true"
    return lightning.Trainer(
        accelerator="gpu" if gpu else "cpu",
        devices=devices,
        num_nodes=recipe.nodes,
        strategy="ddp_find_unused_parameters_true" if several else "auto",
        sync_batchnorm=several and gpu,
        use_distributed_sampler=False,
        precision=precision,
        max_epochs=recipe.epochs,
        check_val_every_n_epoch=recipe.validate_every,
        num_sanity_val_steps=0,
        callbacks=[Progress(), Checkpoints(folder, recipe.checkpoint_every)],
        default_root_dir=folder,
        logger=create_loggers(recipe.loggers, folder) or False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )


def fit(trainer: lightning.Trainer, learner: Learner, folder: Path) -> None:
    on_cpu = trainer.strategy.root_device.type == "cpu"
    if on_cpu:
        cpu.reuse_freed_memory()
    learner.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    checkpoint = folder / CHECKPOINT
    mixed_on_cpu = on_cpu and trainer.precision == "bf16-mixed"
    for logger in trainer.loggers:
        logger.log_hyperparams(msgspec.to_builtins(replace(learner.recipe, loggers={})))
    try:
        with cpu.fast_depthwise(learner.model) if mixed_on_cpu else nullcontext():
            resumed = checkpoint if checkpoint.exists() else None
            trainer.fit(learner, ckpt_path=resumed, weights_only=True)
    except SystemExit as stop:
        # Lightning exits with 1 on Ctrl-C, and with 0, as if it had finished, on SIGTERM.
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        if trainer.received_sigterm:
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
