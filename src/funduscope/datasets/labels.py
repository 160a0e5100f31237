"""Read one or more label files, or class folders, into a dataset."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from funduscope.datasets import classes
from funduscope.datasets.classes import ClassOptions, canonical
from funduscope.datasets.columns import NotLabels
from funduscope.datasets.items import EXCLUDED, Dataset, Finding, Item, LabelRow, Stated
from funduscope.datasets.layouts import ALL_HEADINGS
from funduscope.datasets.people import paired_people, people_in_names
from funduscope.datasets.rows import TableReader, folder_rows
from funduscope.datasets.scan import mostly_fundus
from funduscope.errors import FunduscopeError
from funduscope.grading.task import FINDINGS, Task
from funduscope.photos.read import looks_like_photo
from funduscope.photos.walk import absolute, walk
from funduscope.tables.file_index import FileIndex, split_named_in
from funduscope.tables.grid import TABLES, read_grid
from funduscope.tables.headings import find_table, plain

SPLIT_FILE, TASK_FILE, PAIRS_FILE = "split.csv", "task.json", "messidor-2.csv"
# Only a name that ends so: beside a folder such as `labelling-2025` lie other people's files.
LABEL_FOLDER = re.compile(r"(ground.?truth|label|annotation)s?$", re.I)


@dataclass(frozen=True)
class LabelSource:
    paths: Sequence[Path]
    images: Sequence[Path] = ()
    """One folder for all the label files, or one for each."""
    columns: Mapping[str, str] = field(default_factory=dict)
    classes: ClassOptions = field(default_factory=ClassOptions)
    split: str | None = None
    measuring: bool = False
    """Take only the blind random sample from exported reviews."""
    findings: Sequence[str] = ()
    """Further columns to read. A row that states one of them needs no class."""
    all_findings: bool = False
    """Read whichever findings columns there are."""
    fold: str | None = None
    """This fold becomes the test split, and the other folds the training split."""
    needs_files: bool = True
    """If not, a photograph that is not found keeps its name as written."""


def read_dataset(source: LabelSource, task: Task | None = None) -> Dataset:
    """With `task`, the labels must be that model's classes; without, they define the classes."""
    reader = _Reader(source)
    rows = reader.read_rows()
    if source.fold is not None:
        _hold_out(rows, source.fold)
    if source.split:
        rows = _select_split(rows, source.split)
    if task is None and source.classes == ClassOptions():
        task = _audited_task(source.paths[0])
    rows = reader.usable(rows, task)
    if task is None:
        is_fundus = source.classes.is_fundus
        if is_fundus is None:
            is_fundus = mostly_fundus([row.item.file for row in rows])
        task = classes.infer_task([row for row in rows if row.label], source.classes, is_fundus)
    items = reader.distinct(classes.labelled_items(rows, task))
    for name in source.findings:
        if all(getattr(item.stated, name) is None for item in items):
            raise FunduscopeError(f"The recipe asks for {name!r}, but no row has it in a column.")
    return Dataset(task, items, reader.findings, sorted(reader.found - reader.listed))


class _Reader:
    def __init__(self, source: LabelSource) -> None:
        self.source = source
        self.findings: list[Finding] = []
        self.found: set[Path] = set()
        self.listed: set[Path | None] = set()
        self._parts: dict[Path, list[LabelRow]] = {}
        self._paired: dict[Path, str] = {}
        self._photographs: dict[Path, list[Path]] = {}

    def read_rows(self) -> list[LabelRow]:
        paths, images = self.source.paths, self.source.images
        if len(images) not in (0, 1, len(paths)):
            raise FunduscopeError("Give --images once, or once for each label file.")
        for number, path in enumerate(map(absolute, paths)):
            root = absolute(images[number % len(images)]) if images else None
            if root and not root.is_dir():
                raise FunduscopeError(f"--images: {root} is not a folder.")
            if path.is_dir():
                self._read_folder(path, root or path)
                continue
            self._read_table(path, root)
            if path.with_name(PAIRS_FILE).is_file():
                self._read_table(path.with_name(PAIRS_FILE), root, pairs_only=True)
        # A lone train.csv is a whole dataset; beside a val.csv or test.csv it is a split.
        named = {split_named_in(path.stem) for path in self._parts if path.is_file()}
        by_file = len(named - {""}) > 1 or bool(self.source.split)
        folders = {path.parent for path in self._parts}
        names = Counter(folder.name for folder in folders)
        for path, rows in self._parts.items():
            dataset = "" if len(folders) == 1 else path.parent.name
            scope = dataset and f"{dataset if names[dataset] == 1 else path.parent}:"
            people = people_in_names([row.item.file for row in rows], by_folder=path.is_file())
            for row in rows:
                item = row.item
                person = item.person or self._paired.get(item.file) or people[item.file]
                row.item = replace(
                    item,
                    split=item.split or (split_named_in(path.stem) if by_file else ""),
                    source=item.source or dataset,
                    person=person and scope + person,
                )
                self.listed |= {item.file, item.mask}
        classes.refuse_mixed_scales(self._parts)
        return [row for rows in self._parts.values() for row in rows]

    def _photographs_in(self, root: Path) -> list[Path]:
        if root not in self._photographs:
            self._photographs[root] = [file for file in walk([root]) if looks_like_photo(file)]
            self.found.update(self._photographs[root])
        return self._photographs[root]

    def _read_folder(self, folder: Path, root: Path) -> None:
        count, unused = len(self._parts), []
        for path in walk([folder]):
            if path.suffix.lower() in TABLES and not path.name.startswith((".", "~$")):
                try:
                    self._read_table(path, root)
                except NotLabels as error:
                    unused.append(Finding("table-not-used", str(path), str(error)))
        self.findings += unused
        if len(self._parts) == count:
            try:
                self._parts[folder / folder.name] = folder_rows(
                    folder, self._photographs_in(folder)
                )
            except NotLabels as error:
                causes = [str(error), *(other.detail for other in unused[:3])]
                raise FunduscopeError("\n".join(causes)) from error

    def _read_table(self, path: Path, images: Path | None, pairs_only: bool = False) -> None:
        lines, root = read_grid(path), images or _image_folder(path)
        index = FileIndex(self._photographs_in(root), [root, path.parent])
        paired = paired_people(lines, index)
        self._paired |= paired
        if paired or pairs_only:
            return
        table = find_table(path, lines, self.source.columns, ALL_HEADINGS)
        reader = TableReader(table, index, self.source.needs_files)
        rows = list(reader.rows(FINDINGS if self.source.all_findings else self.source.findings))
        all_zero = {canonical(row.label) for row in rows} == {"0"}
        if re.search("submission" if all_zero else "samplesubmission", plain(path.name)):
            raise NotLabels(f"{path} is a sample submission: its labels are placeholders.")
        if table.has("overallquality"):
            detail = "'Overall quality' is not used: 0 there does not mean ungradable"
            self.findings.append(Finding("quality-column", str(path), detail))
        if audited := _audited_task(path):
            classes.restore_number_names(rows, audited)
        self.findings += reader.findings
        self._parts[path] = rows

    def usable(self, rows: Sequence[LabelRow], task: Task | None) -> list[LabelRow]:
        """The rows with a file and a grade. Each other row becomes a finding."""
        options = self.source.classes
        ungradable = classes.UNGRADABLE | set(map(canonical, options.ungradable))
        may_be_grades = not options.classes and (not task or task.is_retinopathy)
        merged = {canonical(old): new for old, new in options.merge}
        kept = []
        for row in rows:
            sampled = self.source.measuring and row.for_measuring is not None
            label = row.for_measuring or "" if sampled else row.label
            key = canonical(label)
            if self.source.needs_files and not row.is_found:
                kind, detail = "missing-file", "no such photograph was found"
            elif row.label and not label:
                kind, detail = "not-sampled", "not a blind review of a randomly picked case"
            elif key in ungradable or (key == "5" and row.five_is_ungradable and may_be_grades):
                kind, detail = "ungradable", f"the label {label!r} means ungradable"
            elif key in classes.NO_LABEL and row.item.stated == Stated():
                kind, detail = "no-label", "the row has no label"
            else:
                row.label = "" if key in classes.NO_LABEL else merged.get(key, label)
                kept.append(row)
                continue
            file, person = str(row.item.file), row.item.person
            self.findings.append(Finding(kind, file, f"{row.place}: {detail}", person=person))
        if not kept:
            last = self.findings[-1].detail if self.findings else "there are no rows"
            raise FunduscopeError(f"No row has both a photograph and a usable label ({last}).")
        return kept

    def distinct(self, items: Sequence[Item]) -> list[Item]:
        for file, count in Counter(item.file for item in items).items():
            if count > 1:
                self.findings.append(Finding("repeated-row", str(file), f"listed {count} times"))
        by_key = {(item.file, item.label, item.split, item.person): item for item in items}
        return [by_key[key] for key in sorted(by_key)]


def _image_folder(labels: Path) -> Path:
    """The label file's folder or, where labels have a folder to themselves, the one above."""
    for folder in labels.parents[:2]:
        if LABEL_FOLDER.search(folder.name) and not any(map(looks_like_photo, walk([folder]))):
            return folder.parent
    return labels.parent


def _hold_out(rows: Sequence[LabelRow], fold: str) -> None:
    present = sorted({row.item.fold for row in rows} - {""}, key=lambda name: (len(name), name))
    if canonical(fold) not in map(canonical, present):
        advice = "Make some with `funduscope audit --folds 5`, and give its split.csv."
        advice = f"The folds here are: {', '.join(present)}." if present else advice
        raise FunduscopeError(f"No row is in the fold {fold!r}. {advice}")
    for row in rows:
        split = "test" if canonical(row.item.fold) == canonical(fold) else "train"
        is_out = not row.item.fold or row.item.split == EXCLUDED
        row.item = replace(row.item, split=EXCLUDED if is_out else split)


def _select_split(rows: Sequence[LabelRow], name: str) -> list[LabelRow]:
    wanted = split_named_in(name) or name.lower()
    if selected := [row for row in rows if row.item.split == wanted]:
        return selected
    present = ", ".join(sorted({row.item.split for row in rows} - {""})) or "none"
    raise FunduscopeError(f"No row is in the split {name!r}. The splits here are: {present}.")


def _audited_task(path: Path) -> Task | None:
    """An audit's split.csv holds class numbers, and the file beside it what they mean."""
    if path.name != SPLIT_FILE or not path.with_name(TASK_FILE).is_file():
        return None
    try:
        return msgspec.json.decode(path.with_name(TASK_FILE).read_bytes(), type=Task)
    except msgspec.DecodeError as error:
        raise FunduscopeError(f"{path.with_name(TASK_FILE)} is damaged: {error}") from error
