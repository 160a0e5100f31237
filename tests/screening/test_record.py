"""Whose photograph it is, and what becomes of it when files come and go."""

import itertools
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from made_up import GRADED, add_people, content_of, result_of
from msgspec.structs import replace

import funduscope
from funduscope.grading.bundle import SHIPPED
from funduscope.policy.reviews import Correction, Grade, Mark, Note, Ruling
from funduscope.record.store import Record
from funduscope.screening.folder import refresh

PAIR = ("7_OD.jpg", "7_OS.jpg")
CLEARED, REFERRED = [("7", "no-refer")], [("7", "refer")]


def patient(eye, **more):
    return {"PatientID": "7", "ImageLaterality": eye} | more


@pytest.mark.parametrize(
    "names",
    [
        ("7/right.jpg", "7/left.jpg", "7/left_2.jpg"),
        ("7_20250102_081530_Color_R_001.jpg", "7_20250102_081612_Color_L_002.jpg"),
        ("7_OD_macula.jpg", "7_OS_macula.jpg", "7_OD_disc.jpg", "7.jpg"),
    ],
)
def test_an_ordinary_healthy_person_is_cleared(site, names):
    site.put("healthy", *names)
    site.put("diseased", "77_OD.jpg", "IMG_7.jpg")
    site.write("in/7_OD.xml", "the camera's notes")
    assert CLEARED[0] in site.grade()


def test_one_id_in_two_folders_is_two_people(site):
    site.put("healthy", "north/7_left.jpg", "south/7_right.jpg")
    assert site.grade() == [("7 (north)", "retake"), ("7 (south)", "retake")]


@pytest.mark.parametrize("stem", ["15-03-2024", "Image1", "IMG_0001", "Aufnahme1", "unknown"])
def test_a_name_that_many_share_does_not_hide_anyone(site, stem):
    site.put("healthy", f"{stem}_OD.jpg", f"{stem}_OS.jpg")
    site.put("blurred", f"{stem}_OD (2).jpg", f"{stem}_OS (2).jpg")
    assert "retake" in dict(site.grade()).values()


def test_a_retake_under_a_copys_name_clears(site):
    site.put("blurred", *PAIR)
    site.put("healthy", "7_OD (2).jpg", "7_OS (2).jpg")
    assert site.grade() == CLEARED


@pytest.mark.parametrize("kind", ["diseased", "damaged"])
@pytest.mark.parametrize(
    ("pair", "third"),
    [
        (PAIR, "7_OS_macula.jpg"),
        (PAIR, "7.jpg"),
        (PAIR, "7 extra.jpg"),
        (PAIR, "7b.jpg"),
        (PAIR, "OS_7.jpg"),
        (PAIR, "7_OU.jpg"),
        (PAIR, "7_2_OS.jpg"),
        (("7/right.jpg", "7/left.jpg"), "7/IMG_0003.jpg"),
        (("7/right.jpg", "7/left.jpg"), "7/more/IMG_0003.jpg"),
        (("ann/7_OD.jpg", "ann/7_OS.jpg"), "ann/IMG_0003.jpg"),
    ],
)
def test_a_file_that_may_be_theirs_stops_a_person_being_cleared(site, pair, third, kind):
    site.put("healthy", *pair)
    assert site.grade() == CLEARED
    site.put(kind, third)
    assert CLEARED[0] not in site.grade()


def test_a_file_that_a_manifest_left_out_stops_its_person_being_cleared(site):
    site.put("healthy", *PAIR)
    site.put("diseased", "7_OS_2.jpg")
    options = site.manifest("file,person", "7_OD,P1", "7_OS,P1")
    assert site.grade(*options) == [("7", "refer"), ("P1", "review")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"taken": "2023:03:15 10:00:00"}, {"taken": "2025:06:01 09:30:00"}),
        ({"days_ago": 400}, {}),
        ({"taken": "2023:03:15 10:00:00", "days_ago": 400}, {}),
    ],
)
def test_visits_far_apart_are_not_merged(site, old, new):
    site.put("healthy", *PAIR, **old)
    site.put("blurred", "7_OD_2.jpg", "7_OS_2.jpg", **new)
    assert site.grade() == [*CLEARED, ("7", "retake")]


@pytest.mark.parametrize(("kind", "decision"), [("diseased", "refer"), ("blurred", "retake")])
def test_an_undated_photograph_counts_against_a_dated_visit_but_never_for_it(site, kind, decision):
    site.put("healthy", "7_OD.jpg", taken="2025:06:01 09:30:00")
    site.put("healthy", "7_OS_2.jpg")
    assert site.grade() == [("7", "retake")]
    site.put("healthy", "7_OS.jpg", taken="2025:06:01 09:31:00")
    assert site.grade() == CLEARED
    site.put(kind, "7_OS_3.jpg")
    assert site.grade() == [("7", decision)]


def test_one_photograph_cannot_be_two_eyes_or_two_people(site):
    same, shared = content_of("healthy"), content_of("healthy")
    for name, content in zip(
        [*PAIR, "8_OD.jpg", "9_OD.jpg"], [same] * 2 + [shared] * 2, strict=True
    ):
        site.write(f"in/{name}", content)
    site.put("healthy", "8_OS.jpg", "9_OS.jpg")
    site.put("healthy", "6_OD.jpg", "6_OS.jpg", looks=123_456)  # Saved again, so other bytes.
    assert site.grade() == [(person, "review") for person in "6789"]
    assert site.table("images")[0]["problems"] == "filed-twice"


def test_one_persons_retake_does_not_end_anothers_doubt(site):
    site.put("healthy", *PAIR)
    site.put("blurred", "7_OD_2.jpg")
    site.grade()
    os.rename("in/7_OD_2.jpg", "in/8_OD_2.jpg")
    assert site.grade() == [("7", "review"), ("8", "retake")]
    site.put("healthy", "8_OD_3.jpg", "8_OS.jpg", days_ago=-0.01)
    assert site.grade() == [("7", "review"), ("8", "no-refer")]


def test_a_copy_whose_name_sorts_first_does_not_make_an_old_photograph_new(site):
    content = content_of("healthy")
    site.write("in/7_OS.jpg", content, days_ago=365)
    site.write("in/7_OS (2).jpg", content)
    site.put("healthy", "7_OD.jpg")
    assert site.grade() == [("7", "retake")] * 2


def test_swapped_eyes_are_noticed_but_a_camera_that_inverts_sends_nobody_back(site):
    def visit(person, right, left):
        site.put("healthy", f"{person}_OD.jpg", side=right)
        site.put("healthy", f"{person}_OS.jpg", side=left)

    for person in range(1, 5):
        visit(person, "left", "right")
    visit(5, "left", "")
    assert set(dict(site.grade()).values()) == {"no-refer"}
    visit(7, "right", "left")
    assert site.grade()[-1] == ("7", "review")
    row = site.table("images")[-1]
    assert (row["eye"], row["problems"], row["decision"]) == ("left", "side-conflict", "review")


@pytest.mark.parametrize(
    ("before", "doubted", "after"),
    [
        (("left", "right"), ("right", "left"), ("right", "left")),
        (("right", "left"), ("left", "right"), ("left", "right")),
        (("", ""), ("left", ""), ("left", "right")),
    ],
    ids=["seemed inverted", "seemed upright", "was unknown"],
)
def test_other_peoples_pictures_do_not_end_a_side_conflict(site, before, doubted, after):
    def visit(person, sides):
        site.put("healthy", f"{person}_OD.jpg", side=sides[0])
        site.put("healthy", f"{person}_OS.jpg", side=sides[1])
        return dict(site.grade())

    for person in (1, 2):
        visit(person, before)
    assert visit(3, doubted)["3"] == "review"
    for person in range(4, 10):
        decisions = visit(person, after)
    assert (decisions["3"], decisions["9"]) == ("review", "no-refer")


@pytest.mark.parametrize(
    ("right", "left", "decisions"),
    [
        ({"IssuerOfPatientID": "North"}, {}, ["no-refer"]),
        (
            {"PatientName": "LEE^ANN"},
            {"PatientName": "Lee^Ann^^", "PatientBirthDate": "19500131"},
            ["no-refer"],
        ),
        ({"IssuerOfPatientID": "North"}, {"IssuerOfPatientID": "South"}, ["retake"] * 2),
        ({"PatientName": "Lee^Ann"}, {"PatientName": "Ray^Bob"}, ["review"] * 2),
        ({}, {"StudyDate": "20270105"}, ["retake"] * 2),
    ],
)
def test_headers_split_a_person_only_where_they_disagree(site, right, left, decisions):
    site.put("healthy", "7_OD.dcm", header=patient("R", **right))
    site.put("healthy", "7_OS.dcm", header=patient("L", **left))
    assert [decision for _, decision in site.grade()] == decisions


def test_an_object_that_is_sent_again_under_another_id_clears_neither(site):
    for person in "78":
        for number, eye in enumerate("RL", start=1):
            header = patient(eye, PatientID=person, SOPInstanceUID=f"1.2.{number}")
            site.put("healthy", f"{person}{eye}.dcm", header=header, looks=900_000 + number)
        site.grade()
    assert site.people() == [("7", "review"), ("8", "review")]


def test_a_header_that_fits_two_people_joins_neither(site):
    site.put("healthy", "a.dcm", header=patient("L"))
    for name in ("Ann", "Bob"):
        site.put("healthy", f"{name}.dcm", header=patient("R", PatientName=name))
    assert [decision for _, decision in site.grade()] == ["review"] * 3


def test_the_order_in_which_files_arrive_changes_nothing(site):
    files = {
        "7_OD.jpg": content_of("healthy", taken="2025:06:01 09:30:00"),
        "7_OS.jpg": content_of("healthy", taken="2025:06:01 09:31:00"),
        "7 more.jpg": content_of("unsure"),
    }
    tables = []
    for order in itertools.permutations(files):
        for name in order:
            site.write(f"in/{name}", files[name])
            site.grade()
        tables.append(site.table("people"))
        site.empty_inbox()
        shutil.rmtree(site.out)
    assert all(each == tables[0] for each in tables)


def test_a_person_stays_with_their_pictures_when_their_files_vanish(site):
    site.put("diseased", *PAIR)
    site.grade()
    site.empty_inbox()
    site.put("healthy", "1_OD.jpg", "1_OS.jpg")
    assert site.grade() == [("1", "no-refer"), *REFERRED]
    with Record(site.out) as record:
        assert all(record.picture(each) for each in site.visit("7").photographs)


@pytest.mark.parametrize("how", ["move", "copy", "one eye", "inside"])
def test_moved_or_copied_files_are_the_same_person_and_are_not_graded_again(site, how):
    site.put("healthy", "7_OD.jpg")
    site.put("blurred", "7_OS.jpg")
    site.put("damaged", "8_OS.jpg")
    site.grade()
    target = Path("in/done" if how == "inside" else "archive")
    target.mkdir()
    for path in sorted(Path("in").glob("*.jpg"))[
        : 1 if how == "one eye" else 2 if how == "copy" else 3
    ]:
        (shutil.copy if how == "copy" else shutil.move)(path, target)
    site.write(target / "7_OS_2.jpg", content_of("healthy"))
    site.grader.graded.clear()
    assert site.grade(inputs="in" if how == "inside" else target) == [*CLEARED, ("8", "retake")]
    assert len(site.grader.graded) == 1


@pytest.mark.parametrize("archive", ["archive", "old"])
def test_archived_photographs_do_not_vouch_for_new_ones_of_their_names(site, archive):
    site.put("healthy", *(f"inbox/{name}" for name in PAIR))
    site.grade()
    os.rename("in/inbox", f"in/{archive}")
    site.put("blurred", *(f"inbox/{name}" for name in PAIR))
    assert site.grade() == [("7", "retake")]


def test_renaming_corrects_but_exporting_again_under_another_id_takes_nothing_away(site):
    content = content_of("diseased")
    site.write("in/1_OD.jpg", content, days_ago=1)
    site.grade()
    os.rename("in/1_OD.jpg", "in/7_OD.jpg")
    assert site.grade() == REFERRED
    site.empty_inbox()
    site.write("in/9_OD.jpg", content)
    assert site.grade() == [*REFERRED, ("9", "refer")]


def test_swapping_two_names_swaps_the_eyes(site):
    site.put("diseased", PAIR[0])
    site.put("healthy", PAIR[1], days_ago=0.01)
    site.grade()
    for old, new in itertools.pairwise(["x", *PAIR, "x"]):
        os.rename(f"in/{new}", f"in/{old}")
    site.grade()
    assert site.people("right_decision") == CLEARED and site.people("left_decision") == REFERRED


@pytest.mark.parametrize(
    ("old", "new", "decision"),
    [
        ("healthy", "blurred", "retake"),
        ("healthy", "damaged", "retake"),
        ("blurred", "healthy", "no-refer"),
        ("damaged", "healthy", "no-refer"),
        ("diseased", "healthy", "refer"),
        ("healthy", "diseased", "refer"),
    ],
)
@pytest.mark.parametrize("name", ["7_OS.jpg", "7_OS_2.jpg"])
def test_a_replaced_photograph_can_still_refer_but_no_longer_clear(site, old, new, decision, name):
    site.put("healthy", "7_OD.jpg")
    site.put(old, "7_OS.jpg")
    site.grade()
    os.remove("in/7_OS.jpg")
    site.put(new, name)
    assert site.grade() == [("7", decision)]
    site.empty_inbox()
    site.put("healthy", "1_OD.jpg")
    assert site.grade()[-1] == ("7", decision)


def test_a_camera_may_write_both_eyes_to_one_path(site):
    for eye in "RL":
        site.put("healthy", "capture.dcm", header={"PatientID": "A1", "ImageLaterality": eye})
        people = site.grade()
    assert people == [("A1", "no-refer")]


def test_next_years_files_may_have_this_years_names(site):
    site.put("healthy", *PAIR, days_ago=365)
    site.grade()
    site.put("blurred", *PAIR)
    assert site.grade() == [*CLEARED, ("7", "retake")]


def test_a_file_without_a_decoder_is_tried_on_every_run(site, monkeypatch):
    site.put("lossless", *PAIR)
    assert site.grade() == site.grade() == [("7", "retake")]
    assert not (site.out / "earlier.csv").exists()
    monkeypatch.setitem(GRADED, "lossless", GRADED["healthy"])
    assert site.grade() == CLEARED


def test_a_new_model_changes_no_identity_and_no_review(site, tmp_path, capsys):
    site.put("diseased", "a.jpg", "b.jpg", "c.jpg")
    site.grade(*site.manifest("file,person,eye", "a,7,R", "b,7,L", "c,8,L"))
    site.review("7", Grade(4), "left")
    os.remove("in/c.jpg")
    other = tmp_path / "other"
    other.mkdir()
    for path in SHIPPED.iterdir():
        (other / path.name).write_bytes(path.read_bytes() + b" " * (path.suffix == ".json"))
    assert "--regrade" in site.refusal("--model", other)
    site.grade("--model", other, "--regrade")
    assert site.people("left_grade") == [("7", "4"), ("8", "2")]
    assert [row["retired"] for row in site.table("earlier")] == ["model changed"] * 2
    assert len({row["model"] for row in site.table("images")}) == 2
    assert "earlier model" in capsys.readouterr().out


def test_a_run_that_refuses_nearly_everything_says_why(site, capsys):
    site.put("healthy", *(f"{number}_OD.jpg" for number in range(20)))
    site.grade()
    assert "Nearly every" not in capsys.readouterr().out
    site.put("blurred", *(f"{number}_OS.jpg" for number in range(5)))
    site.grade()
    assert "5 of 5. The commonest cause, in 5: blurred" in capsys.readouterr().out


def test_a_review_shows_in_the_tables_and_can_be_undone(site):
    site.put("healthy", *PAIR)
    site.grade()
    site.review("7", Grade(1), "left")
    mark = site.review("7", Mark("oedema"), "left")
    assert site.grade() == REFERRED
    (row,) = site.table("people")
    assert row["still_open"] == "the right eye has not been reviewed"
    assert (row["urgency"], row["oedema"], row["model_decision"]) == ("soon", "left", "no-refer")
    site.undo(mark)
    assert site.grade() == CLEARED


@pytest.mark.parametrize(("ruled", "after"), [("no-refer", "review"), ("refer", "refer")])
def test_a_ruling_that_clears_does_not_cover_a_later_photograph(site, ruled, after):
    site.put("healthy", "7_OD.jpg")
    site.grade()
    site.review("7", Ruling(ruled))
    assert site.grade() == [("7", ruled)] and site.visit("7").is_reviewed
    site.put("unsure", "7_OS.jpg")
    assert site.grade() == [("7", after)] and not site.visit("7").is_reviewed


@pytest.mark.parametrize("grades", [(0, 2), (2, 0)])
def test_of_two_readers_the_graver_stands_until_the_arbiter_decides(site, grades):
    site.put("healthy", *PAIR)
    site.grade()
    site.review("7", Grade(grades[0]))
    site.review("7", Grade(grades[1]), stage="second")
    visit = site.visit("7")
    assert (visit.outcome.decision, visit.is_disputed, visit.is_reviewed) == ("refer", True, False)
    site.review("7", Grade(1), stage="arbitration")
    visit = site.visit("7")
    assert (visit.outcome.decision, visit.is_reviewed) == ("no-refer", True)


@pytest.mark.parametrize("stage", ["first", "second", "arbitration"])
@pytest.mark.parametrize(
    "ruling", [Ruling("no-refer"), Ruling("retake"), Ruling("refer", "routine")]
)
def test_a_ruling_never_holds_down_a_later_graver_grade(site, ruling, stage):
    site.put("healthy", *PAIR)
    site.grade()
    site.review("7", ruling)
    site.review("7", Grade(4), "left", stage=stage)
    outcome = site.visit("7").outcome
    assert (outcome.decision, outcome.urgency) == ("refer", "urgent")
    site.review("7", Ruling("no-refer"), stage="arbitration")
    assert site.visit("7").outcome.decision == "no-refer"


def test_a_referral_by_ruling_outlasts_mild_grades_but_not_the_arbiters(site):
    site.put("healthy", *PAIR)
    site.grade()
    site.review("7", Ruling("refer"))
    site.review("7", Note("a tumour"))
    for stage, decision in (("first", "refer"), ("second", "refer"), ("arbitration", "no-refer")):
        site.review("7", Grade(0), stage=stage)
        visit = site.visit("7")
        assert (visit.outcome.decision, visit.notes()[0].said.text) == (decision, "a tumour")


@pytest.mark.parametrize("typed", [True, False])
def test_a_reviewer_can_attach_a_file_and_no_manifest_takes_it_back(site, typed):
    site.put("healthy", "7_OD.jpg", days_ago=0 if typed else 7)
    site.put("healthy", "x.jpg")
    site.grade()
    said = Correction("7", eye="left") if typed else site.visit("7").joining("left")
    review = site.review("", said)
    assert site.grade(*site.manifest("file,person", "x.jpg,9")) == CLEARED
    site.undo(review)
    assert site.grade() == [("7", "retake"), ("9", "retake")]


def test_several_writers_share_a_record_without_a_write_ahead_log(site):
    add_people(site.out, 20)

    def review(number):
        site.review(f"p{number}", Grade(3))
        with Record(site.out) as record:
            refresh(record)

    with ThreadPoolExecutor(4) as pool:
        done = pool.map(review, range(20))
        site.put("healthy", *PAIR)
        site.grade()
        list(done)
    assert [decision for _, decision in site.people()] == ["no-refer"] + ["refer"] * 20
    assert not list(site.out.glob("*.edited-*"))
    with closing(sqlite3.connect(site.out / "results.sqlite")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_finished_results_can_be_added_from_python(site):
    site.put("diseased", "a.jpg", "b.jpg")
    results = [site.grader.grade(path.absolute()) for path in sorted(Path("in").iterdir())]
    _, manifest = site.manifest("file,person,eye", "in/a.jpg,7,R", "in/b.jpg,7,L")
    for _ in range(2):
        funduscope.add_results(iter(results), "out", manifest=manifest)
    assert site.people() == site.grade() == REFERRED and len(site.grader.graded) == 2
    for bad in (result_of("healthy"), replace(results[0], model="another")):
        with pytest.raises(funduscope.FunduscopeError):
            funduscope.add_results([bad], "out")


def test_a_table_that_is_open_in_excel_gets_a_stand_in(site, monkeypatch, capsys):
    site.put("healthy", "7_OD.jpg")
    site.grade()
    site.put("healthy", "7_OS.jpg")
    move = Path.replace

    def as_on_windows(self, target):
        if Path(target).name == "people.csv":
            raise PermissionError(13, "Access is denied")
        return move(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        assert site.grade() == [("7", "retake")]
    assert "people.latest.csv" in capsys.readouterr().err
    assert site.table("people.latest")[0]["decision"] == "no-refer"
    assert site.grade() == CLEARED
    assert [each.name for each in site.out.glob("people*")] == ["people.csv"]


def test_the_count_of_cases_says_which_name_nobody(site):
    site.put("healthy", "1_OD.jpg", "1_OS.jpg")
    site.grade()
    assert "nobody" not in site.capsys.readouterr().out
    site.put("healthy", "eye.jpg")
    site.grade()
    assert "so clear nobody: 1\n" in site.capsys.readouterr().out
