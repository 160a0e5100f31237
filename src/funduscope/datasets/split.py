"""Groups that must stay together, and a split that keeps them so."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

SHARES = {"train": 0.7, "val": 0.1, "test": 0.2}


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each of `count` things, shared by those that the pairs link."""
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def links(keys: Iterable[Hashable]) -> np.ndarray:
    """Pairs that link equal keys. An empty key links nothing."""
    first: dict[Hashable, int] = {}
    pairs = [(first.setdefault(key, index), index) for index, key in enumerate(keys) if key != ""]
    return np.array(pairs, int).reshape(-1, 2)


def assign_splits(
    labels: Mapping[str, Sequence[int]], shares: Mapping[str, float], seed: int
) -> dict[str, str]:
    """Give each group a split, keeping every class near the shares.

    The order comes from a hash of each group's name, so that the order of rows cannot matter.
    """
    totals = Counter(label for group in labels.values() for label in group)
    placed: dict[str, Counter[int]] = defaultdict(Counter)
    seen: Counter[int] = Counter()
    chosen = {}

    def turn(group: str) -> tuple[int, bytes]:
        # Large groups go first, while there is still room to make up for them.
        return -len(labels[group]), hashlib.sha256(f"{seed}:{group}".encode()).digest()

    for group in sorted(labels, key=turn):
        own = Counter(labels[group])
        seen += own
        shortfall = {
            split: sum(
                count * (share * seen[label] - placed[split][label]) / totals[label]
                for label, count in own.items()
            )
            for split, share in shares.items()
        }
        chosen[group] = max(shortfall, key=shortfall.__getitem__)
        placed[chosen[group]] += own
    return chosen
