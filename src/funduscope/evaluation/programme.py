"""A screening programme's question: how many people need no reading, and who would be missed?"""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np

from funduscope.evaluation.answers import Answer
from funduscope.evaluation.figures import Figure, proportion
from funduscope.evaluation.people import visit_decision
from funduscope.evaluation.sample import Predictor, Sample
from funduscope.grading.result import DECISIONS
from funduscope.grading.task import Task

GROUPINGS = ("clinic", "camera", "source")
MAX_GROUPS = 200


class Tally(msgspec.Struct):
    """Whoever is not cleared is read, so everything but `no-refer` counts as a positive."""

    referable: dict[str, int]
    others: dict[str, int]
    """Both by decision."""
    figures: dict[str, Figure]

    @property
    def missed(self) -> int:
        return self.referable["no-refer"]

    @property
    def cleared(self) -> int:
        return self.missed + self.others["no-refer"]

    @property
    def diseased(self) -> int:
        return sum(self.referable.values())

    @property
    def total(self) -> int:
        return self.diseased + sum(self.others.values())


class Programme(msgspec.Struct):
    rule: str
    photographs: Tally
    people: Tally | None
    """By visit. None if the labels do not say whose the photographs are."""
    missed: dict[str, int]
    """The cleared referable photographs, by their label."""
    groups: dict[str, dict[str, Tally]] = {}
    """By clinic, camera or source, and by person where people are known."""


def measure_programme(sample: Sample, predictor: int = 0) -> Programme | None:
    task, answers = sample.task, sample.predictors[predictor].answers
    if not task.referable:
        return None
    people_known = any(answer.person for answer in answers)

    def tally(members: Sequence[int], by_person: bool) -> Tally:
        units = defaultdict(list)
        for index in members:
            answer = answers[index]
            known = by_person and answer.person
            units[(answer.person, answer.item.visit) if known else index].append(index)
        cases = [[answers[index] for index in unit] for unit in units.values()]
        return _tally(
            np.array([any(needs_referral(member, task) for member in case) for case in cases]),
            np.array([visit_decision(case) if by_person else _own(*case) for case in cases]),
            sample.people[[unit[0] for unit in units.values()]],
        )

    everyone = range(len(answers))
    groups: dict[str, dict[str, list[int]]] = {}
    for grouping in GROUPINGS:
        members = defaultdict(list)
        for index in everyone:
            members[getattr(answers[index].item, grouping) or "not given"].append(index)
        if 1 < len(members) <= MAX_GROUPS and not any(
            members == group for group in groups.values()
        ):
            groups[grouping] = members
    missed = sorted(
        (answer.item.label for answer in answers if is_missed(answer, task)), reverse=True
    )
    return Programme(
        _rule(sample, sample.predictors[predictor]),
        tally(everyone, False),
        tally(everyone, True) if people_known else None,
        {task.classes[label]: missed.count(label) for label in dict.fromkeys(missed)},
        {
            grouping: {name: tally(members[name], people_known) for name in sorted(members)}
            for grouping, members in groups.items()
        },
    )


def needs_referral(answer: Answer, task: Task) -> bool:
    return answer.item.label in task.referable or bool(answer.item.stated.oedema)


def is_missed(answer: Answer, task: Task) -> bool:
    return answer.result.decision == "no-refer" and needs_referral(answer, task)


def _own(answer: Answer) -> str:
    """What the policy adds, such as a contradicted side, belongs to the figures by person."""
    return answer.result.decision or "retake"


def _tally(referable: np.ndarray, decisions: np.ndarray, people: np.ndarray) -> Tally:
    cleared, everyone = decisions == "no-refer", np.ones(len(decisions), bool)
    shares = {
        "reading_saved": (cleared, everyone),
        "sensitivity": (~cleared, referable),
        "specificity": (cleared, ~referable),
        "positive_predictive_value": (referable, ~cleared),
        "negative_predictive_value": (~referable, cleared),
        "no_result": (decisions == "retake", everyone),
    }
    counts = (
        {str(decision): int((decisions[side] == decision).sum()) for decision in DECISIONS}
        for side in (referable, ~referable)
    )
    figures = {name: proportion(part[of], people[of]) for name, (part, of) in shares.items()}
    return Tally(next(counts), next(counts), figures)


def _rule(sample: Sample, predictor: Predictor) -> str:
    names = [sample.task.classes[index] for index in sample.task.referable]
    if any(answer.item.stated.oedema is not None for answer in predictor.answers):
        names.append("oedema")
    listed = " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    rule = f"An eye counts as referable if it is labelled {listed}. "
    rule += "Cleared means `no-refer`: nobody reads it. All others are read or photographed again. "
    thresholds = predictor.grader and predictor.grader.settings.thresholds
    if not thresholds:
        return rule + (
            "The decisions are the file's. Where it gives none, a referable grade refers, "
            "or else a probability of 0.5."
        )
    return rule + (
        f"The model refers from a p_referable of {thresholds.refer:.3f}, and clears below "
        f"{thresholds.clear:.3f} if nothing else is amiss."
    )
