"""Blind samples, second readings and arbitration."""

import hashlib
import shutil

import pytest
from commands import run, table
from made_up import add_people, content_of, result_of, say
from msgspec.structs import replace
from reviewing import Reader, labels, people

import funduscope
from funduscope.grading.bundle import open_bundle
from funduscope.policy.reviews import Grade, Mark, Note, RetakeRequest, Ruling
from funduscope.record.lists import LISTS
from funduscope.record.store import Record

HIDDEN = ("healthy", "proliferative", "oedema", "blurred")


def record_where(site, kind):
    """The same files each time. Only what the model finds in p1, in both visits, differs."""
    shutil.rmtree(site.out, ignore_errors=True)
    names = [f"p1_2026-0{month}-05_{eye}" for month in (1, 6) for eye in ("OD", "OS")]
    kinds = dict.fromkeys(names, kind) | {"p2_OD": "diseased", "p3_OD": "proliferative"}
    funduscope.add_results(
        (
            replace(
                result_of(found),
                file=f"/photographs/{name}.jpg",
                sha256=hashlib.sha256(name.encode()).hexdigest(),
                model=open_bundle().version,
                picture=content_of("healthy"),
            )
            for name, found in kinds.items()
        ),
        site.out,
    )
    with Record(site.out) as record:
        return record.visits_by_id("p1")[-1]


def all_that_is_sent(reader, key):
    sent = [reader.post("worklist", {"view": view, "ahead": 3}) for view in LISTS]
    sent += [reader.post("worklist", {"search": text}) for text in ("p", "p1", "OD")]
    sent += [reader.post("worklist", {"view": "refer", "keep": [key]})]
    paths = ["", "change-token", f"cases/{key}/earlier/0"]
    for row in reader.rows(search="p1"):
        paths += [f"cases/{row['key']}{part}" for part in ("", "/plain", "/history")]
    paths += [f"photos/{n}.{end}" for n in range(1, 5) for end in ("disease.png", "oedema.png")]
    return sent + [(each.status_code, each.data) for each in map(reader.get, paths)]


@pytest.fixture
def still_clock(monkeypatch):
    monkeypatch.setattr("funduscope.record.reviews.now", lambda: "2026-07-01T09:00:00+00:00")


@pytest.mark.usefixtures("still_clock")
@pytest.mark.parametrize("is_sampled", [True, False], ids=["sampled", "all hidden"])
def test_nothing_sent_about_a_blind_case_depends_on_the_models_answer(site, is_sampled):
    def sent(kind):
        visit = record_where(site, kind)
        with Record(site.out) as record:
            record.reviews.flag(
                "sample", [each.subject for each in visit.photographs if is_sampled]
            )
        ann = Reader(site, blind=not is_sampled)
        before = all_that_is_sent(ann, visit.key)
        one_eye = ann.grade_eye(ann.case("p1", visit.label), 0, 1)
        return before, one_eye, all_that_is_sent(ann, visit.key)

    first, *others = map(sent, HIDDEN)
    for other in others:
        assert other == first


@pytest.mark.usefixtures("still_clock")
def test_nothing_sent_to_a_second_reader_depends_on_the_first_answer(site):
    def sent(kind, *said):
        visit = record_where(site, kind)
        for fact in said:
            site.review(visit, fact, reviewer="ann")
        bo = Reader(site, "bo")
        assert bo.post("second", {"share": 1}) == {"taken": 1}
        bo.post("undo", {"reviews": [1], "case": visit.key}, 409)
        before = all_that_is_sent(bo, visit.key)
        one_eye = bo.grade_eye(bo.case("p1", visit.label), 0, 1)
        return before, one_eye, all_that_is_sent(bo, visit.key)

    first = sent("healthy", Grade(0), Note("Clear"), Note("Clear media"))
    assert sent("oedema", Grade(4), Mark("other"), Note("A tumour")) == first
    assert sent("blurred", Ruling("retake"), RetakeRequest("left"), Note("Cataract")) == first


def test_only_the_blind_random_sample_measures_the_model(site):
    people(site, p1="healthy healthy", p2="diseased")
    ann = Reader(site)
    ann.case("p2")
    assert ann.post("sample", {"size": 10}) == {"drawn": 2, "unread": 2}
    ann.grade("p1", 0, 0)
    assert ann.case("p1")["eyes"][0]["photos"][0]["answer"]["grade"] == 0
    ann.grade("p1", 2)
    ann.grade("p2", 3)
    assert labels(site, "grade", "blind", "blind_grade", "picked") == [
        ("p1", "left", "0", "yes", "0", "random sample"),
        ("p1", "right", "2", "no", "0", "random sample"),
        ("p2", "right", "3", "no", "", "random sample"),
    ]


def test_an_answer_given_again_is_blind_only_if_nothing_was_seen_between(site):
    people(site, p1="healthy", p2="healthy")
    ann = Reader(site, blind=True)
    for person in ("p1", "p2"):
        saved = ann.grade(person, 3)
        if person == "p2":
            ann.case(person)
        ann.post("undo", {"reviews": saved["reviews"], "case": saved["row"]["key"]})
        ann.grade(person, 0)
    assert labels(site, "blind") == [("p1", "right", "yes"), ("p2", "right", "no")]


def test_a_second_queue_holds_all_referrals_and_the_same_tenth_of_the_rest(site):
    add_people(site.out, 200)
    with Record(site.out) as record, record.writing():
        record.set_fact("secret", "seed")
        for visit in list(record.visits()):
            say(record, visit, Grade(visit.outcome.eyes["left"].grade), reviewer="ann")
    assert Reader(site).post("second", {}) == {"taken": 0}
    bo = Reader(site, "bo")
    bo.post("second", {})
    taken = set(bo.titles("second"))
    referred = {f"p{number}" for number in range(0, 200, 10)}
    assert taken >= referred
    assert 8 <= len(taken - referred) <= 30
    assert bo.post("second", {}) == {"taken": 0}


def test_readers_who_disagree_go_to_an_arbiter_and_both_grades_are_exported(site):
    people(site, p1="healthy healthy", p2="diseased healthy")
    ann, bo, cy = (Reader(site, name) for name in ("ann", "bo", "cy"))
    ann.grade("p1", 0, 0)
    ann.grade("p2", 2, 0)
    for reader in (bo, cy):
        reader.post("second", {"share": 1})
    overtaken = cy.case("p1")
    bo.grade("p1", 0, 3)
    bo.grade("p2", 2, 1)
    assert "finished elsewhere" in cy.grade_eye(overtaken, 0, 0, status=409)["error"]
    assert (cy.titles("arbitration"), cy.titles("second")) == (["p1"], [])
    assert cy.grade("p1", 0, 1)["finished"]
    assert (cy.titles("arbitration"), cy.titles("no-refer")) == ([], ["p1"])
    assert labels(site, "grade", "grader_1", "grader_2") == [
        ("p1", "left", "1", "0", "3"),
        ("p1", "right", "0", "0", "0"),
        ("p2", "left", "1", "0", "1"),
        ("p2", "right", "2", "2", "2"),
    ]


def test_evaluate_and_audit_read_what_was_reviewed(clinic, tmp_path, site, monkeypatch):
    monkeypatch.undo()
    run("grade", clinic, "--out", site.out, "--no-report")
    ann, bo = Reader(site), Reader(site, "bo")
    ann.case("2")
    ann.post("sample", {"size": 10})
    ann.grade("1", 0, 0)
    ann.grade("2", 0, 3)
    bo.post("second", {"share": 1})
    bo.grade("1", 0, 1)
    run("export", site.out, "--out", tmp_path / "x", "--only", "labels")
    file, out = tmp_path / "x/labels.csv", tmp_path / "measured"
    for options, expected in (([], ["0", "0"]), (["--all-reviews"], ["0", "0", "1", "3"])):
        run("evaluate", file, "--out", out, "--overwrite", *options)
        assert sorted(row["label"] for row in table(out / "predictions.csv")) == expected
    assert '"grader_2"' in (out / "metrics.json").read_text()
    run("audit", file, "--out", tmp_path / "audited")
    assert len(table(tmp_path / "audited/split.csv")) == 4
