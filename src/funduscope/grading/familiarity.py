"""How far a picture's features lie from those of the training photographs."""

import numpy as np

MAX_DIRECTIONS = 512
SHRINKAGE = 0.05


def fit_familiarity(features: np.ndarray) -> np.ndarray:
    """A whitening matrix, with the mean as its first row."""
    mean, spread = features.mean(0), features.std(0)
    spread = spread + 0.1 * spread.mean() + 1e-6
    width = features.shape[1]
    projection = np.diag(1 / spread)
    if width > MAX_DIRECTIONS:
        # A random projection keeps distances, and keeps the bundle small.
        mixing = np.random.default_rng(0).normal(0, width**-0.5, (width, MAX_DIRECTIONS))
        projection = mixing / spread[:, None]
    standard = (features - mean) @ projection
    variances, directions = np.linalg.eigh(standard.T @ standard / len(features))
    whitening = projection @ directions / np.sqrt(variances.clip(min=0) + SHRINKAGE)
    return np.vstack([mean, whitening.T]).astype(np.float32)


def distance(familiar: np.ndarray, features: np.ndarray) -> float:
    """The Mahalanobis distance."""
    # einsum stays on this thread, where a matrix product would wake BLAS's own.
    whitened = np.einsum("ij,j->i", familiar[1:], features - familiar[0])
    return float(np.sqrt(np.square(whitened).sum()))
