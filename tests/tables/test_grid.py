from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pytest

from funduscope.errors import FunduscopeError
from funduscope.tables.grid import read_grid

ROWS = [
    ["file", "person", "eye"],
    ["a.jpg", "Björk Söderström", "R"],
    ["b.jpg", "Hélène Noël", "L"],
]


def cells(path):
    return [line.cells for line in read_grid(path)]


@pytest.mark.parametrize(
    ("encoding", "separator", "ending", "first"),
    [
        ("utf-8", ",", "\n", ""),
        ("utf-8-sig", ",", "\r\n", ""),
        ("utf-16", "\t", "\r\n", ""),
        ("cp1252", ";", "\r\n", ""),
        ("mac_roman", ",", "\r", ""),
        ("cp850", ",", "\r\n", ""),
        ("utf-8-sig", "^", "\r\n", "sep=^\r\n"),
        ("utf-8", "|", "\n\n", ""),
    ],
)
def test_every_text_format_of_excel_gives_the_same_rows(
    tmp_path, encoding, separator, ending, first
):
    text = first + "".join(separator.join(row) + ending for row in ROWS)
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert cells(tmp_path / "t.csv") == ROWS


def test_an_accent_far_down_a_long_table_is_read(tmp_path):
    text = "file,person\n" + "a.jpg,Smith\n" * 20_000 + "b.jpg,Müller\n"
    for encoding in ("utf-8", "cp1252"):
        (tmp_path / "t.csv").write_text(text, encoding)
        assert cells(tmp_path / "t.csv")[-1] == ["b.jpg", "Müller"]


def test_a_guessed_encoding_is_shown_by_a_name(tmp_path, caplog):
    (tmp_path / "t.csv").write_text("file,person\na.jpg,Müller 7\n", "cp1252")
    read_grid(tmp_path / "t.csv")
    assert '"Müller 7". If that is misspelt' in caplog.text


def test_invisible_differences_between_cells_are_dropped(tmp_path):
    text = "a,Zo\u00eb 7\nb,Zoe\u0308\u00a07\u00a0\nc,\u200bZo\u00eb\u202f7\n"
    (tmp_path / "t.csv").write_text(text, "utf-8")
    assert {row[1] for row in cells(tmp_path / "t.csv")} == {"Zoë 7"}


def test_a_spreadsheet_s_merged_cells_dates_and_hidden_sheets(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (
        ["Monday's clinic"],
        [],
        ["person", "file", "visit"],
        [7.0, "a.jpg", datetime(2024, 3, 5, 10, 15)],
        [None, "b.jpg", datetime(2024, 3, 5)],
        [8, "c.jpg", date(2024, 3, 6)],
        [None, "d.jpg", time(9, 30)],
    ):
        sheet.append(row)
    sheet.merge_cells("A1:E1")
    sheet.merge_cells("A4:A5")
    hidden = book.create_sheet()
    hidden.append(["left", "right"])
    hidden.append(["L", "R"])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert read_grid(tmp_path / "t.xlsx") == [
        (1, ["Monday's clinic", "", ""]),
        (3, ["person", "file", "visit"]),
        (4, ["7", "a.jpg", "2024-03-05 10:15:00"]),
        (5, ["7", "b.jpg", "2024-03-05"]),
        (6, ["8", "c.jpg", "2024-03-06"]),
        (7, ["", "d.jpg", "09:30:00"]),
    ]


def test_a_file_that_is_no_table_is_refused(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"PK\x03\x04" + bytes(range(256)))
    with pytest.raises(FunduscopeError, match="not text"):
        read_grid(tmp_path / "t.csv")


def test_a_table_that_excel_has_locked_is_named(tmp_path, monkeypatch):
    def locked(path):
        raise PermissionError(13, "Permission denied")

    (tmp_path / "t.csv").touch()
    monkeypatch.setattr(Path, "read_bytes", locked)
    with pytest.raises(FunduscopeError, match="open in Excel"):
        read_grid(tmp_path / "t.csv")
