"""From readings to an outcome."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import GRADED, REFUSED, result_of

from funduscope.grading.result import DECISIONS
from funduscope.grading.task import RETINOPATHY
from funduscope.policy.outcome import decide, doubted, ruled, wanting_again
from funduscope.policy.readings import Reading, by_model, by_reviewers
from funduscope.policy.reviews import Grade, Ruling

EYE = st.sampled_from(["right", "left", ""])
KINDS = ["healthy"] * 8 + [*GRADED, *REFUSED, "damaged"]
many = settings(max_examples=300)


def reading(eye, kind):
    """With a star, one that a retake has made up for."""
    return replace(by_model(eye, result_of(kind.rstrip("*"))), is_made_up_for=kind.endswith("*"))


def readings(kinds=KINDS):
    return st.builds(reading, EYE, st.sampled_from(kinds))


VISITS = st.lists(readings(), max_size=5)
HEALTHY = [reading("right", "healthy"), reading("left", "healthy")]


@pytest.mark.parametrize(
    ("right", "left", "expected"),
    [
        ("healthy", "healthy", ("no-refer", None, "")),
        ("healthy disc", "healthy blurred* soft*", ("no-refer", None, "")),
        ("healthy", "healthy blurred", ("retake", None, "left")),
        ("healthy", "healthy soft", ("review", None, "")),
        ("healthy", "", ("retake", None, "left")),
        ("disc blurred", "disc", ("retake", None, "both")),
        ("healthy", "healthy damaged", ("retake", None, "left")),
        ("healthy pair", "healthy", ("retake", None, "right")),
        ("other", "healthy", ("review", None, "")),
        ("unsure", "blurred", ("review", None, "left")),
        ("diseased", "blurred", ("refer", "routine", "left")),
        ("diseased blurred", "oedema", ("refer", "soon", "")),
        ("oedema", "healthy proliferative", ("refer", "urgent", "")),
    ],
)
def test_the_table_of_the_manual(right, left, expected):
    kinds = {"right": right.split(), "left": left.split()}
    outcome = decide([reading(eye, kind) for eye in kinds for kind in kinds[eye]])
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
        assert {code for each in visit for code in each.problems} <= {"macula-out-of-frame"}
        assert not outcome.retake
    assert (outcome.decision == "refer") == any(each.decision == "refer" for each in visit)
    assert (outcome.decision == "refer") == bool(outcome.urgency)
    assert outcome.reason and (outcome.retake or outcome.decision != "retake")


@many
@given(VISITS, readings(["damaged", "blurred", "pair", "disc", "unsure", "other"]))
def test_adding_an_unreadable_or_doubtful_file_never_clears_anyone(visit, added):
    assert decide([*visit, added]).gravity <= decide(visit).gravity


@many
@given(VISITS.flatmap(lambda visit: st.tuples(st.just(visit), st.permutations(visit))))
def test_the_order_of_the_readings_changes_nothing(orders):
    first, second = (replace(decide(order), readings=()) for order in orders)
    assert first == second


@many
@given(VISITS)
def test_a_doubt_clears_no_eye_and_takes_no_referral_back(visit):
    before, after = decide(visit), doubted(decide(visit), ["different-eye"])
    assert "no-refer" not in [after.decision, *(eye.decision for eye in after.eyes.values())]
    assert (after.urgency, after.retake) == (before.urgency, before.retake)


@many
@given(VISITS, st.sampled_from(DECISIONS))
def test_a_ruling_is_the_last_word_and_no_eye_contradicts_it(visit, decision):
    outcome = ruled(decide(visit), Ruling(decision))
    assert outcome.decision == decision
    assert bool(outcome.urgency) == (decision == "refer")
    eyes = [eye.decision for eye in outcome.eyes.values() if eye.decision]
    assert all(DECISIONS.index(own) >= DECISIONS.index(decision) for own in eyes)


@pytest.mark.parametrize(
    ("kind", "grades", "marked", "expected"),
    [
        ("diseased", [1], [], ("no-refer", None, "")),
        ("blurred", [0], [], ("no-refer", None, "")),
        ("healthy", [None], [], ("retake", None, "left")),
        ("healthy", [0, None], [], ("retake", None, "left")),
        ("healthy", [0, 3], [], ("refer", "soon", "")),
        ("healthy", [0], ["oedema"], ("refer", "soon", "")),
        ("healthy", [], ["oedema"], ("refer", "soon", "")),
        ("healthy", [None], ["other"], ("refer", "routine", "")),
        ("healthy", [4], [], ("refer", "urgent", "")),
        ("proliferative", [2], [], ("refer", "routine", "")),
    ],
)
def test_a_reviewers_word_takes_the_place_of_the_models(kind, grades, marked, expected):
    left = by_reviewers(reading("left", kind), list(map(Grade, grades)), marked, RETINOPATHY)
    outcome = decide([HEALTHY[0], left])
    assert (outcome.decision, outcome.urgency, outcome.retake) == expected


@pytest.mark.parametrize(("grade", "urgency"), [(1, None), (2, "routine"), (3, "urgent")])
def test_to_agree_with_an_urgent_grade_keeps_it_urgent(grade, urgency):
    model = Reading("left", "refer", 3, "urgent")
    assert by_reviewers(model, [Grade(grade)], [], RETINOPATHY).urgency == urgency


def test_asking_for_a_retake_withholds_clearance():
    outcome = wanting_again(decide(HEALTHY), {"left"})
    assert (outcome.decision, outcome.eyes["left"].decision) == ("retake", "retake")


def test_a_model_with_no_referable_class_decides_nothing():
    assert decide([Reading("left", None, 1)]).decision is None
