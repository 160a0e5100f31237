"""Read CSV, TSV, plain lists, spreadsheets and JSON as rows of text."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from funduscope.errors import FunduscopeError

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLES = {".csv", ".tsv", ".txt", ".json", ".jsonl", *SPREADSHEETS}
MAX_BYTES = 200_000_000


class Line(NamedTuple):
    number: int
    cells: list[str]


def read_grid(path: Path) -> list[Line]:
    """The rows that are not empty, all of one length, without the empty columns."""
    if not path.is_file():
        raise FunduscopeError(f"{path} does not exist.")
    if path.stat().st_size > MAX_BYTES:
        raise FunduscopeError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for a table.")
    lines = [
        Line(number, cells)
        for number, row in enumerate(_read_rows(path), start=1)
        if any(cells := [_as_text(value) for value in row])
    ]
    if not lines:
        raise FunduscopeError(f"{path} is empty.")
    used = sorted({index for _, cells in lines for index, cell in enumerate(cells) if cell})
    return [
        Line(number, [cells[index] if index < len(cells) else "" for index in used])
        for number, cells in lines
    ]


def _read_rows(path: Path) -> Iterable[Iterable[Any]]:
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS:
        return _spreadsheet_rows(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        if suffix == ".jsonl":
            return _json_rows([json.loads(line) for line in text.splitlines() if line.strip()])
        return _json_rows(json.loads(text)) if suffix == ".json" else _delimited_rows(text)
    except UnicodeDecodeError as error:
        raise FunduscopeError(
            f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or as xlsx.'
        ) from error
    except (ValueError, csv.Error, RecursionError) as error:
        raise FunduscopeError(f"{path} cannot be read as a table: {error}") from error


def _spreadsheet_rows(path: Path) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except (CalamineError, OSError) as error:
        raise FunduscopeError(f"{path} cannot be read as a spreadsheet: {error}") from error
    tables = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) > 1}
    if len(tables) > 1:
        raise FunduscopeError(
            f"{path} has tables on several sheets ({', '.join(tables)}). "
            "Save the ones that you mean as files of their own."
        )
    return next(iter(tables.values()), [])


def _delimited_rows(text: str) -> list[list[str]]:
    def split(part: str, delimiter: str) -> list[list[str]]:
        return list(csv.reader(io.StringIO(part), delimiter=delimiter, skipinitialspace=True))

    def regularity(delimiter: str) -> int:
        widths = Counter(len(row) for row in split(text[:50_000], delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    delimiter = max("\t;,|", key=regularity)
    sample = [line for line in text[:50_000].splitlines() if line.strip()]
    if regularity(delimiter) >= min(2, len(sample)):
        return split(text, delimiter)
    return [line.strip().rsplit(maxsplit=1) for line in text.splitlines()]


def _json_rows(content: Any) -> list[list[Any]]:
    if isinstance(content, dict):
        lists = [value for value in content.values() if isinstance(value, list)]
        if len(lists) == 1:  # The records, beside some notes about them.
            return _json_rows(lists[0])
        if lists and len(lists) == len(content):
            return [list(content), *map(list, zip(*lists, strict=True))]
        return [["file", "label"], *map(list, content.items())]
    if isinstance(content, list) and all(isinstance(record, dict) for record in content):
        keys = list(dict.fromkeys(key for record in content for key in record))
        return [keys, *([record.get(key) for key in keys] for record in content)]
    if isinstance(content, list) and all(isinstance(record, list) for record in content):
        return content
    raise ValueError("expected a list of records, or file names mapped to labels")


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()
