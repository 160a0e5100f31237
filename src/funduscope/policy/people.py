"""Sort all the photographs that bear one id into people."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from funduscope.policy.claims import DICOM, PARTED, TYPED, is_local
from funduscope.policy.details import contradictions, merged_details
from funduscope.policy.facts import Expectation, Identity, Photograph
from funduscope.policy.pairs import Groups, Pair


@dataclass
class Person:
    scope: str
    """The earliest of theirs."""
    title: str = ""
    """The id, with what tells them from anyone else who has it."""
    files: list[Photograph] = field(default_factory=list)
    expected: list[Expectation] = field(default_factory=list)

    @property
    def identities(self) -> list[Identity]:
        return identities_of(self.files, self.expected)

    @cached_property
    def identity(self) -> Identity:
        identities = self.identities
        return Identity(identities[0].person, self.scope, **merged_details(identities))


def identities_of(files: Sequence[Photograph], expected: Sequence[Expectation]) -> list[Identity]:
    return [file.identity for file in files] + [row.identity for row in expected]


def are_two_people(first: Identity, second: Identity) -> bool:
    """A wrong sex is likelier a slip than another person, so that only raises a doubt."""
    return bool(set(contradictions(first, second)) - {"sex"})


def sort_into_people(
    files: Sequence[Photograph],
    expected: Sequence[Expectation],
    originals: Mapping[int, Photograph],
    matches: Sequence[Pair],
) -> list[Person]:
    by_scope = defaultdict(list)
    for identity in identities_of(files, expected):
        by_scope[identity.scope].append(identity)
    scopes = Groups(by_scope)
    if len(by_scope) > 1:
        details = {scope: Identity(**merged_details(own)) for scope, own in by_scope.items()}
        links = itertools.chain(
            _by_details(details, files), _by_files(files, originals), _by_eyes(matches, details)
        )
        for scope, candidates in links:
            others = {scopes.leader(other) for other in candidates if not other.startswith(PARTED)}
            others.discard(scopes.leader(scope))
            # What fits two people joins neither.
            if scope in by_scope and len(others) == 1 and not scope.startswith(PARTED):
                scopes.join(scope, others.pop())

    people = {leader: Person(leader) for leader in map(scopes.leader, by_scope)}
    for file in files:
        people[scopes.leader(file.identity.scope)].files.append(file)
    for row in expected:
        people[scopes.leader(row.identity.scope)].expected.append(row)
    for scope, suffix in _suffixes(list(people)).items():
        people[scope].title = people[scope].identities[0].person + suffix
    return list(people.values())


Link = tuple[str, set[str]]
"""A scope, with those whose person it could mean."""


def _by_details(details: Mapping[str, Identity], files: Sequence[Photograph]) -> Iterator[Link]:
    """An id that holds everywhere is one person's, unless the details say otherwise."""
    # A header that has not been read in full may hold any details.
    unread = {DICOM + f.header.scope for f in files if f.header and not f.header.sop_class}
    known = {s: own for s, own in details.items() if not is_local(s) and s not in unread}
    fitting = {
        scope: {other for other, theirs in known.items() if not are_two_people(own, theirs)}
        for scope, own in known.items()
    }
    # One that lacks a name fits two people of different names.
    plain = {scope for scope, fits in fitting.items() if all(fits <= fitting[s] for s in fits)}
    for scope in filter(plain.__contains__, known):
        yield from ((scope, {other}) for other in sorted(fitting[scope] & plain))


def _by_files(files: Sequence[Photograph], originals: Mapping[int, Photograph]) -> Iterator[Link]:
    """One file may bear the id in two scopes, and a copy in another folder is the same person's."""
    sharing = defaultdict(set)
    for file in files:
        for scope in file.filing.other_scopes:
            sharing[scope].add(file.identity.scope)
        if (original := originals[file.id]).eye == file.eye:
            sharing[file.identity.scope].add(original.identity.scope)
    yield from sharing.items()
    # An id that a reviewer typed means whoever has it.
    yield TYPED, {file.identity.scope for file in files}


def _by_eyes(matches: Sequence[Pair], details: Mapping[str, Identity]) -> Iterator[Link]:
    """Matching vessels prove one person. Two clinics still keep their own patients."""
    for first, second in matches:
        scope, other = first.identity.scope, second.identity.scope
        if scope != other and "issuer" not in contradictions(details[scope], details[other]):
            yield scope, {other}


def _suffixes(scopes: Sequence[str]) -> dict[str, str]:
    """Folders are named from where they part."""
    parted = {scope: f" ({scope})" for scope in scopes if scope.startswith(PARTED)}
    others = [scope for scope in scopes if scope not in parted]
    if len(scopes) == 1 or len(others) == 1:
        return dict.fromkeys(scopes, "") | (parted if others else {})
    levels = zip(*(scope.split(os.sep) for scope in others), strict=False)
    common = itertools.takewhile(lambda level: len(set(level)) == 1, levels)
    shared = sum(len(level[0]) + 1 for level in common)
    return parted | {s: f" ({s[shared:] or ('.' if s else 'manifest')})" for s in others}
