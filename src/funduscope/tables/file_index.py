"""Match the names in a table to files."""

import os
import re
import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from funduscope.photos.names import fold, name_key
from funduscope.photos.walk import absolute
from funduscope.storage import printable

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "public", "private", "solution"), "test"),
}


def split_named_in(text: str) -> str:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    splits = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else ""


def as_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


class FileIndex:
    """Files by name, whatever its letter case, slashes and extension."""

    def __init__(self, files: Iterable[Path], roots: Iterable[Path] = ()) -> None:
        self.files = list(files)
        self.roots = [absolute(root) for root in roots]
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_number: dict[int, list[Path]] = defaultdict(list)
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for file in self.files:
            key = name_key(printable(file.name))
            self._by_name[key].append(file)
            self._by_ending[fold(printable(file.parent.name)), key].append(file)
            if re.fullmatch(r"[0-9]{1,18}", file.stem):
                self._by_number[int(file.stem)].append(file)
        self._all = set(self.files)
        self._folders = {folder for folder, _ in self._by_ending}
        self._recurring: set[str] = set()

    def expect(self, names: Iterable[str]) -> None:
        """Note the table's names. One that recurs in several folders needs its folder to match."""
        places = {(name_key(path.name), path.parent) for path in map(as_path, names)}
        self._recurring = {key for key, n in Counter(key for key, _ in places).items() if n > 1}

    def starting(self, start: str) -> list[Path]:
        """The files whose names begin so."""
        first = bisect_left(self._names, fold(start))
        last = bisect_left(self._names, fold(start) + chr(sys.maxunicode))
        return [file for name in self._names[first:last] for file in self._by_name[name]]

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self._by_name)

    def places(self, name: str) -> list[Path]:
        """Where the name points, read from each root in turn."""
        # A table is text, while the system may know its files' names only as bytes.
        relative = as_path(os.fsdecode(name.encode()))
        return list(dict.fromkeys(absolute(root / relative) for root in self.roots))

    def find_strictly(self, name: str, inputs: Sequence[Path] = ()) -> list[Path]:
        """As `find`, but a namesake in another folder is always another photograph."""
        places, written = self.places(name), as_path(name)
        # A file in the first root is the one that is meant, whether or not it is among ours.
        if places[0] in self._all or os.path.isfile(places[0]):
            return [places[0]] if places[0] in self._all else []
        if exact := [place for place in places if place in self._all]:
            return exact
        is_foreign = bool(re.match(r"[a-z]:|[\\/]", name, re.I))
        if is_foreign and os.path.isfile(name):
            return []
        key, folders = name_key(name), [fold(p) for p in written.parts[:-1] if p not in ("..", "/")]

        def fits(file: Path) -> bool:
            """A path from another machine has to agree only from the input folder down."""
            depths = [len(file.parts) - len(root.parts) for root in inputs if root in file.parents]
            needed = min(len(folders), max(depths, default=1)) if is_foreign else len(folders)
            return _shared_ending(file, folders) >= needed

        if folders:
            found = list(filter(fits, self._by_ending.get((folders[-1], key), [])))
        else:
            found = self._by_name.get(key) or self._by_number.get(_number(key), [])
        return sorted(_best(found, lambda file: fold(printable(file.name)) == fold(written.name)))

    def find(self, name: str, split: str = "") -> list[Path]:
        """The files that fit best. More than one means that the name is ambiguous."""
        written = as_path(name)
        if not written.name:
            return []
        for place in self.places(name):
            if place in self._all:
                return [place]
        # On Windows this takes drive letters too.
        if (native := Path(str(written))).is_absolute() and native.is_file():
            return [absolute(native)]
        key, folders = name_key(written.name), [fold(part) for part in written.parts[:-1]]
        found = self._by_ending.get((*folders[-1:], key), [])
        # The folders may have been flattened or renamed since the table was made. But where
        # the named folder exists, or the name recurs, a namesake is another photograph.
        if not folders or not (found or folders[-1] in self._folders or key in self._recurring):
            found = self._by_name.get(key) or self._by_number.get(_number(written.name), [])
        found = _best(found, lambda file: _shared_ending(file, folders))
        found = _best(found, lambda file: split != "" and _split_of(file) == split)
        return _best(found, lambda file: fold(file.name) == fold(written.name))


def _best(files: list[Path], merit: Callable[[Path], int]) -> list[Path]:
    if len(files) < 2:
        return files
    merits = [merit(file) for file in files]
    highest = max(merits)
    return [file for file, own in zip(files, merits, strict=True) if own == highest]


def _shared_ending(file: Path, folders: list[str]) -> int:
    pairs = zip(reversed(file.parts[:-1]), reversed(folders), strict=False)
    return sum(1 for _ in takewhile(lambda pair: fold(printable(pair[0])) == pair[1], pairs))


def _split_of(file: Path) -> str:
    return next(filter(None, map(split_named_in, reversed(file.parts[-4:-1]))), "")


def _number(name: str) -> int:
    """A spreadsheet turns the name 007 into 7, or into 7.0. Any other name gives -1."""
    number = re.fullmatch(r"([1-9]\d{0,17}|0)(\.0)?", name)
    return int(number[1]) if number else -1
