from datetime import datetime

import openpyxl
import pytest
from made_up import content_of

HEAD = "file,person,eye"
PAIR = ("a.jpg,P1,R", "b.jpg,P1,L")


@pytest.fixture
def two_pairs(site):
    """A healthy pair, a and b, which must not hide the unusable c and d."""
    site.put("healthy", "a.jpg", "b.jpg")
    site.put("blurred", "c.jpg", "d.jpg")

    def options(heading, first, second):
        cells = zip("abcd", "RLRL", [first, first, second, second], strict=True)
        return site.manifest(f"file,eye,{heading}", *map(",".join, cells))

    return options


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [
        ("person,Exam date", "7,2023-03-15", "7,2025-06-01"),
        ("person,Photographed on", "7,15/03/2023", "7,01/06/2025"),
        ("person,Year", "7,2023", "7,2025"),
        ("person,visit", "7,baseline", "7,follow-up"),
        ("person,visit,date", "7,1,2023-03-15", "7,1,2025-06-01"),
        ("person,DOB,Date seen", "7,1950-01-01,45000", "7,1950-01-01,45800"),
        ("Patient,MRN", "A B,101", "A B,202"),
        ("Name,NHS number", "A B,101", "A B,202"),
        ("person,Clinic name", "7,north", "7,south"),
        ("person,clinic", "7,north", "7,south"),
        ("person", "007", "7"),
    ],
)
def test_what_a_manifest_tells_apart_stays_apart(site, two_pairs, heading, first, second):
    people = site.grade(*two_pairs(heading, first, second))
    assert sorted(decision for _, decision in people) == ["no-refer", "retake"]


@pytest.mark.parametrize(
    "person", ["unknown", "N/A", "0", "1.23457E+11", "1234567890123450", "#REF!"]
)
def test_an_unusable_id_clears_nobody(site, two_pairs, person, capsys):
    assert site.grade(*two_pairs("person", person, person)) == [("", "review")] * 4
    assert repr(person) in capsys.readouterr().err
    assert site.grade(*two_pairs("person", "1", "2")) == [("1", "no-refer"), ("2", "retake")]


@pytest.mark.parametrize(
    ("heading", "first", "second", "cause"),
    [
        ("person,MRN", "7,101", "7,202", "tells people apart"),
        ("person,Booked,Done", "7,2023-03-01,2023-03-15", "7,2023-03-01,2025-06-01", "hold dates"),
        ("remark", "x", "y", "needs the columns"),
    ],
)
def test_what_is_ambiguous_is_refused(site, two_pairs, heading, first, second, cause):
    assert cause in site.refusal(*two_pairs(heading, first, second))
    assert not site.out.exists()


@pytest.mark.parametrize(
    "lines",
    [
        ["id,file,person,eye", "1,a.jpg,P1,R", "2,b.jpg,P1,L"],
        ["Clinic list", "", "File Name;Patient ID;Laterality", "A;P1;o.d.", "B.JPG;p1;Left eye"],
        [HEAD, r"C:\Users\x\in\a.jpg,P1,R", r".\in\b.jpg, P1 ,L", ",,"],
        ["Aufnahme,person,eye", *PAIR],
        [f"{HEAD},visit", "a.jpg,P1,R,2024-03-25", "b.jpg,P1,L,25/03/2024 10:15"],
        [f"{HEAD},name,dob", "a.jpg,P1,R,Ann Lee,1950-01-31", "b.jpg,P1,L,,"],
    ],
)
def test_one_person_however_the_table_is_written(site, lines):
    site.put("healthy", "a.jpg", "b.jpg")
    assert site.grade(*site.manifest(*lines)) == [("P1", "no-refer")]


def test_a_workbook_with_merged_cells_and_times(site):
    site.put("healthy", "a.jpg", "b.jpg")
    book = openpyxl.Workbook()
    book.active.append(["file", "person", "eye", "visit"])
    book.active.append(["a.jpg", "Müller\xa07", "R", datetime(2024, 3, 5, 10, 15)])
    book.active.append(["b.jpg", None, "L", datetime(2024, 3, 5, 10, 16)])
    book.active.merge_cells("B2:B3")
    book.save("m.xlsx")
    assert site.grade("--manifest", "m.xlsx") == [("Müller 7", "no-refer")]
    assert site.people("visit") == [("Müller 7", "2024-03-05")]


def test_a_blank_below_a_person_is_not_filled_in_but_stops_their_clearing(site):
    site.put("healthy", "a.jpg", "b.jpg")
    site.put("diseased", "c.jpg")
    assert site.grade(*site.manifest(HEAD, *PAIR, "c.jpg,,L")) == [("", "refer"), ("P1", "review")]


@pytest.mark.parametrize("folder", ["monday", "in/monday", r"D:\camera\monday", "2023/tuesday"])
def test_a_row_is_never_applied_to_a_namesake(site, folder):
    site.put("healthy", "tuesday/a.jpg", "tuesday/b.jpg", "tuesday/c.jpg")
    rows = [f"{folder}/{row}" for row in PAIR]
    people = site.grade(*site.manifest(HEAD, *rows, "c.jpg,P2,R"), inputs="in/tuesday")
    assert ("P1", "retake") in people


def test_a_bare_name_means_the_file_beside_the_manifest_or_the_only_one(site):
    site.put("healthy", "monday/a.jpg", "monday/b.jpg", "tuesday/a.jpg", "tuesday/b.jpg")
    assert "could be" in site.refusal(*site.manifest(HEAD, *PAIR))
    site.grade(*site.manifest(HEAD, *PAIR, name="in/monday/m.csv"))
    assert {each.path.parent.name for each in site.visit("P1").photographs} == {"monday"}


def test_whoever_is_listed_without_a_file_waits_for_it(site):
    site.put("healthy", "a.jpg", "b.jpg")
    rows = [*PAIR, "in/c.jpg,P1,L", "in/d.jpg,P2,R", "in/e.jpg,P2,L", ",P3,"]
    assert site.grade(*site.manifest(HEAD, *rows)) == [(f"P{n}", "retake") for n in (1, 2, 3)]
    assert site.people("retake") == [("P1", "left"), ("P2", "both"), ("P3", "both")]
    site.put("healthy", "c.jpg", "d.jpg")
    site.put("diseased", "e.jpg")
    assert site.grade() == [("P1", "no-refer"), ("P2", "refer"), ("P3", "retake")]


def test_a_mistyped_name_is_put_right_by_the_next_manifest(site):
    site.put("healthy", "a.jpg", "b.jpg")
    assert ("P1", "retake") in site.grade(*site.manifest(HEAD, PAIR[0], "bb.jpg,P1,L"))
    assert site.grade(*site.manifest(HEAD, *PAIR)) == [("P1", "no-refer")]
    corrected = [row.replace("P1", "P2") for row in PAIR]
    assert site.grade(*site.manifest(HEAD, *corrected)) == [("P2", "no-refer")]


def test_each_days_manifest_may_use_the_same_names(site):
    for day, kind in enumerate(["diseased", "healthy", "damaged", "healthy"], start=1):
        site.put(kind, "a.jpg", "b.jpg")
        rows = [row.replace("P1", f"P{day}") for row in PAIR]
        people = site.grade(*site.manifest(HEAD, *rows, f"c.jpg,absent {day},R"))
    decisions = ["refer", "no-refer", "retake", "no-refer"] + ["retake"] * 4
    assert [decision for _, decision in people] == decisions
    site.put("blurred", "a.jpg")
    assert site.grade() == [("", "retake"), *people]


def test_two_days_empty_files_of_one_name_are_two_peoples(site):
    for day in (2, 1):
        site.write("in/a.jpg", b"", days_ago=day)
        people = site.grade(*site.manifest(HEAD, f"a.jpg,P{day},R"))
    assert people == [("P1", "retake"), ("P2", "retake")]


def test_a_second_manifests_unusable_pair_is_not_hidden_by_the_firsts(site):
    site.put("healthy", "a.jpg", "b.jpg")
    site.grade(*site.manifest(HEAD, *PAIR))
    site.put("blurred", "c.jpg", "d.jpg")
    assert site.grade(*site.manifest(HEAD, "c.jpg,P1,R", "d.jpg,P1,L")) == [("P1", "retake")]


def test_folders_named_by_date_are_visits(site):
    site.put("healthy", "2023-03-15/a.jpg", "2023-03-15/b.jpg")
    site.put("blurred", "2025-06-01/c.jpg")
    site.grade(*site.manifest(HEAD, *PAIR, "c.jpg,P1,R"))
    assert site.people("visit") == [("P1", "2023-03-15"), ("P1", "2025-06-01")]


def test_a_growing_manifest_may_list_files_that_were_archived(site):
    site.put("healthy", "a.jpg", "b.jpg")
    site.grade(*site.manifest(HEAD, *PAIR))
    site.empty_inbox()
    site.put("diseased", "c.jpg")
    people = site.grade(*site.manifest(HEAD, *PAIR, "c.jpg,P2,L"))
    assert people == [("P1", "no-refer"), ("P2", "refer")]
    site.put("blurred", "a.jpg")
    assert site.grade() == [("", "retake"), *people]


@pytest.mark.parametrize("part", ["cut", "empty", "zeros"])
def test_a_copy_that_is_finished_later_is_still_the_manifests(site, part):
    whole = content_of("diseased")
    begun = {"cut": whole[:300], "empty": b"", "zeros": whole[:300].ljust(len(whole), b"\0")}
    site.put("healthy", "a.jpg", "b.jpg")
    site.write("in/c.jpg", begun[part])
    assert site.grade(*site.manifest(HEAD, *PAIR, "c.jpg,P1,L")) == [("P1", "retake")]
    site.write("in/c.jpg", whole)
    assert site.grade() == [("P1", "refer")]
    assert [row["status"] for row in site.table("earlier")] == ["unreadable"]


def test_another_photograph_under_a_damaged_files_name_is_a_stranger(site):
    site.put("healthy", "a.jpg")
    site.write("in/b.jpg", b"not a picture")
    site.grade(*site.manifest(HEAD, *PAIR))
    site.put("healthy", "b.jpg")
    assert site.grade() == [("", "no-refer"), ("P1", "retake")]
