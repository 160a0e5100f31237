import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import healthy_eye

from funduscope.grading import problems
from funduscope.grading.bundle import Calibration, FindingRule, Thresholds, open_bundle
from funduscope.grading.conclusion import conclude, with_findings
from funduscope.grading.regions import with_maps
from funduscope.grading.result import Result
from funduscope.grading.task import FINDINGS
from funduscope.photos.prepare import prepare
from funduscope.photos.read import from_image

SETTINGS = msgspec.structs.replace(
    open_bundle().settings,
    calibration=Calibration(1, (0,) * 5),
    thresholds=Thresholds(0.1, 0.3, 0.9, urgent=0.2),
    findings=dict.fromkeys(FINDINGS, FindingRule(1, 0, 0.2, 0.5)),
    evidence_floor=1.0,
)
PREPARED = prepare(from_image(healthy_eye()), 256)
HEALTHY, UNSURE, MODERATE = (90, 7, 1, 1, 1), (70, 10, 18, 1, 1), (10, 10, 70, 5, 5)


def concluded(shares=HEALTHY, fovea=(0.5, 0.5), settings=SETTINGS, problems=(), **logits):
    logits = {"oedema": -9, "other": -9, "side": 0, "macula": 9} | logits
    outputs = {"findings": np.array([*logits.values()]), "fovea": np.array(fovea)}
    result = Result(status="graded", logits=np.log(shares), problems=problems)
    return conclude(with_findings(result, outputs, PREPARED, settings), settings)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("no-refer", None, ())),
        ({"shares": UNSURE}, ("review", None, ("unsure",))),
        ({"shares": MODERATE}, ("refer", "routine", ())),
        ({"shares": (1, 1, 20, 70, 8)}, ("refer", "soon", ())),
        ({"shares": (1, 1, 63, 10, 25)}, ("refer", "urgent", ())),
        ({"oedema": 2}, ("refer", "soon", ("oedema",))),
        ({"oedema": -1}, ("review", None, ("possible-oedema",))),
        ({"other": -1}, ("review", None, ("other-disease",))),
        ({"macula": -2}, ("retake", None, ("macula-obscured",))),
        ({"macula": -2, "fovea": (0.95, 0.5)}, ("retake", None, ("macula-out-of-frame",))),
        ({"macula": -2, "shares": MODERATE}, ("refer", "routine", ("macula-obscured",))),
    ],
)
def test_what_each_finding_does(given, expected):
    result = concluded(**given)
    assert (result.decision, result.urgency, result.problems) == expected
    assert result.reason == problems.describe(result.problems)
    assert conclude(result, SETTINGS).as_dict() == result.as_dict()


@given(st.lists(st.sampled_from(sorted(set(problems.Problem) - {"unsure"})), min_size=1))
def test_no_problem_clears_an_eye_or_stops_a_referral(codes):
    assert concluded(problems=tuple(codes)).decision != "no-refer"
    assert concluded(MODERATE, problems=tuple(codes)).decision == "refer"


def test_the_side_is_empty_unless_sure():
    assert [concluded(side=logit).side for logit in (-5, -1, 1, 5)] == ["left", "", "", "right"]


def test_a_bundle_without_findings_says_so_and_still_clears():
    result = concluded(settings=msgspec.structs.replace(SETTINGS, findings={}))
    assert (result.decision, result.not_assessed) == ("no-refer", FINDINGS)
    assert (result.p_oedema, result.p_other, result.macula, result.side) == (None, None, None, "")


def test_faint_evidence_shows_on_a_referred_eye_alone():
    maps, oedema = np.full((5, 32, 32), 1e-4, np.float32), np.zeros((32, 32), np.float32)
    maps[2, 10, 20] = oedema[16, 14] = 0.01
    outputs = {"maps": maps, "oedema_map": oedema}
    cleared, referred, swollen = (
        with_maps(each, outputs, PREPARED.frame, SETTINGS)
        for each in (concluded(), concluded(MODERATE), concluded(oedema=3))
    )
    assert (cleared.regions, cleared.evidence_levels.max(), cleared.oedema_levels) == ((), 0, None)
    assert (len(referred.regions), referred.evidence_levels[-1, 10, 20] > 80) == (1, True)
    assert (len(swollen.oedema_regions), swollen.oedema_levels[16, 14]) == (1, 255)
