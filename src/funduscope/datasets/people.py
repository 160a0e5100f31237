"""Whose photographs a dataset holds, where no column says.

This is bolder than a clinic may be: wrongly joining two people costs a split less than parting one.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from funduscope.datasets.columns import NUMBER
from funduscope.photos import dates
from funduscope.photos.names import from_name
from funduscope.tables.file_index import FileIndex
from funduscope.tables.grid import Line

# A folder for each person means many small ones. Those of classes or days are fewer or larger.
MIN_FOLDERS, MAX_IN_FOLDER = 13, 12


def people_in_names(files: Sequence[Path], by_folder: bool) -> dict[Path, str]:
    sizes = Counter(file.parent for file in files)
    names = Counter(folder.name for folder in sizes)
    small = [size for size in sizes.values() if size <= MAX_IN_FOLDER]
    by_folder &= len(small) >= MIN_FOLDERS and sum(small) >= 0.8 * len(files)

    def person(file: Path) -> str:
        named = from_name(file)
        date = dates.IN_NAME.search(file.stem) if named.visit else None
        before = file.stem[: date.start()].strip("_ .-") if date else ""
        before = before if any(map(str.isdigit, before)) else ""
        # A name that recurs, such as visit1, lies within each person's folder.
        own = file.parent.parent if names[file.parent.name] >= MIN_FOLDERS else file.parent
        folder = own.name if by_folder else ""
        return named.person or before or folder or named.counter

    return {file: person(file) for file in files}


def paired_people(lines: Sequence[Line], index: FileIndex) -> dict[Path, str]:
    """From a table that only pairs each person's photographs, as Messidor-2's does."""
    if len(lines[0].cells) != 2 or any(any(map(NUMBER.fullmatch, line.cells)) for line in lines):
        return {}
    pairs = [[index.find(name)[:1] for name in line.cells] for line in lines]
    if 2 * sum(map(all, pairs)) <= sum(map(any, pairs)):
        return {}
    return {file: left[0].stem for left, right in filter(all, pairs) for file in left + right}
