import numpy as np
import pytest
import torch
from commands import refused, run
from pictures import SIDE, diseased_eye, drawn_dataset, healthy_eye
from tiny_run import TINY, command

import funduscope
from funduscope.grading.bundle import open_bundle
from funduscope.models.joined import JoinedModel
from funduscope.photos.prepare import inside_of
from funduscope.training.augment import undilated
from funduscope.training.scene import Scene
from funduscope.training.steadying import ClearView
from funduscope.training.trained import trained_model

CPU = torch.device("cpu")


@pytest.mark.parametrize("seed", range(8))
def test_the_clean_copy_has_the_same_view_and_none_of_the_faults(grader, seed):
    flat = inside_of(grader.prepare(healthy_eye()))[..., None] * np.uint8([180, 90, 40])
    scene = undilated(Scene(flat), np.random.default_rng(seed))
    inside = inside_of(scene.pixels) > 0
    assert (inside == inside_of(scene.clean)).all()
    assert (scene.clean[inside] == (180, 90, 40)).all(1).mean() > 0.99
    assert (scene.pixels[inside] == (180, 90, 40)).all(1).mean() < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_an_enlarged_lesion_is_found_where_the_pupil_sees_it(grader, seed):
    torch.manual_seed(seed)
    photograph = diseased_eye([(760, 700)])
    pixels = torch.from_numpy(grader.prepare(photograph))[None]
    finds = ClearView(open_bundle(None), [], CPU).answer(pixels)["finds"][0, 0]
    row, column = np.unravel_index(finds.argmax(), finds.shape)
    assert finds.shape == (80, 80)
    assert (column, row) == pytest.approx((80 * 760 / SIDE, 80 * 700 / SIDE), abs=2)


def test_only_findings_that_the_start_has_are_taught(grader):
    pixels = torch.from_numpy(grader.prepare(healthy_eye()))[None]
    for findings, taught in ((list(grader.settings.findings), True), (["side"], False)):
        answer = ClearView(open_bundle(None), findings, CPU).answer(pixels)
        assert ("findings" in answer) == taught


def test_steadying_brings_spoiled_answers_nearer_to_the_clean_one(tmp_path, monkeypatch):
    labels = drawn_dataset(tmp_path, [0, 2, 4] * 12)
    run(*command(labels, tmp_path / "start", TINY + "augmentation: none\n"))
    monkeypatch.setattr(JoinedModel, "loss", lambda *_: torch.zeros(()))
    settings = TINY.split("size: 64")[1] + "export: false\naugmentation: undilated\n"
    recipe = settings + f"start_from: '{tmp_path / 'start'}'\nsteadying: 1\n"
    run(*command(labels, tmp_path / "steadied", recipe))

    small, rng = funduscope.load(tmp_path / "start"), np.random.default_rng(0)
    scenes = [undilated(Scene(small.prepare(f)), rng) for f in sorted(tmp_path.glob("images/*"))]
    clean = torch.from_numpy(np.array([scene.clean for scene in scenes]))
    spoiled = torch.from_numpy(np.array([scene.pixels for scene in scenes]))
    wanted = ClearView(small.bundle, [], CPU).answer(clean)["logits"].softmax(1)
    with torch.no_grad():
        before, after = (
            (trained_model(tmp_path / name)(spoiled)["logits"].softmax(1) - wanted).abs().mean()
            for name in ("start", "steadied")
        )
    assert after < 0.9 * before


def test_a_fresh_model_has_nothing_to_be_steadied_by(tmp_path, capsys):
    labels = drawn_dataset(tmp_path, [0, 2, 4] * 4)
    message = refused(capsys, *command(labels, tmp_path / "run", TINY + "steadying: 3"))
    assert "`steadying` must start from" in message
