"""What a model's classes mean."""

import msgspec
import numpy as np


class Task(msgspec.Struct, frozen=True):
    classes: tuple[str, ...]
    ordered: bool
    """Whether the classes are grades of one disease, from healthy upwards."""
    referable: tuple[int, ...]
    is_fundus: bool

    def grade(self, probabilities: np.ndarray) -> np.ndarray:
        """The likeliest class, or the median of ordered ones.

        The median is referable exactly when the referable grades are likelier than not,
        whereas "none" can be the likeliest grade of an eye that is probably diseased.
        """
        if self.ordered:
            return (probabilities.cumsum(-1)[..., :-1] <= 0.5).sum(-1)
        return probabilities.argmax(-1)

    def p_referable(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[..., list(self.referable)].sum(-1)

    def is_referable(self, labels: np.ndarray) -> np.ndarray:
        return np.isin(labels, self.referable)

    @property
    def diseased(self) -> tuple[int, ...]:
        """The classes whose evidence is evidence of disease."""
        return tuple(range(1, len(self.classes))) if self.ordered else self.referable

    @property
    def is_retinopathy(self) -> bool:
        return self.classes == RETINOPATHY.classes


RETINOPATHY = Task(
    classes=("no apparent DR", "mild NPDR", "moderate NPDR", "severe NPDR", "proliferative DR"),
    ordered=True,
    referable=(2, 3, 4),
    is_fundus=True,
)
