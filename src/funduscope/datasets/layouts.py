"""The published layouts that the general rule of `columns` cannot read alone."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from funduscope.datasets.columns import KNOWN, POSSIBLE_LABELS
from funduscope.tables.file_index import FileIndex, as_path
from funduscope.tables.headings import Table, plain

Cells = dict[str, str]
"""One line of a table, by role."""
EYES = ("left", "right")
ODIR_GRADES = {"mild non": 1, "moderate non": 2, "severe non": 3, "proliferative diabetic": 4}
# Keywords that leave the grade open: retinopathy of no stated grade, its like, or a poor view.
ODIR_UNGRADED = re.compile(
    "retinopathy|occlusion|laser|ha?emorrhage|wet age|^maculopathy|white vessel|edema|low image"
    "|cataract|opacity"
)


@dataclass(frozen=True)
class Layout:
    fits: Callable[[Table], object]
    headings: Mapping[str, str] = field(default_factory=dict)
    """By role, in place of the usual ones."""
    photographs: Callable[[Cells, FileIndex], Iterator[Cells]] | None = None
    """Where a line stands for several photographs: the cells of each."""
    label: Callable[[Cells], str] | None = None
    """Where no one column holds the label."""
    five_is_ungradable: bool = False


def odir_grade(keywords: str) -> int | None:
    words = [word.strip() for word in re.split("[,\uff0c]", keywords)]
    sure = [word for word in words if "susp" not in word]
    grades = [grade for key, grade in ODIR_GRADES.items() if any(key in word for word in sure)]
    return max(
        grades, default=0 if all(words) and not any(map(ODIR_UNGRADED.search, words)) else None
    )


def _odir_label(cells: Cells) -> str:
    grade = odir_grade(_own_eye(cells))
    return "" if grade is None else str(grade)


def _own_eye(cells: Cells) -> str:
    filled = [cells[eye] for eye in EYES if cells[eye]]
    return cells[cells["eye"]] if cells["eye"] else filled[0] if len(filled) == 1 else ""


def _both_eyes(cells: Cells, index: FileIndex) -> Iterator[Cells]:
    names = {eye: name for eye in EYES if (name := cells[f"{eye}_file"])}
    for eye, name in names.items():
        yield {"file": name, "eye": eye, "person": cells.get("person") or min(names.values())}


def _both_fields(cells: Cells, index: FileIndex) -> Iterator[Cells]:
    person = cells.get("person") or re.split(r"[_\-.]", as_path(cells["macula"]).name)[0]
    return ({"file": cells[name], "person": person} for name in ("macula", "disc"))


def _areds_photographs(cells: Cells, index: FileIndex) -> Iterator[Cells]:
    """Files are named like 2419_04_RE_F2_LS.jpg, and a spreadsheet turns the visit 04 into 4."""
    for eye in EYES:
        start = f"{cells['person']}_{cells['visit'].zfill(2)}_{eye[0].upper()}E"
        files = index.starting(start) or index.starting(start.replace("_0", "_", 1))
        yield from ({"file": name, "eye": eye} for name in list(map(str, files)) or [start])


def _is_ddr(table: Table) -> bool:
    is_list = table.has("1") and table.path.stem in ("train", "valid", "test")
    return is_list or "drgrading" in plain(str(table.path))


def _has_roles(*roles: str) -> Callable[[Table], bool]:
    return lambda table: set(roles) <= set(table.roles) and "label" not in table.roles


_ODIR = {"person": "id", **{eye: f"{eye}diagnostickeywords" for eye in EYES}}
# The first that fits is taken.
LAYOUTS = {
    "an audit's split": Layout(
        lambda table: table.has("file", "label", "group", "split"), {"group": "group"}
    ),
    "exported reviews": Layout(
        lambda table: table.has("picked", "blindgrade"),
        {"label": "grade", "picked": "picked", "blind": "blindgrade"},
    ),
    "AREDS": Layout(
        lambda table: table.has("id2", "visno", "amdsevle", "amdsevre"),
        {"person": "id2", "visit": "visno", "left": "amdsevle", "right": "amdsevre"},
        _areds_photographs,
        _own_eye,
    ),
    "BRSET": Layout(
        lambda table: table.has("imageid", "dricdr"), {"label": "dricdr", "unused": "drsdrg"}
    ),
    "DDR": Layout(_is_ddr, five_is_ungradable=True),
    # Three people's file names contradict the one column that is filled, which is right.
    "DeepDRiD": Layout(
        lambda table: table.has("overallquality", "lefteyedrlevel", "righteyedrlevel"),
        label=lambda cells: _own_eye(cells) or cells["left"] or cells["right"],
        five_is_ungradable=True,
    ),
    "DRTiD": Layout(
        lambda table: (
            table.has("grade", "macula")
            and not table.columns("file")
            and (table.has("opticdisc") or table.has("disc"))
        ),
        {"macula": "macula", "disc": "(optic)?disc"},
        _both_fields,
    ),
    "ODIR's full_df.csv": Layout(
        lambda table: table.has("id", "filename", _ODIR["left"], _ODIR["right"]),
        _ODIR | {"file": "filename"},
        label=_odir_label,
    ),
    "ODIR": Layout(
        lambda table: table.has("leftfundus", "rightfundus", _ODIR["left"], _ODIR["right"]),
        _ODIR,
        _both_eyes,
        _odir_label,
    ),
    "both eyes in a row": Layout(
        _has_roles(*EYES, "left_file", "right_file"), photographs=_both_eyes, label=_own_eye
    ),
    "a column for each eye": Layout(_has_roles(*EYES), label=_own_eye),
    "plain": Layout(lambda table: True),
}
# A header is also known by headings that have no role of their own.
ALL_HEADINGS = KNOWN | {"": ["id2?", "name", "macula", *POSSIBLE_LABELS]}
