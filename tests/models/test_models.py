import os

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import SPOTS, diseased_eye, drawn_fundus, healthy_eye
from safetensors.torch import save_file
from torch import nn

import funduscope
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.models.attention import WindowAttention, coded_block
from funduscope.models.backbones import Stages
from funduscope.models.bagnet import BagNet, SlimBagNet
from funduscope.models.base import Targets
from funduscope.models.grid import spread
from funduscope.models.normalise import PixelModel
from funduscope.models.registry import REGISTRY
from funduscope.models.stored import load_model
from funduscope.photos.prepare import prepare, prepare_file
from funduscope.photos.read import from_image
from funduscope.training.cpu import fast_depthwise, reuse_freed_memory
from funduscope.training.export import export_network

PARAMETERS = {
    "evidential-fusion": 48_390_238,
    "se-fusion": 49_435_215,
    "cbam-fusion": 49_435_411,
    "simam-fusion": 48_390_223,
    "resnet50": 23_518_277,
    "pvt-v2-b2": 24_852_421,
    "pvt-v2-b3": 44_728_261,
    "mplnet": 134_336_247,
    "vanillanet-6": 51_037_229,
    "msbp": 29_497_669,
    "hifuse-tiny": 118_084_959,
    "smt-large": 79_824_389,
    "stvit-base": 50_671_413,
    "bagnet33": 16_271_429,
    "vit-base": 86_094_341,
    "swin-base": 86_883_709,
    "resnet-fcl-sa": 69_732_934,
    "bagnet-fcl-sa": 62_501_350,
    "resnet-conv-sa": 69_735_814,
    "bagnet-conv-sa": 62_913_850,
}
# Exporting every model takes minutes. These few hold each kind of output.
ALWAYS_EXPORTED = {"sparse-resnet-conv-sa", "evidential-fusion", "resnet50"}


def skip_unless_asked_for(name):
    if not {"1", name} & set(os.environ.get("FUNDUSCOPE_SLOW", "").split(",")):
        pytest.skip("slow: set FUNDUSCOPE_SLOW to 1, or to the names of some models")


def count(name, classes=5, **options):
    with torch.device("meta"):
        model = funduscope.create_model(name, classes, **options)
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize("name", PARAMETERS)
def test_parameter_counts_are_the_papers(name):
    assert count(name) == PARAMETERS[name]


def test_counts_with_other_settings():
    assert count("evidential-fusion", 4) == 48_383_768
    assert count("evidential-fusion", standardise=True) == PARAMETERS["evidential-fusion"]
    assert count("resnet-conv-sa", block="described") == 94_909_509
    assert count("bagnet-conv-sa", block="described") == 87_662_661
    assert count("joined") < PARAMETERS["evidential-fusion"] / 4


def small(name, classes=3, size=None):
    """The model at the smallest size that it takes, with two photographs of that size."""
    torch.manual_seed(0)
    size = size or (224 if name in ("hifuse-tiny", "mplnet") else 64)
    options = {"window": 1 if "resnet" in name else 2} if name.endswith("-sa") else {}
    classifier = funduscope.create_model(name, classes, **REGISTRY[name].sized(options, size))
    pixels = np.stack([drawn_fundus(seed, side=size) for seed in range(2)])
    return PixelModel(classifier, REGISTRY[name].normalisation), pixels


@pytest.mark.parametrize("name", REGISTRY)
def test_every_model_runs_forward_and_backward_with_no_dead_weights(name):
    model, pixels = small(name)
    tapped = []
    model.classifier.tap.register_forward_hook(lambda _, __, output: tapped.append(output))
    outputs = model(torch.from_numpy(pixels))
    assert outputs["logits"].shape == (2, 3)
    assert (outputs["features"].ndim, tapped[0].ndim) == (2, 4)
    kind = model.classifier.map_kind
    assert ("maps" in outputs) == (kind != "none")
    if kind != "none":
        total = outputs["evidence" if kind == "evidence" else "logits"]
        assert torch.allclose(outputs["maps"].sum((2, 3)), total, rtol=1e-4, atol=1e-4)
    model.classifier.loss(outputs, Targets(torch.tensor([0, 2]))).backward()
    assert all(each.grad is not None and each.grad.isfinite().all() for each in model.parameters())


@pytest.mark.parametrize("name", REGISTRY)
def test_every_model_exports(name, tmp_path):
    if name not in ALWAYS_EXPORTED:
        skip_unless_asked_for(name)
    model, pixels = small(name)
    network = export_network(model, pixels[0], tmp_path / "model.onnx")
    (tmp_path / "model.onnx").unlink()
    expected = model(torch.from_numpy(pixels))["logits"][1].softmax(-1)
    assert torch.allclose(
        torch.tensor(network(pixels[1])["logits"]).softmax(-1), expected, atol=1e-3
    )


@pytest.mark.parametrize("name", REGISTRY)
def test_every_model_fits_ten_real_photographs(name, data):
    skip_unless_asked_for(name)
    model, example = small(name, classes=5, size=224 if name == "hifuse-tiny" else 64)
    items = read_dataset(LabelSource([data / "aptos"])).items
    items = [each for grade in range(5) for each in [i for i in items if i.label == grade][:2]]
    prepared = [prepare_file(item.file.read_bytes(), len(example[0])).pixels for item in items]
    pixels, labels = torch.from_numpy(np.stack(prepared)), torch.tensor([i.label for i in items])
    optimiser = torch.optim.AdamW(model.parameters(), 3e-4, fused=True)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1  # Running statistics would lag behind so short a run.
    reuse_freed_memory()
    for step in range(100):
        optimiser.param_groups[0]["lr"] = 1e-4 * min(3, (step + 1) / 5)
        optimiser.zero_grad()
        outputs = model.train()(pixels)
        fits = torch.equal(outputs["logits"].argmax(1), labels)
        if fits and torch.equal(model.eval()(pixels)["logits"].argmax(1), labels):
            print(f"{name} fits after {step} steps")
            return
        model.classifier.loss(outputs, Targets(labels)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
    pytest.fail(f"{name} grades {outputs['logits'].argmax(1).tolist()}")


def test_the_shipped_graph_agrees_with_its_weights(grader):
    model = grader.to_torch()
    for image in (healthy_eye(), diseased_eye(SPOTS[:1]), diseased_eye()):
        logits = model(torch.from_numpy(grader.prepare(image))[None])["logits"][0].detach().numpy()
        expected = grader.settings.calibration.probabilities(logits)
        # Most of the graph runs in 8 bits.
        assert grader.grade(image).probabilities == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("spot", [(400, 700), (760, 380)])
def test_each_head_puts_a_planted_spot_at_its_pixels(grader, spot):
    size = grader.settings.architecture.size
    clean, marked = (
        prepare(from_image(each), size) for each in (healthy_eye(), diseased_eye([spot]))
    )
    with torch.no_grad():
        maps = load_model(grader.bundle)(torch.from_numpy(np.stack([clean.pixels, marked.pixels])))
    added = (maps["head_maps"][1] - maps["head_maps"][0])[:, 1:].sum(1).numpy()
    for head in added:
        rows, columns = np.nonzero(head > head.max() / 2)
        found = np.array([columns.mean() + 0.5, rows.mean() + 0.5]) * 8
        assert found == pytest.approx(np.multiply(marked.frame.to_square(*spot), size), abs=12)


def field_of(forward, size):
    """First and last row that the output depends on."""
    images = torch.randn(1, 3, size, size, requires_grad=True)
    forward(images).sum().backward()
    rows = images.grad.abs().sum((0, 1, 3)).nonzero()
    return rows.min().item(), rows.max().item()


def test_a_bagnet_cell_sees_33_pixels():
    network = BagNet().eval()
    assert field_of(lambda images: network(images)[0][..., 3, 3], 96) == (24, 56)
    assert BagNet.map_side(512) == 60


def test_a_slim_bagnet_cell_sees_35_pixels_around_its_centre():
    torch.manual_seed(0)
    network = SlimBagNet().eval()
    nn.init.ones_(network.block.bn2.weight)  # timm starts the block as an identity.
    nn.init.ones_(network.deepen[1].bias)  # Or every channel might be silent.
    assert field_of(lambda images: network(images)[0][..., 5, 5], 96) == (40 - 17, 40 + 17)
    assert network(torch.zeros(1, 3, 96, 96))[0].shape[-1] == SlimBagNet.map_side(96)


def test_a_standardised_evidence_layer_is_the_same_for_every_cell_and_batch():
    torch.manual_seed(0)
    options = {"backbone": "slim-bagnet", "standardise": True, "size": 64}
    model, images = funduscope.create_model("bagnet33", **options), torch.randn(4, 3, 64, 64)
    nn.init.normal_(model.evidence.weight)
    assert torch.allclose(model(images)["logits"].mean(0), model.evidence.bias, atol=1e-2)
    together, alone = model.eval()(images), model(images[:1])
    assert torch.allclose(together["maps"].sum((2, 3)), together["logits"], atol=1e-3)
    assert torch.allclose(together["logits"][:1], alone["logits"], atol=1e-3)


@pytest.mark.parametrize("stride", [8, 16, 32])
def test_cells_are_placed_at_the_centre_of_what_they_see(stride):
    stages = Stages("resnet18", [stride], pretrained=False).eval()
    first, last = field_of(lambda images: stages(images)[0][..., 256 // stride, 3], 512)
    assert (first + last + 1) / 2 == pytest.approx(256 + stages.first_centre(stride), abs=1)


def test_the_local_head_sees_only_a_patch_centred_on_its_cell():
    torch.manual_seed(0)
    model = funduscope.create_model("joined", finder=True).eval()
    first, last = field_of(lambda images: model(images)["head_maps"][0, 0, :, 16, 16], 256)
    assert last - first + 1 <= 93 + 8  # A cell of the map lies between two of the finder's.
    assert (first + last + 1) / 2 == pytest.approx(16.5 * 8, abs=1)


@given(st.sampled_from([(8, 0.5), (16, 0.5), (32, 0.5), (32, 16.0), (8, 16.5)]), st.integers(1, 5))
def test_spreading_keeps_a_cells_sum_and_centre(geometry, cell):
    stride, first_centre = geometry
    maps = torch.zeros(7, 7)
    maps[cell, 3] = 2
    rows = spread(maps, (256, 256), stride, first_centre).sum(1)
    assert rows.sum().item() == pytest.approx(2)
    centre = (rows / 2 * (torch.arange(32) + 0.5) * 8).sum().item()
    assert centre == pytest.approx(cell * stride + first_centre, abs=0.01)


def test_described_attention_keeps_to_its_window_and_ignores_padding():
    attention, features = WindowAttention(8, 4), torch.randn(1, 8, 6, 6)
    corner = features[..., 4:, 4:]
    query, key, value = attention.qkv(corner).flatten(2).mT.chunk(3, dim=-1)
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value)
    assert torch.allclose(attention(features)[..., 4:, 4:].flatten(2).mT, expected, atol=1e-5)


@pytest.mark.parametrize("mix_strips", [True, False])
def test_coded_attention_is_local_only_without_mixing_strips(mix_strips):
    attention, features = coded_block(8, 4, 8, mix_strips).high[1], torch.randn(1, 8, 8, 8)
    features.requires_grad_()
    attention(features)[..., 0, 0].sum().backward()
    assert bool(features.grad[..., 1:, :].any()) == mix_strips


def test_missing_pretrained_weights_are_an_error_that_names_the_way_on(tmp_path):
    with pytest.raises(funduscope.FunduscopeError, match="pretrained: FILE"):
        funduscope.create_model("bagnet33", pretrained=True)
    with pytest.raises(funduscope.FunduscopeError, match="pretrained: false"):
        funduscope.create_model("pvt-v2-b2", pretrained=str(tmp_path / "none.safetensors"))
    weights = BagNet().state_dict()
    save_file(weights, tmp_path / "bagnet.safetensors")
    model = funduscope.create_model("bagnet33", pretrained=str(tmp_path / "bagnet.safetensors"))
    assert torch.equal(model.backbone.conv2.weight, weights["conv2.weight"])


def test_fast_depthwise_gradients_are_the_ordinary_ones():
    layer, images = torch.nn.Conv2d(8, 8, 5, 2, 2, groups=8), torch.randn(3, 8, 16, 16)
    wanted = [images.requires_grad_(), layer.weight, layer.bias]
    expected = torch.autograd.grad(layer(images).square().sum(), wanted)
    with fast_depthwise(layer):
        found = torch.autograd.grad(layer(images).float().square().sum(), wanted)
    assert all((a - b).norm() < 0.02 * b.norm() for a, b in zip(found, expected, strict=True))
