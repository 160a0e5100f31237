"""The first two laws: sources must agree, and the eyes must agree. Each doubt is one function."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import msgspec

from funduscope.grading.problems import Problem
from funduscope.photos.dates import sure_date
from funduscope.photos.names import fold
from funduscope.policy import tags
from funduscope.policy.cameras import History, ways_since
from funduscope.policy.claims import PARTED, is_local, same_id
from funduscope.policy.details import DETAIL_WORDS, contradictions
from funduscope.policy.facts import EYES, Identity, Photograph, Source, short_digest
from funduscope.policy.pairs import Groups, Pair, digests_of
from funduscope.policy.people import Person
from funduscope.policy.sittings import SITTING_SECONDS, Sitting
from funduscope.policy.tags import Neighbour, Neighbours, Tag

SOURCE_WORDS: dict[Source | None, str] = {
    "manifest": "the manifest", "header": "the header", "pattern": "the file's name",
    "name": "the file's name", "clock": "the camera's clock", "folder": "the folder's name",
    "reviewer": "a reviewer", None: "the record",
}  # fmt: skip
# A clock in another time zone can be a day out. Files can wait over a weekend to be copied.
CLOCK_DAYS, VISIT_DAYS = 1, 3
Remedy = Literal["join", "part", "adopt"]
"""Make one person of the two sides; make two; or take the other side's file into this visit."""


class Doubt(msgspec.Struct, frozen=True, omit_defaults=True):
    problem: Problem
    key: str
    """Changes with what is in doubt. Visits that share a doubt share its key."""
    words: str
    """What each side says."""
    photographs: tuple[int, ...] = ()
    others: tuple[int, ...] = ()
    """The photographs of other visits that make its other side."""
    remedy: Remedy | None = None


@dataclass(frozen=True)
class Scene:
    """A visit, and all else that its doubts depend on."""

    sitting: Sitting
    person: Person
    namesakes: Sequence[Person]
    originals: Mapping[int, Photograph]
    one_eye: Groups[int]
    """By id, the photographs that matches and reviewers have shown to be of one eye."""
    unlike: Sequence[Pair]
    """The person's photographs that should match, and do not."""
    alike: Mapping[object, Sequence[Photograph]]
    """By `Photograph.look`, those of the person and of their namesakes."""
    neighbours: Neighbours
    cameras: Mapping[str, History]

    @property
    def photographs(self) -> list[Photograph]:
        return self.sitting.photographs

    @property
    def elsewhere(self) -> list[Photograph]:
        """The photographs of the person's other visits."""
        own = {file.id for file in self.sitting.files}
        return [file for file in self.person.files if file.counts and file.id not in own]


def unusable_id(scene: Scene) -> Iterator[Doubt]:
    for photograph in scene.photographs:
        row = next((c for c in photograph.filing.claims if c.source == "manifest"), None)
        who = photograph.identity
        if row and not row.person and who.source == "manifest":
            words = f"the manifest gave the id {who.person}, and now gives “{row.unusable_id}”"
            yield _of_sources(words, [photograph])
        elif who.unusable_id:
            words = f"the manifest gives the id “{who.unusable_id}”"
            yield _doubt(Problem.UNUSABLE_ID, words, [photograph])


def rival_forgotten(scene: Scene) -> Iterator[Doubt]:
    """To forget one side of a doubt does not settle it."""
    if own := [p for p in scene.photographs if p.filing.has_lost_its_rival]:
        yield _of_sources("a photograph may be of someone who has since been forgotten", own)


def eyes_disagree(scene: Scene) -> Iterator[Doubt]:
    for photograph in scene.photographs:
        stating = [claim for claim in photograph.filing.claims if claim.eye]
        for first, second in itertools.combinations(stating, 2):
            if first.eye != second.eye:
                yield _of_sources(_both_sides("eye", first, second), [photograph])


def ids_disagree(scene: Scene) -> Iterator[Doubt]:
    """A source may give a person another id, if that id stands for them alone."""
    for photograph in scene.photographs:
        who = photograph.identity
        for tag, claim in tags.id_tags(photograph):
            rivals = list(scene.neighbours(Tag(tag.text, "alias")))
            if tag.role == "filed":
                if rivals:
                    words = (
                        f"a photograph that is filed as someone else also bears the id {who.person}"
                    )
                    yield _of_sources(words, [photograph], rivals, remedy="join")
                continue
            words = _both_sides("person", who, claim)
            if len({rival.person_key for rival in rivals}) >= tags.CROWD:
                words = f"{SOURCE_WORDS[claim.source]} gives several people the id {claim.person}"
                yield _of_sources(words, [photograph], batch=tag.text)
            elif rivals := [*rivals, *scene.neighbours(Tag(tag.text, "filed"))]:
                words += ", which someone else's photograph bears too"
                yield _of_sources(words, [photograph], rivals, remedy="join")
            elif claim.source == "header":
                if _other_header_ids(scene.person.files, claim):
                    yield _of_sources(f"{words}; another header has another id", [photograph])
            elif _shape(claim.person) == _shape(who.person) and not _vouched_for(photograph, claim):
                yield _of_sources(words, [photograph])


def details_disagree(scene: Scene) -> Iterator[Doubt]:
    """Within the visit, and with other visits unless the eyes prove that they are one person's."""
    own = _details_claimed(scene.photographs)
    for (first, one), (second, other) in itertools.combinations(own.items(), 2):
        if field := _contradicted(first, second):
            yield _of_sources(_both_sides(field, first, second), [*one, *other])
    for first, one in own.items():
        for second, other in _details_claimed(scene.elsewhere).items():
            if (field := _contradicted(first, second)) and not _share_an_eye(scene, other):
                words = f"{_both_sides(field, first, second)}, at another visit"
                key = sorted(map(ascii, (first, second)))
                yield _of_sources(words, one, other, "part", batch=key)


def namesakes(scene: Scene) -> Iterator[Doubt]:
    """Two people have an id that should hold everywhere. Two clinics may each give it out."""

    def is_public(person: Person) -> bool:
        scopes = {identity.scope for identity in person.identities}
        return not all(map(is_local, scopes)) and not person.scope.startswith(PARTED)

    if not scene.namesakes or not is_public(scene.person):
        return
    who = scene.person.identity
    for other in filter(is_public, scene.namesakes):
        fields = contradictions(who, other.identity)
        if "issuer" not in fields:
            words = f"someone else has the id {who.person}"
            if fields:
                words += f", with another {DETAIL_WORDS[fields[0]]}"
            key = fold(who.person), sorted([who.scope, other.scope])
            yield _of_sources(words, scene.photographs, other.files[-2:], "join", batch=key)


def days_disagree(scene: Scene) -> Iterator[Doubt]:
    """A clock or a folder's name that is wrong for a whole batch is one doubt."""
    for photograph in scene.photographs if scene.person.title else ():
        dated = [(c, day) for c in photograph.filing.claims if (day := _day(c.visit))]
        for claim, day in dated[1:]:
            filed, filed_day = dated[0]
            if abs(gap := (day - filed_day).days) <= CLOCK_DAYS:
                continue
            batch: object = None
            if claim.source == "folder":
                batch = claim.visit
            elif claim.source in ("clock", "header"):
                batch = gap, photograph.first_seen[:10]
            yield _of_sources(_both_sides("visit", filed, claim), [photograph], batch=batch)
            break


def days_apart(scene: Scene) -> Iterator[Doubt]:
    """A label, or a clock that was reset, can hide two days in one visit."""
    originals = [
        photograph
        for photograph in scene.photographs
        if photograph.filing.visit_source != "reviewer"
        if scene.originals.get(photograph.id, photograph).id == photograph.id
    ]
    timed = [(day, photograph) for photograph in originals if (day := _day(photograph.taken[:10]))]
    words = "the camera's clock dates this visit's photographs"
    if _span(timed) <= VISIT_DAYS and _only_a_clock_dates(scene.sitting, originals):
        timed = [(datetime.fromtimestamp(file.written).date(), file) for file in originals]
        words = "this visit's files were written on"
    if _span(timed) > VISIT_DAYS:
        days = sorted(day for day, _ in timed)
        yield _of_sources(f"{words} {days[0]} and {days[-1]}", [file for _, file in timed])


def different_eye(scene: Scene) -> Iterator[Doubt]:
    """It holds for every visit that has either of the two eyes, until they are shown to be one."""
    leader = scene.one_eye.leader
    here = {photograph.id for photograph in scene.photographs}
    for pair in scene.unlike:
        eyes = {leader(photograph.id): photograph for photograph in pair}
        own = [photograph.id for photograph in scene.photographs if leader(photograph.id) in eyes]
        if len(eyes) == 1 or not own:
            continue
        seen_here = set(map(leader, own))
        others = tuple(p.id for eye, p in eyes.items() if eye not in seen_here and p.id not in here)
        words = f"the vessels of the {pair[0].eye} eye do not match "
        words += "those at another visit" if others else "from one photograph to the next"
        remedy: Remedy | None = "part" if others else None
        yield Doubt(Problem.DIFFERENT_EYE, key_of_unlike(pair), words, (*own,), others, remedy)


def key_of_unlike(pair: Pair) -> str:
    return short_digest(Problem.DIFFERENT_EYE.value, digests_of(pair))


def filed_twice(scene: Scene) -> Iterator[Doubt]:
    """One photograph cannot be of two people, eyes or visits."""
    if not scene.person.title:
        return
    own = {photograph.id for photograph in scene.photographs}
    for photograph in scene.photographs:
        if photograph.result.status != "graded":
            continue
        if strangers := scene.neighbours(tags.picture_tag(photograph)):
            words = "this photograph is also filed as someone else's"
            yield _doubt(Problem.FILED_TWICE, words, [photograph], strangers, "join")
        for other in scene.alike[photograph.look]:
            is_copy = scene.originals[other.id] is scene.originals[photograph.id]
            if {photograph.eye, other.eye} == set(EYES):
                words = "this photograph is filed as both eyes"
            elif is_copy and other.id not in own:
                words = "this photograph is also filed in another visit"
            else:
                continue
            others = [] if other.id in own else [other]
            yield _doubt(Problem.FILED_TWICE, words, [photograph], others)
            break


def side_conflict(scene: Scene) -> Iterator[Doubt]:
    for photograph in showing_the_other_eye(scene.photographs, scene.cameras):
        words = f"a photograph of the {photograph.eye} eye looks like the other eye"
        yield _doubt(Problem.SIDE_CONFLICT, words, [photograph])


def showing_the_other_eye(
    photographs: Sequence[Photograph], cameras: Mapping[str, History]
) -> list[Photograph]:
    """Of one visit's photographs, allowing for a camera that inverts them."""
    are_both_reversed = _are_reversed_alike(photographs)

    def is_contradicted(photograph: Photograph) -> bool:
        ways = ways_since(photograph, cameras)
        if photograph.result.side == photograph.eye:
            return "inverted" in ways
        return "upright" in ways or ("open" in ways and not are_both_reversed)

    return list(filter(is_contradicted, _showing_a_side(photographs)))


def may_be_inverted(photographs: Sequence[Photograph], cameras: Mapping[str, History]) -> bool:
    """Both eyes look like the other, and nothing is known of the camera that would tell why."""
    return _are_reversed_alike(photographs) and all(
        ways_since(photograph, cameras) == {"open"} for photograph in _showing_a_side(photographs)
    )


def stray_file(scene: Scene) -> Iterator[Doubt]:
    """A file that is not cleared, and may be this person's though it is not filed so."""
    strays = {}
    for photograph in scene.photographs:
        for tag in tags.place_tags(photograph):
            if tags.is_sole(tag) and scene.neighbours(tag):
                continue
            for stray in scene.neighbours(Tag(tag.text, "stray")):
                if _is_at_the_same_time(photograph, stray):
                    strays[stray.photograph] = stray
    for number in sorted(strays):
        key = short_digest(Problem.STRAY_FILE.value, scene.sitting.key, number)
        words = "a file that is filed elsewhere may be this person's, and is not cleared"
        yield Doubt(Problem.STRAY_FILE, key, words, others=(number,), remedy="adopt")


DOUBTS: list[Callable[[Scene], Iterable[Doubt]]] = [
    unusable_id, rival_forgotten, eyes_disagree, ids_disagree, details_disagree, namesakes,
    days_disagree, days_apart, different_eye, filed_twice, side_conflict, stray_file,
]  # fmt: skip


def doubts_about(scene: Scene) -> tuple[Doubt, ...]:
    """What is said alike of several photographs is one doubt."""
    alike = defaultdict(list)
    for find in DOUBTS:
        for doubt in find(scene):
            alike[doubt.key or (doubt.problem, doubt.words)].append(doubt)
    subjects = {photograph.id: photograph.subject for photograph in scene.photographs}
    merged = []
    for first, *rest in alike.values():
        own = sorted({number for doubt in (first, *rest) for number in doubt.photographs})
        others = sorted({number for doubt in (first, *rest) for number in doubt.others})
        shown = sorted({subjects[number] for number in own})
        key = first.key or short_digest(scene.sitting.key, first.words, shown)
        merged.append(Doubt(first.problem, key, first.words, (*own,), (*others,), first.remedy))
    return tuple(merged)


def _doubt(
    problem: Problem,
    words: str,
    photographs: Iterable[Photograph],
    others: Iterable[Photograph | Neighbour] = (),
    remedy: Remedy | None = None,
    batch: object = None,
) -> Doubt:
    """All doubts with one `batch` are settled together. Any other gets its key later."""
    key = "" if batch is None else short_digest(problem.value, batch)
    numbers = tuple(o.photograph if isinstance(o, Neighbour) else o.id for o in others)
    return Doubt(problem, key, words, tuple(p.id for p in photographs), numbers, remedy)


def _of_sources(
    words: str,
    photographs: Iterable[Photograph],
    others: Iterable[Photograph | Neighbour] = (),
    remedy: Remedy | None = None,
    batch: object = None,
) -> Doubt:
    return _doubt(Problem.SOURCES_DISAGREE, words, photographs, others, remedy, batch)


def _both_sides(field: str, first: Identity, second: Identity) -> str:
    what = (DETAIL_WORDS | {"person": "id", "visit": "day", "eye": "eye"})[field]
    one, other = (getattr(claim, field).replace("^", " ") for claim in (first, second))
    return (
        f"{SOURCE_WORDS[first.source]} gives the {what} as {one}, "
        f"and {SOURCE_WORDS[second.source]} as {other}"
    )


def _shape(person: str) -> str:
    """Two ids of one shape are likely of one series, and so of two people."""
    return re.sub(r"\d", "0", fold(person))


def _vouched_for(photograph: Photograph, alias: Identity) -> bool:
    """A name that repeats the header's id says nothing of its own."""
    headers = (claim for claim in photograph.filing.claims if claim.source == "header")
    return any(same_id(claim.person, alias.person) for claim in headers)


def _other_header_ids(files: Sequence[Photograph], header: Identity) -> bool:
    claims = (claim for file in files for claim in file.filing.claims if claim.source == "header")
    return any(claim.person and not same_id(claim.person, header.person) for claim in claims)


def _details_claimed(photographs: Sequence[Photograph]) -> dict[Identity, list[Photograph]]:
    claimed = defaultdict(list)
    for photograph in photographs:
        for claim in photograph.filing.claims:
            details = {field: getattr(claim, field) for field in DETAIL_WORDS}
            if any(details.values()):
                claimed[Identity(fold(claim.person), source=claim.source, **details)].append(
                    photograph
                )
    return claimed


def _contradicted(first: Identity, second: Identity) -> str:
    """A study's id and the hospital's own have different issuers, of course."""
    fields = contradictions(first, second)
    return next((f for f in fields if f != "issuer" or first.person == second.person), "")


def _share_an_eye(scene: Scene, others: Sequence[Photograph]) -> bool:
    """Copies of one photograph match too, but prove nothing."""
    return any(
        scene.one_eye.are_joined(own.id, other.id)
        and scene.originals[own.id] is not scene.originals[other.id]
        for own, other in itertools.product(scene.photographs, others)
    )


def _day(label: str) -> date | None:
    day = sure_date(label) if label else ""
    return date.fromisoformat(day) if day else None


def _span(timed: Sequence[tuple[date, Photograph]]) -> int:
    days = [day for day, _ in timed]
    return (max(days) - min(days)).days if days else 0


def _only_a_clock_dates(sitting: Sitting, photographs: Sequence[Photograph]) -> bool:
    studies = {p.header.study_uid if p.header else "" for p in photographs}
    if len(studies) == 1 and "" not in studies:
        return False
    stated = {p.filing.visit_source for p in photographs} - {"clock", "header"}
    return not stated or not _day(sitting.identity.visit)


def _showing_a_side(photographs: Sequence[Photograph]) -> list[Photograph]:
    return [p for p in photographs if p.eye and p.result.side and not p.filing.eye_confirmed]


def _are_reversed_alike(photographs: Sequence[Photograph]) -> bool:
    """Each eye looks like the other, and neither needs its side known."""
    sure = _showing_a_side(photographs)
    return (
        all(p.result.side != p.eye for p in sure)
        and {p.eye for p in sure if p.result.decision == "no-refer"} == set(EYES)
        and all(p.result.decision in ("no-refer", "retake") for p in photographs)
    )


def _is_at_the_same_time(photograph: Photograph, stray: Neighbour) -> bool:
    own = photograph.identity.visit
    if own[:4].isdecimal() and stray.visit[:4].isdecimal():
        return own == stray.visit
    return abs(photograph.written - stray.written) <= SITTING_SECONDS
