import os
import shutil
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import pytest
from commands import refused, run, start
from dicom_files import dicom_bytes, dicom_of
from made_up import content_of
from peers import answers, free_port, storescu, until
from pictures import diseased_eye

from funduscope.clinic import addresses, chair, inbox
from funduscope.clinic.inbox import Inbox
from funduscope.clinic.watcher import Watcher
from funduscope.exports.documents import DicomOptions
from funduscope.screening.intake import Intake
from funduscope.web import chairside
from funduscope.web.app import create_app
from funduscope.web.server import serving


class Room:
    """A watcher that gets no events, as on a network share, and whose time the test moves."""

    def __init__(self, site, monkeypatch):
        self.site, self.skipped, self.watcher = site, 0, None
        monotonic = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + self.skipped)
        (site.folder / "in").mkdir()

    def start(self, out="out"):
        self.stop()
        self.watcher = watcher = Watcher(Path("in"), Path(out), self.site.grader, print).__enter__()
        self.page = chairside.chairside(
            watcher.results, watcher.chair, "Quentin", watcher.is_arriving, watcher.trouble
        )
        self.client = create_app(watcher.results, "Q", "key", blueprints=[self.page]).test_client()

    def stop(self):
        if self.watcher:
            self.watcher.__exit__()
            self.watcher = None

    def wait(self, seconds=1):
        self.watcher.inbox.sweep()
        self.watcher.step()
        self.skipped += seconds
        while self.watcher.step():
            pass

    def take(self, kind, *names, **more):
        for name in names:
            self.site.put(kind, name, **more)
            self.wait()

    def now(self):
        return self.client.get("/key/chairside/now").json

    def shown(self):
        if not (person := self.now()["person"]):
            return None
        outcome = person["outcome"] and person["outcome"]["decision"]
        return person["id"], *(eye["state"] for eye in person["eyes"]), outcome

    def files(self):
        record = self.watcher.record
        found = filter(None, map(record.photograph, range(1, record.files.newest() + 1)))
        return [(file.path.name, file.result.status) for file in found]


@pytest.fixture
def room(site, monkeypatch):
    room = Room(site, monkeypatch)
    room.start()
    yield room
    room.stop()


def test_the_chair_follows_one_person_from_a_retake_to_their_outcome(room):
    assert room.shown() is None
    room.take("blurred", "1_OD.jpg")
    assert room.shown() == ("1", "again", "missing", None)
    assert "refocus" in room.now()["person"]["eyes"][0]["advice"]
    room.take("healthy", "1_OS.jpg", "1_OD_2.jpg")
    assert room.shown() == ("1", "good", "good", "no-refer")
    subject = room.site.visit("1").photographs[0].subject
    assert room.watcher.record.reviews.flagged("revealed", subject) == {"Quentin"}
    room.take("diseased", "2_OS.jpg")
    assert room.shown() == ("2", "missing", "good", "refer")
    room.stop()
    assert room.site.people() == [("1", "no-refer"), ("2", "refer")]


def test_nobody_is_cleared_while_a_photograph_is_arriving(room):
    room.take("healthy", "1_OD.jpg", "1_OS.jpg")
    content = content_of("diseased")
    for size in (0, 300, 600):
        room.site.write("in/1_OS_2.jpg", content[:size])
        room.wait(5)
        assert room.now() == {"arriving": True, "person": None, "trouble": ""}
    room.site.write("in/1_OS_2.jpg", content)
    room.wait()
    assert room.shown() == ("1", "good", "good", "refer")
    assert [status for _, status in room.files()] == ["graded"] * 3


def test_a_soft_photograph_is_not_called_good(room):
    room.take("healthy", "1_OD.jpg")
    room.take("soft", "1_OS.jpg")
    assert room.shown() == ("1", "good", "doubtful", "review")


def test_a_doubt_of_the_filing_is_shown_while_the_person_is_there(room):
    room.take("healthy", "1_OD.jpg")
    room.take("healthy", "1_OS.jpg", eye_of="ann")
    room.take("healthy", "1_OS_2.jpg", eye_of="bob")
    assert room.shown() == ("1", "good", "doubtful", "review")
    assert "different eyes" in room.now()["person"]["eyes"][1]["advice"]


def test_a_file_that_stalls_is_unreadable_until_its_rest_comes(room):
    room.take("healthy", "1_OD.jpg", "1_OS.jpg")
    content = content_of("healthy")
    room.site.write("in/1_OS_2.jpg", content[:300])
    room.wait(inbox.PATIENCE_SECONDS)
    assert room.shown() == ("1", "good", "again", None)
    room.site.write("in/1_OS_2.jpg", content)
    room.wait()
    assert room.shown() == ("1", "good", "good", "no-refer")


def test_a_file_that_changes_while_it_is_graded_is_graded_again(room, monkeypatch):
    grade = room.site.grader.grade

    def overwritten_meanwhile(path):
        result = grade(path)
        if result.decision == "no-refer":
            room.site.put("diseased", "1_OD.jpg")
        return result

    monkeypatch.setattr(room.site.grader, "grade", overwritten_meanwhile)
    room.take("healthy", "1_OD.jpg")
    room.wait()
    assert (room.shown()[-1], len(room.files())) == ("refer", 1)


def test_a_camera_that_reuses_its_names_loses_nobody(room):
    for person, kind in (("A1", "diseased"), ("B2", "healthy")):
        for eye in "RL":
            room.take(kind, f"{eye}.dcm", header={"PatientID": person, "ImageLaterality": eye})
    room.stop()
    assert room.site.people() == [("A1", "refer"), ("B2", "no-refer")]


def test_a_temporary_name_and_a_note_are_not_photographs(room):
    room.take("healthy", "1_OD.jpg", "1_OS.jpg.part")
    assert room.now()["arriving"]
    os.rename("in/1_OS.jpg.part", "in/1_OS.jpg")
    room.site.write("in/notes.xml", "<note/>")
    room.wait()
    assert room.shown() == ("1", "good", "good", "no-refer")
    assert sorted(name for name, _ in room.files()) == ["1_OD.jpg", "1_OS.jpg", "notes.xml"]


def test_a_locked_file_is_read_once_it_is_let_go(room, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda _: open("no such file"))  # noqa: SIM115
        room.take("diseased", "1_OD.jpg")
        room.wait(inbox.PATIENCE_SECONDS)
    assert room.shown() == ("1", "again", "missing", None)
    room.wait(inbox.LOCKED_SECONDS)
    assert room.shown() == ("1", "good", "missing", "refer")


def test_nothing_brings_an_earlier_person_back_to_the_chair(room):
    room.take("diseased", "1_OD.jpg", "1_OS.jpg")
    room.site.write("in/1_OS_2.jpg", content_of("healthy")[:300])
    room.wait()
    room.take("healthy", "2_OD.jpg")
    room.wait(inbox.PATIENCE_SECONDS)
    os.renames("in/1_OD.jpg", "in/done/1_OD.jpg")
    shutil.copy("in/1_OS.jpg", "in/done/1_OS.jpg")
    room.wait()
    assert room.shown() == ("2", "good", "missing", None)
    assert len(room.files()) == 5
    room.client.post("/key/chairside/next")
    assert room.shown() is None
    room.take("healthy", "3_OD.jpg")
    room.wait(chair.SHOWN_SECONDS)
    assert room.shown() is None


def test_of_files_that_are_found_together_the_last_written_takes_the_chair(room):
    room.site.put("diseased", "2_OD.jpg", days_ago=0.0001)
    room.site.put("healthy", "1_OD.jpg")
    room.wait()
    assert room.shown()[0] == "1"


def test_a_photograph_of_nobody_known_clears_nobody(room):
    room.take("healthy", "IMG_0001.jpg")
    assert room.shown() == ("Person not known", "good", "review")


def test_a_restart_catches_up_and_leaves_the_originals_alone(room):
    room.take("healthy", "1_OD.jpg")
    room.start()
    assert room.shown() == ("1", "good", "missing", None)
    room.stop()
    room.site.put("healthy", "1_OS.jpg")
    room.site.put("diseased", "2_OD.jpg", days_ago=3)
    room.site.write("out/received/a.dcm", content_of("diseased", header={"PatientID": "A1"}), 1)
    scratch = room.site.write("out/.0123abcd.received", "half of an object")
    before = {each: each.read_bytes() for each in Path("in").iterdir()}
    room.start()
    assert room.now()["arriving"]
    room.wait()
    assert room.shown() == ("1", "good", "good", "no-refer")
    assert len(room.site.grader.graded) == len(room.files()) == 4
    assert {each: each.read_bytes() for each in Path("in").iterdir()} == before
    assert not scratch.exists()


def test_a_share_that_goes_away_is_shown_and_forgets_nothing(room):
    room.take("healthy", "1_OD.jpg", "1_OS.jpg")
    os.rename("in", "away")
    room.wait()
    assert room.now() == {
        "arriving": False,
        "person": None,
        "trouble": "The inbox cannot be reached.",
    }
    os.rename("away", "in")
    room.take("diseased", "1_OS_2.jpg")
    assert room.shown()[-1] == "refer"
    assert not any(each.gone for each in room.site.visit("1").photographs)


def test_results_inside_the_inbox_are_not_photographs(room):
    room.start("in/results")
    room.take("healthy", "1_OD.jpg")
    room.wait()
    assert room.files() == [("1_OD.jpg", "graded")]


def test_a_forgotten_person_leaves_the_chair_and_stays_away(room):
    room.take("diseased", "1_OD.jpg")
    run("forget", "out", "--person", "1")
    room.wait()
    assert (room.shown(), room.files()) == (None, [])


def test_wrong_starts_are_explained(room, capsys):
    assert "INBOX" in refused(capsys, "watch", "--out", "other")
    assert "not a folder" in refused(capsys, "watch", "missing", "--out", "other")
    assert "another folder" in refused(capsys, "watch", "in", "--out", "in")
    assert "Another `watch`" in refused(capsys, "watch", "in", "--out", "out")


def test_events_alone_bring_a_file(tmp_path):
    watched = Inbox(tmp_path, tmp_path / "out", {})
    observer = watched.observe()
    (tmp_path / "a.jpg").write_bytes(b"x")
    assert until(lambda: watched.ready(9)[0]) == [str(tmp_path / "a.jpg")]
    observer.stop()


def test_the_page_shows_names_as_text_and_blanks_without_its_server(room, page):
    name = "<b>Ann</b>"
    room.take(
        "blurred", "a.dcm", header={"PatientID": "A1", "PatientName": name, "Laterality": "R"}
    )
    with serving(room.site.out, "Quentin", blueprints=[room.page]) as address:
        page.goto(f"{address}chairside")
        page.get_by_text("Take again").wait_for()
        assert page.inner_text("#who") == f"{name} · A1"
        page.keyboard.press("n")
        page.get_by_text("Waiting for a photograph").first.wait_for()
        room.take("diseased", "2_OD.jpg")
        page.get_by_text("Refer, routine").wait_for()
    page.get_by_text("Not connected").wait_for()
    assert "Refer" not in page.content().split("<script>")[0].split("<main")[1]


def test_a_full_disk_passes_and_nothing_is_sent_meanwhile(site, archive, monkeypatch):
    monkeypatch.setattr("funduscope.clinic.watcher.TROUBLE_SECONDS", 0.05)
    site.put("healthy", "1_OD.jpg", "1_OS.jpg")
    site.grade()
    site.put("diseased", "1_OS_2.jpg")
    add, failures = Intake.add, []

    def add_if_room(intake, arrivals):
        if arrivals and len(failures) < 10:
            failures.append(watcher.trouble())
            raise sqlite3.OperationalError("database or disk is full")
        return add(intake, arrivals)

    monkeypatch.setattr(Intake, "add", add_if_room)
    with Watcher(Path("in"), site.out, site.grader, print) as watcher:
        archive.status = lambda each: (each.Modality == "SR" and watcher.stop()) or 0
        watcher.send(addresses.destination(archive.address), DicomOptions(), 0.1)
        deadline = threading.Timer(60, watcher.stop)
        deadline.start()
        watcher.run()
        deadline.cancel()
    assert "disk is full" in failures[-1]
    assert archive.decisions() == [("1", "refer")]


def test_from_storescu_through_a_kill_to_orthanc(tmp_path, orthanc):
    port, out, file = free_port(), tmp_path / "out", tmp_path / "eye.dcm"
    file.write_bytes(
        dicom_bytes(dicom_of(diseased_eye(), StudyInstanceUID="1.2.3", SeriesInstanceUID="1.2.3.1"))
    )
    options = ("--out", out, "--dicom-port", port, "--send", orthanc.address, "--wait", 1)
    for is_killed in (True, False):
        with start("watch", *options, "--no-browser", stdout=subprocess.PIPE) as watch:
            try:
                assert b"Receiving as FUNDUSCOPE" in watch.stdout.readline()
                if is_killed:
                    assert storescu(port, "-R", file)
                    continue
                orthanc.start()
                until(lambda: len(orthanc.list("instances")) == 2, 120)
                watch.terminate()
                assert watch.wait() == 0
            finally:
                watch.kill()
    (report,) = (each for each in orthanc.objects() if each.Modality == "SR")
    assert (report.PatientID, report.StudyInstanceUID) == ("A1", "1.2.3")
    assert answers(report)["decision"] == ["refer"]
    run("forget", out, "--person", "A1")
    assert list((out / "received").iterdir()) == []
