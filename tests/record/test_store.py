"""A results folder as a whole: who can read it, and what new rules do to it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from commands import refused
from made_up import GRADED
from reviewing import people

from funduscope.photos import read
from funduscope.policy import doubts
from funduscope.record import database, files
from funduscope.record.store import Record


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_only_its_owner_can_open_a_new_folder_until_they_share_it(site):
    people(site, p1="healthy")
    assert [path.stat().st_mode & 0o077 for path in (site.out, site.out / "results.sqlite")] == [
        0,
        0,
    ]
    site.out.chmod(0o770)
    site.grade()
    assert site.out.stat().st_mode & 0o777 == 0o770


@pytest.mark.parametrize(
    "command", [("grade", "in", "--out", "out"), ("export", "out", "--out", "x")]
)
def test_an_emptied_database_is_refused_and_the_tables_stay(site, command):
    people(site, p1="diseased")
    (site.out / "results.sqlite").write_bytes(b"")
    assert "backup" in refused(site.capsys, *command)
    assert site.people() == [("p1", "refer")]


def test_new_rules_work_every_outcome_out_again(site, monkeypatch):
    site.put("healthy", "1_OD.jpg", "1_OS.jpg", looks=444_001)
    assert site.grade() == [("1", "review")]
    with Record(site.out) as record:
        before = record.revision()
    monkeypatch.setattr(doubts, "DOUBTS", [])
    assert site.grade() == [("1", "review")]
    monkeypatch.setattr(database, "outcome_rules", lambda: "other rules")
    assert site.grade() == [("1", "no-refer")]
    assert site.visit("1").revision > before


def test_regrade_follows_a_new_gate_but_takes_no_referral_back(site, monkeypatch):
    people(site, p1="healthy healthy", p2="proliferative healthy")
    monkeypatch.setitem(GRADED, "proliferative", GRADED["healthy"])
    monkeypatch.setitem(GRADED, "healthy", GRADED["soft"])
    assert site.grade("--regrade") == [("p1", "no-refer"), ("p2", "refer")]
    monkeypatch.setattr(files, "grading_rules", lambda: "another gate")
    assert site.grade("--regrade") == [("p1", "review"), ("p2", "refer")]
    row = site.table("people")[1]
    assert row["urgency"] == "urgent" and "referred-before" in row["problems"]


def test_a_picture_that_found_too_little_memory_is_tried_again(clinic, site, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.undo()
    monkeypatch.chdir(site.folder)
    with monkeypatch.context() as patch:
        patch.setattr(read, "from_image", exhausted)
        assert set(dict(site.grade(inputs=clinic)).values()) == {"retake"}
    assert ("2", "refer") in site.grade(inputs=clinic)


def test_a_huge_file_that_is_no_picture_is_refused_unread(tmp_path, grader, monkeypatch):
    with (tmp_path / "1_OD.jpg").open("wb") as file:
        file.truncate(1_400_000_000)
    monkeypatch.setattr(Path, "read_bytes", lambda _: pytest.fail("it was read"))
    assert grader.grade(tmp_path / "1_OD.jpg").problems == ("unreadable",)


def test_an_accented_manifest_is_read_in_an_ascii_locale(clinic, site):
    shutil.copy(clinic / "2_left.jpg", site.write("in/Zoë.jpg", ""))
    rows = "file,person,eye\nZoë.jpg,Müller 7,L\nin/José.jpg,Müller 7,R\n"
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    line = ["grade", "in", "--out", "out", "--no-report", "--manifest", site.write("m.csv", rows)]
    subprocess.run(
        [sys.executable, "-m", "funduscope", *line], env=os.environ | ascii_only, check=True
    )
    assert site.people() == [("Müller 7", "refer")]


def test_an_upgraded_database_has_the_tables_of_a_new_one(site):
    def layout(folder):
        with closing(sqlite3.connect(folder / "results.sqlite")) as stored:
            named = stored.execute("SELECT type, name FROM sqlite_schema").fetchall()
            return {
                (kind, name): stored.execute(f"PRAGMA {kind}_info({name})").fetchall()
                for kind, name in named
            }

    people(site, p1="healthy")
    (old := site.folder / "old").mkdir()
    with closing(sqlite3.connect(old / "results.sqlite")) as stored:
        stored.executescript((Path(__file__).parents[1] / "formats/results-2.sql").read_text())
    with Record(old):
        assert layout(old) == layout(site.out)
