"""Nothing grave lapses by itself, and no review rewrites another."""

import os
from pathlib import Path

import pytest
from commands import run, table
from made_up import GRADED, content_of
from reviewing import Reader, labels, pdf_text, people

from funduscope.record.store import Record
from funduscope.screening.folder import catch_up


def outcome(site, person):
    found = site.visit(person).outcome
    return " ".join(filter(None, [found.decision, found.urgency, found.retake]))


def read_twice(site, first, second, kinds="healthy healthy"):
    people(site, p1=kinds)
    ann, bo = Reader(site), Reader(site, "bo")
    ann.grade("p1", *first)
    bo.post("second", {"share": 1})
    return ann, bo, bo.grade("p1", *second)


def test_confirming_an_urgent_eye_keeps_it_urgent(site, monkeypatch):
    monkeypatch.setitem(GRADED, "diseased", ("refer", 2, "urgent", ()))
    people(site, p1="diseased healthy")
    ann = Reader(site)
    ann.grade("p1", ann.case("p1")["to_grade"][0]["confirm"]["grade"], 0)
    assert outcome(site, "p1") == "refer urgent"
    ann.rule("p1", decision="refer", urgency="routine")
    assert outcome(site, "p1") == "refer routine"


def test_a_referral_and_its_note_outlast_a_join_with_a_cleared_person(site):
    people(site, p1="healthy healthy", p2="healthy healthy")
    ann = Reader(site)
    ann.rule("p1", decision="refer", urgency="urgent", note="A mass")
    ann.rule("p2", decision="no-refer")
    ann.refile("p2", person="p1")
    assert outcome(site, "p1") == "refer urgent" and "A mass" in pdf_text(site, "p1")


def test_a_note_changes_no_outcome_and_a_mark_counts_without_a_grade(site):
    people(site, p1="healthy healthy")
    ann = Reader(site)
    ann.grade("p1", 4, 4)
    ann.rule("p1", decision="no-refer")
    ann.remark("p1", 0, note="Old laser scars")
    assert outcome(site, "p1") == "no-refer"
    people(site, p2="healthy healthy")
    ann.rule("p2", decision="no-refer")
    ann.remark("p2", 1, marks={"oedema": True}, note="Exudates")
    assert outcome(site, "p2") == "refer soon" and "oedema: present" in pdf_text(site, "p2")


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("blurred", "OS_2", "retake left"),
        ("healthy", "OD_2", "retake left"),
        ("healthy", "OS_2", "no-refer"),
    ],
)
def test_only_a_good_photograph_of_that_eye_meets_a_request(site, kind, name, expected):
    people(site, p1="healthy healthy")
    Reader(site).rule("p1", retake="left")
    site.put(kind, f"p1_{name}.jpg")
    site.grade()
    assert outcome(site, "p1") == expected


def test_a_stray_file_opens_a_cleared_case_again_and_can_be_taken_into_it(site):
    people(site, p1="healthy healthy")
    ann = Reader(site)
    ann.rule("p1", decision="no-refer")
    site.put("diseased", "p1 extra.jpg")
    site.grade()
    assert outcome(site, "p1") == "review" and "p1" in ann.titles("open")
    ann.answer("p1", "adopt")
    assert outcome(site, "p1") == "refer routine" and ann.titles() == ["p1"]


def test_a_request_and_a_referral_follow_their_eye(site):
    people(site, p1="healthy healthy", p2="healthy healthy", p3="healthy")
    ann = Reader(site)
    ann.rule("p1", retake="left")
    right, left = (photograph.id for photograph in site.visit("p1").photographs)
    ann.refile("p1", eyes={right: "left", left: "right"})
    assert outcome(site, "p1") == "retake right"
    ann.rule("p2", decision="refer", urgency="soon")
    ann.refile("p2", photos=[site.visit("p2").of_eye("left")[0].id], person="p3")
    assert outcome(site, "p3") == "refer soon"


def test_a_referral_of_someone_with_no_photograph_waits_for_theirs(site):
    site.put("healthy", "x.jpg")
    site.grade(*site.manifest("file,person,eye", "x.jpg,P9,R", "in/a.jpg,P1,R", "in/b.jpg,P1,L"))
    Reader(site).rule("P1", decision="refer", urgency="soon")
    site.put("healthy", "a.jpg", "b.jpg", taken="2026:01:05 10:00:00")
    assert ("P1", "refer") in site.grade()


def test_no_referral_on_a_lone_photograph_does_not_clear_whoever_it_turns_out_to_be(site):
    site.put("healthy", "x.jpg")
    site.grade()
    Reader(site).rule("x.jpg", decision="no-refer")
    assert site.grade(*site.manifest("file,person,eye", "x.jpg,P1,R")) == [("P1", "retake")]


def test_oedema_under_no_referral_is_one_answer_everywhere(site):
    people(site, p1="oedema healthy")
    Reader(site).rule("p1", decision="no-refer")
    assert "oedema: present" in pdf_text(site, "p1")
    site.grade()
    assert site.people("oedema") == [("p1", "right")] and site.people() == [("p1", "no-refer")]


@pytest.mark.parametrize(
    "first",
    [
        lambda reader: reader.remark("p1", 1, marks={"oedema": True}),
        lambda reader: reader.remark("p1", 1, note="Scar"),
        lambda reader: reader.grade("p1", 4, 4),
        lambda reader: reader.rule("p1", retake="left"),
    ],
)
def test_any_change_to_a_case_overtakes_every_action_of_another_tab(site, first):
    people(site, p1="healthy healthy")
    ann = Reader(site)
    stale = ann.case("p1")
    first(ann)
    before, photos = site.visit("p1").reviews, stale["to_grade"][0]["photos"]
    for action, said in {
        "grade": {"photos": photos, "grade": 0},
        "remark": {"photos": photos, "note": "Clear"},
        "outcome": {"decision": "no-refer"},
        "identity": {"photos": photos, "person": "p2"},
    }.items():
        assert ann.act(stale, action, 409, **said)["overtaken"]
    assert site.visit("p1").reviews == before


@pytest.mark.parametrize("change", ["drop", "undo"])
def test_a_second_readers_case_stays_hidden_whatever_the_first_does(site, change):
    people(site, p1="diseased healthy")
    ann, bo = Reader(site), Reader(site, "bo")
    saved = ann.grade("p1", 2, 0)
    bo.post("second", {"share": 1})
    key = saved["row"]["key"]
    if change == "drop":
        ann.drop({"x.jpg": content_of("healthy")}, case=key, eye="left")
    else:
        ann.post("undo", {"reviews": saved["reviews"], "case": key})
    case = bo.case("p1")
    assert (case["hidden"], case["stage"], bo.titles("refer")) == (True, "second", [])


@pytest.mark.parametrize(
    ("first", "second", "is_disputed"),
    [
        ((4, 0), (2, 0), True),
        ((2, 0), (0, 2), True),
        ((2, 0), (2, 1), False),
        ((0, 0), (1, 0), False),
    ],
)
def test_readers_disagree_if_they_would_act_differently_on_an_eye(site, first, second, is_disputed):
    read_twice(site, first, second)
    assert site.visit("p1").is_disputed == is_disputed


def test_the_graver_answer_stands_until_the_arbiter_has_read_both_eyes(site):
    ann, _, _ = read_twice(site, (4, 0), (0, 0))
    cy = Reader(site, "cy")
    assert (ann.case("p1")["was_reader"], cy.case("p1")["was_reader"]) == (True, False)
    cy.grade("p1", 0)
    assert outcome(site, "p1") == "refer urgent"
    cy.grade("p1", 0, 0)
    assert outcome(site, "p1") == "no-refer"


def test_two_readings_stay_as_they_were_given(site):
    ann, bo, saved = read_twice(site, (2, 0), (0, 0))
    assert (
        "stay"
        in bo.post("undo", {"reviews": saved["reviews"], "case": saved["row"]["key"]}, 409)["error"]
    )
    ann.drop({"x.jpg": content_of("healthy")}, case=saved["row"]["key"], eye="right")
    ann.grade("p1", 1, 0)
    assert ("p1", "right", "1", "2", "0") in labels(site, "grade", "grader_1", "grader_2")


def test_a_blind_grade_does_not_take_back_a_referral_that_it_never_saw(site):
    people(site, p1="proliferative healthy", p2="unsure healthy")
    ann = Reader(site, blind=True)
    assert not ann.grade("p1", 0, 0)["finished"] and ann.grade("p2", 0, 0)["finished"]
    assert (outcome(site, "p1"), ann.titles("open")) == ("refer urgent", ["p1"])
    ann.grade("p1", 0)
    assert (outcome(site, "p1"), ann.titles("open")) == ("no-refer", [])
    assert labels(site, "blind", "blind_grade")[:2] == [
        ("p1", "left", "yes", "0"),
        ("p1", "right", "no", "0"),
    ]


def test_a_sample_is_not_blind_where_another_tab_lists_its_answers(site):
    people(site, p1="diseased", p2="healthy healthy")
    ann = Reader(site)
    before = ann.post("worklist", {"view": "refer"}, headers={"Tab": "other"})["change_token"]
    ann.post("sample", {"size": 5})
    assert ann.get("change-token").json != before
    assert [ann.case(person)["blind"] for person in ("p1", "p2")] == [False, True]


def test_undoing_a_drop_discards_the_photograph(site):
    people(site, p1="healthy blurred")
    ann = Reader(site)
    key = ann.case("p1")["key"]
    dropped = ann.drop({"p1_OS.jpg": content_of("healthy")}, case=key)
    assert outcome(site, "p1") == "no-refer"
    ann.post("undo", {"reviews": dropped["reviews"], "case": key})
    assert site.grade() == [("p1", "retake")]
    assert [row["retired"] for row in site.table("earlier")] == ["undone"]
    run("forget", "out", "--person", "p1")
    assert not site.table("earlier") and not list(site.out.glob("dropped/*"))


def test_the_question_is_asked_of_a_retake_after_ungradable(site):
    people(site, p1="blurred healthy")
    ann = Reader(site)
    ann.grade("p1", None, 0)
    ann.drop({"x.jpg": content_of("oedema")}, case=ann.case("p1")["key"], eye="right")
    assert ann.case("p1")["to_grade"][0]["questions"] == ["oedema"]


@pytest.mark.parametrize("typed", ["p1", "p1 (north)"])
def test_two_halves_of_a_person_are_joined_by_either_name(site, typed):
    site.put("healthy", "north/p1_OD.jpg", "south/p1_OS.jpg")
    site.grade()
    Reader(site).refile("p1 (south)", person=typed)
    assert site.grade() == [("p1", "no-refer")]


@pytest.mark.parametrize(
    ("answer", "titles"), [("confirm", ["p1", "p1"]), ("part", ["p1", "p1 (parted"])]
)
def test_a_doubt_of_the_eyes_shows_both_sides_and_is_settled_in_one_step(site, answer, titles):
    for year, eyes in ((2025, "ann"), (2026, "bob")):
        site.put("healthy", f"p1_{year}0105_OD.jpg", eye_of=eyes)
        site.put("healthy", f"p1_{year}0105_OS.jpg")
    assert site.grade() == [("p1", "review")] * 2
    ann = Reader(site)
    (doubt,) = ann.case("p1", "2026-01-05")["doubts"]
    assert [other["visit"] for other in doubt["others"]] == ["2025-01-05"]
    saved = ann.answer("p1", answer, "2026-01-05")
    assert [(title[:10], said) for title, said in site.grade()] == [(t, "no-refer") for t in titles]
    ann.post(
        "undo", {"reviews": saved["reviews"], "case": saved["key"], "photo": doubt["photos"][0]}
    )
    assert site.grade() == [("p1", "review")] * 2


def test_two_spellings_of_one_person_are_joined_in_one_step(site):
    for eye, name in (("R", "Lee^Ann"), ("L", "Lea^Ann")):
        header = {"PatientID": "7", "PatientName": name, "ImageLaterality": eye}
        site.put("healthy", f"{eye}.dcm", header=header)
    assert [decision for _, decision in site.grade()] == ["review"] * 2
    Reader(site).answer("7", "join")
    assert site.grade() == [("7", "no-refer")]


def test_one_confirmation_settles_a_wrong_clock_for_its_batch(site):
    names = [f"p{n}_20260105_{eye}.jpg" for n in range(3) for eye in ("OD", "OS")]
    site.put("healthy", *names, taken="2000:01:01 00:03:00")
    assert {decision for _, decision in site.grade()} == {"review"}
    ann = Reader(site)
    assert ann.case("p1")["doubts"][0]["shared_by"] == 3
    ann.answer("p1", "confirm")
    assert {decision for _, decision in site.grade()} == {"no-refer"}


def test_a_graded_case_stays_open_while_its_filing_is_in_doubt(site):
    site.put("healthy", "p1_OS.jpg", side="right")
    people(site, p1="diseased")
    ann = Reader(site)
    assert not ann.grade("p1", 2, 0)["finished"]
    assert ann.titles("open") == ["p1"] and "PRELIMINARY" in pdf_text(site, "p1")


def test_every_note_reaches_the_tables_and_the_pdf(site):
    people(site, p1="healthy healthy")
    ann, bo = Reader(site), Reader(site, "bo")
    ann.remark("p1", 0, note="Drusen")
    ann.rule("p1", decision="no-refer", note="Small pupils")
    bo.post("second", {"share": 1})
    bo.grade("p1", 3, 0, note="Blots")
    run("export", "out", "--out", "x")
    site.grade()
    for text in (
        site.table("people")[0]["notes"],
        table("x/cases.csv")[0]["notes"],
        pdf_text(site, "p1"),
    ):
        assert all(note in text for note in ("Drusen", "Small pupils", "Blots"))


def test_to_review_holds_only_those_who_need_a_person(site):
    site.put("healthy", "IMG_0001.jpg")
    people(site, p1="healthy healthy", p2="unsure healthy", p3="healthy healthy")
    ann = Reader(site)
    ann.grade("p3", 0)
    assert sorted(ann.titles("open")) == ["IMG_0001.jpg", "p2", "p3"]


def test_someone_who_was_referred_is_read_until_returned_to_routine(site):
    def next_year(year):
        site.put("healthy", f"p1_{year}0105_OD.jpg", f"p1_{year}0105_OS.jpg")
        site.grade()
        return site.table("people")[-1]["decision"], site.table("people")[-1]["problems"]

    site.put("diseased", "p1_20230105_OD.jpg")
    assert next_year(2024) == ("review", "referred-before")
    ann = Reader(site)
    ann.rule("p1", "2024-01-05", decision="no-refer")
    assert next_year(2025) == ("review", "referred-before")
    ann.rule("p1", "2025-01-05", decision="no-refer", routine=True)
    assert next_year(2026) == ("no-refer", "")


def test_a_referral_outlasts_its_file_being_saved_again(site):
    people(site, p1="healthy healthy")
    Reader(site).grade("p1", 4, 0)
    os.remove("in/p1_OD.jpg")
    site.put("healthy", "p1_OD.jpg")
    assert site.grade() == [("p1", "refer")]


def test_a_server_brings_up_to_date_what_a_killed_one_left(site):
    people(site, p1="healthy healthy")
    run("grade", "in", "--out", "out")
    Reader(site).grade("p1", 3, 0, note="Beading")
    with Record(site.out) as record:
        catch_up(record)
    assert site.people() == [("p1", "refer")] and "Beading" in Path("out/report.html").read_text()
