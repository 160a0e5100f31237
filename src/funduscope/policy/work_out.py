"""Work out the visits of everyone who has one id, from all of their facts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from funduscope.grading.task import Task
from funduscope.policy import doubts, pairs, sittings, tags
from funduscope.policy.cameras import History
from funduscope.policy.details import contradictions
from funduscope.policy.facts import Expectation, Photograph
from funduscope.policy.judgement import Particulars
from funduscope.policy.people import Person, sort_into_people
from funduscope.policy.readings import ALARMS
from funduscope.policy.reviews import AnyReview, Confirmation, of_kind
from funduscope.policy.sittings import SITTING_SECONDS, Sitting
from funduscope.policy.tags import Neighbours, Tag
from funduscope.policy.visit import Visit

Tagged = list[tuple[Tag, Photograph | None]]


@dataclass(frozen=True)
class Facts:
    """Of one `person_key`, or of one file of nobody known."""

    files: Sequence[Photograph]
    """In the order of their arrival."""
    expected: Sequence[Expectation]
    reviews: Sequence[AnyReview]
    """All whose subjects are these files or this id, oldest first."""
    likenesses: pairs.Likenesses
    cameras: Mapping[str, History]
    task: Task
    neighbours: Neighbours
    confirmations: Callable[[Collection[str]], Sequence[AnyReview]]
    """Of the doubts with these keys, whichever visit they were given on."""


def work_out(facts: Facts, is_nobody: bool) -> tuple[list[Visit], Tagged]:
    """Also returns the tags by which other people's visits will find these."""
    return _Work(facts, is_nobody).run()


class _Work:
    def __init__(self, facts: Facts, is_nobody: bool) -> None:
        self.facts, self.is_nobody = facts, is_nobody
        self.originals = pairs.originals_of(facts.files)
        self.verdicts = pairs.judged_pairs(facts.files, facts.likenesses)
        self.tags: Tagged = []
        self.alike: dict[object, list[Photograph]] = defaultdict(list)
        for file in filter(lambda file: file.counts, facts.files):
            self.alike[file.look].append(file)
        self.unlike: dict[str, list[pairs.Pair]] = defaultdict(list)
        """By the scope of the person who has both."""

    def run(self) -> tuple[list[Visit], Tagged]:
        facts, visits = self.facts, []
        if self.is_nobody:
            people = [Person("", files=[file]) for file in facts.files]
            own = [[sittings.alone(file)] for file in facts.files]
        else:
            expected = [row for row in facts.expected if not sittings.is_met(row, facts.files)]
            people = sort_into_people(facts.files, expected, self.originals, self._proofs())
            own = [sittings.sittings_of(person, self.originals) for person in people]
        owners = {file.id: person.scope for person in people for file in person.files}
        for first, second in self.verdicts["different"]:
            if owners[first.id] == owners[second.id]:
                self.unlike[owners[first.id]].append((first, second))
        keys = {sitting.key for theirs in own for sitting in theirs}
        for person, theirs in zip(people, own, strict=True):
            namesakes = [other for other in people if other is not person]
            latest = max(theirs, key=lambda sitting: sitting.order)
            drafts = [
                (sitting, self._visit(sitting, person, namesakes, keys, sitting is latest))
                for sitting in theirs
            ]
            visits += _with_earlier_referrals(drafts)
        return visits, self.tags

    def _proofs(self) -> list[pairs.Pair]:
        """Copies of one photograph match too, but say nothing of who was in the chair."""
        originals = self.originals
        return [(a, b) for a, b in self.verdicts["same"] if originals[a.id] is not originals[b.id]]

    @cached_property
    def _one_eye(self) -> pairs.Groups[int]:
        groups = pairs.Groups(file.id for file in self.facts.files)
        confirmed = {review.said.doubt for review in of_kind(self.facts.reviews, Confirmation)}
        vouched = [p for p in self.verdicts["different"] if doubts.key_of_unlike(p) in confirmed]
        for first, second in [*self.verdicts["same"], *vouched]:
            groups.join(first.id, second.id)
        for number, original in self.originals.items():
            groups.join(number, original.id)
        return groups

    def _visit(
        self,
        sitting: Sitting,
        person: Person,
        namesakes: Sequence[Person],
        keys: Collection[str],
        is_latest: bool,
    ) -> Visit:
        facts, photographs = self.facts, sitting.photographs
        ids = {photograph.id for photograph in photographs}
        particulars = Particulars(
            sitting.identity,
            tuple(sitting.missing),
            sitting.undated,
            matches=tuple((a.id, b.id) for a, b in self.verdicts["same"] if {a.id, b.id} <= ids),
            originals={n: self.originals[n].id for n in sorted(ids) if self.originals[n].id != n},
            sides_reversed=doubts.may_be_inverted(photographs, facts.cameras),
            shares_id=any(
                other.files and "issuer" not in contradictions(person.identity, other.identity)
                for other in namesakes
            ),
        )
        reviews = _reviews_of(sitting, facts.reviews, keys, is_latest)
        visit = Visit(
            sitting.key, sitting.title, particulars, (*sitting.files,), reviews, facts.task
        )
        # Before its doubts are added, so that no two visits wait on each other.
        self.tags += _as_strays(visit)
        self.tags += [(tag, p) for p in photographs for tag in tags.own_tags(p)]
        scene = doubts.Scene(
            sitting, person, namesakes, self.originals, self._one_eye,
            self.unlike[person.scope], self.alike, facts.neighbours, facts.cameras,
        )  # fmt: skip
        if not (found := doubts.doubts_about(scene)):
            return visit
        self.tags += [(Tag(doubt.key, "doubt"), None) for doubt in found]
        confirmations = facts.confirmations([doubt.key for doubt in found])
        settled = {review.said.doubt for review in of_kind(confirmations, Confirmation)}
        history = {review.id: review for review in (*reviews, *confirmations)}
        still_open = tuple(doubt for doubt in found if doubt.key not in settled)
        return replace(
            visit,
            particulars=msgspec.structs.replace(particulars, doubts=still_open),
            history=tuple(history[number] for number in sorted(history)),
        )


def _reviews_of(
    sitting: Sitting, reviews: Sequence[AnyReview], keys: Collection[str], is_latest: bool
) -> tuple[AnyReview, ...]:
    """A review follows its photographs. One that had none goes to the person's latest visit."""
    subjects = {name for file in sitting.files for name in (file.subject, file.handle)}

    def belongs(review: AnyReview) -> bool:
        if not subjects.isdisjoint(review.subjects):
            return True
        is_of_person = any(subject.startswith("=") for subject in review.subjects)
        is_homeless = review.visit not in keys
        return is_of_person and (review.visit == sitting.key or (is_homeless and is_latest))

    return tuple(filter(belongs, reviews))


def _as_strays(visit: Visit) -> Tagged:
    """A retake of this person does not make up for a photograph that may be of another."""
    if visit.judgement.is_ruled and visit.outcome.decision == "no-refer":
        return []
    return [
        (tag, photograph)
        for photograph, reading in zip(visit.photographs, visit.judgement.readings, strict=True)
        if (is_grave := reading.decision in ALARMS or reading.is_unseen) or reading.has_failed
        for tag in tags.stray_tags(photograph, is_grave)
    ]


def _with_earlier_referrals(drafts: Sequence[tuple[Sitting, Visit]]) -> list[Visit]:
    """Someone who was referred is read by a person, until a reviewer returns them to routine."""
    if len(drafts) == 1:
        return [drafts[0][1]]
    returns = [sitting for sitting, visit in drafts if visit.returns_to_routine]
    referrals = [sitting for sitting, visit in drafts if visit.outcome.decision == "refer"]

    def is_held(sitting: Sitting) -> bool:
        return any(
            _may_precede(referral, sitting)
            and not any(referral.order <= other.order < sitting.order for other in returns)
            for referral in referrals
            if referral is not sitting
        )

    return [
        replace(visit, particulars=msgspec.structs.replace(visit.particulars, referred_before=True))
        if is_held(sitting)
        else visit
        for sitting, visit in drafts
    ]


def _may_precede(first: Sitting, second: Sitting) -> bool:
    """A clock that was reset makes the later visit look the older."""
    is_written_before = bool(first.files) and first.written < second.written - SITTING_SECONDS
    return first.order <= second.order or is_written_before
