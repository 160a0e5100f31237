"""The review page, in a real browser at 1366 x 768."""

import dataclasses
import re
from contextlib import ExitStack

import numpy as np
import pytest
from made_up import add_people, content_of, result_of
from msgspec.structs import replace
from playwright.sync_api import expect
from reviewing import Reader, Screen, labels, pdf_text, people

from funduscope.grading.task import Task
from funduscope.policy.reviews import Correction, Mark, Note
from funduscope.record.reviews import Reviews
from funduscope.record.store import Record
from funduscope.web.server import serving

expect.set_options(timeout=30_000)


@pytest.fixture
def review(site, page):
    """Starts the server, and opens its page."""
    with ExitStack() as servers:
        yield lambda name="ann": Screen(page, servers.enter_context(serving(site.out, name)))


def test_two_keys_grade_a_person_whose_four_photographs_are_all_in_view(site, review):
    site.put("diseased", *(f"p1_{eye}_{field}.jpg" for eye in ("OS", "OD") for field in (1, 2)))
    people(site, p2="unsure healthy")
    screen = review()
    expect(screen(".eye")).to_have_count(0)
    screen.press("ArrowDown")
    expect(screen(".eye h3")).to_have_text(["Right eye", "Left eye"])
    for eye, key in (("Right eye", "3"), ("Left eye", "1")):
        expect(screen(".eye.active h3")).to_have_text(eye)
        for each in [*screen(".picture").all(), screen("#bar"), screen("footer")]:
            expect(each).to_be_in_viewport(ratio=0.99)
        assert all(each.bounding_box()["width"] > 400 for each in screen(".active .picture").all())
        screen.press(key)
    expect(screen(".who h2")).to_have_text("p2")
    expect(screen("#message")).to_contain_text("Saved p1: Refer soon")
    screen.press("c", "u")
    expect(screen("[data-view=open]")).to_have_text("To review 0")
    assert labels(site, "grade") == [
        *[("p1", "left", "1")] * 2,
        *[("p1", "right", "3")] * 2,
        ("p2", "left", "ungradable"),
        ("p2", "right", "1"),
    ]
    screen.press("z", "z", "z")
    expect(screen(".who h2")).to_have_text("p1")
    expect(screen(".eye.active h3")).to_have_text("Left eye")
    expect(screen(".remarks")).to_contain_text("the left eye has not been reviewed")
    assert "the left eye has not been reviewed" in pdf_text(site, "p1")


def test_the_eye_that_was_zoomed_or_clicked_is_the_one_graded(site, review, page):
    people(site, p1="diseased diseased")
    screen = review()
    screen.press("ArrowDown")
    screen(".left .viewport").hover()
    page.mouse.wheel(0, -400)
    expect(screen(".eye.active h3")).to_have_text("Left eye")
    expect(screen(".left .original")).to_have_js_property("naturalWidth", 96)
    screen.press("3")
    assert labels(site, "grade") == [("p1", "left", "3")]
    assert screen(".left .stage").bounding_box()["width"] > 1000
    screen.click(".left .title")
    screen.press("4")
    assert labels(site, "grade") == [("p1", "left", "4")]


def test_the_keys_that_change_the_view(site, review):
    people(site, p1="diseased healthy")
    screen = review()
    screen.press("ArrowDown")
    stage, evidence = screen(".right .stage"), screen(".right .overlay")
    fitted = stage.bounding_box()["width"]
    screen.press("j")
    assert stage.bounding_box()["width"] == pytest.approx(4 * fitted, rel=0.01)
    expect(screen(".mark.current")).to_be_in_viewport()
    for is_visible in (False, True):
        screen.press("e")
        expect(evidence).to_be_visible(visible=is_visible)
    screen.press("f", "r", "t")
    assert stage.bounding_box()["width"] == pytest.approx(fitted, rel=0.01)
    expect(screen(".right .picture")).to_have_css("filter", re.compile("red-free"))
    screen.page.reload()
    expect(screen("body")).to_have_css("background-color", "rgb(12, 15, 20)")


def test_a_key_pressed_before_a_person_appears_grades_nobody(site, review, page):
    people(site, p1="proliferative proliferative", p2="diseased diseased")
    screen = review()
    screen.press("ArrowDown")
    held = []
    page.route("**/grade", lambda route: held.append(route), times=1)
    with page.expect_request("**/grade"):
        screen.type("440")
    screen("body").hover()
    held[0].continue_()
    expect(screen("#problem")).to_contain_text("ignored")
    assert labels(site, "grade") == [("p1", "left", "4"), ("p1", "right", "4")]


def test_a_note_stays_with_its_eye_as_text(site, review):
    people(site, p1="diseased healthy", p2="unsure healthy")
    screen = review("<b>ann")
    screen.press("ArrowDown", "n")
    screen.type("<i>cataract 1</i>")
    screen.press("ArrowDown")
    expect(screen(".who h2")).to_have_text("p2")
    expect(screen("#note")).to_have_value("")
    screen.page.reload()
    screen.wait()
    screen.press("ArrowDown")
    expect(screen("#note")).to_have_value("<i>cataract 1</i>")
    screen.type("2nscar")
    screen.click(".right .title")
    screen.press("ArrowRight", "0", "ArrowUp")
    expect(screen(".right .verdict").first).to_contain_text("“<i>cataract 1</i>” <b>ann")
    assert labels(site, "note") == [("p1", "left", "scar"), ("p1", "right", "<i>cataract 1</i>")]


def test_the_reviewer_has_the_last_word(site, review):
    people(site, p1="healthy healthy", p2="healthy healthy")
    screen = review()
    screen.find("p1")
    screen.press("m", "1", "0")
    expect(screen(".who .chip")).to_have_text("Refer soon")
    assert "Macular oedema: present" in pdf_text(site, "p1")

    screen.find("p2")
    screen.press("0", "d", "0", "o", "u", "2", "n")
    screen.type("A raised, dark mass")
    screen.press("Enter")
    expect(screen(".who .chip")).to_have_text("Refer urgently")
    text = pdf_text(site, "p2")
    for words in ("Refer urgently", "Retake the left eye", "A raised, dark mass", "ann"):
        assert words in text

    screen.press("h")
    screen.click("dialog tr:has-text('refer urgently') button")
    expect(screen(".who .chip")).to_have_text("Refer")
    screen.press("h")
    expect(screen("dialog tr:has-text('refer urgently')")).to_contain_text("Undone by ann")


def test_a_grade_does_not_pass_over_what_the_model_found(site, review):
    people(site, p1="oedema other")
    screen = review()
    screen.press("ArrowDown")
    expect(screen(".right .why")).to_contain_text("macular oedema")
    screen.press("1")
    expect(screen("dialog h2")).to_have_text("Right eye: do you see macular oedema?")
    screen.press("0", "Enter", "y", "Enter", "0", "n", "Enter")
    assert labels(site, "grade", "oedema", "other") == [
        ("p1", "left", "0", "0", "0"),
        ("p1", "right", "1", "1", "0"),
    ]


def test_person_visit_and_eye_can_be_corrected_and_undone(site, review):
    site.put("diseased", "IMG_0001.jpg")
    people(site, p1="healthy")
    screen = review()
    screen.press("ArrowDown", "w")
    screen.type("p1")
    screen("dialog select").select_option("left")
    screen.click("dialog .main")
    expect(screen(".who h2")).to_have_text("p1")
    expect(screen(".left .name")).to_have_text("IMG_0001.jpg")

    screen.press("w")
    screen("[name=visit]").fill("2026-03-04")
    screen.click("text=Swap the eyes")
    screen.click("dialog .main")
    expect(screen(".right .name")).to_have_text("IMG_0001.jpg")
    expect(screen(".who")).to_contain_text("Visit 2026-03-04")
    screen.press("z", "z")
    expect(screen(".who h2")).to_have_text("IMG_0001.jpg")
    assert len(site.visit("p1").photographs) == 1


def test_a_case_stays_open_until_a_doubt_of_its_eye_is_settled(site, review):
    site.put("healthy", "p1_OS.jpg", side="right")
    people(site, p1="diseased", p2="healthy healthy")
    screen = review()
    screen.press("ArrowDown", "2", "0")
    expect(screen(".remarks")).to_contain_text("the filing is in doubt")
    screen.press("w")
    expect(screen("dialog h3")).to_contain_text("looks like the other eye")
    screen.press("w")
    screen.click("text=each eye is as listed")
    screen.click("text=I have checked who")
    screen.press("Enter")
    expect(screen(".left .chip")).to_have_text("No referral")
    assert site.visit("p1").reviews[-1].said == Correction("p1")


def test_a_model_with_other_classes_and_no_referrals(site, review, monkeypatch):
    plain = replace(
        result_of("healthy"), decision=None, p_referable=None, probabilities=np.eye(12)[0]
    )
    monkeypatch.setattr("made_up.result_of", lambda *_: plain)
    task = Task(tuple("abcdefghijkl"), ordered=False, referable=(), is_fundus=False)
    settings = replace(site.grader.bundle.settings, task=task, thresholds=None)
    site.grader.bundle = dataclasses.replace(site.grader.bundle, settings=settings)
    site.put("healthy", "slide.jpg")
    site.grade()
    screen = review()
    screen.press("ArrowDown", "i", "Escape")
    screen.click("[data-key='11']")
    expect(screen(".given")).to_have_text("✓ l")


def test_the_previous_visit_is_a_key_away_and_cannot_be_graded(site, review):
    site.put("healthy", "p1_2025-01-05_OD.jpg")
    site.put("diseased", "p1_2026-01-05_OD.jpg")
    site.grade()
    screen = review()
    screen.press("ArrowDown", "p", "0")
    expect(screen(".who")).to_contain_text("Visit 2025-01-05")
    expect(screen("#problem")).to_contain_text("earlier visit")
    screen.press("p", "2")
    assert labels(site, "visit") == [("p1", "right", "2026-01-05")]


def test_a_person_with_no_readable_file_can_be_finished(site, review):
    people(site, p1="damaged damaged")
    screen = review()
    screen.press("ArrowDown")
    expect(screen(".absent")).to_have_text(["The file cannot be read"] * 2)
    screen.press("c")
    expect(screen("[data-view=done]")).to_have_text("Reviewed 1")
    assert site.visit("p1").outcome.retake == "both"


def test_the_second_tab_is_told_and_must_choose(site, review):
    people(site, p1="diseased diseased")
    screen = review()
    screen.press("ArrowDown")
    for answer, kept in (("k", "3"), ("s", "0")):
        Reader(site, "bo").grade("p1", 3)
        screen.press("0")
        expect(screen("dialog")).to_contain_text("severe NPDR bo,")
        screen.press(answer, "Enter")
        assert labels(site, "grade") == [("p1", "right", kept)]


def test_a_blind_sample_stays_blind_and_is_drawn_once(site, review, page):
    people(site, p1="diseased healthy", p2="diseased healthy", p3="diseased healthy")
    screen = review()
    screen.click("[data-view=sample]")
    screen.click("text=Draw cases at random")
    screen.type("2")
    screen.press("Enter", "Space", "Enter")
    page.reload()
    expect(screen("[data-view=sample]")).to_have_text("Blind sample 2")
    expect(screen("[data-view=refer]")).to_have_text("Refer 1")
    screen.press("ArrowDown", "c", "j", "2")
    expect(screen(".who .chip")).to_have_text("Blind")
    expect(screen(".overlay, .mark, .model, .entry .chip")).to_have_count(0)
    screen.press("0", "ArrowUp")
    expect(screen(".model")).to_have_count(2)
    assert [row[2:] for row in labels(site, "blind", "picked")] == [("yes", "random sample")] * 2


def test_a_second_reading_and_its_arbitration(site, review):
    people(site, p1="diseased healthy")
    Reader(site).grade("p1", 2, 0, note="Blots")
    screen = review("bo")
    screen.click("[data-view=second]")
    screen.click("text=Take a queue")
    screen.press("Enter", "ArrowDown")
    expect(screen(".who .chip")).to_have_text("Second reading · Blind")
    expect(screen("main")).not_to_contain_text("Blots")
    screen.press("1", "0")
    screen.click("[data-view=arbitration]")
    screen.press("ArrowDown")
    expect(screen(".right .verdict strong")).to_have_text(["“Blots”", "moderate NPDR", "mild NPDR"])
    screen.press("3", "0")
    expect(screen("[data-view=arbitration]")).to_have_text("Arbitration 0")
    assert labels(site, "grade", "grader_1", "grader_2")[1] == ("p1", "right", "3", "2", "1")


def test_show_more_after_reviewing_lists_every_case_once(site, review):
    add_people(site.out, 1300)
    people(site, a1="proliferative healthy", a2="proliferative healthy")
    screen = review()
    screen.press("ArrowDown", "4", "0", "4", "0")
    expect(screen("[data-view=open]")).to_have_text("To review 130")
    screen.click("#more")
    titles = screen(".entry strong").all_text_contents()
    assert len(set(titles)) == len(titles) == 132
    expect(screen("#more")).to_be_hidden()


def test_people_and_photographs_that_arrive_are_shown(site, review):
    people(site, p1="diseased", p2="unsure healthy")
    screen = review()
    screen.press("ArrowDown")
    site.put("healthy", "p1_OS.jpg")
    people(site, p3="proliferative healthy")
    expect(screen(".entry strong")).to_have_text(["p1", "p3", "p2"])
    expect(screen(".picture")).to_have_count(2)


def test_a_failed_delivery_is_shown_while_the_page_is_open(site, review):
    people(site, p1="diseased healthy", p2="healthy healthy")
    screen = review()
    with Record(site.out) as record:
        record.outbox.set_delivery(site.visit("p2").key, "PACS", error="it is down")
    screen.click("text=1 report not delivered")
    screen.press("ArrowDown")
    expect(screen(".who h2")).to_have_text("p2")
    expect(screen(".remarks")).to_contain_text("Not delivered to PACS: it is down")


def test_a_dropped_retake_joins_the_person_on_screen(site, review):
    people(site, p1="healthy blurred")
    screen = review()
    screen.press("ArrowDown")
    screen.drop(site.write("desk/患者.jpg", content_of("healthy")))
    expect(screen("dialog")).to_contain_text("A retake joins this visit of p1")
    screen.press("l")
    expect(screen(".left .name")).to_have_text(["p1_OS.jpg", "患者.jpg"])
    assert site.people() == [("p1", "no-refer")]


def test_a_dropped_folder_of_1001_files_is_added(site, review):
    people(site, p1="healthy healthy")
    for eye in ("right", "left"):
        site.write(f"card/9001/{eye}.jpg", content_of("diseased"))
    for number in range(999):
        site.write(f"card/logs/{number}.txt", "")
    screen = review()
    screen.drop(site.folder / "card")
    expect(screen("#message")).to_have_text("Added 2 photographs, in 1 case.", timeout=120_000)
    assert site.people() == [("9001", "refer"), ("p1", "no-refer")]
    assert len(site.table("images")) == 1003


def test_on_a_full_disk_nothing_is_shown_as_saved(site, review, monkeypatch):
    people(site, p1="diseased healthy")
    screen = review()
    screen.press("ArrowDown")
    add_review = Reviews.add

    def running_out_of_room(reviews, said):
        add_review(reviews, said)
        reviews._database.execute("PRAGMA max_page_count = 1")
        reviews._database.set_fact("filler", "x" * 1_000_000)

    with monkeypatch.context() as full:
        full.setattr(Reviews, "add", running_out_of_room)
        screen.press("2")
    expect(screen("#problem")).to_contain_text("The disk is full, so nothing was saved.")
    expect(screen(".given, .verdict")).to_have_count(0)
    expect(screen(".eye.active h3")).to_have_text("Right eye")
    assert not site.visit("p1").reviews
    screen.press("2")
    expect(screen(".given")).to_have_text("✓ moderate NPDR")


def test_undo_takes_back_the_last_action_alone(site, review):
    people(site, p1="diseased diseased", p2="unsure healthy")
    screen = review()
    screen.press("ArrowDown", "m", "n")
    screen.type("Exudates")
    screen.press("Enter", "4", "z")
    assert [review.said for review in site.visit("p1").reviews] == [
        Mark("oedema"),
        Note("Exudates"),
    ]
    screen.press("2", "2", "d", "z")
    expect(screen(".who h2")).to_have_text("p2")
    assert site.visit("p1").is_reviewed and not site.visit("p2").reviews


def test_a_click_on_a_grade_counts_while_a_note_is_being_typed(site, review, page):
    people(site, p1="diseased healthy")
    screen = review()
    screen.press("ArrowDown", "n")
    screen.type("Blots")
    screen("[data-key='3']").click(delay=400)
    expect(screen(".right .given")).to_have_text("✓ severe NPDR")
    assert labels(site, "grade", "note") == [("p1", "right", "3", "Blots")]


def test_typing_cannot_answer_a_question(site, review):
    people(site, p1="oedema healthy")
    screen = review()
    screen.press("ArrowDown", "3", "n")
    screen.type("many exudates, 0 cysts")
    screen.press("Enter")
    expect(screen("dialog h2")).to_contain_text("macular oedema")
    assert not site.visit("p1").reviews


def test_a_dropped_retake_is_the_next_to_be_graded_and_can_be_undone(site, review):
    people(site, p1="diseased blurred")
    screen = review()
    screen.press("ArrowDown")
    screen.drop(site.write("desk/p1_OS.jpg", content_of("healthy")))
    expect(screen("dialog")).to_contain_text("A retake joins this visit of p1")
    screen.press("a")
    expect(screen(".eye.active h3")).to_have_text("Left eye")
    screen.press("1")
    assert {row[1:] for row in labels(site, "grade")} == {("left", "1")}
    screen.press("z", "z")
    expect(screen(".left .picture")).to_have_count(1)
    expect(screen(".entry strong")).to_have_text(["p1"])


def test_both_sides_of_a_doubt_are_shown_and_one_key_parts_them(site, review):
    for year, eyes in ((2025, "ann"), (2026, "bob")):
        site.put("healthy", f"p1_{year}0105_OD.jpg", eye_of=eyes)
    site.grade()
    screen = review()
    screen.press("ArrowDown", "w")
    assert sorted(screen(".sides strong").all_text_contents()) == [
        "p1, 2025-01-05",
        "p1, 2026-01-05",
    ]
    screen.press("2")
    expect(screen(".who h2")).to_contain_text("p1 (parted")


def test_the_page_opens_on_everyone_if_nobody_needs_a_reader(site, review):
    people(site, p1="healthy healthy")
    screen = review()
    expect(screen("[data-view=open]")).to_have_text("To review 0")
    expect(screen("[data-view=all]")).to_have_attribute("aria-pressed", "true")


def test_a_grade_whose_answer_is_lost_is_not_called_unsaved(site, review, page):
    people(site, p1="diseased healthy")
    screen = review()
    screen.press("ArrowDown")
    page.route("**/grade", lambda route: (route.fetch(), route.abort()), times=1)
    screen.press("3")
    expect(screen("#problem")).to_contain_text("may not have been saved")
