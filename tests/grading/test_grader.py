import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from pictures import SIDE, diseased_eye, healthy_eye, in_circle
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from skimage import data as examples

import funduscope
from funduscope.grading import gate, runtime
from funduscope.grading.bundle import SHIPPED
from funduscope.grading.regions import colour_levels, find_regions
from funduscope.grading.runtime import CPU, CUDA, choose_providers
from funduscope.photos.prepare import Frame, prepare
from funduscope.photos.read import from_array, from_image


def test_a_healthy_eye_is_cleared_and_looks_quiet(grader):
    result = grader.grade(healthy_eye())
    assert (result.grade, result.decision) == (0, "no-refer")
    levels = colour_levels(result.evidence_map, grader.task, grader.settings.evidence_floor)
    assert (levels[-1] > 40).mean() < 0.003


def test_a_diseased_eye_is_referred_on_the_evidence_shown(grader):
    result = grader.grade(diseased_eye())
    assert result.decision == "refer"
    assert result.evidence_map.min() >= 0
    assert result.evidence_map.sum((1, 2)) == pytest.approx(result.evidence, rel=1e-4)
    assert result.probabilities.sum() == pytest.approx(1)
    assert result.p_referable == pytest.approx(result.probabilities[2:].sum())
    assert result.uncertainty == pytest.approx(5 / (5 + result.evidence.sum()))
    shares = [region.share for region in result.regions]
    assert shares == sorted(shares, reverse=True)
    assert 0.5 < sum(shares) <= 1


def test_a_path_an_image_and_an_array_agree(grader, tmp_path):
    image = diseased_eye()
    image.save(tmp_path / "eye.png")
    array = np.asarray(image)
    inputs = [tmp_path / "eye.png", str(tmp_path / "eye.png"), image, array, array / 255]
    assert len({grader.grade(each).p_referable for each in inputs}) == 1


@pytest.mark.parametrize(
    "bad", ["missing.jpg", np.zeros((3, 500, 500)), np.full((300, 300, 3), np.nan), np.zeros(0)]
)
def test_bad_input_gets_a_status_and_no_grade(grader, bad):
    result = grader.grade(bad)
    assert (result.status, result.grade, result.decision) == ("unreadable", None, "retake")
    assert result.reason


def shadowed(image):
    light = np.clip((np.arange(SIDE) - 0.45 * SIDE) / 100, 0.05, 1)[:, None]
    return Image.fromarray((np.asarray(image) * light).astype(np.uint8))


SPOILS = {
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(8)),
    "soft-focus": lambda image: image.filter(ImageFilter.GaussianBlur(2.5)),
    "low-resolution": lambda image: image.resize((280, 280)),
    "dark": lambda image: ImageEnhance.Brightness(image).enhance(0.12),
    "overexposed": lambda image: ImageEnhance.Brightness(image).enhance(3.2),
    "washed-out": lambda image: Image.blend(image, Image.new("RGB", image.size, "white"), 0.75),
    "shadow": shadowed,
    "too-small": lambda image: image.resize((100, 100)),
    "not-colour": lambda image: image.convert("L"),
}


@pytest.mark.parametrize("fault", SPOILS)
def test_a_spoiled_photograph_is_never_cleared_and_the_reason_names_the_fault(grader, fault):
    result = grader.grade(SPOILS[fault](healthy_eye()))
    assert result.decision != "no-refer"
    assert fault in result.problems


def test_a_blur_that_makes_an_eye_strange_is_named(grader):
    assert "blurred" in grader.grade(healthy_eye().filter(ImageFilter.GaussianBlur(3.5))).problems


def test_a_poor_photograph_that_plainly_shows_disease_is_still_referred(grader):
    result = grader.grade(shadowed(diseased_eye()))
    assert (result.status, result.decision) == ("graded", "refer")
    assert "shadow" in result.reason


def test_only_florid_disease_excuses_a_strange_looking_eye():
    prepared = prepare(from_image(healthy_eye()), 512)
    assert gate.inspect(prepared, novelty=2.1, p_referable=0.8).refused
    assert gate.inspect(prepared, novelty=2.1, p_referable=0.99) == (False, ("unfamiliar",))
    assert gate.inspect(prepared, novelty=3.3, p_referable=0.99).refused


@pytest.fixture
def mottled():
    mottling = cv2.resize(np.random.default_rng(0).normal(1, 0.12, (128, 128)), (SIDE, SIDE))
    pixels = (np.asarray(healthy_eye()) * mottling[..., None]).clip(0, 255).astype(np.uint8)
    return prepare(from_array(pixels), 512)


@pytest.mark.parametrize(("side", "is_refused"), [(0.001, False), (0.9, True), (0.999, False)])
def test_a_mottled_eye_whose_side_is_plain_is_a_fundus(mottled, side, is_refused):
    verdict = gate.inspect(mottled, novelty=2.4, found={"side": side})
    assert verdict.refused == is_refused
    assert verdict.problems == (("not-a-fundus",) if is_refused else ("unfamiliar",))


def test_a_mottled_eye_with_another_disease_is_read_not_retaken(mottled):
    assert gate.inspect(mottled, novelty=1.8, found={"other": 0.5}).refused
    assert gate.inspect(mottled, novelty=1.8, found={"other": 0.99}) == (False, ("unfamiliar",))
    assert gate.inspect(mottled, novelty=2.2, found={"other": 0.99}).refused


def test_a_mask_that_is_not_black_is_still_an_aperture():
    veiled = Image.blend(healthy_eye(), Image.new("RGB", (SIDE, SIDE), (150, 130, 230)), 0.25)
    prepared = prepare(from_image(veiled), 512)
    assert prepared.pixels[20, 20].all()
    assert gate.inspect(prepared, novelty=1.55) == gate.PASSED


@pytest.mark.parametrize("gains", [(0.55, 1, 1.5), (0.22, 0.22, 0.22)])
def test_a_grey_tinted_or_dim_camera_is_no_fault(gains):
    pixels = (np.asarray(healthy_eye()) * gains).clip(0, 255).astype(np.uint8)
    assert gate.inspect(prepare(from_array(pixels), 512), novelty=1) == gate.PASSED


def test_a_picture_with_no_aperture_is_doubted_sooner():
    whole, middle = healthy_eye(), healthy_eye().crop((200, 200, 824, 824))
    verdicts = [gate.inspect(prepare(from_image(each), 512), 1.55) for each in (whole, middle)]
    assert [each == gate.PASSED for each in verdicts] == [True, False]


def test_a_strange_picture_with_no_aperture_is_not_excused():
    whole, middle = healthy_eye(), healthy_eye().crop((200, 200, 824, 824))
    verdicts = [gate.inspect(prepare(from_image(each), 512), 1.9, 0.99) for each in (whole, middle)]
    assert [each.refused for each in verdicts] == [False, True]


def test_a_nearly_black_photograph_gets_no_grade_whatever_the_model_sees():
    dark = prepare(from_image(ImageEnhance.Brightness(diseased_eye()).enhance(0.08)), 512)
    assert gate.inspect(dark, novelty=1, p_referable=0.99) == (True, ("dark",))


def document():
    sheet = Image.new("RGB", (700, 700), (250, 235, 200))
    ImageDraw.Draw(sheet).text(
        (30, 30), "Referral letter, page one of two\n" * 20, "black", font_size=26
    )
    return np.asarray(sheet)


@pytest.mark.parametrize("cut", [np.asarray, in_circle])
@pytest.mark.parametrize(
    "picture",
    [
        examples.astronaut,
        examples.chelsea,
        examples.coffee,
        examples.immunohistochemistry,
        document,
    ],
)
def test_other_pictures_get_no_grade(grader, picture, cut):
    result = grader.grade(cut(picture()))
    assert (result.status, result.grade) == ("ungradable", None)


def test_a_plain_orange_disc_gets_no_grade(grader):
    disc = cv2.circle(np.zeros((600, 600, 3), np.uint8), (300, 300), 290, (200, 100, 40), -1)
    assert grader.grade(disc).status == "ungradable"


def test_grading_imports_no_pytorch_and_turns_usage_reports_off():
    program = (
        "import os, sys, funduscope\n"
        "assert 'onnxruntime' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "import funduscope.cli, funduscope.exports.pdf, funduscope.web.server\n"
        "import funduscope.exports.export, funduscope.evaluation.site, funduscope.datasets.audit\n"
        "import funduscope.evaluation.page, funduscope.evaluation.deletion\n"
        "funduscope.load()\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, env={"ORT_DISABLE_TELEMETRY": "0"})


def test_windows_usage_reports_are_off_before_a_session_starts(monkeypatch):
    calls, session = [], runtime.onnxruntime.InferenceSession
    monkeypatch.setattr(
        runtime.onnxruntime, "disable_telemetry_events", lambda: calls.append("off")
    )
    monkeypatch.setattr(
        runtime.onnxruntime, "InferenceSession", lambda *a: calls.append("start") or session(*a)
    )
    funduscope.load()
    assert calls == ["off", "start"]


def test_the_shipped_bundle_is_small_and_holds_no_paths():
    files = [path for path in SHIPPED.iterdir() if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 40e6
    assert not any(b"site-packages" in path.read_bytes() for path in files)


def test_a_damaged_or_newer_bundle_is_named(tmp_path):
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    np.save(bundle / "familiar.npy", np.array([print], object))
    with pytest.raises(funduscope.FunduscopeError, match=r"familiar\.npy is missing or damaged"):
        funduscope.load(bundle)
    (bundle / "bundle.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(funduscope.FunduscopeError, match="Upgrade Funduscope"):
        funduscope.load(bundle)


def test_a_gpu_is_used_when_its_runtime_is_there():
    assert choose_providers("auto", [CPU]) == choose_providers("cpu", [CUDA, CPU]) == [CPU]
    assert choose_providers("auto", [CUDA, CPU])[0][0] == CUDA
    assert choose_providers("cuda:1", [CUDA, CPU])[0][1]["device_id"] == 1
    with pytest.raises(funduscope.FunduscopeError, match="onnxruntime-gpu"):
        choose_providers("cuda", [CPU])


@pytest.mark.parametrize("cell", [(0, 0), (7, 0), (0, 15), (7, 15), (15, 7), (7, 7)])
def test_a_region_covers_its_peak_at_the_maps_edge_too(cell):
    disease = np.zeros((16, 16), np.float32)
    disease[cell] = 1
    (region,) = find_regions(disease, 0.5, Frame(100, 100, 160, 400, 400))
    assert (region.y + region.height / 2, region.x + region.width / 2) == tuple(
        105 + 10 * each for each in cell
    )
