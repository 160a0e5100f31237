"""What an audit leaves in its folder."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from funduscope.datasets.items import EXCLUDED, NO_GRADE, SPLITS, Dataset, Finding, Item
from funduscope.datasets.labels import SPLIT_FILE, TASK_FILE
from funduscope.datasets.layouts import EYES
from funduscope.datasets.rows import COPIED
from funduscope.drawing.pages import data_url, write_page
from funduscope.errors import FunduscopeError
from funduscope.grading.task import Task
from funduscope.photos.overlay import to_jpeg
from funduscope.photos.prepare import resize
from funduscope.photos.read import decode, read_bytes
from funduscope.storage import printable, write_json, write_table

PAGE = "audit.html"
SHOWN_WITH_PICTURES, SHOWN, PER_GROUP = 8, 30, 4
THUMBNAIL = 150
# In the order of the page: what spoils a result comes first.
KINDS = {
    "twin-across-splits": "One photograph on both sides of the split",
    "person-across-splits": "One person on both sides of the split",
    "conflicting-labels": "Copies with different labels",
    "frame-shape-leak": "The frame's shape gives the label away",
    "image-size-leak": "The picture's size gives the label away",
    "unreadable": "Files that cannot be used",
    "missing-file": "Rows without a file",
    "identical-duplicate": "Identical files",
    "re-encoded-duplicate": "One photograph saved, or shot, twice",
    "eye-contradiction": "The name and the table disagree on the eye",
    "reused-name": "One name for different photographs",
    "repeated-row": "Photographs listed more than once",
    "no-label": "Rows without a label",
    "ungradable": "Rows labelled ungradable",
    "not-sampled": "Reviews outside the blind random sample",
    "burned-in-text": "Text outside the fundus",
    "quality-column": "A quality column that is not used",
    "table-not-used": "Tables that hold no labels",
    "unlisted-file": "Files without a row",
}
# The causes of exclusion. A photograph with several counts under the first.
EXCLUDING = ("unreadable", "twin-across-splits", "person-across-splits", "conflicting-labels")
ABOUT_THE_WHOLE = ("frame-shape-leak", "image-size-leak", "quality-column", "table-not-used")
SPLIT_COLUMNS = ["file", "label", "group", "split", "source", "mask"]


def write_audit(dataset: Dataset, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = [_split_row(item, dataset.task) for item in dataset.items]
    filled = [name for row in rows for name, cell in row.items() if cell not in ("", None)]
    write_table(folder / SPLIT_FILE, list(dict.fromkeys([*SPLIT_COLUMNS, *filled])), rows)
    write_json(folder / TASK_FILE, dataset.task)
    findings = (finding._asdict() for finding in dataset.findings)
    write_table(folder / "findings.csv", ["kind", "file", "detail", "person"], findings)
    people = {item.file: item.person for item in dataset.items}
    folds = sorted({item.fold for item in dataset.items} - {""}, key=lambda n: (len(n), n))
    write_page(
        folder / PAGE,
        PAGE,
        total=len(dataset.items),
        split=_counts(dataset, "split", (*SPLITS, EXCLUDED)),
        folds=folds and _counts(dataset, "fold", folds),
        exclusions=_exclusions(dataset),
        unnamed=_unnamed(dataset),
        sections=[_section(kind, found, people) for kind, found in _by_kind(dataset).items()],
    )


def describe(dataset: Dataset) -> str:
    task = dataset.task
    splits = Counter(item.split for item in dataset.items)
    referable = ", ".join(task.classes[index] for index in task.referable) or "none"
    lines = [
        f"{len(dataset.items)} {'fundus photographs' if task.is_fundus else 'pictures'}: "
        + ", ".join(f"{splits[name]} {name}" for name in (*SPLITS, EXCLUDED)),
        f"Classes ({'ordered' if task.ordered else 'unordered'}): {', '.join(task.classes)}",
        f"Referable: {referable}",
        _unnamed(dataset),
        *(f"{_count(found):>7}  {KINDS[kind]}" for kind, found in _by_kind(dataset).items()),
    ]
    return "\n".join(filter(None, lines))


def _split_row(item: Item, task: Task) -> dict[str, object]:
    """All that the labels said, so that split.csv can stand in for them."""
    stated = item.stated
    x, y = stated.fovea or (None, None)
    flags = {name: getattr(stated, name) for name in ("oedema", "other", "macula")}
    return {
        **{name: getattr(item, name) for name in ("split", "person", "eye", "mask", *COPIED)},
        "file": printable(item.file),
        "label": "" if item.label == NO_GRADE else item.label,
        **{name: task.classes[grade] for name, grade in item.graders},
        **{name: int(flag) for name, flag in flags.items() if flag is not None},
        "side": None if stated.side is None else EYES[stated.side],
        "fovea_x": x,
        "fovea_y": y,
    }


def _counts(dataset: Dataset, part: str, names: Sequence[str]) -> list[list[object]]:
    """A table with a column for each split or fold, below its row of headings."""
    columns = [[item for item in dataset.items if getattr(item, part) == name] for name in names]
    columns.append([item for column in columns for item in column])
    task, tallies = dataset.task, [Counter(item.label for item in column) for column in columns]
    titles = {
        label: f"{name} (referable)" if label in task.referable else name
        for label, name in enumerate(task.classes)
    }
    titles |= {NO_GRADE: "No grade, but other findings"} if tallies[-1][NO_GRADE] else {}
    return [
        [part.title(), *names, "all"],
        *([title, *(tally[label] for tally in tallies)] for label, title in titles.items()),
        ["Photographs", *map(len, columns)],
        ["Named people", *(len({item.person for item in column} - {""}) for column in columns)],
    ]


def _exclusions(dataset: Dataset) -> Counter[str]:
    kinds = _by_kind(dataset)
    causes = {
        finding.file: KINDS[kind] for kind in EXCLUDING[::-1] for finding in kinds.get(kind, ())
    }
    excluded = (str(item.file) for item in dataset.items if item.split == EXCLUDED)
    return Counter(causes.get(file, "Left out by the label file") for file in excluded)


def _unnamed(dataset: Dataset) -> str:
    if count := sum(not item.person for item in dataset.items):
        return (
            f"No person is known for {count} of them, so one person's photographs may lie on two "
            "sides of the split. If the labels name people, add --person-column."
        )
    return ""


def _by_kind(dataset: Dataset) -> dict[str, list[Finding]]:
    kinds = {
        kind: [finding for finding in dataset.findings if finding.kind == kind] for kind in KINDS
    }
    return {kind: findings for kind, findings in kinds.items() if findings}


def _count(findings: Sequence[Finding]) -> str:
    """Of photographs, however many rows name each."""
    is_whole = findings[0].kind in ABOUT_THE_WHOLE
    return "" if is_whole else str(len({finding.file for finding in findings}))


def _section(kind: str, findings: list[Finding], people: Mapping[Path, str]) -> dict[str, Any]:
    # Findings about the same photographs share one set of pictures.
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.related or finding].append(finding)
    shown = list(groups.values())[: SHOWN_WITH_PICTURES if findings[0].related else SHOWN]
    return {
        "kind": kind,
        "title": KINDS[kind],
        "count": _count(findings),
        "more": sum(len(group[:PER_GROUP]) for group in shown) < len(findings),
        "groups": [
            (
                group[:PER_GROUP],
                [(file.name, people.get(file), _thumbnail(file)) for file in group[0].related],
            )
            for group in shown
        ],
    }


def _thumbnail(file: Path) -> str:
    try:
        pixels = decode(read_bytes(file), THUMBNAIL).pixels
    except FunduscopeError:
        return ""
    height, width = pixels.shape[:2]
    scale = THUMBNAIL / max(height, width)
    return data_url(
        to_jpeg(resize(pixels, max(1, int(width * scale)), max(1, int(height * scale))))
    )
