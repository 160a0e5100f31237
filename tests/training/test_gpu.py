import copy
import json

import pytest
import torch
from commands import run
from pictures import drawn_dataset

import funduscope
from funduscope.models.base import Targets
from funduscope.models.registry import REGISTRY, create_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("name", REGISTRY)
def test_a_model_answers_as_on_the_processor_and_takes_a_mixed_step(name, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)
    size = 256 if REGISTRY[name].size == 512 and "bagnet" not in name else 192
    size = REGISTRY[name].size if REGISTRY[name].size < 512 else size
    model = create_model(name, **REGISTRY[name].sized({}, size)).eval()
    images, moved = torch.randn(2, 3, size, size), copy.deepcopy(model).cuda()
    with torch.no_grad():
        here, there = model(images[:1])["logits"], moved(images[:1].cuda())["logits"].cpu()
    assert torch.allclose(here, there, rtol=1e-2, atol=1e-3)
    with torch.autocast("cuda", torch.bfloat16):
        outputs = moved.train()(images.cuda())
    moved.loss(outputs, Targets(torch.tensor([0, 3]).cuda())).backward()
    gradients = [each.grad for each in moved.parameters() if each.grad is not None]
    assert gradients
    assert all(each.isfinite().all() for each in gradients)


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
def test_a_run_learns_on_a_gpu_and_is_exported_on_the_processor(tmp_path, precision):
    labels, out = drawn_dataset(tmp_path, [0, 2, 4] * 12), tmp_path / "run"
    recipe = {"model": "joined", "options": {"backbone": "test_convnext"}, "pretrained": False}
    recipe |= {"size": 64, "epochs": 6, "batch_size": 4, "learning_rate": 2e-3}
    for machine in (
        {"accelerator": "gpu", "precision": precision, "export": False},
        {"accelerator": "cpu"},
    ):
        (tmp_path / "recipe.yaml").write_text(json.dumps(recipe | machine))
        run("train", labels, "--recipe", tmp_path / "recipe.yaml", "--out", out)
    history = json.loads((out / "history.json").read_text())
    assert history[-1]["loss"] < history[0]["loss"]
    assert funduscope.load(out).settings.name == "run"
