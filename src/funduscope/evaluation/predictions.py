"""Another tool's answers, from a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from funduscope.datasets.items import Finding, Item
from funduscope.errors import FunduscopeError
from funduscope.evaluation.answers import Answer
from funduscope.grading.result import DECISIONS, Decision, Result, refusal
from funduscope.grading.task import Task
from funduscope.tables.file_index import FileIndex
from funduscope.tables.grid import Line, read_grid
from funduscope.tables.headings import plain

HEADINGS = {
    "file": ("file", "filename", "path", "image", "imageid", "imagename", "idcode", "id", "name"),
    "grade": ("predictedgrade", "prediction", "predicted", "pred", "grade", "level", "diagnosis"),
    "score": ("preferable", "probability", "prob", "score"),
    "decision": ("decision",),
}
NO_ANSWER = {"", "na", "nan", "none", "null", "ungradable"}
DECISION_WORDS: dict[str, Decision] = {word.replace("-", ""): word for word in DECISIONS}


@dataclass(frozen=True)
class Predictions:
    title: str
    results: dict[str, Result]
    """By the file's name as written."""

    def answer(self, items: Sequence[Item], findings: list[Finding]) -> list[Answer]:
        """A photograph with no row counts as refused, so leaving out hard ones gains nothing."""
        index = FileIndex(item.file for item in items)
        # The table may come from another machine, so only a path's ending counts.
        names = {name.lstrip("/"): result for name, result in self.results.items()}
        index.expect(names)
        matched: dict[Path, Result] = {}
        for name, result in names.items():
            files = index.find(name)
            if len(files) > 1 or (files and files[0] in matched):
                raise FunduscopeError(
                    f"{self.title}: {name} cannot be told from a namesake. Give its folder too."
                )
            matched |= dict.fromkeys(files, result)
        if not matched:
            raise FunduscopeError(f"{self.title} names none of the labelled photographs.")
        missing = [item for item in items if item.file not in matched]
        findings += [Finding("no-prediction", str(item.file), self.title) for item in missing]
        none = refusal("ungradable", "no-answer")
        return [
            Answer(item, matched.get(item.file, none), None, item.group or item.person)
            for item in items
        ]


def read_predictions(path: Path, task: Task) -> Predictions:
    lines = read_grid(path)
    classes = {f"p{index}": (f"p{index}",) for index in range(len(task.classes))}
    header = max(lines[:60], key=lambda line: len(_columns(line, HEADINGS | classes)))
    columns = _columns(header, HEADINGS | classes)
    if "file" not in columns or len(columns) < 2:
        raise FunduscopeError(
            f"{path} needs a column `file`, and any of `grade`, `p_referable`, `decision` and "
            f"`p_0` to `p_{len(classes) - 1}`. Its columns are: {', '.join(header.cells[:30])}."
        )
    if 0 < len(classes.keys() & columns) < len(classes):
        raise FunduscopeError(f"{path} has probabilities for only some of {len(classes)} classes.")
    results: dict[str, Result] = {}
    for line in (line for line in lines if line.number > header.number):
        cells = {role: line.cells[index] for role, index in columns.items()}
        name = cells.pop("file")
        try:
            result = _result({k: v for k, v in cells.items() if plain(v) not in NO_ANSWER}, task)
        except ValueError as error:
            raise FunduscopeError(f"{path}, line {line.number}: {error}.") from error
        if results.setdefault(name, result).as_dict() != result.as_dict():
            raise FunduscopeError(f"{path}, line {line.number}: a second answer for {name}.")
    return Predictions(str(path), results)


def _columns(line: Line, headings: dict[str, tuple[str, ...]]) -> dict[str, int]:
    cells = [plain(cell) for cell in line.cells]
    found = {role: [name for name in names if name in cells] for role, names in headings.items()}
    return {role: cells.index(names[0]) for role, names in found.items() if names}


def _result(cells: dict[str, str], task: Task) -> Result:
    decision = None
    if "decision" in cells and not (decision := DECISION_WORDS.get(plain(cells["decision"]))):
        raise ValueError(f"the decision {cells['decision']!r} is none of {', '.join(DECISIONS)}")
    if not cells.keys() - {"decision"} and decision in (None, "retake"):
        return refusal("ungradable", "no-answer")
    probabilities, grade, p_referable = None, None, None
    if "p0" in cells:
        probabilities = np.array([_share(cells.get(f"p{i}", "")) for i in range(len(task.classes))])
        if abs(probabilities.sum() - 1) > 0.05:
            raise ValueError(f"the probabilities add up to {probabilities.sum():.3g}, not 1")
        grade, p_referable = int(task.grade(probabilities)), float(task.p_referable(probabilities))
    if "grade" in cells:
        grade = _grade(cells["grade"], task)
    if "score" in cells:
        p_referable = _share(cells["score"])
    if decision is None and task.referable:
        referred = (p_referable or 0) >= 0.5 if grade is None else grade in task.referable
        decision = "refer" if referred else "no-refer"
    return Result(
        status="graded",
        decision=decision,
        grade=grade,
        label="" if grade is None else task.classes[grade],
        probabilities=probabilities,
        p_referable=p_referable,
    )


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _share(cell: str) -> float:
    if not 0 <= _number(cell) <= 1:
        raise ValueError(f"{cell!r} is not a probability from 0 to 1")
    return _number(cell)


def _grade(cell: str, task: Task) -> int:
    names = [plain(name) for name in task.classes]
    if plain(cell) in names:
        return names.index(plain(cell))
    if _number(cell) not in range(len(names)):
        raise ValueError(f"{cell!r} is not a grade from 0 to {len(names) - 1}")
    return int(_number(cell))
