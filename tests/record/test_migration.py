"""Results as each format stored them. The samples must open for ever: never edit them."""

import hashlib
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from commands import refused, run, table
from made_up import content_of
from pictures import healthy_eye

from funduscope.policy.reviews import Grade, Note
from funduscope.record import database
from funduscope.record.migrations import to_format_2, to_format_3
from funduscope.record.store import Record
from funduscope.screening.folder import refresh
from funduscope.views.editions import next_edition
from funduscope.views.visit import view_of

SAMPLES = Path(__file__).parents[1] / "formats"


@pytest.fixture
def results(tmp_path):
    """Person 2, referred, whose left eye was reviewed."""
    folder = tmp_path / "out"
    folder.mkdir()
    for name in ("results", "reviews"):
        with closing(sqlite3.connect(folder / f"{name}.sqlite")) as old:
            old.executescript((SAMPLES / f"{name}-1.sql").read_text())
            old.execute("PRAGMA journal_mode = WAL")
    return folder


def add_row(folder, path, like=2, said=None, **cells):
    """As format 1 would have stored another file, by default a healthy right eye."""
    with closing(sqlite3.connect(folder / "results.sqlite")) as old, old:
        old.row_factory = sqlite3.Row
        row = dict(old.execute("SELECT * FROM photographs WHERE id = ?", (like,)).fetchone())
        digest = hashlib.sha256(repr((path, cells)).encode()).hexdigest()
        row |= {"id": None, "path": os.fsencode(path), "digest": digest, **cells}
        if said:
            is_graded = said.get("status", "graded") == "graded"
            row["result"] = json.dumps((json.loads(row["result"]) if is_graded else {}) | said)
            row["status"] = said.get("status", "graded")
        old.execute(f"INSERT INTO photographs VALUES ({','.join('?' * len(row))})", [*row.values()])


def tables_of(folder):
    with Record(folder) as record:
        refresh(record)
    return {path.stem: table(path) for path in folder.glob("*.csv")}


def check_export(results, out):
    run("export", results, "--out", out)
    (case,) = table(out / "cases.csv")
    assert (case["person"], case["left_grade"], case["right_grade"]) == ("2", "3", "0")
    (label,) = table(out / "labels.csv")
    assert (label["note"], label["blind"], label["model_decision"]) == ("a note", "yes", "refer")
    assert (label["picked"], label["oedema"]) == ("random sample", "")


def test_results_and_reviews_open_whole(results, tmp_path):
    with closing(sqlite3.connect(results / "reviews.sqlite")) as old, old:
        old.execute(
            "INSERT INTO reviews SELECT 2, digest, 0, 'slip', 'ann', at, 0, picked, 'ann', at "
            "FROM reviews"
        )
    check_export(results, tmp_path / "x")
    assert [each.name for each in results.iterdir()] == ["results.sqlite"]
    with Record(results) as record:
        (visit,) = record.visits()
        left = visit.of_eye("left")[0]
        assert (
            record.files.levels(left.digest)[0].shape == (6, 64, 64)
            and len(left.result.regions) == 3
        )
        assert record.reviews.flagged("revealed", left.subject)
        assert [review.said for review in visit.history if review.undone] == [
            Grade(0, imported=True),
            Note("slip"),
        ]
    with closing(sqlite3.connect(results / "results.sqlite")) as upgraded:
        assert upgraded.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_migration_that_stops_half_way_has_changed_nothing(results, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    steps = [
        (to_format_2, "_take_reviews"),
        (to_format_3, "_Splitter"),
        (to_format_2, "remove_old_reviews"),
    ]
    for migration, step in steps:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(migration, step, stop)
            Record(results)
        assert (results / "reviews.sqlite").exists()
    check_export(results, tmp_path / "x")


@pytest.mark.parametrize("migrated", [False, True])
def test_a_read_only_folder_is_exported_and_left_as_it_is(results, tmp_path, monkeypatch, migrated):
    if migrated:
        tables_of(results)
    # Permissions do not stop root, who runs the tests in a container.
    monkeypatch.setattr(database.os, "access", lambda *_: False)
    before = {each: each.read_bytes() for each in results.iterdir()}
    check_export(results, tmp_path / "x")
    run("export", results, "--out", tmp_path / "y", "--anonymous")
    assert {each: each.read_bytes() for each in results.iterdir()} == before


@pytest.mark.parametrize("name", ["results", "reviews"])
def test_a_newer_format_is_refused(results, capsys, name):
    with closing(sqlite3.connect(results / f"{name}.sqlite")) as newer:
        newer.execute("PRAGMA user_version = 99")
    assert "Upgrade" in refused(capsys, "export", results, "--out", results / "x")


def test_reasons_become_codes_that_the_policy_acts_on(results):
    refusal = {"status": "unreadable", "decision": "retake", "reason": "the file is empty"}
    blurred = refusal | {"status": "ungradable", "reason": "blurred: refocus, and ask the person"}
    doubt = {"decision": "review", "reason": "borderline quality: dim, shadow"}
    for person, said in enumerate([refusal, blurred, doubt], start=3):
        for name, eye in (("OD", "right"), ("OS", "left")):
            add_row(results, f"/clinic/{person}_{name}.jpg", person=str(person), eye=eye)
        add_row(results, f"/clinic/{person}_OD_2.jpg", person=str(person), said=said)
    tables = tables_of(results)
    assert [row["decision"] for row in tables["people"]] == [
        "refer",
        "retake",
        "retake",
        "review",
    ]
    codes = [row["problems"] for row in tables["images"] if row["problems"]]
    assert codes == ["unreadable", "blurred", "dim some-shadow"]


def test_retired_rows_stay_history_but_an_alarm_and_a_dropped_person_come_back(results):
    add_row(results, "/clinic/2_right.jpg", like=1, eye="right", retired="file changed")
    add_row(results, "/clinic/2_OD.jpg", like=1, eye="right", retired="file gone")
    add_row(results, "/clinic/a.jpg", like=1, person="P1", scope="", retired="file gone")
    add_row(
        results, "/old/5_OD.jpg", person="5", scope="/old", digest="5" * 64, retired="file gone"
    )
    add_row(results, "/new/5_OD.jpg", person="5", scope="/new", digest="5" * 64, model="earlier",
            retired="model changed")  # fmt: skip
    add_row(results, "/new/5_OD.jpg", person="5", scope="/new", digest="5" * 64)
    with closing(sqlite3.connect(results / "results.sqlite")) as old, old:
        old.execute("INSERT INTO models SELECT 'earlier', settings FROM models")
    tables = tables_of(results)
    people = [(row["person"], row["decision"], row["right_grade"]) for row in tables["people"]]
    assert people == [("2", "refer", "2"), ("5", "retake", "0"), ("P1", "refer", "")]
    retired = sorted(row["retired"] for row in tables["earlier"])
    assert retired == ["file gone", "model changed"]


def test_grading_goes_on_and_fetches_the_pictures_that_were_not_kept(results, site):
    site.write("in/notes.txt", "nothing")
    healthy_eye().save("in/a.jpg")
    path = Path("in/a.jpg").absolute()
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    add_row(results, path, digest=digest, person="P1", scope="", model=site.grader.bundle.version)
    with closing(sqlite3.connect(results / "results.sqlite")) as old, old:
        version = (site.grader.bundle.version,)
        old.execute("INSERT INTO models SELECT ?, settings FROM models", version)
        old.execute("UPDATE facts SET value = ? WHERE name = 'model'", version)
        old.execute(
            "UPDATE photographs SET stamp = ? WHERE id = 3", (f"{path.stat().st_size}:1:1",)
        )
    site.write("in/9_OD.jpg", content_of("diseased"))
    assert site.grade() == [("2", "refer"), ("9", "refer"), ("P1", "retake")]
    assert len(list(results.glob(f"pictures/*/{digest[:24]}*"))) == 1
    assert str(path) not in site.grader.graded
    for _ in range(2):
        site.grade("--regrade")
        assert site.grader.graded.count(str(path)) == 1


def test_a_record_of_format_2_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as stored:
        stored.executescript((SAMPLES / "results-2.sql").read_text())
    check_export(tmp_path, tmp_path / "x")
    assert table(tmp_path / "x/cases.csv")[0]["urgency"] == "urgent"


def load(sample, folder):
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / "results.sqlite")) as stored:
        stored.executescript((SAMPLES / sample).read_text())


@pytest.mark.parametrize("sample", ["results-2-reviewed.sql", "results-3.sql"])
def test_every_kind_of_review_keeps_its_effect(sample, site):
    load(sample, site.out)
    stated = ("decision", "urgency", "retake", "reviewed", "notes")
    found = {
        row["person"]: " ".join(filter(None, map(row.get, stated)))
        for row in tables_of(site.out)["people"]
    }
    assert found == {
        "p1": "no-refer yes Drusen",
        "p2": "refer routine yes Left eye: A naevus",
        "p3": "retake left yes",
        "p4": "no-refer yes",
        "p5": "no-refer yes",
        "p6": "retake left no",
        "p7": "no-refer yes",
        "p8": "no-refer no Right eye: Scar",
        "p9": "no-refer no",
        "p10": "refer soon both yes",
    }
    run("export", "out", "--out", "x", "--only", "fhir")
    reports = [json.loads(path.read_text())["entry"][-1] for path in Path("x/fhir").iterdir()]
    assert "amended" not in {report["resource"]["status"] for report in reports}


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_an_upgraded_folder_is_private(results):
    results.chmod(0o755)
    tables_of(results)
    assert results.stat().st_mode & 0o077 == 0


def test_a_visit_that_the_first_release_may_have_exported_as_final_is_amended(results, site):
    with closing(sqlite3.connect(results / "results.sqlite")) as old:
        (right,) = old.execute("SELECT digest FROM photographs WHERE eye = 'right'").fetchone()
    with closing(sqlite3.connect(results / "reviews.sqlite")) as old, old:
        old.execute(
            "INSERT INTO reviews SELECT 2, ?, 0, '', 'ann', at, 0, picked, NULL, NULL FROM reviews",
            (right,),
        )

    def status():
        with Record(results) as record:
            (visit,) = record.visits()
            return next_edition(record, visit, view_of(record, visit)).status

    assert status() == "final"
    site.review("2", Grade(4), "left")
    assert status() == "amended"
