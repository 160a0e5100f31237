"""The review server, through the requests that its page sends."""

import errno
import signal
import socket
import subprocess
import urllib.request

import flask
import pytest
from commands import refused, run, start
from made_up import add_people, content_of, result_of
from msgspec.structs import replace
from reviewing import Reader, labels, people

from funduscope.record.store import Record
from funduscope.web import session


def test_the_most_urgent_come_first_and_everyone_is_in_a_list(site):
    site.put("healthy", "IMG_0001.jpg")
    people(
        site, p1="healthy healthy", p2="diseased blurred", p3="damaged damaged",
        p4="healthy oedema", p5="proliferative healthy", p6="other healthy",
    )  # fmt: skip
    ann = Reader(site)
    assert ann.titles("open")[:5] == ["p5", "p4", "p2", "p6", "p3"]
    assert ann.titles("retake") == ["p2", "p3"]
    assert (ann.titles("no-refer"), ann.titles("nobody")) == (["p1"], ["IMG_0001.jpg"])


def test_pages_of_a_shrinking_list_hold_every_case_once(site):
    add_people(site.out, 250)
    ann = Reader(site)
    passed = ann.rows("open", ahead=10)[:4]
    for row in passed:
        case = ann.get(f"cases/{row['key']}").json
        ann.act(case, "outcome", decision="no-refer")
    page = ann.post("worklist", {"keep": [row["key"] for row in passed], "ahead": 21})
    assert [row["key"] for row in page["rows"][:4]] == [row["key"] for row in passed]
    assert len({row["key"] for row in page["rows"]}) == len(page["rows"]) == 25
    assert (page["counts"]["open"], page["counts"]["done"], page["more"]) == (21, 4, False)


def test_a_search_finds_the_person_before_anything_else(site):
    site.put("healthy", "2012/12_OD.jpg", "2012/112_OD.jpg", "2012/7_OD.jpg", "2012/IMG_0099.jpg")
    site.put("healthy", "x.dcm", header={"PatientID": "A5", "PatientName": "Øberg^Åsa"})
    site.grade()
    ann = Reader(site)
    found = {text: ann.titles(search=text) for text in ("12", "11", "2012", "øberg å", "img_00")}
    assert found == {
        "12": ["12"], "11": ["112"], "2012": [], "øberg å": ["A5"], "img_00": ["IMG_0099.jpg"],
    }  # fmt: skip


@pytest.mark.parametrize(
    ("kinds", "confirm"),
    [
        ("healthy diseased", {"grade": 2, "oedema": False}),
        ("oedema", {"grade": 1, "oedema": True}),
        ("blurred", {"grade": None, "oedema": False}),
        ("disc healthy", {"grade": 0, "oedema": False}),
        ("disc", None),
    ],
)
def test_confirming_takes_the_gravest_field_and_clears_nothing_uncleared(site, kinds, confirm):
    for number, kind in enumerate(kinds.split()):
        site.put(kind, f"1_OD_{number + 1}.jpg")
    site.grade()
    assert Reader(site).case("1")["to_grade"][0]["confirm"] == confirm


def test_a_referral_at_a_mild_grade_cannot_be_confirmed(site, monkeypatch):
    mild = replace(result_of("diseased"), grade=1)
    monkeypatch.setattr("made_up.result_of", lambda *_: mild)
    people(site, p1="diseased")
    assert Reader(site).case("p1")["to_grade"][0]["confirm"] is None


def test_a_grade_is_only_for_the_photographs_that_were_shown(site):
    people(site, p1="healthy healthy")
    ann = Reader(site)
    shown = ann.case("p1")
    ann.grade_eye(shown, 0, 9, status=409)
    site.put("diseased", "p1_OD_2.jpg")
    site.grade()
    assert "has changed" in ann.grade_eye(shown, 0, 0, status=409)["error"]
    assert not site.visit("p1").reviews


def test_a_note_outlasts_another_reviewers_grade(site):
    people(site, p1="healthy healthy")
    ann, bo = Reader(site), Reader(site, "bo")
    ann.remark("p1", 0, note="Scar")
    bo.grade("p1", 1, note="Drusen")
    assert [reader.case("p1")["to_grade"][0]["note"] for reader in (ann, bo)] == ["Scar", "Drusen"]
    ann.remark("p1", 0, note="Old scar")
    assert labels(site, "note") == [("p1", "right", "Drusen / Old scar")]


def test_photographs_of_an_unknown_eye_are_graded_one_by_one(site):
    site.put("healthy", "a.jpg", "b.jpg")
    site.grade(*site.manifest("file,person", "a.jpg,1", "b.jpg,1"))
    assert [len(unit["photos"]) for unit in Reader(site).case("1")["to_grade"]] == [1, 1]


def test_a_photograph_is_shown_and_graded_after_its_original_has_gone(site):
    people(site, p1="healthy healthy")
    ann = Reader(site)
    stem = ann.case("p1")["eyes"][0]["photos"][0]["stem"]
    site.put("diseased", "p1_OD.jpg")
    assert (ann.get(f"{stem}.full.jpg").status_code, ann.get(f"{stem}.jpg").status_code) == (
        409,
        200,
    )
    ann.grade("p1", 0)
    for picture in site.out.glob("pictures/*/*.jpg"):
        picture.unlink()
    assert "cannot be shown" in ann.grade("p1", 1, status=409)["error"]


def test_other_pages_and_other_files_are_refused(site):
    people(site, p1="healthy healthy")
    extra = flask.Blueprint("extra", __name__)
    extra.get("/extra")(lambda: {"revision": session.current_record().revision()})
    ann = Reader(site, blueprints=[extra])
    for path in ("", "extra", "photos/1.jpg"):
        assert ann.get(path).status_code == 200
        assert ann.client.get(f"/wrong/{path}").status_code == 403
        assert ann.get(path, headers={"Host": "clinic.example"}).status_code == 400
        assert ann.get(path, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    ann.post("sample", {"size": 1}, 403, headers={"Origin": "http://localhost:1"})
    for path in (
        "results.sqlite",
        "photos/../results.sqlite",
        "photos/9.jpg",
        f"photos/{9**30}.jpg",
    ):
        assert ann.get(path).status_code == 404
    for path, body in {"worklist": {"view": "1 OR 1"}, "sample": {"size": 0}, "undo": []}.items():
        ann.post(path, body, 400)


def test_dropped_files_stay_in_their_drop(site):
    people(site, p1="healthy healthy")
    ann = Reader(site)
    for name in ("../../../out.jpg", str(site.folder / "out.jpg"), "C:/a/../../../../out.jpg"):
        ann.drop({name: content_of("healthy")})
    assert len([*site.folder.rglob("out.jpg")]) == len([*site.out.rglob("dropped/**/out.jpg")]) == 3
    assert ann.client.post("/key/drops/files?drop=../x").status_code == 400
    assert "Two files" in ann.post("drops", ["a/1_OD.jpg", "a/1_od.JPG"], 409)["error"]


def test_a_drop_that_fails_leaves_no_copy(site, monkeypatch):
    people(site, p1="healthy healthy")

    def without_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("funduscope.record.pictures.write_bytes", without_room)
    assert "The disk is full" in Reader(site).drop({"p2_OD.jpg": content_of("healthy")})["error"]
    assert not [*site.out.glob("dropped/*/*")]


def test_a_dropped_id_means_a_known_person_only_if_the_reviewer_says_so(site):
    people(site, p1="healthy blurred", p2="healthy blurred")
    ann = Reader(site)
    assert ann.post("drops", ["p1_OS.jpg", "p9_OS.jpg"])["known"] == ["p1"]
    ann.drop({"p1_OS.jpg": content_of("healthy")}, same_people="true")
    ann.drop({"p2_OS.jpg": content_of("healthy")})
    assert ann.titles("no-refer") == ["p1"]
    assert len(ann.titles(search="p2")) == 2


def test_a_retake_whose_header_names_another_patient_is_not_attached(site):
    people(site, p1="healthy blurred")
    ann = Reader(site)
    other = content_of("healthy", header={"PatientID": "B7", "ImageLaterality": "L"})
    assert ann.drop({"x.dcm": other}, case=ann.case("p1")["key"])["strangers"] == ["x.dcm"]
    assert sorted(ann.titles("retake")) == ["B7", "p1"]


def test_a_read_only_folder_is_shown_and_takes_no_decision(site, monkeypatch):
    people(site, p1="healthy healthy")
    monkeypatch.setattr(Record, "is_read_only", True)
    assert "read-only" in Reader(site).grade("p1", 0, status=409)["error"]


def test_ports_that_cannot_be_used_get_plain_words(site, capsys):
    people(site, p1="healthy healthy")
    assert "no port 99999" in refused(capsys, "review", "out", "--port", 99999)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in refused(capsys, "review", "out", "--port", taken.getsockname()[1])


def test_the_command_serves_on_loopback_and_leaves_the_tables_and_report_current(site):
    people(site, p1="healthy healthy")
    run("grade", "in", "--out", "out")
    process = start("review", "out", "--no-browser", "--reviewer", "bo", stdout=subprocess.PIPE)
    try:
        address = [process.stdout.readline() for _ in range(2)][1].decode().strip()
        assert address.startswith("http://127.0.0.1:")
        with urllib.request.urlopen(address) as response:
            assert "bo · model" in response.read().decode()
        Reader(site).grade("p1", 3, 0, note="Seen by hand")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    finally:
        process.kill()
        process.communicate()
    assert site.people() == [("p1", "refer")]
    assert "Seen by hand" in (site.out / "report.html").read_text(encoding="utf-8")
    assert labels(site, "grade") == [("p1", "left", "0"), ("p1", "right", "3")]
