"""A clinic that makes every mistake, on the real record and the real review server."""

import json
import sys
import tempfile
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import hypothesis
import outputs
from commands import table
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RULE_MARKER,
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from ledger import Ledger
from made_up import made_up_likeness, made_up_vessels
from reviewing import Reader
from signs import is_sharp, signs_against
from world import DISEASES, EYES, PEOPLE, World

from funduscope.exports.export import export_results
from funduscope.exports.tables import write_tables
from funduscope.record.store import Record
from funduscope.screening.folder import grade_into
from funduscope.screening.forget import forget_person
from funduscope.screening.manifest import read_manifest
from funduscope.views.case import answered_case
from funduscope.web.session import ReviewSession

PERSON, EYE, CHOICE = st.sampled_from(PEOPLE), st.sampled_from(list(EYES)), st.integers(0, 7)
TAB = st.sampled_from(["ann 1", "ann 2", "bo 1"])
OUTCOMES = [
    {"decision": "no-refer"}, {"decision": "refer", "urgency": "urgent"}, {"decision": None},
    {"decision": "refer", "urgency": "routine", "routine": True}, {"decision": "retake"},
    {"retake": "left"}, {"retake": "right"}, {"note": "Cataract"},
]  # fmt: skip
has_files = precondition(lambda clinic: clinic.world.paths)
has_record = precondition(lambda clinic: clinic.visits)
may_review = precondition(lambda clinic: clinic.visits and clinic.step % clinic.pace.review == 0)


class Pace(NamedTuple):
    batch: int
    """So many new files are graded without a step that asks for it."""
    review: int
    """The reviewers may act at one step in so many."""


BUSY, QUIET = Pace(4, 1), Pace(24, 8)
_readers = {}


def reader_of(clinic, name):
    """One server for all runs, as making it takes longer than most steps."""
    if name not in _readers:
        _readers[name] = Reader(clinic, name)
    _readers[name].client.application.extensions["review"] = ReviewSession(clinic.out, name, None)
    return _readers[name]


class RollBack(Exception):
    pass


class Clinic(RuleBasedStateMachine):
    checks_outputs, pace = True, BUSY
    steps = 0
    changes = 0
    cleared = 0
    """Over all runs: the steps, those that changed the record, and the clearances checked."""

    @initialize(camera=st.sampled_from(["dicom", "clock", "names"]), ill=st.sampled_from(DISEASES))
    def open_clinic(self, camera, ill):
        self.step, self.graded, self.inbox = 0, 0, {}
        self.cleanup = ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.out, self.world = self.folder / "out", World(self.folder / "in", camera)
        self.world.health[PEOPLE[1], "left"] = ill
        clock = SimpleNamespace(time=lambda: self.world.now.timestamp())
        for name, stand_in in {
            "record.files.time": clock,
            "photos.vessels.find_vessels": made_up_vessels,
            "photos.vessels.compare": made_up_likeness,
        }.items():
            self.cleanup.enter_context(patch(f"funduscope.{name}", stand_in))
        self.record, self.revision, self.visits = None, 0, []
        self.readers, self.tabs, self.made = {}, {}, []
        self.ledger, self.rows, self.is_refiled = Ledger(self.world), {}, False
        self.listed, self.is_renamed, self.reopen = {}, False, None

    def teardown(self):
        if isinstance(sys.exception(), AssertionError):
            hypothesis.note(outputs.in_words(self.visits, self.world))
        if hasattr(self, "cleanup"):
            self.cleanup.close()

    # The chair.

    @rule(person=PERSON, days=st.sampled_from([0, 0, 7, 365]), is_typed=st.integers(0, 4))
    def next_person_is_photographed(self, person, days, is_typed):
        world = self.world
        world.wait(days=days, minutes=10)
        world.in_chair = person
        if is_typed:
            world.typed = person
        world.has_had_mishap |= world.typed != person
        for eye in EYES:
            world.photograph(eye)

    @rule(eye=EYE, quality=st.sampled_from(["sharp", "sharp", "soft", "blurred"]))
    def take_again(self, eye, quality):
        self.world.photograph(eye, quality)

    @rule(
        person=PERSON, eye=EYE, quality=st.sampled_from(["blurred", "soft"]), is_last=st.booleans()
    )
    def one_shot_of_a_visit_fails(self, person, eye, quality, is_last):
        if is_last:
            self.next_person_is_photographed(person, 365, True)
        self.world.in_chair = self.world.typed = person
        self.world.photograph(eye, quality)
        if not is_last:
            self.next_person_is_photographed(person, 0, True)

    @rule(person=PERSON, eye=EYE, health=st.sampled_from([*DISEASES, "healthy", "unsure"]))
    def health_changes(self, person, eye, health):
        self.world.health[person, eye] = health

    @rule(person=PERSON)
    def wrong_id_is_typed(self, person):
        self.world.typed, self.world.has_had_mishap = person, True

    @precondition(lambda clinic: not clinic.world.has_had_mishap)
    @rule()
    def left_eye_is_filed_as_right(self):
        self.world.photograph("left", filed_as="right")
        self.world.has_had_mishap = True

    @rule(eye=EYE)
    def file_is_damaged(self, eye):
        self.world.photograph(eye, is_damaged=True)

    @rule(days=st.sampled_from([0, -7, -365, -9000]))
    def clock_is_set(self, days):
        self.world.clock_error, self.world.has_had_mishap = timedelta(days), True

    # The inbox.

    @has_files
    @rule(choice=CHOICE)
    def copy(self, choice):
        self.world.copy(self.world.pick(choice))

    @has_files
    @rule(choice=CHOICE)
    def save_again(self, choice):
        self.world.save_again(self.world.pick(choice))

    @has_files
    @rule(choice=CHOICE, person=PERSON)
    def export_again_under_another_id(self, choice, person):
        self.world.save_again(self.world.pick(choice), person)
        self.world.has_had_mishap = True

    @has_files
    @rule(choice=CHOICE, person=PERSON)
    def rename(self, choice, person):
        self.world.rename(self.world.pick(choice), person)
        self.world.has_had_mishap = self.is_renamed = True

    @has_files
    @rule(choice=CHOICE)
    def delete(self, choice):
        self.world.delete(self.world.pick(choice))

    @has_files
    @rule(
        count=st.integers(1, 4),
        person=st.sampled_from([None, None, *PEOPLE, "unknown", "study"]),
        visit=st.sampled_from(["", "", "true day", "2026-01-05", "AM"]),
    )
    def list_in_manifest(self, count, person, visit):
        world = self.world
        for path in list(world.paths)[-count:]:
            shot = world.files[world.paths[path]].shot
            listed = {None: shot.person, "study": f"S{shot.person}"}.get(person, person)
            self.listed[path] = f"{path.name},{listed},{shot.day if visit == 'true day' else visit}"
        world.has_had_mishap = True

    @rule(people=st.permutations(PEOPLE))
    def manifest_swaps_two_people(self, people):
        for person, listed_as in (people[:2], people[1::-1]):
            self.next_person_is_photographed(person, 0, True)
            self.list_in_manifest(2, listed_as, "")

    @rule(person=PERSON, visit=st.sampled_from(["AM", "2026-01-05"]))
    def old_manifest_is_used_again(self, person, visit):
        for _ in range(2):
            self.next_person_is_photographed(person, 7, True)
            self.list_in_manifest(2, person, visit)

    # The commands.

    def is_worth_grading(self):
        """An unchanged inbox is graded again only as often as the reviewers act."""
        return self.world.paths != self.inbox or self.listed or self.step % self.pace.review == 0

    @has_files
    @precondition(is_worth_grading)
    @rule()
    def grade(self):
        world, manifest = self.world, None
        world.wait(minutes=1)
        files = sorted(map(str, world.paths))
        rows = [row for path, row in self.listed.items() if path in world.paths]
        if any(",unknown," not in row for row in rows):
            (self.folder / "m.csv").write_text("\n".join(["file,person,visit", *rows]))
            manifest = read_manifest(self.folder / "m.csv", files, [world.inbox])
        grade_into(self.out, world, [world.inbox], files, manifest, report=False)
        self.is_refiled = bool(manifest) or self.is_renamed
        self.listed, self.is_renamed, self.graded = {}, False, len(world.files)
        self.inbox = dict(world.paths)
        if not self.record:
            self.record = self.cleanup.enter_context(Record(self.out))
            self.readers = {name: reader_of(self, name) for name in ("ann", "bo")}

    @has_record
    @rule(choice=st.integers(0, 15))
    def export_or_forget(self, choice):
        if choice < 2:
            self._export()
        elif choice == 2 and (person := self.visits[0].person):
            forget_person(self.out, person)
            self.is_refiled = self.world.has_had_mishap = True
            self.made.clear()
            assert person not in [row["person"] for row in table(self.out / "people.csv")]

    def _export(self):
        box = self.folder / "box"
        export_results(self.out, box, ["fhir"], only_new=True)
        rows = {self.record.pseudonym(key): row for key, row in self.rows.items()}
        for path in box.glob("fhir/*.json"):
            bundle = json.loads(path.read_bytes())
            if row := rows.pop(path.stem[-12:], None):
                if row["person"]:
                    outputs.check_fhir(bundle, row)
            else:
                assert bundle["entry"][-1]["resource"]["status"] == "entered-in-error"
        assert not rows, "the outbox lacks a report"

    # The review page.

    @may_review
    @rule(tab=TAB, choice=CHOICE)
    def open_case(self, tab, choice):
        self.tabs[tab] = self._case(tab, self.visits[choice % len(self.visits)].key)

    @may_review
    @rule(choice=CHOICE, other=TAB)
    def open_case_in_two_tabs(self, choice, other):
        self.tabs.clear()
        for tab in ("ann 1", other):
            self.open_case(tab, choice)

    @may_review
    @rule(choice=CHOICE, eye=CHOICE, grade=st.sampled_from([0, 0, 0, 2, 4, None]))
    def grade_eye(self, choice, eye, grade):
        self._on_eye(choice, eye, "grade", grade=grade)

    @may_review
    @rule(choice=CHOICE, eye=CHOICE, is_seen=st.booleans(), note=st.sampled_from([None, "Scar"]))
    def mark_eye(self, choice, eye, is_seen, note):
        self._on_eye(choice, eye, "remark", marks={} if note else {"oedema": is_seen}, note=note)

    @may_review
    @rule(choice=CHOICE, changes=st.sampled_from(OUTCOMES))
    def set_outcome(self, choice, changes):
        tab, case = self._tab(choice)
        self._act(tab, "outcome", case["ruling"] | changes)

    @may_review
    @rule(choice=CHOICE, person=st.none() | PERSON, count=st.integers(1, 3))
    def correct(self, choice, person, count):
        """With no person, swap the eyes."""
        tab, case = self._tab(choice)
        photos = [(photo["id"], eye["eye"]) for eye in case["eyes"] for photo in eye["photos"]]
        said = {"photos": [number for number, _ in photos[:count]], "person": person}
        if person is None:
            said = {
                "eyes": {number: "left" if eye == "right" else "right" for number, eye in photos}
            }
        self._act(tab, "identity", said)

    @may_review
    @rule(choice=CHOICE, confirms=st.booleans())
    def answer_doubt(self, choice, confirms):
        tab, case = self._tab(choice)
        for doubt in case["doubts"][:1]:
            other = doubt["others"][0]["photo"]["id"] if doubt["others"] else 0
            answer = "confirm" if confirms else doubt["remedy"] or "confirm"
            self._act(tab, "doubt", {"doubt": doubt["key"], "answer": answer, "other": other})

    @precondition(lambda clinic: clinic.made)
    @rule()
    def undo(self):
        tab, reviews, key, photos = self.made.pop()
        said = {"reviews": reviews, "case": key, "photo": min(photos, default=0)}
        if self._reader(tab).client.post("/key/undo", json=said).status_code == 200:
            self._note_review(photos, was_shown=True)

    @may_review
    @rule(queue=st.sampled_from(["sample", "second", "second", "blind", "sighted"]))
    def go_blind(self, queue):
        if queue == "sample":
            self.readers["ann"].post("sample", {"size": 100})
        elif queue == "second":
            self.readers["bo"].post("second", {"share": 1})
        else:
            self.readers["ann"].post("blind", queue == "blind")

    def _reader(self, tab):
        return self.readers[tab.split()[0]]

    def _tab(self, choice):
        if not self.tabs:
            self.open_case("ann 1", choice)
        return list(self.tabs.items())[choice % len(self.tabs)]

    def _case(self, tab, key):
        """What the page gets. It must agree with the tables, or else give nothing away."""
        case = self._reader(tab).get(f"cases/{key}").json
        if case.get("hidden"):
            outputs.check_hidden(case, tab.split()[0], self.record.visit(key))
        elif case.get("person"):
            outputs.check_page(case, self.rows[key])
        return case

    def _on_eye(self, choice, eye, action, **said):
        tab, case = self._tab(choice)
        if eyes := case["to_grade"]:
            self._act(tab, action, said | {"photos": eyes[eye % len(eyes)]["photos"]})

    def _act(self, tab, action, said):
        case = self.tabs.pop(tab)
        key, before = case["key"], self.record.visit(case["key"])
        said = said | {"version": case["version"]}
        response = self._reader(tab).client.post(f"/key/cases/{key}/{action}", json=said)
        assert response.status_code in (200, 404, 409), response.json
        if response.status_code != 200:
            return
        made, photos = response.json["reviews"], {p.id for p in before.photographs}
        if made:
            self.made.append((tab, made, key, photos))
        if action in ("identity", "doubt"):
            self.is_refiled = self.world.has_had_mishap = True
        else:
            # A blind reader takes back nothing but their own word, which the ledger does not part.
            is_own = any(
                review.reviewer == tab.split()[0] or review.blind for review in before.reviews
            )
            was_shown = case["chip"] == self._chip(key) if "chip" in case else is_own
            self._note_review(photos, was_shown)
            self.ledger.note_requests(self.record.visit(key), made)
        self.reopen = tab, response.json.get("key", key)

    def _chip(self, key):
        row = self.rows[key]
        if row["decision"] == "no-refer" and not row["person"]:
            return {"tone": "plain", "words": "Nobody known"}
        words = outputs.CHIPS[row["decision"], row["urgency"]]
        return {"tone": row["urgency"].replace("routine", "") or row["decision"], "words": words}

    def _note_review(self, photos, was_shown):
        """Copies of one content share their reviews, and a person's visits their referrals."""
        visits = list(self.record.visits())
        digests = {p.digest for visit in visits for p in visit.photographs if p.id in photos}
        touched = [v for v in visits if any(p.digest in digests for p in v.photographs)]
        self.ledger.note_review(touched, was_shown)
        self.is_refiled = self.world.has_had_mishap = True

    # After every step.

    @invariant()
    def the_laws_hold(self):
        Clinic.steps, self.step = Clinic.steps + 1, self.step + 1
        if self.world.paths and len(self.world.files) >= self.graded + self.pace.batch:
            self.grade()
        if not self.record or self.record.revision() == self.revision:
            return
        Clinic.changes += 1
        write_tables(self.record)
        self.visits = visits = list(self.record.visits())
        changed = [visit for visit in visits if visit.revision > self.revision]
        self.revision = self.record.revision()
        self._nobody_is_wrongly_cleared(visits)
        self.ledger.check(visits, self.is_refiled)
        self._every_output_agrees(visits, changed)
        if self.checks_outputs:
            self._starting_afresh_changes_nothing(visits)
        self.is_refiled = False

    def _nobody_is_wrongly_cleared(self, visits):
        world = self.world
        is_all_well = not world.has_had_mishap and all(
            is_sharp(p, world) and world.files[p.digest].shot.health == "healthy"
            for visit in visits
            for p in visit.photographs
        )
        for visit in filter(lambda visit: visit.person, visits):
            if visit.outcome.decision == "no-refer":
                Clinic.cleared += 1
                assert not (signs := signs_against(visit, visits, world)), (
                    f"cleared in spite of {signs}"
                )
            elif is_all_well and all(map(visit.of_eye, EYES)):
                raise AssertionError(f"an ordinary person is not cleared: {visit.outcome.reason}")

    def _every_output_agrees(self, visits, changed):
        rows = table(self.out / "people.csv")
        in_order = sorted(
            visits,
            key=lambda v: (v.person, v.label, "" if v.person else str(v.files[0].path), v.key),
        )
        self.rows = {visit.key: row for visit, row in zip(in_order, rows, strict=True)}
        for visit in changed:
            row = self.rows[visit.key]
            assert (row["person"], row["decision"]) == (visit.person, visit.outcome.decision)
            if visit.person and self.checks_outputs:
                outputs.check_page(answered_case(self.record, visit, str), row)
                outputs.check_reports(self.record, visit, row)
        (tab, key), self.reopen = self.reopen or (None, None), None
        if key in self.rows:
            self.tabs[tab] = self._case(tab, key)

    def _starting_afresh_changes_nothing(self, visits):
        def answers(visits):
            return [
                (v.key, v.person, v.outcome, v.still_open, [d.key for d in v.particulars.doubts])
                for v in visits
            ]

        with suppress(RollBack), self.record.adding():
            self.record.recompute(afresh=True)
            assert answers(self.record.visits()) == answers(visits), "an outcome was stale"
            raise RollBack


def clinic_with_only(*names):
    """One that draws its steps from these rules alone, and so soon meets what they lead to."""

    def as_plain_method(function):
        return lambda *given, **named: function(*given, **named)

    rules = {name: f for name, f in vars(Clinic).items() if hasattr(f, RULE_MARKER)}
    return type("Clinic", (Clinic,), {n: as_plain_method(rules[n]) for n in {*rules} - {*names}})


def simulate(seed, runs, steps, checks_outputs=True, pace=BUSY, clinic=Clinic):
    """A failure prints the steps that led to it. They are not shrunk, which would take hours."""
    Clinic.checks_outputs, Clinic.pace = checks_outputs, pace
    chosen = settings(
        max_examples=runs, stateful_step_count=steps, deadline=None, database=None,
        derandomize=False, phases=[Phase.generate], report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )  # fmt: skip
    run_state_machine_as_test(hypothesis.seed(seed)(lambda: clinic()), settings=chosen)
