from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import GRADED, REFUSED, result_of

from funduscope.grading.result import DECISIONS
from funduscope.grading.task import RETINOPATHY
from funduscope.record.facts import EyeGrade, Ruling
from funduscope.record.policy import Reading, by_model, by_reviewer, decide, gravity

EYE = st.sampled_from(["right", "left", ""])
KINDS = ["healthy"] * 8 + [*GRADED, *REFUSED, "damaged"]
many = settings(max_examples=300)


def reading(eye, kind, side=""):
    return by_model(eye, result_of(kind, side))


def readings(kinds=KINDS):
    return st.builds(reading, EYE, st.sampled_from(kinds), st.just("") | EYE)


VISITS = st.lists(readings(), max_size=5)
HEALTHY = [reading("right", "healthy"), reading("left", "healthy")]


@pytest.mark.parametrize(
    ("right", "left", "expected"),
    [
        ("healthy", "healthy", ("no-refer", None, "")),
        ("healthy disc", "healthy blurred", ("no-refer", None, "")),
        ("healthy", "", ("retake", None, "left")),
        ("disc blurred", "disc", ("retake", None, "both")),
        ("healthy", "healthy damaged", ("retake", None, "left")),
        ("healthy pair", "healthy", ("retake", None, "right")),
        ("other", "healthy", ("review", None, "")),
        ("unsure", "blurred", ("review", None, "left")),
        ("diseased", "blurred", ("refer", "routine", "left")),
        ("diseased", "oedema", ("refer", "soon", "")),
        ("oedema", "healthy proliferative", ("refer", "urgent", "")),
    ],
)
def test_the_table_of_the_manual(right, left, expected):
    kinds = {"right": right.split(), "left": left.split()}
    outcome = decide([by_model(eye, result_of(kind)) for eye in kinds for kind in kinds[eye]])
    assert (outcome.decision, outcome.urgency, outcome.retake) == expected


def test_the_reason_says_what_to_change():
    reason = decide([reading("right", "oedema"), reading("left", "blurred")]).reason
    assert reason.startswith("right eye: referable; hard exudates near the fovea")
    assert "left eye: no usable photograph; blurred: refocus" in reason


@many
@given(VISITS)
def test_a_person_is_cleared_only_on_proof(visit):
    outcome = decide(visit)
    if outcome.decision == "no-refer":
        assert {"right", "left"} <= {each.eye for each in visit if each.decision == "no-refer"}
        assert not {"refer", "review"} & {each.decision for each in visit}
        assert not {"unreadable", "several-eyes"} & {c for each in visit for c in each.problems}
        assert not outcome.retake
    assert (outcome.decision == "refer") == any(each.decision == "refer" for each in visit)
    assert (outcome.decision == "refer") == bool(outcome.urgency)
    assert outcome.reason and (outcome.retake or outcome.decision != "retake")


@many
@given(VISITS, readings(["damaged", "blurred", "pair", "disc", "unsure", "other"]))
def test_adding_an_unreadable_or_doubtful_file_never_clears_anyone(visit, added):
    assert gravity(decide([*visit, added])) <= gravity(decide(visit)) or added.decision == "review"
    if decide(visit).decision != "no-refer":
        assert decide([*visit, added]).decision != "no-refer"


@many
@given(VISITS.flatmap(lambda visit: st.tuples(st.just(visit), st.permutations(visit))))
def test_the_order_of_arrival_changes_nothing(orders):
    first, second = (replace(decide(each), readings=()) for each in orders)
    assert first == second


@pytest.mark.parametrize(
    ("right", "left", "inverts", "decision"),
    [
        ("right", "left", None, "no-refer"),
        ("right", "right", None, "review"),
        ("left", "", None, "review"),
        ("left", "right", None, "no-refer"),
        ("left", "right", False, "review"),
        ("left", "", True, "no-refer"),
        ("left", "left", True, "review"),
    ],
)
def test_the_side_that_a_picture_shows(right, left, inverts, decision):
    pair = [reading("right", "healthy", right), reading("left", "healthy", left)]
    outcome = decide([replace(each, inverts=inverts) for each in pair])
    assert outcome.decision == decision
    assert [each.eye for each in outcome.readings] == ["right", "left"]


@many
@given(VISITS, st.sampled_from(DECISIONS))
def test_a_ruling_is_the_last_word_and_no_eye_contradicts_it(visit, decision):
    outcome = decide(visit, ruling=Ruling(decision))
    assert outcome.decision == decision
    assert bool(outcome.urgency) == (decision == "refer")
    eyes = [each.decision for each in outcome.eyes.values() if each.decision]
    assert all(DECISIONS.index(each) >= DECISIONS.index(decision) for each in eyes)


@pytest.mark.parametrize(
    ("kind", "said", "expected"),
    [
        ("diseased", EyeGrade(1), ("no-refer", None, "")),
        ("blurred", EyeGrade(0), ("no-refer", None, "")),
        ("healthy", EyeGrade(None), ("retake", None, "left")),
        ("healthy", EyeGrade(0, oedema=True), ("refer", "soon", "")),
        ("healthy", EyeGrade(None, other=True), ("refer", "routine", "")),
        ("healthy", EyeGrade(4), ("refer", "urgent", "")),
    ],
)
def test_a_reviewers_grade_takes_the_place_of_the_models(kind, said, expected):
    outcome = decide([HEALTHY[0], by_reviewer(reading("left", kind), said, RETINOPATHY)])
    assert (outcome.decision, outcome.urgency, outcome.retake) == expected


def test_asking_for_a_retake_withholds_clearance():
    outcome = decide(HEALTHY, ruling=Ruling(retake="left"))
    assert (outcome.decision, outcome.eyes["left"].decision) == ("retake", "retake")


def test_a_model_with_no_referable_class_decides_nothing():
    assert decide([Reading("left", None, 1)]).decision is None
