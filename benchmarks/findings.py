"""Measure the findings, and what they cost in healthy eyes cleared.

    python benchmarks/findings.py LABELS [--split NAME] [--model BUNDLE]

It gives each figure that the labels allow. The macula is hidden in drawn ways that are not those of
the training: a plain disc of shadow on the middle of the field, and a field aimed far to one side.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import funduscope
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.evaluation.answers import Answer, collect_answers, recognise
from funduscope.evaluation.figures import proportion
from funduscope.grading.problems import NO_MACULA
from funduscope.parallel import in_parallel

MOST_HIDDEN = 120
FINDING_PROBLEMS = {*NO_MACULA, "oedema", "possible-oedema", "other-disease"}


def shadowed(pixels: np.ndarray, fovea: np.ndarray) -> np.ndarray:
    side = len(pixels)
    shadow = cv2.circle(np.zeros((side, side), np.float32), fovea.tolist(), side // 6, (0.75,), -1)
    return (pixels * (1 - cv2.GaussianBlur(shadow, (0, 0), side / 30))[..., None]).astype(np.uint8)


def aimed_aside(pixels: np.ndarray, fovea: np.ndarray, towards: int) -> np.ndarray:
    side = len(pixels)
    centre = (int(fovea[0] + towards * 0.29 * side), side // 2)
    field = cv2.circle(np.zeros((side, side), np.uint8), centre, side // 4, (1,), -1)
    # Enlarged, or its few pixels alone would keep it from being cleared.
    return cv2.resize(pixels * field[..., None], None, fx=2, fy=2)


def shares_of(answer: Answer) -> dict[str, bool]:
    item, result = answer.item, answer.result
    cleared, shares = result.decision == "no-refer", {}
    if item.stated.side is not None or item.eye:
        stated = item.eye or ("right" if item.stated.side else "left")
        shares["side: right, of all"] = result.side == stated
        shares["side: surely wrong, of all"] = result.side not in (stated, "")
    if item.stated.oedema:
        shares["oedema: cleared"] = cleared
        shares["oedema: named"] = "oedema" in result.problems
    if item.stated.other is not None:
        shares[f"other disease {'present' if item.stated.other else 'absent'}: cleared"] = cleared
    if item.label == 4:
        shares["proliferative: named"] = result.grade == 4
        shares["proliferative: urgent"] = result.urgency == "urgent"
    if item.label >= 3:
        shares["severe or worse: cleared"] = cleared
    if item.label in (0, 1) and not item.stated.other:
        shares["not referable: cleared"] = cleared
        shares["not referable: urgent"] = result.urgency == "urgent"
        for problem in sorted(FINDING_PROBLEMS):
            shares[f"not referable: {problem}"] = problem in result.problems
    return shares


def urgent_people(answers: list[Answer], people: np.ndarray) -> list[tuple[int, dict[str, bool]]]:
    """People with several photographs and none referable, each at the place of their first."""
    places = defaultdict(list)
    for index, person in enumerate(people):
        places[person].append(index)
    urgent = np.array([answer.result.urgency == "urgent" for answer in answers])
    return [
        (own[0], {"not referable, by person: urgent": urgent[own].any()})
        for own in places.values()
        if len(own) > 1 and all(answers[index].item.label in (0, 1) for index in own)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--split")
    parser.add_argument("--model")
    options = parser.parse_args()
    grader = funduscope.load(options.model)
    source = LabelSource([options.labels], split=options.split, all_findings=True)
    answers = collect_answers(grader, read_dataset(source, grader.task).items)
    _, people = recognise(answers, [])

    def hidden(index: int) -> dict[str, bool]:
        result, pixels = answers[index].result, grader.prepare(answers[index].item.file)
        fovea = (np.array(result.frame.to_square(*result.fovea)) * len(pixels)).astype(int)
        changed = {
            "in shadow": shadowed(pixels, fovea),
            "out of frame": aimed_aside(pixels, fovea, 1 if result.side == "right" else -1),
        }
        decisions = {name: grader.grade(each).decision for name, each in changed.items()}
        return {f"macula {name}: still cleared": d == "no-refer" for name, d in decisions.items()}

    cleared = [index for index, each in enumerate(answers) if each.result.decision == "no-refer"]
    cleared = cleared[:: len(cleared) // MOST_HIDDEN + 1] * ("macula" in grader.settings.findings)
    found = [*enumerate(map(shares_of, answers)), *urgent_people(answers, people)]
    found += zip(cleared, in_parallel(hidden, cleared, "Hiding", len(cleared)), strict=True)
    tally = defaultdict(list)
    for index, shares in found:
        for name, happened in shares.items():
            tally[answers[index].item.source, name].append((happened, people[index]))
    for (source_name, name), cases in sorted(tally.items()):
        happened, who = map(np.array, zip(*cases, strict=True))
        counted = f"{happened.sum()} of {len(happened)}"
        print(f"{source_name:<12}{name:<40}{counted:<14}{proportion(happened, who)}")


if __name__ == "__main__":
    main()
