import itertools
import json
import pickle
import shutil

import numpy as np
import pytest
from pictures import diseased_eye, healthy_eye
from PIL import Image

import funduscope
from funduscope.grading.bundle import SHIPPED


@pytest.fixture(scope="module")
def diseased(grader):
    return grader.grade(diseased_eye())


def test_many_come_in_order_and_equal_to_one_by_one(grader, clinic):
    photographs = [clinic / "2_left.jpg", "missing.jpg", healthy_eye(), clinic / "1_left.jpg"]
    photographs.append(photographs[0].read_bytes())
    results = list(grader.grade_many(iter(photographs)))
    assert [each.status == "graded" for each in results] == [True, False, True, True, True]
    assert [each.as_dict() for each in results] == [grader.grade(p).as_dict() for p in photographs]
    assert (results[0].file, results[0].sha256) == (str(photographs[0]), results[-1].sha256)


def test_many_reads_only_a_little_ahead(grader):
    taken = itertools.count()
    results = grader.grade_many((b"" for _ in taken), threads=2)
    assert len(list(itertools.islice(results, 5))) == 5
    assert next(taken) < 20


@pytest.mark.parametrize(
    "several", [["a.jpg"], ("a.jpg",), [], iter("a"), np.array(["a.jpg"]), None]
)
def test_grade_takes_no_list(grader, several):
    with pytest.raises(TypeError, match="grade_many"):
        grader.grade(several)


@pytest.mark.parametrize("one", ["a.jpg", SHIPPED, np.zeros((9, 9, 3)), Image.new("RGB", (9, 9))])
def test_grade_many_takes_no_single_photograph(grader, one):
    with pytest.raises(TypeError, match="use grade"):
        grader.grade_many(one)


def test_a_result_gives_plain_values_and_a_short_repr(grader, diseased):
    assert isinstance(diseased, funduscope.Result)
    for result in (diseased, grader.grade("missing.jpg")):
        values = result.as_dict()
        assert json.loads(json.dumps(values, allow_nan=False)) == values
        assert (values["decision"], values["p_referable"]) == (result.decision, result.p_referable)
        assert len(repr(result)) < 160
    assert diseased.features.ndim == 1


def test_the_overlay_marks_the_strongest_region(grader, diseased):
    overlay, region = np.asarray(diseased.overlay()), diseased.regions[0]
    x, y = diseased.frame.to_square(region.x + region.width / 2, region.y + region.height / 2)
    red, _, blue = overlay[round(y * len(overlay)), round(x * len(overlay))].tolist()
    assert blue > 0.7 * red
    assert diseased._repr_png_().startswith(b"\x89PNG")
    unread = grader.grade("missing.jpg")
    assert unread._repr_png_() is None
    with pytest.raises(funduscope.FunduscopeError, match="no picture"):
        unread.overlay()


def test_a_pickled_grader_is_small_and_refuses_a_changed_bundle(grader, diseased, tmp_path):
    assert len(pickle.dumps(grader)) < 500
    again = pickle.loads(pickle.dumps(grader)).grade(diseased_eye())
    assert pickle.loads(pickle.dumps(again)).as_dict() == diseased.as_dict()
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    pickled = pickle.dumps(funduscope.load(bundle))
    with (bundle / "bundle.json").open("a") as settings:
        settings.write("\n")
    with pytest.raises(funduscope.FunduscopeError, match="was made from"):
        pickle.loads(pickled)
