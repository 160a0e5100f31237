"""Only a retake makes up for a failed photograph."""

import os

import pytest
from made_up import content_of

from funduscope.policy.reviews import Grade, RetakeRequest


def left_eye(site, *shots):
    """Beside a healthy right eye, all graded in one run. Each shot is a kind, a name and more."""
    site.put("healthy", "7_OD.jpg", **{k: v for k, v in shots[0][2].items() if k == "taken"})
    for kind, name, more in shots:
        site.put(kind, name, **more)
    ((_, decision),) = site.grade()
    return decision


def at(minute):
    return {"taken": f"2026:01:05 10:{minute:02}:00"}


@pytest.mark.parametrize(("failed", "unmended"), [("blurred", "retake"), ("soft", "review")])
@pytest.mark.parametrize(
    ("failed_name", "on_failed", "good_name", "on_good", "is_mended"),
    [
        ("7_OS_1.jpg", {}, "7_OS_2.jpg", {}, True),
        ("7_OS_10.jpg", {}, "7_OS_9.jpg", {}, False),
        ("7_OS 2.jpg", {}, "7_OS.jpg", {}, False),
        ("7_OS_2.jpg", at(1), "7_OS_1.jpg", at(2), True),
        ("7_OS_1.jpg", at(2), "7_OS_2.jpg", at(1), False),
        ("7_OS_2.jpg", {"days_ago": 0.01}, "7_OS_1.jpg", {}, True),
        ("7_OS_1.jpg", {}, "7_OS_2.jpg", {"days_ago": 0.01}, False),
        ("7_OS_2.jpg", {"eye_of": "ann"}, "7_OS_1.jpg", {"eye_of": "ann"}, True),
        ("7_OS_2.jpg", {"eye_of": "bob"}, "7_OS_1.jpg", {"eye_of": "ann"}, False),
    ],
)
def test_a_good_photograph_must_match_or_come_after(
    site, failed, unmended, failed_name, on_failed, good_name, on_good, is_mended
):
    decision = left_eye(site, (failed, failed_name, on_failed), ("healthy", good_name, on_good))
    assert decision == ("no-refer" if is_mended else unmended)


@pytest.mark.parametrize("kind", ["unsure", "other"])
def test_a_retake_does_not_make_up_for_a_sign_of_disease(site, kind):
    assert left_eye(site, (kind, "7_OS_1.jpg", {}), ("healthy", "7_OS_2.jpg", {})) == "review"


def test_an_unread_file_may_be_another_field_so_only_a_later_arrival_makes_up_for_it(site):
    assert left_eye(site, ("damaged", "7_OS_1.jpg", {}), ("healthy", "7_OS_2.jpg", {})) == "retake"
    site.put("healthy", "7_OS_3.jpg", days_ago=-0.001)
    assert site.grade() == [("7", "no-refer")]


def test_a_clock_that_was_set_back_does_not_make_an_old_photograph_a_retake(site):
    assert left_eye(site, ("healthy", "7_OS_1.jpg", at(30))) == "no-refer"
    site.put("blurred", "7_OS_2.jpg", days_ago=-0.001, **at(1))
    assert site.grade() == [("7", "retake")]


@pytest.mark.parametrize("said", [Grade(None), RetakeRequest("left")])
def test_a_copy_is_no_retake(site, said):
    left_eye(site, ("healthy", "7_OS_1.jpg", {"looks": 777_001}))
    site.review("7", said, "left")
    site.put("healthy", "7_OS_2.jpg", looks=777_001)
    assert site.grade() == [("7", "retake")]
    site.put("healthy", "7_OS_3.jpg")
    assert site.grade() == [("7", "no-refer")]


@pytest.mark.parametrize(
    ("name", "decision"),
    [
        ("7_OS_2.jpg.crdownload", "retake"),
        (".7_OS_2.jpg.Xk3f9Q", "retake"),
        ("7_OS_2.dcm.lnk", "retake"),
        ("7_OS_2.jpg.xml", "no-refer"),
        ("7_OS.jpg.lock", "no-refer"),
    ],
)
def test_a_file_that_keeps_a_photographs_place_is_unread(site, name, decision):
    site.write(f"in/{name}", "no picture")
    assert left_eye(site, ("healthy", "7_OS.jpg", {})) == decision


def test_a_file_in_the_cloud_is_unread_until_it_comes_but_one_that_was_read_may_leave(site):
    left_eye(site, ("healthy", "7_OS.jpg", {}))
    placeholder = site.write("in/.7_OS_2.jpg.icloud", "bplist00")
    assert site.grade() == [("7", "retake")]
    placeholder.unlink()
    site.write("in/7_OS_2.jpg", content_of("healthy"))
    assert site.grade() == [("7", "no-refer")]
    os.rename("in/7_OD.jpg", "in/.7_OD.jpg.icloud")
    assert site.grade() == [("7", "no-refer")]
