import errno
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from commands import by_name, refused, run, start, table
from pictures import diseased_eye, healthy_eye
from PIL import Image

from funduscope.cli import main
from funduscope.grading.bundle import SHIPPED
from funduscope.grading.grader import Grader
from funduscope.record import pictures as kept_pictures
from funduscope.storage import exclusive


def decisions(out):
    return {row["person"]: row["decision"] for row in table(out / "people.csv")}


@pytest.fixture
def graded(monkeypatch):
    """Grows by one for each photograph that reaches the network."""
    calls, judge = [], Grader.judge
    monkeypatch.setattr(Grader, "judge", lambda *given: calls.append(1) or judge(*given))
    return calls


def test_results_roll_up_to_people(clinic, tmp_path):
    run("grade", clinic, "--out", tmp_path / "out")
    assert decisions(tmp_path / "out") == {"1": "no-refer", "2": "refer", "3": "retake"}
    row = by_name(tmp_path / "out/images.csv")["2_left.jpg"]
    assert (row["file"], row["eye"]) == (str(clinic / "2_left.jpg"), "left")
    assert sum(float(row[f"p_{grade}"]) for grade in range(5)) == pytest.approx(1, abs=1e-4)
    regions = [each for each in table(tmp_path / "out/regions.csv") if each["file"] == row["file"]]
    assert [each["rank"] for each in regions[:3]] == ["1", "2", "3"]


def test_every_input_gets_one_row(clinic, tmp_path):
    whole = (clinic / "1_left.jpg").read_bytes()
    (clinic / "1_left.jpg").write_bytes(whole[: len(whole) // 2])
    (clinic / "empty.png").touch()
    (clinic / "notes.txt").write_text("seen on Monday")
    (clinic / "link.jpg").symlink_to("nowhere")
    (clinic / "loop").symlink_to(clinic)
    Image.new("RGB", (800, 800)).save(clinic / "black.jpg")
    healthy_eye().resize((16, 16)).save(clinic / "tiny.png")
    (clinic / "глаз").mkdir()
    for name in ("眼底.JPG", "no-suffix", os.fsdecode(b"caf\xe9.jpg")):
        (clinic / "глаз" / name).write_bytes(whole)
    run("grade", clinic, clinic / "2_left.jpg", "--out", clinic / "out")
    run("grade", clinic, "--out", clinic / "out")

    rows = by_name(clinic / "out/images.csv")
    expected = {
        **dict.fromkeys(["1_left.jpg", "empty.png", "link.jpg"], "unreadable"),
        **dict.fromkeys(["black.jpg", "tiny.png"], "ungradable"),
        "notes.txt": "skipped",
    }
    assert len(rows) == 13
    for name, row in rows.items():
        assert row["status"] == expected.get(name, "graded")
        assert name not in expected or (row["reason"] and not row["grade"])
    assert decisions(clinic / "out")["1"] == "retake"


def test_no_photograph_at_all_is_an_error(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("nothing")
    assert "No photograph" in refused(capsys, "grade", tmp_path, "--out", tmp_path / "out")
    assert "does not exist" in refused(capsys, "grade", tmp_path / "x", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_manifest_names_people_and_its_text_stays_text(clinic, tmp_path, capsys):
    manifest, out = tmp_path / "who.csv", tmp_path / "out"
    manifest.write_text("Clinic list\n\nFile;Person;Eye\n1_LEFT;=A1;OS\n1_right.jpg;=A1;od\n")
    run("grade", clinic, "--out", out, "--manifest", manifest, "--no-report")
    run("grade", clinic, "--out", out, "--no-report")
    assert decisions(out)["'=A1"] == "no-refer"
    manifest.write_text("file,person\n1_left.jpg,ann\n1_left.jpg,bob\n")
    assert "line 3" in refused(capsys, "grade", clinic, "--out", out, "--manifest", manifest)


def test_a_second_run_grades_only_what_is_new_and_keeps_what_it_replaces(clinic, tmp_path, graded):
    out = tmp_path / "out"
    run("grade", clinic, "--out", out, "--no-report")
    before = (clinic / "1_left.jpg").stat()
    diseased_eye().rotate(20).save(clinic / "1_left.jpg")
    os.utime(clinic / "1_left.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    healthy_eye(0.7).transpose(0).save(clinic / "3_right.jpg", quality=95)
    (clinic / "2_left.jpg").touch()
    (clinic / "2_right.jpg").unlink()
    graded.clear()
    run("grade", clinic, "--out", out)
    assert len(graded) == 2
    assert decisions(out) == {"1": "refer", "2": "refer", "3": "no-refer"}
    rows = table(out / "images.csv")
    gone = {os.path.basename(row["file"]): row["decision"] for row in rows if row["file_gone"]}
    assert (len(rows), gone) == (7, {"1_left.jpg": "no-refer", "2_right.jpg": "no-refer"})
    assert len(list(out.glob("pictures/*/*.disease.png"))) == 7


def test_earlier_results_are_never_overwritten_unasked(clinic, tmp_path, capsys):
    out = tmp_path / "out"
    out.mkdir()
    (out / "images.csv").write_text("mine")
    assert "would be overwritten" in refused(capsys, "grade", clinic, "--out", out)
    (out / "images.csv").unlink()

    run("grade", clinic / "1_left.jpg", "--out", out)
    (out / "people.csv").write_text("my notes")
    run("grade", clinic / "1_right.jpg", "--out", out)
    assert set(by_name(out / "images.csv")) == {"1_left.jpg", "1_right.jpg"}
    assert next(out.glob("people.edited-*.csv")).read_text() == "my notes"

    other = shutil.copytree(SHIPPED, tmp_path / "other")
    (other / "bundle.json").write_text((other / "bundle.json").read_text() + " ")
    again = ("grade", clinic / "1_left.jpg", "--out", out, "--model", other)
    assert "--regrade" in refused(capsys, *again)
    run(*again, "--regrade")
    assert len(table(out / "earlier.csv")) == len(table(out / "images.csv")) == 2


def test_two_runs_cannot_write_one_folder(clinic, tmp_path, capsys):
    with exclusive(tmp_path / "out"):
        assert "Another run" in refused(capsys, "grade", clinic, "--out", tmp_path / "out")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_goes_on_with_no_row_lost_or_doubled(clinic, tmp_path, graded, stop):
    for copy in range(25):
        (clinic / f"copy{copy}.jpg").write_bytes(
            (clinic / "2_left.jpg").read_bytes() + bytes(copy + 1)
        )
    out = tmp_path / "out"

    def stored():
        try:
            with closing(sqlite3.connect(f"file:{out}/results.sqlite?mode=ro", uri=True)) as db:
                return db.execute("SELECT count(*) FROM photographs").fetchone()[0]
        except sqlite3.OperationalError:
            return 0

    process = start("grade", clinic, "--out", out, "--threads", 1)
    while stored() < 3 and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(stop)
    assert process.wait() != 0
    done = stored()
    run("grade", clinic, "--out", out)
    rows = by_name(out / "images.csv")
    assert (len(rows), len(graded)) == (30, 30 - done)
    assert len({row["p_referable"] for name, row in rows.items() if "copy" in name}) == 1


def test_a_full_disk_stops_the_run_and_marks_no_photograph(clinic, tmp_path, capsys, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(kept_pictures, "write_bytes", full)
        assert "No space left" in refused(capsys, "grade", clinic, "--out", tmp_path / "out")
    run("grade", clinic, "--out", tmp_path / "out")
    assert [row["status"] for row in table(tmp_path / "out/images.csv")] == ["graded"] * 5


def test_ctrl_c_while_a_library_loads_gives_no_traceback(clinic, monkeypatch, capsys):
    def load(*_):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as error:
            raise ImportError("initialization failed") from error

    monkeypatch.setattr("funduscope.load", load)
    assert main(["grade", str(clinic), "--out", str(clinic / "out")]) == 130
    assert "Stopped" in capsys.readouterr().err
