"""List the files under folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

RESULTS_DATABASE = "results.sqlite"
# What a results folder holds besides photographs that were dropped on the review page.
_RESULT = re.compile(
    r"(\.[0-9a-f]{8}\.)?(re(sult|view)s\.sqlite.*|pictures|report(\.outdated)?\.html"
    r"|(images|people|regions|earlier|anonymous-key)\.(.*\.)?csv)|(\.\w+)?\.lock"
)


def absolute(path: str | os.PathLike[str]) -> Path:
    """Links are not resolved, as a link's own name may give the person and the eye."""
    return Path(os.path.abspath(path))


def walk(paths: Iterable[Path]) -> Iterator[Path]:
    """Every file once, in a fixed order. A folder that cannot be listed stands for itself."""
    return map(Path, walk_names(paths))


def walk_names(paths: Iterable[Path]) -> Iterator[str]:
    """The same as text, which is several times quicker for a large archive."""
    visited: set[str] = set()
    for path in map(os.path.abspath, paths):
        yield from _walk(path, os.path.isdir(path), visited)


def _walk(path: str, is_folder: bool, visited: set[str]) -> Iterator[str]:
    key = os.path.realpath(path) if is_folder else path
    if key in visited:
        return
    visited.add(key)
    try:
        entries = {entry.name: entry for entry in os.scandir(path)} if is_folder else None
    except OSError:
        entries = None
    if entries is None:
        yield path
        return
    is_results = RESULTS_DATABASE in entries
    for name, entry in sorted(entries.items()):
        if not (is_results and _RESULT.fullmatch(name)):
            is_folder = os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()
            yield from _walk(entry.path, is_folder, visited)
