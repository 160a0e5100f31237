"""Forgetting leaves no trace of one person, and takes nothing of another."""

from pathlib import Path

import pytest
from commands import refused, run
from made_up import content_of
from reviewing import Reader, people

from funduscope.policy.reviews import Correction, Note, Ruling
from funduscope.screening import forget


def traces(site, text="secret"):
    paths = site.out.rglob("*")
    return [
        path.name
        for path in paths
        if text.encode()
        in (path.name.encode() + (path.read_bytes() if path.is_file() else b"")).lower()
    ]


def header(person, eye="R", name="Secretname^Ann"):
    return {"PatientID": person, "ImageLaterality": eye, "PatientName": name}


def test_forget_removes_all_of_one_person_and_nothing_of_another(site, capsys):
    site.write("in/Secretfile0.jpg", content_of("healthy")[:300])
    site.put("diseased", "Secretfile1.dcm", header=header("7"))
    site.put("healthy", "1_OD.jpg", "1_OS.jpg")
    rows = [f"Secretfile{number},Secretid,R,{2020 + number}" for number in range(3)]
    site.grade(*site.manifest("file,person,eye,visit", *rows[:1]))
    site.put("healthy", "Secretfile0.jpg")
    site.grade(*site.manifest("file,person,eye,visit", *rows))
    for visit in site.visits("Secretid"):
        site.review(visit, Ruling("refer"))
        site.review(visit, Note("Secretnote"))
    run("export", "out", "--out", "shared", "--anonymous")
    run("grade", "in", "--out", "out")

    assert "nobody with the id" in refused(capsys, "forget", "out", "--person", "2")
    run("forget", "out", "--person", "secretid")
    assert "Secretfile1.dcm" in capsys.readouterr().out
    assert site.people() == [("1", "no-refer")] and len(list(Path("in").iterdir())) == 4
    assert not traces(site, "secreti") + traces(site, "secretn") + traces(site, "secretf")
    assert len({each.name[:24] for each in site.out.glob("pictures/*/*")}) == 2


def test_forget_asks_which_of_two_people_is_meant(site, capsys):
    site.put("healthy", "north/7_OD.jpg", "south/7_OD.jpg", "x.jpg")
    site.grade()
    assert "'7 (north)'" in refused(capsys, "forget", "out", "--person", "7")
    run("forget", "out", "--person", "7 (north)")
    run("forget", "out", "--person", "in/x.jpg")
    assert [Path(row["file"]).parent.name for row in site.table("images")] == ["south"]


def test_a_forget_that_was_killed_after_its_commit_is_finished_by_the_next(site, monkeypatch):
    people(site, zyxwv1="diseased healthy", p2="healthy healthy")
    run("grade", "in", "--out", "out")

    def killed(_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(forget, "_rewrite_files", killed)
        run("forget", "out", "--person", "zyxwv1")
    run("forget", "out", "--person", "zyxwv1")
    assert not traces(site, "zyxwv") and site.people() == [("p2", "no-refer")]


def test_a_dropped_folder_goes_with_its_person(site):
    people(site, p1="healthy healthy")
    files = {"Zyxwv Ann/9001_OD.jpg": content_of("diseased"), "Zyxwv Ann/notes.txt": b"of Zyxwv"}
    Reader(site).drop(files)
    run("forget", "out", "--person", "9001")
    assert not traces(site, "zyxwv") and site.people() == [("p1", "no-refer")]


@pytest.mark.parametrize("beside", ["zyxwv1_OD.xml", "letter to zyxwv1.pdf", "zyxwv1 extra.jpg"])
def test_a_file_beside_theirs_that_bears_their_id_goes_too(site, beside):
    site.write(f"in/{beside}", content_of("diseased") if beside.endswith("jpg") else "text")
    site.put("diseased", "IMG_0001.jpg")
    people(site, zyxwv1="healthy healthy", p2="healthy healthy")
    run("forget", "out", "--person", "zyxwv1")
    assert not traces(site, "zyxwv") and site.people() == [("", "refer"), ("p2", "no-refer")]
    assert Path("in", beside).exists()


@pytest.mark.parametrize("has_visit", [True, False])
def test_a_corrected_header_no_longer_names_them_and_its_photograph_stays(site, has_visit):
    site.put("diseased", "zyxwv1.dcm", header=header("zyxwv1", name="Zyxwvname^Ann"))
    site.grade()
    run("export", "out", "--out", "x", "--only", "dicom")
    site.review("zyxwv1", Correction("p2"))
    site.empty_inbox()
    site.put("healthy", "b.dcm", header=header("zyxwv1" if has_visit else "p3", name=""))
    site.grade()
    run("forget", "out", "--person", "zyxwv1")
    assert not traces(site, "zyxwv") and ("p2", "refer") in site.people()


def test_the_folders_own_copies_are_found_after_it_has_moved(site):
    people(site, p1="healthy healthy")
    Reader(site).drop({"zyxwv1_OD.jpg": content_of("diseased")})
    site.out = site.out.rename(site.folder / "moved")
    run("forget", "moved", "--person", "zyxwv1")
    assert not traces(site, "zyxwv")


def test_to_forget_one_side_of_a_doubt_does_not_clear_the_other(site):
    site.put("healthy", "1_OD.jpg", "2_OD.jpg", looks=555_001)
    site.put("healthy", "1_OS.jpg", "2_OS.jpg")
    site.grade()
    run("forget", "out", "--person", "1")
    assert site.people() == [("2", "review")]
    Reader(site).answer("2", "confirm")
    assert site.visit("2").outcome.decision == "no-refer"


def test_an_alias_is_not_taken_for_the_person(site, capsys):
    site.put("healthy", "a.dcm", header=header("H7"))
    site.grade(*site.manifest("file,person", "a.dcm,S001"))
    assert "filed as 'S001'" in refused(capsys, "forget", "out", "--person", "H7")
    assert site.visit("S001").photographs[0].header.person == "H7"
