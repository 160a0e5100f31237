"""The simulated clinic breaks no law, and notices when one is taken out."""

import pytest
from simulated_clinic import Clinic, simulate

from funduscope.policy import doubts, judgement, retakes, work_out
from funduscope.web import decisions


def test_no_law_breaks():
    before = Clinic.changes
    simulate(seed=0, runs=30, steps=50)
    assert Clinic.changes - before > 100


def without_doubts(*names):
    return doubts, "DOUBTS", [find for find in doubts.DOUBTS if find.__name__ not in names]


# What is taken out, and how the clinic must then fail.
SABOTAGE = {
    "1: ids may disagree": (without_doubts("ids_disagree"), "header_names_another"),
    "1: days may disagree": (without_doubts("days_disagree", "days_apart"), "two_days"),
    "2: eyes may differ": (without_doubts("different_eye"), "two_peoples_eyes"),
    "2: one shot may have two ids": (without_doubts("filed_twice"), "under_two_ids"),
    "3: a request lapses": (
        (judgement.Judgement, "_is_met", lambda *_: True),
        "request has lapsed",
    ),
    "3: a referral lapses": ((judgement.Judgement, "_holds", lambda *_: True), "lapsed|disease_in"),
    "3: a referral is forgotten": ((work_out, "_may_precede", lambda *_: False), "referred_before"),
    "3: a stale tab overwrites": ((decisions, "check_version", lambda *_: None), "lapsed"),
    "4: any photograph makes up": ((retakes, "came_after", lambda *_: True), "came_last"),
}


@pytest.mark.parametrize("law", SABOTAGE)
def test_a_law_that_is_taken_out_is_missed(law, monkeypatch):
    change, complaint = SABOTAGE[law]
    monkeypatch.setattr(*change)
    with pytest.raises(AssertionError, match=complaint):
        simulate(seed=1, runs=1500, steps=50, checks_outputs=False)
