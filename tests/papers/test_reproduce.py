import json

import pytest
import torch
from commands import refused, run, table
from pictures import drawn_dataset

from funduscope.grading.task import RETINOPATHY
from funduscope.papers import cached
from funduscope.papers.tables import TABLES
from funduscope.training.optimising import freeze, parameter_groups
from funduscope.training.recipe import read_recipe
from funduscope.training.start import resolve, starting_model


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return drawn_dataset(tmp_path_factory.mktemp("drawn"), [0, 2, 4] * 20)


def value(figure):
    return float(figure.split()[0].lstrip("'"))  # A table guards a leading minus.


def test_the_tables_are_listed(capsys):
    run("reproduce")
    assert set(TABLES) < set(capsys.readouterr().out.split())
    assert "lists them" in refused(capsys, "reproduce", "paper-3")


@pytest.mark.parametrize(
    "name", ["paper-1/models-aptos", "paper-1/fusion-aptos", "paper-2/dr", "paper-2/patches"]
)
def test_every_recipe_builds_its_model(name):
    for settings in (each for row in TABLES[name].rows for each in (row.full, row.reduced)):
        recipe = resolve(read_recipe(None, settings), RETINOPATHY)
        with torch.device("meta"):
            model, architecture = starting_model(recipe, RETINOPATHY, resuming=True)
        freeze(model.classifier, recipe.frozen)
        assert parameter_groups(model.classifier, recipe)
        assert architecture.size == settings["size"]


def test_an_ablation_on_cached_features_resumes(labels, tmp_path, capsys, monkeypatch):
    (tmp_path / "small.yaml").write_text(
        "{pretrained: false, size: 96, options: {cnn: resnet18, transformer: pvt_v2_b0}}"
    )
    command = ("reproduce", "paper-1/fusion-aptos", labels, "--out", tmp_path, "--reduced")
    command += ("--recipe", tmp_path / "small.yaml", "--only=evidential-fusion", "--only=se-fusion")
    run(*command)
    printed = capsys.readouterr().out
    assert "not the paper's results" in printed
    kappa = table(tmp_path / "table.csv")[-1]
    assert (kappa["published"], "seed SD" in kappa["ours"]) == ("0.9106", True)
    kappas = [row["ours"] for row in table(tmp_path / "table.csv") if row["metric"] == "kappa"]
    assert max(map(value, kappas)) > 0.5, "one answer to all would give 0"
    gated, fused = (row for row in table(tmp_path / "table.csv") if row["metric"] == "kappa")
    apart = value(gated["ours"]) - value(fused["ours"])
    assert (value(gated["difference"]), fused["difference"]) == (pytest.approx(apart, abs=2e-3), "")
    monkeypatch.delattr(cached, "train_heads")
    run(*command)
    assert capsys.readouterr().out == printed


def test_a_row_without_weights_says_so(labels, tmp_path):
    run("reproduce", "paper-2/dr", labels, "--out", tmp_path, "--keep-poor", "--only", "bagnet33")
    assert "pretrained: FILE" in table(tmp_path / "table.csv")[0]["setting"]


@pytest.mark.parametrize(
    ("name", "row", "options"),
    [
        (
            "paper-1/models-aptos",
            "evidential-fusion",
            {"cnn": "resnet10t", "transformer": "pvt_v2_b0"},
        ),
        ("paper-2/patches", "sparse-described", {}),
    ],
)
def test_a_reduced_recipe_learns_end_to_end(labels, tmp_path, name, row, options):
    small = {"pretrained": False, "size": 64, "epochs": 10, "batch_size": 8, "options": options}
    (tmp_path / "small.yaml").write_text(json.dumps(small))
    command = ("reproduce", name, labels, "--out", tmp_path, "--reduced", "--keep-poor")
    run(*command, "--only", row, "--recipe", tmp_path / "small.yaml")
    kappa = table(tmp_path / "table.csv")[1]
    assert "10 epochs" in kappa["setting"]
    assert value(kappa["ours"]) > 0.5, "one answer to all would give 0"
    assert (tmp_path / "table.html").read_text().count("data:image/png") == 2
