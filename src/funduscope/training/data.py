"""Feed prepared photographs to the trainer."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import Dataset, Sampler

from funduscope.datasets.items import Item
from funduscope.datasets.scan import Scan
from funduscope.errors import FunduscopeError
from funduscope.photos.prepare import frame_mask, prepare_file
from funduscope.photos.read import decode, read_bytes
from funduscope.storage import replacing
from funduscope.training.augment import AUGMENTATIONS
from funduscope.training.grafts import Grafts, cut_grafts
from funduscope.training.macula import hide_macula
from funduscope.training.paint import paint_lesions
from funduscope.training.recipe import Recipe
from funduscope.training.scars import paint_scars
from funduscope.training.scene import Scene

MOST_DONORS = 200


class Draw(NamedTuple):
    item: int
    seed: tuple[int, ...] = ()


class CropCache:
    """Prepared photographs on disk, so that memory does not grow with the dataset."""

    def __init__(
        self, folder: Path, size: int, is_fundus: bool, scans: Mapping[Path, Scan]
    ) -> None:
        self.folder, self.size, self.is_fundus, self.scans = folder, size, is_fundus, scans

    def load(self, item: Item) -> Scene:
        key = repr((self.scans[item.file].digest, item.mask, self.size, self.is_fundus))
        path = self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
        if not path.exists():
            arrays = self._prepare(item)
            # Not before, or a second process could fill the run's folder as the first opens it.
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch:
                np.savez(scratch, **arrays)
        with np.load(path) as stored:
            stated = item.stated
            if stated.fovea:
                left, top, side = stored["square"]
                x, y = (np.array(stated.fovea) - (left, top)) / side * self.size
                stated = stated._replace(fovea=(x, y))
            return Scene(stored["pixels"], stored.get("lesions"), item.label, stated)

    def _prepare(self, item: Item) -> dict[str, Any]:
        try:
            content = read_bytes(item.file)
            if hashlib.sha256(content).hexdigest() != self.scans[item.file].digest:
                raise FunduscopeError("it has changed since the audit")
            prepared = prepare_file(content, self.size, self.is_fundus)
            frame = prepared.frame
            arrays = {"pixels": prepared.pixels, "square": (frame.left, frame.top, frame.side)}
            if item.mask is None:
                return arrays
            marked = decode(read_bytes(item.mask)).pixels
        except FunduscopeError as error:
            names = f"{item.file} or its mask {item.mask}" if item.mask else item.file
            raise FunduscopeError(f"Cannot train on {names}: {error}") from error
        return arrays | {"lesions": frame_mask(marked, frame, self.size)}


class Photographs(Dataset[dict[str, object]]):
    """After the items come `painted` more: healthy eyes, drawn at random, with painted lesions.
    Then come `scarred` more, with laser scars.

    Without a recipe, the photographs come as they are.
    """

    def __init__(
        self, items: Sequence[Item], cache: CropCache, recipe: Recipe | None = None
    ) -> None:
        self.items, self.cache, self.recipe = items, cache, recipe or Recipe()
        self.healthy = [item for item in items if item.label == 0]
        count = round(self.recipe.painted * len(self.healthy))
        self.painted = range(len(items), len(items) + count)
        count = round(self.recipe.scarred * len(self.healthy))
        self.scarred = range(self.painted.stop, self.painted.stop + count)
        self.diseased = [item for item in items if item.label > 0]
        self.has_masks = bool(self.painted) or any(item.mask for item in items)

    @cached_property
    def grafts(self) -> Grafts:
        donors = [item for item in self.items if item.mask]
        return cut_grafts(map(self.cache.load, donors[:: len(donors) // MOST_DONORS + 1]))

    def __getitem__(self, draw: Draw) -> dict[str, object]:
        rng = np.random.default_rng(draw.seed)
        if draw.item in self.painted:
            healthy = self.cache.load(self.healthy[rng.integers(len(self.healthy))])
            real = rng.random() < self.recipe.transplanted
            scene = paint_lesions(healthy, rng, self.grafts if real else None)
        elif draw.item in self.scarred:
            # Treatment can leave an eye with no other sign.
            among = self.diseased if rng.random() < 0.7 else self.healthy
            scene = paint_scars(self.cache.load(among[rng.integers(len(among))]), rng)
        else:
            scene = self.cache.load(self.items[draw.item])
            if "macula" in self.recipe.findings:
                scene = hide_macula(scene, rng)
        scene = AUGMENTATIONS[self.recipe.augmentation or "none"](scene, rng)
        *findings, fovea = scene.stated
        sample = {
            "pixels": scene.pixels,
            "label": scene.label,
            "index": draw.item,
            "findings": np.array(findings, np.float32),
            "fovea": np.array(fovea or (None, None), np.float32) / len(scene.pixels),
        }
        if self.has_masks:
            absent = np.full(scene.pixels.shape[:2], -1, np.int8)
            sample["lesions"] = absent if scene.lesions is None else scene.lesions.astype(np.int8)
        return sample


class Shares(Sampler[Draw]):
    """One process's share of an epoch.

    Order and augmentation depend only on the seed and the epoch, so that neither a restart
    nor the number of processes changes what the model sees. The epoch is filled up to whole
    batches with repeats, which validation drops again by index.
    """

    def __init__(
        self, indices: Sequence[int], batch_size: int, rank: int, world: int, seed: int | None
    ) -> None:
        self.indices, self.rank, self.world, self.seed = indices, rank, world, seed
        self.total = -(-len(indices) // batch_size) * batch_size
        self.epoch = 0
        self.resume_at = (0, 0)
        """An epoch, and how many of its photographs an earlier process has learned from."""

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.total // self.world

    def __iter__(self) -> Iterator[Draw]:
        order = np.array(self.indices)
        if self.seed is not None:
            order = np.random.default_rng((self.seed, self.epoch)).permutation(order)
        done = self.resume_at[1] if self.resume_at[0] == self.epoch else 0
        for place in range(done + self.rank, self.total, self.world):
            yield Draw(int(order[place % len(order)]), (self.seed or 0, self.epoch, place))
