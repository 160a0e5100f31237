"""Feed prepared photographs to the trainer."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch.utils.data import Dataset, Sampler

from funduscope.datasets.items import Item
from funduscope.datasets.scan import Scan
from funduscope.errors import FunduscopeError
from funduscope.photos.prepare import frame_mask, prepare_file
from funduscope.photos.read import decode, read_bytes
from funduscope.storage import replacing
from funduscope.training.augment import AUGMENTATIONS
from funduscope.training.paint import paint_lesions


class Draw(NamedTuple):
    item: int
    seed: tuple[int, ...] = ()


class CropCache:
    """Prepared photographs on disk, so that memory does not grow with the dataset."""

    def __init__(
        self, folder: Path, size: int, is_fundus: bool, scans: Mapping[Path, Scan]
    ) -> None:
        self.folder, self.size, self.is_fundus, self.scans = folder, size, is_fundus, scans
        folder.mkdir(parents=True, exist_ok=True)

    def load(self, item: Item) -> tuple[np.ndarray, np.ndarray | None]:
        key = repr((self.scans[item.file].digest, item.mask, self.size, self.is_fundus))
        path = self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"
        if not path.exists():
            layers = self._prepare(item)
            with replacing(path) as scratch:
                np.save(scratch, layers)
        layers = np.load(path)
        if item.mask is None:
            return layers, None
        return np.ascontiguousarray(layers[..., :3]), np.ascontiguousarray(layers[..., 3])

    def _prepare(self, item: Item) -> np.ndarray:
        try:
            content = read_bytes(item.file)
            if hashlib.sha256(content).hexdigest() != self.scans[item.file].digest:
                raise FunduscopeError("it has changed since the audit")
            prepared = prepare_file(content, self.size, self.is_fundus)
            if item.mask is None:
                return prepared.pixels
            marked = decode(read_bytes(item.mask)).pixels
        except FunduscopeError as error:
            names = f"{item.file} or its mask {item.mask}" if item.mask else item.file
            raise FunduscopeError(f"Cannot train on {names}: {error}") from error
        return np.dstack([prepared.pixels, frame_mask(marked, prepared.frame, self.size)])


class Photographs(Dataset[dict[str, object]]):
    """After the items come `painted` more: healthy eyes, drawn at random, with painted lesions."""

    def __init__(
        self, items: Sequence[Item], cache: CropCache, augmentation: str, painted: float = 0
    ) -> None:
        self.items, self.cache, self.augmentation = items, cache, augmentation
        self.healthy = [item for item in items if item.label == 0]
        self.painted = range(len(items), len(items) + round(painted * len(self.healthy)))
        self.has_masks = bool(self.painted) or any(item.mask for item in items)

    def __getitem__(self, draw: Draw) -> dict[str, object]:
        rng, lesions = np.random.default_rng(draw.seed), None
        if draw.item in self.painted:
            healthy, _ = self.cache.load(self.healthy[rng.integers(len(self.healthy))])
            pixels, lesions, label = paint_lesions(healthy, rng)
        else:
            item = self.items[draw.item]
            (pixels, lesions), label = self.cache.load(item), item.label
        pixels, lesions = AUGMENTATIONS[self.augmentation](pixels, lesions, rng)
        sample = {"pixels": pixels, "label": label, "index": draw.item}
        if self.has_masks:
            absent = np.full(pixels.shape[:2], -1, np.int8)
            sample["lesions"] = absent if lesions is None else lesions.astype(np.int8)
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

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.total // self.world

    def __iter__(self) -> Iterator[Draw]:
        order = np.array(self.indices)
        if self.seed is not None:
            order = np.random.default_rng((self.seed, self.epoch)).permutation(order)
        for place in range(self.rank, self.total, self.world):
            yield Draw(int(order[place % len(order)]), (self.seed or 0, self.epoch, place))
