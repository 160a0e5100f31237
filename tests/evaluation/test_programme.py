"""`evaluate` on tables of answers, which needs no photograph and no model."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import refused, run
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from funduscope import Result
from funduscope.datasets.items import Item
from funduscope.evaluation import figures
from funduscope.evaluation.answers import Answer
from funduscope.evaluation.figures import proportion
from funduscope.evaluation.programme import measure_programme
from funduscope.evaluation.sample import Predictor, Sample
from funduscope.grading.task import RETINOPATHY

# Person, clinic, then the right and left eyes' labels and decisions.
VISITS = [
    *((f"h{n}", "north", 0, 1, "no-refer", "no-refer") for n in range(5)),
    ("h5", "south", 0, 0, "no-refer", "retake"),
    ("h6", "south", 0, 0, "refer", "no-refer"),
    ("d1", "south", 2, 0, "no-refer", "refer"),
    ("d2", "south", 3, 0, "no-refer", "no-refer"),
    ("d3", "north", 4, 2, "review", "review"),
]
EYES = [
    (f"{person}{eye[0]}.jpg", person, clinic, eye, label, decision)
    for person, clinic, *both in VISITS
    for eye, label, decision in zip(("right", "left"), both[:2], both[2:], strict=True)
]


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(figures, "RESAMPLES", 50)


@pytest.fixture
def labels(tmp_path):
    rows = [",".join(map(str, eye[:5])) for eye in EYES]
    return write(tmp_path / "labels.csv", "file,person,clinic,eye,grade", *rows)


def write(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def measured(labels, *lines, options=()):
    answers, out = write(labels.parent / "answers.csv", *lines), labels.parent / "out"
    run("evaluate", labels, "--predictions", answers, "--out", out, "--overwrite", *options)
    return json.loads((out / "metrics.json").read_text())


def test_the_programmes_question_is_answered_first_and_by_person(labels, capsys, page):
    result = measured(labels, "file,decision", *(f"{eye[0]},{eye[5]}" for eye in EYES))
    people, photographs = result["programme"]["people"], result["programme"]["photographs"]
    assert people["referable"] == {"refer": 1, "review": 1, "retake": 0, "no-refer": 1}
    assert people["others"] == {"refer": 1, "review": 0, "retake": 1, "no-refer": 5}
    values = [figure["value"] for figure in people["figures"].values()]
    assert values == pytest.approx([6 / 10, 2 / 3, 5 / 7, 2 / 4, 5 / 6, 1 / 10])
    assert photographs["referable"]["no-refer"] == 2
    assert result["programme"]["missed"] == {"severe NPDR": 1, "moderate NPDR": 1}
    clinics = result["programme"]["groups"]["clinic"]
    assert [each["referable"]["no-refer"] for each in clinics.values()] == [0, 1]
    assert not {"kappa", "referable_auc"} & set(result["metrics"])
    assert capsys.readouterr().out.startswith("6 of 10 people (60%) are cleared")
    page.goto((labels.parent / "out/evaluation.html").as_uri())
    worst = page.locator("figcaption .soft").all_inner_texts()
    assert [text[:3] for text in worst] == ["d2r", "d1r", "d3r", "d3l"]


def test_a_contradicted_side_counts_against_its_person_and_not_its_photograph():
    result = Result(status="graded", grade=0, decision="no-refer", side="left")
    answers = [Answer(Item(Path(eye), 0, eye=eye), result, None, "7") for eye in ("left", "right")]
    programme = measure_programme(
        Sample(RETINOPATHY, [Predictor("", answers, None)], np.zeros(2), [])
    )
    assert (programme.photographs.cleared, programme.people.others["review"]) == (2, 1)


def test_a_table_as_a_spreadsheet_saves_it_scores_the_same(labels):
    scores = {eye[0]: 0.1 + 0.2 * eye[4] for eye in EYES}
    clean = measured(labels, "file,p_referable", *(f"{name},{p}" for name, p in scores.items()))
    rows = [f"C:\\Export\\{name[:-4].upper()};{p}".replace(".", ",") for name, p in scores.items()]
    untidy = measured(labels, "Our tool;", ";", "Image;Score", *reversed(rows))
    assert clean == untidy
    assert clean["metrics"]["referable_auc"]["value"] == 1


def test_two_files_are_compared_and_a_missing_row_counts_as_refused(labels):
    rows = [f"{eye[0]},{eye[4]}" for eye in EYES]
    other = write(labels.parent / "other.csv", "file,grade", *rows[:-2])
    result = measured(labels, "file,grade", *rows, options=("--compare", other))
    assert result["comparison"]["differences"]["accuracy"]["value"] == pytest.approx(0.1)
    assert result["comparison"]["metrics"]["refused"]["value"] == pytest.approx(0.1)
    assert "no row for 2" in result["warnings"][0]


def test_one_answer_to_everything_is_flagged(labels):
    result = measured(labels, "file,grade", *(f"{eye[0]},0" for eye in EYES))
    assert "one answer to everything" in result["warnings"][0]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("file,colour", "h0r.jpg,red"), "needs a column"),
        (("file,grade", "h0r.jpg,7"), "line 2: '7' is not a grade"),
        (("file,score", "h0r.jpg,85"), "not a probability"),
        (("file,p_0,p_1", "h0r.jpg,0.5,0.5"), "only some"),
        (("file,grade", "h0r.jpg,0", "h0r.jpg,2"), "a second answer"),
        (("file,grade", "h0r.jpg,0", "h0r.png,2"), "namesake"),
        (("file,grade", "nobody.jpg,0"), "names none"),
    ],
)
def test_a_faulty_table_is_named(labels, capsys, lines, message):
    answers = write(labels.parent / "answers.csv", *lines)
    options = ("--predictions", answers, "--out", labels.parent / "out")
    assert message in refused(capsys, "evaluate", labels, *options)


@pytest.mark.parametrize(("meaning", "first"), [("referable", 2), ("any-disease", 1)])
def test_yes_or_no_labels_are_asked_about_and_then_scored_as_such(tmp_path, capsys, meaning, first):
    rows = [f"{eye[0]},{int(eye[4] >= first)}" for eye in EYES]
    labels = write(tmp_path / "labels.csv", "file,label", *rows)
    lines = ("file,grade", *(f"{eye[0]},{eye[4]}" for eye in EYES))
    result = measured(labels, *lines, options=("--one-means", meaning))
    assert (len(result["classes"]), result["metrics"]["accuracy"]["value"]) == (2, 1)
    options = ("--predictions", tmp_path / "answers.csv", "--out", tmp_path / "asked")
    assert "--one-means" in refused(capsys, "evaluate", labels, *options)


@given(st.integers(1, 60), st.floats(0, 1), st.integers(1, 4))
def test_a_share_has_the_exact_interval_of_its_people(people, share, photographs):
    hits = round(share * people)
    happened = np.repeat(np.arange(people) < hits, photographs)
    figure = proportion(happened, np.repeat(np.arange(people), photographs))
    assert (figure.low, figure.high) == pytest.approx(stats.binomtest(hits, people).proportion_ci())
