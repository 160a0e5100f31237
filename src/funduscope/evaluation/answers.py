"""A model's answers on labelled photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from funduscope.datasets.items import Item
from funduscope.datasets.split import components, links
from funduscope.errors import PhotoError
from funduscope.grading.bundle import SEEN, Bundle
from funduscope.grading.grader import Examined, Grader, refusal_for
from funduscope.grading.result import Result
from funduscope.grading.task import Task
from funduscope.parallel import in_parallel
from funduscope.photos.fingerprint import fingerprint, matching_pairs
from funduscope.photos.read import read_bytes


@dataclass(frozen=True)
class Answer:
    item: Item
    result: Result
    fingerprint: np.ndarray | None
    person: str


def examine_item(grader: Grader, item: Item) -> Examined:
    try:
        return grader.examine(read_bytes(item.file))
    except PhotoError as error:
        return Examined(refusal_for(error))


def collect_answers(grader: Grader, items: Sequence[Item]) -> list[Answer]:
    def answer(item: Item) -> Answer:
        examined = examine_item(grader, item)
        header = examined.result.header
        return Answer(
            item,
            examined.result.without_bulk(),
            fingerprint(examined.prepared.pixels) if examined.prepared else None,
            item.group or item.person or (header.person if header else ""),
        )

    return list(in_parallel(answer, items, "Grading", len(items)))


def recognise(
    answers: Sequence[Answer], bundles: Sequence[Bundle]
) -> tuple[np.ndarray, np.ndarray]:
    """Which photographs a bundle has seen, and a number for each person with their duplicates."""
    usable = np.flatnonzero([answer.fingerprint is not None for answer in answers])
    own = [bits[None] for answer in answers if (bits := answer.fingerprint) is not None]
    picture = np.zeros(0, int)
    if own:
        prints = np.concatenate([*own, *(bundle.array(SEEN) for bundle in bundles)])
        picture = components(len(prints), matching_pairs(prints))
    seen = np.zeros(len(answers), bool)
    seen[usable] = np.isin(picture[: len(own)], picture[len(own) :])
    copies = usable[links(picture[: len(own)].tolist())]
    people = links(answer.person for answer in answers)
    return seen, components(len(answers), np.concatenate([copies, people]))


@dataclass(frozen=True)
class Scores:
    """Answers as arrays. A refused photograph is class 0, with a referable probability of 0.5."""

    task: Task
    labels: np.ndarray
    graded: np.ndarray
    grades: np.ndarray
    probabilities: np.ndarray
    p_referable: np.ndarray
    decisions: np.ndarray
    doubts: dict[str, np.ndarray]
    has_grades: bool
    has_probabilities: bool
    has_score: bool
    """Another tool may give only some of these three."""

    @classmethod
    def of(cls, task: Task, labels: Sequence[int], results: Sequence[Result]) -> Self:
        flat = np.full(len(task.classes), 1 / len(task.classes))
        probabilities = np.array(
            [flat if result.probabilities is None else result.probabilities for result in results]
        )
        p_referable = np.array(
            [0.5 if result.p_referable is None else result.p_referable for result in results]
        )
        doubts = {
            "top probability": 1 - probabilities.max(1),
            "entropy": -(probabilities * np.log(probabilities + 1e-12)).sum(1),
        }
        if any(result.uncertainty is not None for result in results):
            doubts["uncertainty"] = np.array([result.uncertainty or 0.0 for result in results])
            doubts["conflict"] = np.array([result.conflict or 0.0 for result in results])
        return cls(
            task,
            np.array(labels),
            np.array([result.status == "graded" for result in results]),
            np.array([result.grade or 0 for result in results]),
            probabilities,
            p_referable,
            np.array([result.decision or "retake" for result in results]),
            doubts,
            *(
                all(
                    getattr(result, field) is not None
                    for result in results
                    if result.status == "graded"
                )
                for field in ("grade", "probabilities", "p_referable")
            ),
        )
