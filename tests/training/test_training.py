import json
import os
import signal
import subprocess
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from commands import refused, run, start, table
from hypothesis import given
from hypothesis import strategies as st
from pictures import drawn_dataset, drawn_fundus
from PIL import Image
from safetensors.torch import load_file
from tiny_run import TINY, command

import funduscope
from funduscope.cli import main
from funduscope.evaluation.metrics import auc
from funduscope.grading.task import RETINOPATHY
from funduscope.models.joined import JoinedModel
from funduscope.photos.prepare import prepare
from funduscope.photos.read import from_image
from funduscope.training import run as training
from funduscope.training.augment import AUGMENTATIONS
from funduscope.training.data import CropCache, Shares
from funduscope.training.optimising import parameter_groups
from funduscope.training.recipe import Recipe
from funduscope.training.scene import Scene
from funduscope.training.validation import measure_epoch

ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "MASTER_ADDR": "127.0.0.1"}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return drawn_dataset(tmp_path_factory.mktemp("drawn"), [0, 2, 4] * 12)


@pytest.fixture(scope="module")
def finished(labels, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "whole"
    run(*command(labels, out), "--logger", "csv")
    return out


def history(out):
    return json.loads((out / "history.json").read_text())


def same_weights(first, second, tolerance):
    ours, theirs = (torch.load(each / "last.ckpt")["state_dict"] for each in (first, second))
    return all(torch.allclose(ours[name], theirs[name], atol=tolerance) for name in ours)


def test_the_run_folder_explains_itself(finished, page):
    names = {path.name for path in finished.iterdir()}
    assert {"recipe.yaml", "split.csv", "findings.csv", "run.json", "bundle", "test"} <= names
    assert json.loads((finished / "run.json").read_text())["versions"]["torch"]
    assert "augmentation: camera" in (finished / "recipe.yaml").read_text()
    epochs = history(finished)
    assert epochs[-1]["loss"] < epochs[0]["loss"]
    assert {"head/local/accuracy", "head/context/uncertainty"} <= set(epochs[-1])
    page.goto((finished / "run.html").as_uri())
    assert page.locator(".plots img").count() == 4


def test_a_logger_gets_each_epochs_figures(finished):
    (logged,) = finished.glob("logs/**/metrics.csv")
    losses = [float(row["loss"]) for row in table(logged) if row["loss"]]
    assert losses == [row["loss"] for row in history(finished)]


def test_an_epoch_is_judged_by_the_rule_that_its_bundle_grades_by(finished):
    grader = funduscope.load(finished)
    rows = [row for row in table(finished / "split.csv") if row["split"] == "val"]
    right = []
    for row in rows:
        logits = grader.network(grader.prepare(finished / row["file"]))["logits"]
        calibration = grader.settings.calibration
        grade = grader.task.grade(calibration.probabilities(logits), calibration.cuts)
        right.append(grade == int(row["label"]))
    assert history(finished)[-1]["accuracy"] == pytest.approx(np.mean(right))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_exits_with_the_signals_code(labels, tmp_path, monkeypatch, stop):
    loss = JoinedModel.loss
    monkeypatch.setattr(
        JoinedModel, "loss", lambda *given: signal.raise_signal(stop) or loss(*given)
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        code = main([str(each) for each in command(labels, tmp_path / "run")])
    except SystemExit as error:
        code = error.code
    finally:
        signal.signal(signal.SIGINT, handler)
    assert code == 128 + stop


def test_a_second_process_leaves_the_folder_empty_for_the_first(tmp_path):
    CropCache(tmp_path / "run/cache", 64, True, {})
    assert not any(tmp_path.iterdir())


def test_a_reloaded_bundle_scores_what_its_run_reported(finished, tmp_path, capsys):
    options = (finished / "split.csv", "--model", finished / "bundle", "--out", tmp_path)
    assert "--include-seen" in refused(capsys, "evaluate", *options, "--split", "train")
    run("evaluate", *options, "--split", "test")
    reported, again = (
        json.loads((f / "metrics.json").read_text()) for f in (finished / "test", tmp_path)
    )
    assert again == reported


def test_a_killed_run_resumes_to_the_same_weights(labels, finished, tmp_path, capsys):
    out = tmp_path / "killed"
    process = start(*command(labels, out))
    while not (out / "last.ckpt").exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert not (out / "bundle").exists()
    assert torch.load(out / "last.ckpt")["losses"], "the kill came within an epoch"
    assert "another epochs" in refused(capsys, *command(labels, out), "--epochs", 9)
    run(*command(labels, out))
    assert [row["epoch"] for row in history(out)] == [1, 2, 3, 4, 5, 6]
    assert same_weights(out, finished, 1e-4)


def test_two_processes_agree_with_one(labels, finished, tmp_path):
    out = tmp_path / "two"
    process = start(
        *command(labels, out, TINY + "devices: 2"), env=ONE_THREAD, stderr=subprocess.PIPE
    )
    errors = process.communicate(timeout=400)[1]
    assert process.returncode == 0, errors.decode()
    validated = sum(row["split"] == "val" for row in table(out / "split.csv"))
    assert validated % 2, "an odd count makes the processes pad their shares"
    assert history(out)[-1]["photographs"] == validated
    losses = [[row["loss"] for row in history(each)] for each in (out, finished)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert same_weights(out, finished, 2e-3)
    assert (out / "bundle/model.onnx").exists()


def test_a_nan_stops_training_and_keeps_the_last_good_checkpoint(
    labels, tmp_path, capsys, monkeypatch
):
    loss = JoinedModel.loss
    monkeypatch.setattr(
        JoinedModel, "loss", lambda *given: loss(*given) * (torch.nan if given[2].epoch else 1)
    )
    assert "NaN" in refused(capsys, *command(labels, tmp_path / "nan"))
    checkpoint = torch.load(tmp_path / "nan/last.ckpt")
    assert len(checkpoint["history"]) == 1
    assert all(value.isfinite().all() for value in checkpoint["state_dict"].values())


def test_a_photograph_that_breaks_after_the_audit_is_not_swapped(tmp_path, capsys, monkeypatch):
    labels, fit = drawn_dataset(tmp_path, [0, 2] * 8), training.fit

    def break_then_fit(*given):
        for path in (tmp_path / "images").iterdir():
            path.write_bytes(b"broken")
        fit(*given)

    monkeypatch.setattr(training, "fit", break_then_fit)
    assert "Cannot train on" in refused(capsys, *command(labels, tmp_path / "run"))


def test_fine_tuning_the_shipped_model_on_other_pictures_with_other_classes(tmp_path):
    for seed in range(20):
        stain = ("pink", "purple")[seed % 2]
        (tmp_path / "slides" / stain).mkdir(parents=True, exist_ok=True)
        texture = np.random.default_rng(seed).normal(
            (200, 150 - 70 * (seed % 2), 200), 25, (96, 96, 3)
        )
        Image.fromarray(texture.clip(0, 255).astype(np.uint8)).save(
            tmp_path / f"slides/{stain}/{seed}.png"
        )
    recipe = "{start_from: shipped, size: 64, normalisation: imagenet, epochs: 1}"
    run(*command(tmp_path / "slides", tmp_path / "run", recipe))
    grader = funduscope.load(tmp_path / "run")
    assert (grader.task.classes, grader.task.is_fundus) == (("pink", "purple"), False)
    assert "funduscope-dr" in grader.settings.pretraining
    run("grade", tmp_path / "slides/pink", "--model", tmp_path / "run", "--out", tmp_path / "out")
    row = table(tmp_path / "out/images.csv")[0]
    assert (row["status"], row["decision"], row["p_referable"], row["p_2"]) == (
        "graded",
        "",
        "",
        "",
    )


def test_a_model_borrows_a_finder_that_learned_from_painted_lesions(labels, tmp_path, capsys):
    common = "model: joined, pretrained: false, size: 64, epochs: 1"
    alone = f"{{{common}, painted: 1, options: {{finder: true, heads: [local]}}}}"
    run(*command(labels, tmp_path / "finder", alone))
    common += f", borrow_from: {{'{tmp_path / 'finder'}': '*'}}"
    options = "backbone: test_convnext, backbone_scale: 0.5"
    misfit = command(labels, tmp_path / "misfit", f"{{{common}, options: {{{options}}}}}")
    assert "no layer that fits" in refused(capsys, *misfit)
    whole = f"{{{common}, frozen: [finder.*], options: {{{options}, finder: true}}}}"
    run(*command(labels, tmp_path / "whole", whole))
    lent, kept = (
        load_file(tmp_path / name / "bundle/weights.safetensors") for name in ("finder", "whole")
    )
    for layer in ("finder.lesions.weight", "finder.trunk.1.running_mean"):
        assert torch.allclose(lent[layer], kept[layer])
    assert "layers of finder" in funduscope.load(tmp_path / "whole").settings.pretraining


def test_a_bundle_learns_findings_from_a_table_with_empty_cells(tmp_path):
    rows = ["image,grade,other,side"]
    for seed in range(48):
        eye, other = np.array(drawn_fundus(seed, seed % 2 * 2)), seed // 2 % 2
        eye[70:120, 70:120] //= 1 + 3 * other
        Image.fromarray(eye).save(tmp_path / f"eye{seed}.png")
        grade, stated = "" if seed % 5 == 0 else seed % 2 * 2, "" if seed % 7 == 0 else other
        rows.append(f"eye{seed}.png,{grade},{stated},")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    recipe = TINY.replace("dropout: 0", "finder: true") + "findings: [other]\naugmentation: none"
    recipe += "\nquantised: [finder.trunk.*]"
    run(*command(tmp_path / "labels.csv", tmp_path / "run", recipe))
    grader = funduscope.load(tmp_path / "run")
    logits = [
        grader.network(grader.prepare(tmp_path / f"eye{seed}.png"))["findings"][0]
        for seed in range(0, 48, 7)
    ]
    assert list(grader.settings.findings) == ["other"]
    assert b"QuantizeLinear" in (tmp_path / "run/bundle/model.onnx").read_bytes()
    assert auc(np.arange(0, 48, 7) // 2 % 2 > 0, np.array(logits)) == 1


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("epoch: 3", "unknown field `epoch`"),
        ("model: resnet51", "funduscope models"),
        ("{model: joined, pretrained: false, options: {colour: red}}", "colour"),
        ("borrow_from: {shipped: backbone.*}", "needs a model"),
        ("{model: joined, pretrained: false, borrow_from: {shipped: tail.*}}", "no layer of"),
        ("loggers: {os.system: }", "Lightning has no logger"),
        ("[", "not valid"),
    ],
)
def test_a_faulty_recipe_is_named(labels, tmp_path, capsys, recipe, message):
    assert message in refused(capsys, *command(labels, tmp_path / "run", recipe))


@given(st.integers(1, 50), st.sampled_from([1, 2, 4]), st.integers(0, 5))
def test_processes_share_each_batch_of_a_single_process(count, world, epoch):
    def draws(rank, world):
        shares = Shares(range(count), 8, rank, world, seed=0)
        shares.set_epoch(epoch)
        return list(shares)

    together = [
        draw for turn in zip(*(draws(r, world) for r in range(world)), strict=True) for draw in turn
    ]
    assert together == draws(0, 1)
    assert {draw.item for draw in together} == set(range(count))


@given(st.sampled_from(sorted(AUGMENTATIONS)), st.integers(0, 1000))
def test_a_lesion_mask_follows_its_lesion(name, seed):
    pixels = prepare(from_image(drawn_fundus(0)), 192).pixels
    lesions = np.zeros((192, 192), np.uint8)
    pixels[70:80, 110:120], lesions[70:80, 110:120] = (5, 5, 5), 1
    scene = AUGMENTATIONS[name](Scene(pixels, lesions), np.random.default_rng(seed))
    pixels, lesions = scene.pixels, scene.lesions
    assert np.median(pixels[lesions > 0, 0]) < 0.7 * np.median(pixels[76:116, 76:116, 0])


def test_named_layers_learn_at_their_own_rate():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    recipe = Recipe(learning_rate=0.1, weight_decay=0.5, rate_factors={"1.*": 10})
    settings = {
        parameter: (group["lr"], group["weight_decay"])
        for group in parameter_groups(model, recipe)
        for parameter in group["params"]
    }
    assert [settings[each] for each in model.parameters()] == [
        (0.1, 0.5),
        (0.1, 0),
        (1, 0.5),
        (1, 0),
    ]


def test_a_source_with_one_class_does_not_sway_an_epochs_score():
    labels, sources = [0, 2, 4, 0, 0], ["mixed"] * 3 + ["healthy"] * 2
    items = [SimpleNamespace(label=a, source=b) for a, b in zip(labels, sources, strict=True)]
    model = SimpleNamespace(head_names=(), finding_names=())

    def score(grades):
        outputs = {"logits": 9 * torch.eye(5)[grades]}
        return measure_epoch(outputs, items, RETINOPATHY, model, "top-class")["score"]

    assert score([0, 2, 4, 0, 1]) == score(labels) == 1
    assert score([0, 2, 2, 0, 0]) < 1
