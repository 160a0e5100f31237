"""From a table, or a tree of class folders, to rows that name a photograph and its label."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from funduscope.datasets.classes import NO_LABEL, YES_OR_NO, canonical
from funduscope.datasets.columns import (
    KNOWN,
    NUMBER,
    NotLabels,
    file_column,
    label_column,
)
from funduscope.datasets.items import EXCLUDED, NO_GRADE, Finding, Item, LabelRow
from funduscope.datasets.layouts import LAYOUTS, Cells
from funduscope.datasets.stated import StatedColumns
from funduscope.errors import FunduscopeError
from funduscope.photos.dates import settle_dates
from funduscope.photos.names import EYE_WORDS, fold, from_name
from funduscope.photos.walk import absolute
from funduscope.tables.file_index import SPLIT_WORDS, FileIndex, as_path, split_named_in
from funduscope.tables.headings import Table, plain

COPIED = ("source", "group", "visit", "clinic", "camera", "fold")


class TableReader:
    def __init__(self, table: Table, index: FileIndex, needs_files: bool = True) -> None:
        self.layout = layout = next(layout for layout in LAYOUTS.values() if layout.fits(table))
        own = {role: [heading] for role, heading in layout.headings.items()}
        self.table = table = replace(table, known=KNOWN | own)
        self.index, self.findings = index, list[Finding]()
        self.roles = dict(table.roles)
        self.expand = None if "file" in table.chosen else layout.photographs
        self.label = None if "label" in table.chosen else layout.label
        if not self.expand:
            try:
                self.roles["file"] = file_column(table, index)
            except NotLabels:
                if needs_files:
                    raise
                self.roles.setdefault("file", 0)
        if not self.label:
            self.roles["label"] = label_column(table, self.roles.get("file"))
        for column in table.unexplained:
            # An id that recurs is no row number.
            if plain(table.headings[column]) == "id" and column != self.roles.get("file"):
                ids = [line.cells[column] for line in table.lines]
                if len(set(ids)) < len(ids):
                    self.roles.setdefault("person", column)

    def rows(self, findings: Sequence[str]) -> Iterator[LabelRow]:
        table = self.table
        taken = [self.roles[role] for role in ("file", "macula") if role in self.roles]
        stated = StatedColumns(table, findings, taken)
        graders = table.columns("grader")
        visits = settle_dates(table.cell(line, "visit") for line in table.lines)
        for line in table.lines[self._has_unknown_header() :]:
            place = f"{table.path.name} line {line.number}"
            shared = {role: line.cells[column] for role, column in self.roles.items()}
            shared["visit"] = visits[shared.get("visit", "")]
            for own in self.expand(shared, self.index) if self.expand else [{}]:
                row = self._row(shared | own, place)
                if findings:
                    row.item = replace(row.item, stated=stated.read(line, place))
                row.graders = {table.headings[grader]: line.cells[grader] for grader in graders}
                yield row

    def _has_unknown_header(self) -> bool:
        if not self.table.has("1") or len(self.table.lines) < 2:
            return False
        first, *rest = (line.cells[self.roles["label"]] for line in self.table.lines)
        name = self.table.lines[0].cells[self.roles["file"]]
        return first not in rest and not NUMBER.fullmatch(first) and not self.index.find(name)

    def _row(self, cells: Cells, place: str) -> LabelRow:
        name, written = cells["file"], cells.get("split", "")
        split = split_named_in(written) or written.lower()
        if split not in ("", EXCLUDED, *SPLIT_WORDS.values()):
            raise FunduscopeError(f"{place}: the split {written!r} is not train, val or test.")
        files = self.index.find(name, split or split_named_in(self.table.path.stem))
        if len(files) > 1:
            raise FunduscopeError(
                f"{place}: {name!r} could be {files[0]} or {files[1]}. "
                "Name the right folder with --images, or put the path in the table."
            )
        file = files[0] if files else Path(as_path(name))
        eye = cells["eye"] = EYE_WORDS.get(plain(fold(cells.get("eye", "")))) or from_name(file).eye
        label = self.label(cells) if self.label else cells["label"]
        if self.label and label and cells.get(eye) == "":
            detail = f"{place}: named as the {eye} eye, but graded as the other; grade kept"
            self.findings.append(Finding("eye-contradiction", str(file), detail))
        if YES_OR_NO.get(canonical(cells.get("gradable", ""))) is False:
            label = "ungradable"
        person, mask = re.sub(r"^(\d+)\.0$", r"\1", cells.get("person", "")), cells.get("mask")
        item = Item(
            file,
            NO_GRADE,
            "" if canonical(person) in NO_LABEL else person,
            split,
            mask=absolute(self.table.path.parent / as_path(mask)) if mask else None,
            eye=eye,
            **{role: cells.get(role, "") for role in COPIED},  # type: ignore[arg-type]
        )
        row = LabelRow(item, label, place, bool(files), self.layout.five_is_ungradable)
        if "blind" in cells:
            row.for_measuring = cells["blind"] if cells["picked"] == "random sample" else ""
        return row


def folder_rows(folder: Path, files: list[Path]) -> list[LabelRow]:
    """CLASS/photograph, or SPLIT/CLASS/photograph."""
    rows = []
    for file in files:
        if folders := file.relative_to(folder).parts[:-1]:
            split = SPLIT_WORDS.get(folders[0].lower(), "") if len(folders) > 1 else ""
            item = Item(file, NO_GRADE, split=split, eye=from_name(file).eye)
            rows.append(LabelRow(item, folders[bool(split)], str(file)))
    labels = {row.label for row in rows}
    if len(labels) < 2 or all(split_named_in(label) for label in labels):
        raise NotLabels(
            f"{folder} holds neither a label file nor a folder of photographs for each class."
        )
    return rows
