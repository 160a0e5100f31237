"""List the files under folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

RESULTS_DATABASE = "results.sqlite"
# What a results folder holds besides photographs that were dropped on the review page.
_RESULT_FILES = (RESULTS_DATABASE, "reviews.sqlite", "images.", "people.", "regions.", "earlier.")
_RESULT_NAMES = ("pictures", "report.html", "report.outdated.html", "anonymous-key.csv", ".lock")


def absolute(path: str | os.PathLike[str]) -> Path:
    """Links are not resolved, as a link's own name may give the person and the eye."""
    return Path(os.path.abspath(path))


def walk(paths: Iterable[Path]) -> Iterator[Path]:
    """Every file once, in a fixed order. A folder that cannot be listed stands for itself."""
    visited: set[str] = set()
    for path in paths:
        yield from _walk(absolute(path), visited)


def _walk(path: Path, visited: set[str]) -> Iterator[Path]:
    is_folder = os.path.isdir(path)
    key = os.path.realpath(path) if is_folder else str(path)
    if key in visited:
        return
    visited.add(key)
    try:
        names = sorted(os.listdir(path)) if is_folder else None
    except OSError:
        names = None
    if names is None:
        yield path
        return
    if RESULTS_DATABASE in names:
        names = [name for name in names if not _is_result(name)]
    for name in names:
        yield from _walk(path / name, visited)


def _is_result(name: str) -> bool:
    is_table = name.startswith(_RESULT_FILES) and (".sqlite" in name or name.endswith(".csv"))
    return is_table or name in _RESULT_NAMES
