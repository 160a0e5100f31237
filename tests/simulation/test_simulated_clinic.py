"""The simulated clinic breaks no law, and notices when one is taken out."""

import pytest
from simulated_clinic import Clinic, clinic_with_only, simulate

from funduscope.policy import doubts, judgement, retakes, work_out
from funduscope.web import decisions


def test_no_law_breaks():
    before = Clinic.changes
    simulate(seed=0, runs=30, steps=50)
    assert Clinic.changes - before > 100


def without_doubts(*names):
    return doubts, "DOUBTS", [find for find in doubts.DOUBTS if find.__name__ not in names]


VISIT = "next_person_is_photographed"
# What is taken out, the steps among which the clinic draws, and how it must then fail.
SABOTAGE = {
    "1: ids may disagree": (
        without_doubts("ids_disagree"),
        [VISIT, "manifest_swaps_two_people"],
        "header_names_another",
    ),
    "1: days may disagree": (
        without_doubts("days_disagree", "days_apart"),
        [VISIT, "old_manifest_is_used_again"],
        "two_days",
    ),
    "2: eyes may differ": (
        without_doubts("different_eye"),
        [VISIT, "wrong_id_is_typed"],
        "two_peoples_eyes",
    ),
    "2: one shot may have two ids": (
        without_doubts("filed_twice"),
        [VISIT, "export_again_under_another_id"],
        "under_two_ids",
    ),
    "3: a request lapses": (
        (judgement.Judgement, "_is_met", lambda *_: True),
        [VISIT, "save_again", "set_outcome"],
        "request has lapsed",
    ),
    "3: an outcome covers what it was not shown": (
        (judgement.Judgement, "_holds", lambda *_: True),
        [VISIT, "health_changes", "take_again", "set_outcome"],
        "lapsed|cleared in spite",
    ),
    "3: a referral is forgotten": (
        (work_out, "_may_precede", lambda *_: False),
        [VISIT, "health_changes", "set_outcome"],
        "referred_before",
    ),
    "3: a stale tab overwrites": (
        (decisions, "check_version", lambda *_: None),
        [VISIT, "open_case_in_two_tabs", "set_outcome"],
        "lapsed",
    ),
    "4: any photograph makes up": (
        (retakes, "came_after", lambda *_: True),
        [VISIT, "take_again"],
        "came_last",
    ),
}


@pytest.mark.parametrize("law", SABOTAGE)
def test_a_law_that_is_taken_out_is_missed(law, monkeypatch):
    change, steps, complaint = SABOTAGE[law]
    monkeypatch.setattr(*change)
    clinic = clinic_with_only("grade", *steps)
    with pytest.raises(AssertionError, match=complaint):
        simulate(seed=1, runs=600, steps=20, checks_outputs=False, clinic=clinic)
