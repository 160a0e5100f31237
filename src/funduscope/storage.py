"""Files that a kill, a full disk or a second run cannot leave half written."""

import csv
import hashlib
import io
import os
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import filelock
import msgspec

from funduscope.errors import FunduscopeError

SCRATCH_FILES = f".{'[0-9a-f]' * 8}.*"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once it is whole."""
    with scratch_for(path) as scratch:
        yield scratch
        scratch.replace(path)


def stand_in(table: Path) -> Path:
    return table.with_suffix(".latest.csv")


def put_table(scratch: Path, path: Path, keep_as: Path | None = None) -> None:
    """Windows lets nobody replace a table that is open in Excel. It then gets a stand-in."""
    try:
        if keep_as:
            path.rename(keep_as)
        scratch.replace(path)
    except PermissionError:
        scratch.replace(stand_in(path))
        print(
            f"{path} is open in another program, such as Excel, and is now out of date. "
            f"The new table is {stand_in(path).name}.",
            file=sys.stderr,
        )
    else:
        with suppress(PermissionError):
            stand_in(path).unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with scratch_for(path) as scratch:
        with scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
            csv.writer(file).writerow(columns)
            _write_rows(file, columns, rows)
        put_table(scratch, path)


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    _write_rows(text, columns, rows)
    return text.getvalue()


def _write_rows(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    csv.writer(file).writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def digest_of(path: str | Path, size: int | None = None) -> str:
    """Of the file or of its first bytes. Empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            if size is None:
                return hashlib.file_digest(file, "sha256").hexdigest()
            return hashlib.sha256(file.read(size)).hexdigest()
    except OSError:
        return ""


def printable(name: str | Path) -> str:
    """A file name as valid text, with escapes for any bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


@contextmanager
def exclusive(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Hold a folder for one run. The lock dies with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / name).acquire(timeout=0)
    except filelock.Timeout as error:
        raise FunduscopeError(f"Another run is writing to {folder}. Wait for it to end.") from error
    with lock:
        yield


def check_format(found: int, newest: int, what: Path) -> None:
    if found > newest:
        raise FunduscopeError(
            f"{what} has format {found}, and this release reads up to {newest}. Upgrade Funduscope."
        )
