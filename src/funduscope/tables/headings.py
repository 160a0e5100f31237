"""Find a table's header, and the columns that could play each role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from funduscope.errors import FunduscopeError
from funduscope.tables.grid import Line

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
    known: Mapping[str, Sequence[str]]

    def columns(self, role: str) -> list[int]:
        """The columns that could play the role, the likeliest first."""
        headings = [plain(heading) for heading in self.headings]
        if role in self.chosen:
            if plain(name := self.chosen[role]) not in headings:
                raise FunduscopeError(f"{self.path} has no column {name!r}. {self.listing}")
            return [headings.index(plain(name))]
        taken = {plain(name) for name in self.chosen.values()}
        return [
            index
            for pattern in self.known.get(role, ())
            for index, heading in enumerate(headings)
            if re.fullmatch(pattern, heading) and heading not in taken
        ]

    def has(self, *headings: str) -> bool:
        return set(headings) <= set(map(plain, self.headings))

    def cell(self, line: Line, role: str) -> str:
        return line.cells[self.roles[role]] if role in self.roles else ""

    @cached_property
    def roles(self) -> dict[str, int]:
        return {role: found[0] for role in self.known if (found := self.columns(role))}

    @cached_property
    def unexplained(self) -> list[int]:
        explained = {column for role in self.known for column in self.columns(role)}
        return [column for column in range(len(self.headings)) if column not in explained]

    @property
    def listing(self) -> str:
        return f"Its columns are: {', '.join(self.headings[:30])}."


def find_table(
    path: Path,
    lines: Sequence[Line],
    chosen: Mapping[str, str],
    known: Mapping[str, Sequence[str]],
) -> Table:
    """Drop any title above the header, and any repeat of the header below it."""
    patterns = [pattern for role in known.values() for pattern in role]
    patterns += [plain(name) for name in chosen.values() if not name.isdecimal()]
    is_heading = re.compile("|".join(patterns)).fullmatch

    def recognised(line: Line) -> int:
        filled = {plain(cell) for cell in line.cells if cell}
        return sum(bool(is_heading(cell)) for cell in filled) if len(filled) > 1 else 0

    header = max(lines[:HEADER_DEPTH], key=recognised)
    if recognised(header):
        body = [line for line in lines if line.number > header.number and line[1] != header.cells]
        return Table(path, header.cells, body, chosen, known)
    first = next((n for n, line in enumerate(lines) if sum(map(bool, line.cells)) > 1), len(lines))
    numbers = [str(index + 1) for index in range(len(lines[0].cells))]
    return Table(path, numbers, list(lines[first:]), chosen, known)
