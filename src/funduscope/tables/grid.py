"""Read CSV, TSV, plain lists, spreadsheets and JSON as rows of text."""

import csv
import io
import json
import locale
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from funduscope.errors import FunduscopeError

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TABLES = {".csv", ".tsv", ".txt", ".json", ".jsonl", *SPREADSHEETS}
MAX_BYTES = 200_000_000
# Excel's text formats in the West, then Windows's for other scripts. Among all the encodings that
# there are, a few short names would not be enough to choose.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "cp1252", "mac_roman", "cp850"),
    *("cp1251", "cp932", "gb18030"),
    # Central Europe's is too like the West's to offer elsewhere.
    *({locale.getencoding()} & {"cp1250"}),
)
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?=[\r\n])', re.I)
INVISIBLE = str.maketrans("\u00a0\u2007\u202f", "   ", "\u200b\u200e\u200f\u2060\ufeff")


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
    try:
        if suffix in SPREADSHEETS:
            return _spreadsheet_rows(path)
        text = _read_text(path)
        if suffix == ".jsonl":
            return _json_rows([json.loads(line) for line in text.splitlines() if line.strip()])
        return _json_rows(json.loads(text)) if suffix == ".json" else _delimited_rows(text)
    except OSError as error:
        raise FunduscopeError(
            f"{path} cannot be opened: {error.strerror or error}. If it is open in Excel, close it."
        ) from error
    except (ValueError, csv.Error, RecursionError) as error:
        raise FunduscopeError(
            f'{path} cannot be read as a table: {error}. Save it as "CSV UTF-8" or as xlsx.'
        ) from error


def _read_text(path: Path) -> str:
    import chardet

    content = path.read_bytes()
    # The few names in a table tell its encoding, and would be drowned by the rest.
    names = [cell for cell in re.split(rb"[,;\t\r\n]", content) if not cell.isascii()]
    encoding = chardet.detect(b" ".join(names), include_encodings=ENCODINGS)["encoding"]
    text = content.decode(encoding or "utf-8")
    if "\0" in text:
        raise ValueError("it is not text")
    if encoding and not encoding.lower().startswith("utf"):
        logging.getLogger(__name__).warning(
            '%s does not state its encoding. Read as %s, it holds "%s". '
            'If that is misspelt, save the table as "CSV UTF-8".',
            *(path.name, encoding, names[-1].decode(encoding, "replace")),
        )
    return text


def _spreadsheet_rows(path: Path) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    merges = path.suffix.lower() != ".ods"  # The library cannot read them there.
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                sheet.name: _sheet_rows(book, sheet.name, merges)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            }
    except CalamineError as error:
        raise FunduscopeError(f"{path} cannot be read as a spreadsheet: {error}") from error
    tables = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) > 1}
    if len(tables) > 1:
        raise FunduscopeError(
            f"{path} has tables on several sheets ({', '.join(tables)}). "
            "Save the ones that you mean as files of their own."
        )
    return next(iter(tables.values()), [])


def _sheet_rows(book: Any, name: str, merges: bool) -> list[list[Any]]:
    """A merged cell's value holds in each row and column that it covers."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    merged = sheet.merged_cell_ranges if merges else ()
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in merged:
        covered = rows[top : bottom + 1]
        # Alone in its row, it is a title, and must not pass for a row of the table.
        if covered and left < len(covered[0]) and sum(cell != "" for cell in covered[0]) > 1:
            for row in covered:
                row[left : right + 1] = [covered[0][left]] * len(row[left : right + 1])
    return rows


def _delimited_rows(text: str) -> list[list[str]]:
    def split(part: str, delimiter: str) -> list[list[str]]:
        lines = io.StringIO(part, newline=None)
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))

    def regularity(delimiter: str) -> int:
        widths = Counter(len(row) for row in split(text[:50_000], delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    if stated := SEPARATOR_LINE.match(text):
        return split(text[stated.end() :], stated[1])
    # csv.Sniffer is misled by a title above the header.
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
    """Dates and times come out as ISO 8601."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = "" if value is None else str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(INVISIBLE)
    return text.strip()
