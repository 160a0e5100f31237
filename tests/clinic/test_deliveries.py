import time
from pathlib import Path

import pytest
from commands import refused, run
from dicom_visits import correct, exported, photograph
from peers import errors_in, replaced_by

from funduscope.clinic import addresses
from funduscope.clinic.archive import Archive
from funduscope.clinic.courier import Courier
from funduscope.exports.documents import DicomOptions
from funduscope.policy.reviews import Ruling
from funduscope.record.store import Record

FULL = 0xA700


def both_eyes(site, right="healthy", **header):
    photograph(site, right, "R", **header)
    photograph(site, "healthy", "L", **header)
    site.grade()


def send(archive, *options):
    run("export", "out", "--send", archive.address, *options)


def fail_to_send(site, address):
    return refused(site.capsys, "export", "out", "--send", address)


def failures(site):
    """As the review page finds them."""
    with Record(site.out) as record:
        found = [words for visit in record.visits() for words in record.outbox.failures(visit.key)]
    return [words.partition(": ")[2] for words in found]


def test_orthanc_files_valid_reports_once_it_is_up(site, orthanc):
    both_eyes(site, "diseased")
    assert "does not answer" in fail_to_send(site, orthanc.address)
    assert failures(site) == ["the archive does not answer"]
    orthanc.start()
    send(orthanc, "--evidence")
    assert failures(site) == []
    assert {each.SOPInstanceUID for each in orthanc.objects()} == {
        each.SOPInstanceUID for each in exported("--evidence").values()
    }
    correct(site, "A1", "B2")
    site.review("B2", Ruling("refer"))
    send(orthanc)
    assert [len(orthanc.list(each)) for each in ("patients", "studies", "instances")] == [2, 2, 8]
    for content in orthanc.files():
        assert errors_in(site.write("filed.dcm", content)) == []


def test_a_report_goes_once_and_its_successor_names_it(site, archive):
    both_eyes(site, "unsure")
    send(archive)
    photograph(site, "healthy", "L", name="another")
    site.grade()
    send(archive)
    assert len(archive.received) == 2
    site.review("A1", Ruling("refer"))
    exported()
    site.review("A1", Ruling("no-refer"))
    send(archive)
    first, second = archive.reports()
    assert archive.decisions() == [("A1", "review"), ("A1", "no-refer")]
    assert first.SOPInstanceUID in replaced_by(second)


def test_after_a_kill_before_our_note_the_very_same_object_goes_again(site, archive, monkeypatch):
    both_eyes(site)
    store = Archive.store

    def store_and_die(self, content):
        store(self, content)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Archive, "store", store_and_die)
        send(archive)
    send(archive)
    first, again, report = archive.received
    assert first == again
    assert report.Modality == "SR"


def test_only_what_was_refused_is_tried_again(site, archive):
    both_eyes(site)
    archive.status = lambda each: FULL * (each.Modality == "SR")
    for _ in range(2):
        assert "A700" in fail_to_send(site, archive.address)
    archive.status = lambda _: 0
    send(archive)
    assert [each.Modality for each in archive.received] == ["DOC", "SR"]


def test_a_clearance_that_waited_never_goes_once_it_is_outdated(site, archive):
    both_eyes(site)
    archive.status = lambda _: FULL
    fail_to_send(site, archive.address)
    photograph(site, "diseased", "L", name="third")
    site.grade()
    archive.status = lambda _: 0
    send(archive)
    assert archive.decisions() == [("A1", "refer")]


def test_a_mistyped_address_is_explained_and_leaves_the_page_once_mended(site, archive):
    both_eyes(site)
    assert "check its AE title" in fail_to_send(site, archive.address.replace("PACS", "PAX"))
    send(archive)
    assert failures(site) == []


def test_a_report_is_held_until_a_reviewer_says_whose_it_is(site, archive):
    site.put("diseased", "IMG_0001.jpg")
    site.grade()
    send(archive)
    assert archive.received == []
    assert failures(site) == ["held back, as nobody knows whose photograph this is"]
    correct(site, "", "B2")
    send(archive)
    assert (archive.decisions(), failures(site)) == ([("B2", "refer")], [])


def test_a_report_under_the_wrong_patient_is_withdrawn_once(site, archive):
    both_eyes(site)
    send(archive)
    correct(site, "A1", "B2")
    send(archive)
    send(archive)
    assert archive.decisions() == [("A1", "no-refer"), ("A1", "withdrawn"), ("B2", "no-refer")]
    wrong, withdrawal, _ = archive.reports()
    assert replaced_by(withdrawal) == [wrong.SOPInstanceUID]


@pytest.mark.parametrize(
    ("kind", "decisions"), [("healthy", ["no-refer", "withdrawn"]), ("diseased", ["refer"])]
)
def test_later_doubt_withdraws_a_clearance_but_not_a_referral(site, archive, kind, decisions):
    site.put(kind, "1_OD.jpg", "1_OS.jpg")
    site.grade()
    send(archive)
    site.write("in/2_OD.jpg", Path("in/1_OD.jpg").read_bytes())
    site.grade()
    send(archive)
    send(archive)
    assert archive.decisions() == [("1", each) for each in decisions]
    assert len(failures(site)) == 2


def test_filters_pick_what_is_sent(site, archive):
    site.put("healthy", "1_OD.jpg", "1_OS.jpg")
    site.put("diseased", "2_OD.jpg")
    site.grade()
    send(archive, "--decision", "refer")
    assert archive.decisions() == [("2", "refer")]


@pytest.mark.parametrize("person", ["A1", "B2"])
def test_forget_removes_reports_that_wait(site, archive, person):
    both_eyes(site)
    archive.status = lambda _: FULL
    fail_to_send(site, archive.address)
    assert b"%PDF" in (site.out / "results.sqlite").read_bytes()
    if person != "A1":
        correct(site, "A1", person)
    run("forget", "out", "--person", person)
    archive.status = lambda _: 0
    send(archive)
    assert archive.received == []
    stored = (site.out / "results.sqlite").read_bytes()
    assert not any(each in stored for each in (b"%PDF", "Müller".encode(), b"ACC7"))


def test_the_courier_waits_for_quiet_and_for_what_is_still_arriving(site, archive, monkeypatch):
    both_eyes(site)
    monotonic, skipped, arriving = time.monotonic, [0], []
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + skipped[0])
    destination = addresses.destination(archive.address)
    courier = Courier(destination, DicomOptions(), 600, lambda: min([time.monotonic(), *arriving]))

    def after(seconds):
        skipped[0] += seconds
        with Record(site.out) as record:
            courier.send_due(record)
        return archive.decisions()

    assert after(0) == after(500) == []
    arriving.append(time.monotonic())
    assert after(200) == []
    photograph(site, "diseased", "L", name="third")
    site.grade()
    arriving.clear()
    assert after(0) == []
    assert after(600) == after(600) == [("A1", "refer")]


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1:1", "A@127.0.0.1", "A@127.0.0.1:70000", f"{'A' * 17}@127.0.0.1:1", "A@:1"],
)
def test_a_bad_address_is_a_wrong_option(address, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("export", "out", "--send", address)
    assert "is not" in capsys.readouterr().err
