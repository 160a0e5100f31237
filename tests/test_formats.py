"""Samples of what each format version stored. They must open for ever: never edit them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from commands import refused, run, table

from funduscope.grading.bundle import open_bundle
from funduscope.models.registry import create_model
from funduscope.training.recipe import Recipe
from funduscope.training.run_folder import Record

SAMPLES = Path(__file__).parent / "formats"


@pytest.fixture
def results(tmp_path):
    for name in ("results", "reviews"):
        with closing(sqlite3.connect(tmp_path / f"{name}.sqlite")) as database:
            database.executescript((SAMPLES / f"{name}-1.sql").read_text())
    return tmp_path


def test_results_and_reviews_of_format_1_open(results):
    run("export", results, "--out", results / "out")
    (case,) = table(results / "out/cases.csv")
    assert (case["person"], case["left_grade"], case["right_grade"]) == ("2", "3", "0")
    (label,) = table(results / "out/labels.csv")
    assert (label["note"], label["blind"], label["model_decision"]) == ("a note", "yes", "refer")


def test_a_newer_results_format_is_refused(results, capsys):
    with closing(sqlite3.connect(results / "results.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "Upgrade" in refused(capsys, "export", results, "--out", results / "out")


def test_bundle_settings_of_format_1_open(tmp_path):
    (tmp_path / "bundle.json").write_bytes((SAMPLES / "bundle-1.json").read_bytes())
    settings = open_bundle(tmp_path).settings
    assert settings.task.is_retinopathy
    assert 0 < settings.thresholds.clear <= settings.thresholds.refer
    architecture = settings.architecture
    model = create_model(architecture.name, **architecture.options)
    assert sum(each.numel() for each in model.parameters()) == architecture.parameters


def test_a_run_record_of_format_1_opens():
    record = msgspec.json.decode((SAMPLES / "run-1.json").read_bytes(), type=Record)
    assert msgspec.convert(record.recipe, Recipe).epochs == 16
