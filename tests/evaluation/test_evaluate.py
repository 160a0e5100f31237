import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import by_name, refused, run
from pictures import SPOTS, diseased_eye, healthy_eye, turned_dataset

import funduscope
from funduscope.datasets.items import Item
from funduscope.evaluation.answers import Answer
from funduscope.evaluation.sample import Predictor, Sample
from funduscope.evaluation.site import calibrate_to_site
from funduscope.grading.conclusion import conclude


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    rows = turned_dataset(folder).read_text().splitlines()
    (folder / "broken.jpg").write_bytes(b"no")
    (folder / "labels.csv").write_text("\n".join([*rows, "broken,3", "lost,2"]))
    (folder / "few.csv").write_text("\n".join([rows[0], *rows[-35:]]))
    return folder


def test_refused_photographs_are_counted_and_the_page_shows_it_all(site, tmp_path, page):
    run("evaluate", site / "labels.csv", "--out", tmp_path)
    result = json.loads((tmp_path / "metrics.json").read_text())
    assert result["counts"] == {"photographs": 45, "people": 45, "graded": 44, "unreadable": 1}
    assert result["left_out"] == {"missing-file": 1}
    assert result["confusion"][3] == [1, 0, 0, 0, 0]
    assert result["metrics"]["kappa"]["value"] < result["graded_only"]["kappa"]["value"]
    assert result["metrics"]["referable_auc"]["low"] > 0.9
    assert by_name(tmp_path / "predictions.csv")["broken.jpg"]["decision"] == "retake"
    page.goto((tmp_path / "evaluation.html").as_uri())
    assert page.locator(".plots img").count() == 4


def test_calibration_refuses_too_few_diseased_eyes(site, tmp_path, capsys):
    message = refused(capsys, "calibrate", site / "few.csv", "--out", tmp_path / "bundle")
    assert "21 people with a referable eye" in message
    assert not (tmp_path / "bundle").exists()


def test_a_calibrated_bundle_grades_and_knows_what_it_has_seen(site, clinic, tmp_path, capsys):
    bundle = tmp_path / "bundle"
    run("calibrate", site / "labels.csv", "--out", bundle)
    figures = json.loads((bundle / "calibration.json").read_text())
    assert (
        figures["cross_validated"]["referable/no-refer"] == figures["before"]["referable/no-refer"]
    )
    assert "Referable photographs missed   0 of 31" in capsys.readouterr().out
    assert funduscope.load(bundle).settings.calibration != funduscope.load().settings.calibration
    assert "exists" in refused(capsys, "calibrate", site / "labels.csv", "--out", bundle)

    shutil.copy(site / "e35.jpg", clinic / "renamed.jpg")
    healthy_eye().transpose(0).save(clinic / "new.jpg")
    diseased_eye().transpose(0).save(clinic / "other.jpg")
    (clinic / "labels.csv").write_text("image,grade\nrenamed,0\nnew,0\nother,2\n")
    run("evaluate", clinic / "labels.csv", "--compare", bundle, "--out", tmp_path / "out")
    result = json.loads((tmp_path / "out/metrics.json").read_text())
    assert (result["left_out"], result["counts"]["photographs"]) == ({"seen": 1}, 2)
    assert result["comparison"]["differences"]["referable_auc"]["value"] == 0


def test_calibration_misses_more_only_when_asked_to(grader, tmp_path):
    odds = np.concatenate([np.linspace(1, 5, 60), np.linspace(-4, 1.5, 60)])
    settings, answers = grader.settings, []
    for number, each in enumerate(odds):
        logits = (
            np.array([0, 0, each, -9, -9]) - settings.calibration.bias
        ) / settings.calibration.scale
        result = conclude(funduscope.Result(status="graded", logits=logits), settings)
        answers.append(
            Answer(Item(Path(str(number)), 2 * (number < 60)), result, None, str(number))
        )
    sample = Sample(grader.task, [Predictor("", answers, grader)], np.arange(120), [])
    kept, asked = (
        calibrate_to_site(grader, sample, each, None, tmp_path / str(each)) for each in (None, 0.9)
    )
    before, after = kept.programme_before.people, kept.programme_cross_validated.people
    assert (before.missed, after.missed, kept.held_back) == (0, 0, True)
    assert after.cleared > before.cleared
    assert asked.programme_cross_validated.people.missed > 0


def test_deleting_the_top_tiles_removes_the_disease_evidence(grader, tmp_path):
    image = diseased_eye(SPOTS[:3])
    image.save(tmp_path / "eye.png")
    (tmp_path / "labels.csv").write_text(f"image,grade\neye,{grader.grade(image).grade}\n")
    run("evaluate", tmp_path / "labels.csv", "--deletion", "--grad-cam", "--out", tmp_path / "out")
    curves = json.loads((tmp_path / "out/metrics.json").read_text())["explanations"]["deletion"]
    left = {
        name: curves[f"disease evidence left, {name}"]["value"] for name in ("evidence", "random")
    }
    assert left["evidence"] < left["random"] / 4
    assert curves["Grad-CAM@0"] == curves["random@0"]


def test_the_shipped_model_on_idrids_test_sets(data, tmp_path):
    masks = data / "idrid/A. Segmentation"
    run("evaluate", data / "idrid", "--split", "test", "--lesions", masks, "--out", tmp_path)
    result = json.loads((tmp_path / "metrics.json").read_text())
    assert result["counts"]["photographs"] >= 100
    assert result["metrics"]["referable_auc"]["value"] > 0.88
    assert result["metrics"]["referable/no-refer"]["value"] <= 0.1
    precision = result["explanations"]["patch precision, any disease"]
    assert precision["photographs"]["value"] == 27
    assert precision["evidence@5"]["low"] > 2 * precision["chance"]["value"]
