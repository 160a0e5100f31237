"""Read the columns that state findings beside the class. Any cell may be empty."""

import math
from collections.abc import Sequence
from typing import Any

from funduscope.datasets.classes import NO_LABEL, YES_OR_NO, canonical
from funduscope.datasets.items import Stated
from funduscope.errors import FunduscopeError
from funduscope.tables.grid import Line
from funduscope.tables.headings import Table, plain

SIDES = dict.fromkeys(("right", "r", "od"), True) | dict.fromkeys(("left", "l", "os"), False)
SPELLINGS = {"edema": "oedema", "adjudicateddme": "oedema"}


class StatedColumns:
    """A finding's column bears its name. A table without one leaves that finding unknown."""

    def __init__(self, table: Table, wanted: Sequence[str], taken: Sequence[int]) -> None:
        headings = [plain(heading) for heading in table.headings]
        columns = {
            SPELLINGS.get(name, name): index
            for index, name in enumerate(headings)
            if index not in taken
        }
        self.findings = {name: columns[name] for name in wanted if name in columns}
        self.fovea = [columns[name] for name in ("foveax", "foveay") if name in columns]

    def read(self, line: Line, place: str) -> Stated:
        values: dict[str, Any] = {}
        for name, column in self.findings.items():
            words, cell = SIDES if name == "side" else YES_OR_NO, canonical(line.cells[column])
            if cell in words:
                values[name] = words[cell]
            elif cell not in NO_LABEL:
                expected = "left or right" if name == "side" else "1 or 0"
                raise FunduscopeError(
                    f"{place}: {name} is {line.cells[column]!r}. Give {expected}, or nothing."
                )
        cells = [line.cells[column] for column in self.fovea]
        if any(canonical(cell) not in NO_LABEL for cell in cells):
            values["fovea"] = _point(cells, place)
        return Stated(**values)


def _point(cells: Sequence[str], place: str) -> tuple[float, float]:
    try:
        x, y = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise FunduscopeError(f"{place}: fovea_x and fovea_y must both be numbers, or both empty.")
    return x, y
