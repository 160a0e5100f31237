import shutil

import numpy as np
import pytest
import torch
from commands import refused, run
from hypothesis import given
from hypothesis import strategies as st
from pictures import drawn_dataset
from tiny_run import TINY, command

import funduscope
from funduscope.models.joined import JoinedModel
from funduscope.training.teaching import teaching_loss
from funduscope.training.trained import trained_model

PLAIN = TINY + "augmentation: none\n"
UNEXPORTED = PLAIN + "export: false\n"


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return drawn_dataset(tmp_path_factory.mktemp("drawn"), [0, 2, 4] * 12)


@pytest.fixture(scope="module")
def teacher(labels, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "teacher"
    run(*command(labels, out, UNEXPORTED))
    return out


def grades(folder, labels, grader):
    pixels = np.array([grader.prepare(file) for file in sorted(labels.parent.glob("images/*"))])
    with torch.no_grad():
        return trained_model(folder)(torch.from_numpy(pixels))["logits"].argmax(1)


def test_a_run_is_exported_later_with_the_weights_that_it_kept(labels, teacher, tmp_path):
    assert not (teacher / "bundle").exists()
    later = shutil.copytree(teacher, tmp_path / "later")
    run(*command(labels, later, PLAIN))
    assert funduscope.load(later).settings.name == "later"
    exported, kept = (trained_model(each).state_dict() for each in (later, teacher))
    assert all(torch.equal(exported[name], kept[name]) for name in kept)


def test_a_pupil_learns_from_its_teacher_alone(labels, teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(JoinedModel, "loss", lambda *_: torch.zeros(()))
    longer = PLAIN.replace("epochs: 6", "epochs: 12")
    run(*command(labels, tmp_path / "pupil", longer + f"seed: 1\nteachers: ['{teacher}']"))
    grader = funduscope.load(tmp_path / "pupil")
    ours, theirs = (grades(each, labels, grader) for each in (tmp_path / "pupil", teacher))
    assert len(theirs.unique()) > 1
    assert (ours == theirs).float().mean() > 0.8
    assert "taught by" in grader.settings.pretraining


def test_a_teacher_that_does_not_fit_is_refused(labels, teacher, tmp_path, capsys):
    def refusal(recipe, folder, *options):
        recipe += f"teachers: ['{folder}']"
        return refused(capsys, *command(labels, tmp_path / "pupil", recipe), *options)

    assert "other photographs" in refusal(PLAIN, teacher, "--split-seed", 1)
    assert "another size" in refusal(PLAIN.replace("64", "96"), teacher)
    assert "not the folder of a run" in refusal(PLAIN, tmp_path / "nothing")
    begun = shutil.copytree(teacher, tmp_path / "begun")
    torch.save(torch.load(begun / "last.ckpt") | {"finished": False}, begun / "last.ckpt")
    assert "has not finished" in refusal(PLAIN, begun)


@given(st.integers(0, 1000), st.sampled_from(["logits", "findings", "lesion_logits"]))
def test_only_the_teachers_own_answer_costs_nothing(seed, name):
    torch.manual_seed(seed)
    shapes = {"logits": (2, 5), "findings": (2, 4), "lesion_logits": (2, 2, 6, 6)}
    taught = {key: 3 * torch.randn(shape) for key, shape in shapes.items()}
    assert teaching_loss(taught, taught) == pytest.approx(0, abs=1e-6)
    assert teaching_loss(taught | {name: torch.randn(shapes[name])}, taught) > 1e-3
