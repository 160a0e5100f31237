"""Find a table's header, and what each column is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from funduscope.datasets.grid import Line
from funduscope.errors import FunduscopeError

# Headings, without case or punctuation.
HEADINGS = {
    "file": "file filepath path imagepath imgpath filename imagefile imagename image img imageid "
    "idcode photo photograph picture macula opticdisc disc name id",
    "label": "label grade diagnosis level class retinopathygrade drgrade drlevel dr retinopathy "
    "adjudicateddrgrade icdr icdrgrade severity amd target category",
    "left": "lefteyedrlevel leftgrade amdsevle",
    "right": "righteyedrlevel rightgrade amdsevre",
    "person": "person personid patient patientid subject subjectid participant id2 mrn group",
    "eye": "eye laterality side lr",
    "visit": "visit visno visitdate studydate date",
    "split": "split set subset partition usage",
    "source": "source dataset camera site",
    "mask": "mask",
    "gradable": "gradable adjudicatedgradable",
    "quality": "overallquality",
    "picked": "picked",
    "blind_grade": "blindgrade",
}
KNOWN = {role: names.split() for role, names in HEADINGS.items()}
HEADER_DEPTH = 60


def plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


@dataclass(frozen=True)
class Table:
    path: Path
    headings: list[str]
    """Column numbers, from 1, where the file has no header."""
    lines: list[Line]
    chosen: Mapping[str, str]
    """Headings that the user gave, by role."""

    def columns(self, role: str) -> list[int]:
        """The columns that could play the role, the likeliest first."""
        headings = [plain(heading) for heading in self.headings]
        if role not in self.chosen:
            taken = {plain(name) for name in self.chosen.values()}
            if "split" not in headings:  # Only in an audit's table does a group mean a person.
                taken.add("group")
            names = [name for name in KNOWN[role] if name not in taken]
            return [i for name in names for i, heading in enumerate(headings) if heading == name]
        name = self.chosen[role]
        if plain(name) in headings:
            return [headings.index(plain(name))]
        raise FunduscopeError(f"{self.path} has no column {name!r}. {self.listing}")

    def cell(self, line: Line, role: str) -> str:
        column = self._first.get(role)
        return "" if column is None else line.cells[column]

    @cached_property
    def _first(self) -> dict[str, int]:
        return {role: found[0] for role in KNOWN if (found := self.columns(role))}

    @property
    def listing(self) -> str:
        return f"Its columns are: {', '.join(self.headings[:30])}."


def find_table(path: Path, lines: Sequence[Line], chosen: Mapping[str, str]) -> Table:
    """Drop any title above the header, and any repeat of the header below it."""
    names = {name for role in KNOWN.values() for name in role} | {
        plain(name) for name in chosen.values() if not name.isdecimal()
    }

    def recognised(line: Line) -> int:
        filled = [plain(cell) for cell in line.cells if cell]
        return len(names.intersection(filled)) if len(filled) > 1 else 0

    header = max(lines[:HEADER_DEPTH], key=recognised)
    if recognised(header):
        body = [
            line for line in lines if line.number > header.number and line.cells != header.cells
        ]
        return Table(path, header.cells, body, chosen)
    body = list(lines)
    while body and sum(map(bool, body[0].cells)) < 2:
        del body[0]
    return Table(path, [str(index + 1) for index in range(len(lines[0].cells))], body, chosen)
