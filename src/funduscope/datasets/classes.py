"""What the labels mean: class numbers, their order, and which are referable."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from funduscope.datasets.items import NO_GRADE, Item, LabelRow
from funduscope.errors import FunduscopeError
from funduscope.grading.task import RETINOPATHY, Task
from funduscope.tables.headings import plain

MAX_CLASSES = 200
HEALTHY = {"none", "no", "normal", "healthy", "negative", "absent"}
NO_LABEL = {"", "na", "nan", "null", "unknown"}
UNGRADABLE = {"ungradable", "ungradeable", "unreadable"}
YES_OR_NO = {
    **dict.fromkeys(
        ("1", "yes", "y", "true", "positive", "present", "dr", "dr+", "referable"), True
    ),
    **dict.fromkeys(
        ("0", "n", "false", "nodr", "dr-", "nonreferable", "notreferable", *HEALTHY), False
    ),
}
# So many mild eyes, and none worse, are no five-grade scale.
TOO_MANY_MILD = 20
SEVERITIES = {
    **dict.fromkeys((*HEALTHY, "noapparent"), 0),
    "mild": 1,
    "moderate": 2,
    "severe": 3,
    **dict.fromkeys(("proliferative", "proliferate", "p"), 4),
}


@dataclass(frozen=True)
class ClassOptions:
    classes: Sequence[str] = ()
    ordered: bool | None = None
    referable: Sequence[str] = ()
    ungradable: Sequence[str] = ()
    is_fundus: bool | None = None
    merge: Sequence[tuple[str, str]] = ()
    """Labels to be read as other labels."""


def as_number(label: str) -> int | None:
    match = re.fullmatch(r"\+?(\d{1,9})([.,]0*)?", label.strip())
    return int(match[1]) if match else None


@lru_cache(1024)
def canonical(label: str) -> str:
    number = as_number(label)
    if number is not None:
        return str(number)
    # Punctuation is part of a number: 1.5 is not 15, nor is -1 the same as 1.
    if re.fullmatch(r"[-+]?[\d.,]+", label := label.strip()):
        return label
    # Nor is DR+ the same as DR-.
    return plain(label) + "".join(re.findall(r"(?<=\w) ?([+-]+)$", label))


def retinopathy_grade(label: str) -> int | None:
    """From 2, 2.0, "Moderate NPDR", "2 - moderate" and the like."""
    if (number := as_number(label)) is not None:
        return number if number < len(RETINOPATHY.classes) else None
    digit, words = re.findall(r"(\d?)(.*)", re.sub("^(grade|level)", "", plain(label)))[0]
    words = re.sub("nonproliferative|npdr|diabetic|retinopathy|dr$", "", words)
    grade = SEVERITIES.get(words) if words else as_number(digit) if label[:1].isalpha() else None
    return grade if digit in ("", str(grade)) and grade in range(5) else None


def class_finder(task: Task) -> Callable[[str], int | None]:
    if task.is_retinopathy:
        return retinopathy_grade
    names = {canonical(name): index for index, name in enumerate(task.classes)}
    if any(as_number(name) is not None for name in names):
        return lambda label: names.get(canonical(label))
    numbers = {str(index): index for index in range(len(task.classes))}
    return lambda label: (numbers | names).get(canonical(label))


def labelled_items(rows: Sequence[LabelRow], task: Task) -> list[Item]:
    """Yes-or-no labels become 0 and 1, for the caller to ask what they mean."""
    find_class: Callable[[str], int | None] = cache(class_finder(task))
    answers = {row.label: YES_OR_NO.get(canonical(row.label)) for row in rows if row.label}
    if task.is_retinopathy and None not in answers.values():
        find_class = {label: int(bool(answer)) for label, answer in answers.items()}.get
    items = []
    for row in rows:
        number = find_class(row.label) if row.label else NO_GRADE
        if number is None:
            raise FunduscopeError(
                f"{row.place}: the label {row.label!r} is none of the classes "
                f"({', '.join(task.classes)}). Correct it, or use --ungradable or --merge."
            )
        others = ((name, find_class(cell)) for name, cell in row.graders.items() if cell)
        graders = tuple((name, other) for name, other in others if other is not None)
        items.append(replace(row.item, label=number, graders=graders))
    return items


def restore_number_names(rows: Sequence[LabelRow], audited: Task) -> None:
    """An audit writes class numbers from 0, which would pass for classes named 1, 2 and 3."""
    if any(as_number(name) is not None for name in audited.classes):
        names = {str(number): name for number, name in enumerate(audited.classes)}
        for row in rows:
            row.label = names.get(canonical(row.label), row.label)


def refuse_mixed_scales(files: Mapping[Path, Sequence[LabelRow]]) -> None:
    numbers = {path: [as_number(row.label) or 0 for row in rows] for path, rows in files.items()}
    if any(max(number, default=0) > 1 for number in numbers.values()):
        for path, written in numbers.items():
            if max(written, default=0) == 1 and sum(written) >= TOO_MANY_MILD:
                raise FunduscopeError(
                    f"{path} has only the labels 0 and 1, and the other files go higher. "
                    "Yes-or-no labels cannot be joined with grades: use that file alone."
                )


def infer_task(rows: Sequence[LabelRow], options: ClassOptions, is_fundus: bool) -> Task:
    """`rows` are those with a usable label."""
    written = {canonical(row.label): row.label for row in sorted(rows, key=lambda row: row.label)}
    grades = {retinopathy_grade(label) for label in written.values()}
    numeric = all(as_number(label) is not None for label in written)
    if options.classes:
        classes, ordered = tuple(options.classes), True
    elif is_fundus and None not in grades and max(filter(None, grades), default=0) >= 2:
        classes, ordered = RETINOPATHY.classes, True
    elif numeric:
        classes, ordered = _number_classes(sorted(map(int, written)), is_fundus), is_fundus
    else:
        _refuse_stray_text(rows)
        names = sorted(written, key=lambda name: (name not in HEALTHY, name))
        classes, ordered = tuple(written[name] for name in names), False
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise FunduscopeError(
            f"The labels give {len(classes)} classes, where 2 to {MAX_CLASSES} are needed. "
            "Is this the right file and column?"
        )
    if options.ordered is not None:
        ordered = options.ordered
    task = Task(classes, ordered, (), is_fundus)
    referable = [class_finder(task)(name) for name in options.referable]
    if None in referable or len(set(referable)) == len(classes):
        raise FunduscopeError(f"--referable takes some of the classes: {', '.join(classes)}.")
    default = RETINOPATHY.referable if task.is_retinopathy else ()
    chosen = tuple(sorted({place for place in referable if place is not None}))
    return Task(classes, ordered, chosen or default, is_fundus)


def _number_classes(numbers: list[int], is_fundus: bool) -> tuple[str, ...]:
    if is_fundus and numbers[-1] == 5:
        raise FunduscopeError(
            "The labels run up to 5. If 5 means ungradable, as in DDR, add `--ungradable 5`. "
            "If it is a class, name them all, as in `--classes 0,1,2,3,4,5`."
        )
    if len(numbers) < 2 or numbers[-1] > 2 * len(numbers):
        return tuple(map(str, numbers))
    return tuple(map(str, range(min(numbers[0], 1), numbers[-1] + 1)))


def _refuse_stray_text(rows: Sequence[LabelRow]) -> None:
    """A typing error among numbers must not become a class of its own."""
    stray = [row for row in rows if as_number(row.label) is None]
    if len(stray) < len(rows) / 2:
        raise FunduscopeError(
            f"{stray[0].place}: the label {stray[0].label!r} is not a whole number like the rest. "
            "Correct it, or pass it to --ungradable."
        )
