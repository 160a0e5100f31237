"""Which of a person's photographs to compare, and what their likeness proves."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, Literal, TypeVar

from funduscope.grading.problems import Effect, Problem, with_effect
from funduscope.photos.vessels import Likeness
from funduscope.policy.facts import EYES, Photograph

Verdict = Literal["same", "different", "neither"]
Pair = tuple[Photograph, Photograph]
Likenesses = Mapping[tuple[str, str], Likeness]
"""By `digests_of` a pair."""
Member = TypeVar("Member", bound=Hashable)

SURELY_SAME, SURELY_DIFFERENT = Likeness(12, 0.3), Likeness(10, 0.13)
# In bits of the fingerprint. Saving again changes fewer; a new exposure nearly always more.
COPY_DISTANCE = 60
# Each photograph is compared with so many earlier ones of its scope, and with the latest of each
# of so many scopes. A reviewer may part the very latest from the rest.
COMPARED = 3


class Groups(Generic[Member]):
    """Members that have been joined. The one that was met first leads each group."""

    def __init__(self, members: Iterable[Member] = ()) -> None:
        self._leaders = {member: member for member in members}
        self._order = {member: place for place, member in enumerate(self._leaders)}

    def leader(self, member: Member) -> Member:
        while self._leaders.get(member, member) != member:
            member = self._leaders[member]
        return member

    def join(self, first: Member, second: Member) -> None:
        leaders = self.leader(first), self.leader(second)
        earlier, later = sorted(leaders, key=self._order.__getitem__)
        self._leaders[later] = earlier

    def are_joined(self, first: Member, second: Member) -> bool:
        return self.leader(first) == self.leader(second)


def digests_of(pair: Pair) -> tuple[str, str]:
    first, second = sorted(photograph.digest for photograph in pair)
    return first, second


def pairs_to_compare(files: Sequence[Photograph]) -> Iterator[Pair]:
    """`files` share an id, and are in the order of their arrival."""
    for eye in EYES:
        sharp: dict[str, list[Photograph]] = defaultdict(list)
        latest: list[Photograph] = []
        unsharp: list[Photograph] = []
        for photograph in files:
            if photograph.eye != eye or not photograph.counts or not photograph.has_picture:
                continue
            scope = photograph.identity.scope
            own = sharp[scope]
            if _is_sharp(photograph):
                earlier = [*own[-COMPARED:], *latest, *unsharp[-COMPARED:]]
                own.append(photograph)
                latest = [other for other in latest if other.identity.scope != scope]
                latest, unsharp = [*latest, photograph][-COMPARED:], []
            else:
                earlier = own[-1:] or latest[-1:]
                unsharp.append(photograph)
            others = {other.id: other for other in earlier if other.digest != photograph.digest}
            yield from ((other, photograph) for other in others.values())


def judge(pair: Pair, likeness: Likeness | None) -> Verdict:
    if likeness is None:
        return "neither"
    if likeness.points >= SURELY_SAME.points and likeness.correlation >= SURELY_SAME.correlation:
        return "same"
    is_unlike = (
        likeness.points < SURELY_DIFFERENT.points
        and likeness.correlation < SURELY_DIFFERENT.correlation
    )
    return "different" if is_unlike and all(map(_is_sharp, pair)) else "neither"


def judged_pairs(files: Sequence[Photograph], known: Likenesses) -> dict[Verdict, list[Pair]]:
    verdicts: dict[Verdict, list[Pair]] = {"same": [], "different": [], "neither": []}
    for pair in pairs_to_compare(files):
        verdicts[judge(pair, known.get(digests_of(pair)))].append(pair)
    return verdicts


def originals_of(files: Sequence[Photograph]) -> dict[int, Photograph]:
    """By id, the first of the files that hold one exposure, however it was saved.

    Files that arrive together come in the order of their names, so there the oldest is the first.
    """
    originals: dict[int, Photograph] = {}
    firsts: dict[object, list[Photograph]] = {}
    for photograph in sorted(files, key=lambda file: (file.first_seen[:10], file.written, file.id)):
        alike = firsts.setdefault(photograph.look, [])
        original = next((first for first in alike if _are_copies(first, photograph)), None)
        if original is None:
            alike.append(photograph)
        originals[photograph.id] = original or photograph
    return originals


def _are_copies(first: Photograph, second: Photograph) -> bool:
    differing = int.from_bytes(first.fingerprint) ^ int.from_bytes(second.fingerprint)
    return differing.bit_count() <= COPY_DISTANCE


def _is_sharp(photograph: Photograph) -> bool:
    faults = with_effect(photograph.result.problems, Effect.FAULT, Effect.BORDERLINE)
    return photograph.result.status == "graded" and set(faults) <= {Problem.LOW_RESOLUTION}
