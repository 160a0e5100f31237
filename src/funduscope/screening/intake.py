"""Enter files and their results into a record."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from funduscope.errors import FunduscopeError
from funduscope.grading.bundle import Bundle
from funduscope.grading.problems import TRANSIENT, Effect, with_effect
from funduscope.grading.result import Result
from funduscope.photos.names import fold
from funduscope.policy.claims import file_under, from_name, from_pattern
from funduscope.policy.facts import Identity, Source
from funduscope.policy.tags import SOLE
from funduscope.record.files import Location
from funduscope.record.pictures import fingerprint_of
from funduscope.record.stamps import Stamp, stamp_of, unread_key
from funduscope.record.store import Record
from funduscope.storage import digest_of

Claims = dict[Source, Identity]
"""Each source's latest word on one file."""


class Arrival(NamedTuple):
    path: str
    stamp: Stamp
    """Taken before the file was read."""
    digest: str
    result: Result | None = None
    """None where the record already holds this content, graded by this model."""


@dataclass
class Intake:
    record: Record
    bundle: Bundle
    pattern: re.Pattern[str] | None = None
    manifest: Mapping[str, Identity] = field(default_factory=dict)
    roots: Sequence[str] = ()
    """The input folders. Below them, a folder may be one person's."""
    changes: Counter[str] = field(default_factory=Counter)
    """How many files were new, unchanged, changed, moved, renamed, regraded or gone."""

    def adopt_model(self, regrade: bool = False) -> None:
        record, bundle = self.record, self.bundle
        with record.adding():
            earlier = record.fact("model")
            if earlier not in (None, bundle.version) and not regrade:
                raise FunduscopeError(
                    f"{record.folder} was graded by another model ({earlier}, not "
                    f"{bundle.version}). Choose another --out, or add --regrade to grade it "
                    "again. People and reviews stay, and the earlier results go to earlier.csv."
                )
            if earlier and record.settings().task.classes != bundle.settings.task.classes:
                raise FunduscopeError(
                    f"{record.folder} holds grades and reviews on another scale. "
                    "Choose another --out."
                )
            record.files.adopt(bundle, regrade)

    def add(self, arrivals: Sequence[Arrival]) -> list[int]:
        """Store them together, and return their photographs' ids. `recompute` is to follow."""
        fingerprints = [self._keep_picture(arrival) for arrival in arrivals]
        with self.record.adding():
            return [self._add(*pair) for pair in zip(arrivals, fingerprints, strict=True)]

    def note_gone(self, locations: Iterable[int]) -> None:
        with self.record.adding():
            for location in locations:
                self.record.files.note_gone(location)
                self.changes["gone"] += 1

    def identify_again(self, location: Location) -> None:
        """Apply this run's manifest and pattern to a file that has not changed."""
        with self.record.adding():
            is_news = self._claim(location.id, self._stated(location.path))
        self.changes["renamed" if is_news else "unchanged"] += 1

    def _keep_picture(self, arrival: Arrival) -> bytes:
        """Before the result is stored, so that none is ever without it. Returns its fingerprint."""
        result = arrival.result
        if result is None or not result.picture:
            return b""
        self.record.pictures.keep(arrival.digest, self.bundle.version, result.picture)
        is_fundus = result.status == "graded" and self.bundle.settings.task.is_fundus
        return fingerprint_of(result.picture) if is_fundus else b""

    def _add(self, arrival: Arrival, fingerprint: bytes) -> int:
        files, (path, stamp, digest, result) = self.record.files, arrival
        is_regraded = False
        if result is None:
            result = files.result(digest)
            files.note_found_again(digest)
        else:
            digest = digest or unread_key(result.reason)
            known = files.result_by(self.bundle.version, digest)
            if is_regraded := not known or known.problems != result.problems:
                files.add_result(digest, stamp.size, result, fingerprint)
        is_skipped = result.status == "skipped"
        last, claims = files.last_at(path), self._stated(path)
        if last and last.digest == digest and not self._is_anothers(last, stamp, claims):
            location, change = last.id, "regraded" if is_regraded else "unchanged"
        else:
            if not is_skipped and (awaited := self.record.expectations.claim_awaited(path)):
                claims.setdefault("manifest", awaited)
            if last:
                claims = self._take_place_of(last, arrival, claims)
            if not is_skipped:
                claims["name"] = self._named(path)
            location = self._moved(arrival, result, claims)
            change = "moved" if location else "changed" if last and not last.gone else "new"
        location = location or files.add_location(digest, stamp.written / 1e9)
        if self._claim(location, claims) and change == "unchanged":
            change = "renamed"
        was_never_read = digest.startswith("-") and not is_skipped
        retry = was_never_read or not TRANSIENT.isdisjoint(result.problems)
        is_news = change != "unchanged" or bool(last and last.gone)
        files.put_at(location, path, str(stamp), retry, is_news)
        self.changes[change] += 1
        return location

    def _named(self, path: str) -> Identity:
        claim, folder = from_name(Path(path)), os.path.dirname(path)
        is_nested = any(folder.startswith(root + os.sep) for root in self.roots)
        return replace(claim, near=SOLE) if is_nested and not claim.person else claim

    def _stated(self, path: str) -> Claims:
        said: dict[Source, Identity | None] = {
            "pattern": self.pattern and from_pattern(Path(path), self.pattern),
            "manifest": self.manifest.get(path),
        }
        return {source: claim for source, claim in said.items() if claim is not None}

    def _latest_claims(self, location: Location) -> Claims:
        return {source: said[-1] for source, said in self.record.files.claims(location.id).items()}

    def _is_anothers(self, old: Location, stamp: Stamp, claims: Claims) -> bool:
        """The same bytes, written anew and listed for someone else, correct nothing."""
        is_anew = Stamp.parse(old.stamp).written != stamp.written
        return bool(old.retired) or (is_anew and _list_two_people(self._latest_claims(old), claims))

    def _take_place_of(self, old: Location, arrival: Arrival, claims: Claims) -> Claims:
        """The rest of a half-copied file is that file. Any other new content is a stranger."""
        files = self.record.files
        files.note_gone(old.id)
        result = files.result(old.digest)
        was_whole = result.status != "skipped" and not with_effect(result.problems, Effect.UNREAD)
        if old.gone or was_whole:
            return claims
        earlier, size = self._latest_claims(old), Stamp.parse(old.stamp).size
        is_finished = (
            old.digest.startswith("-")
            or size == arrival.stamp.size  # Some programs fill a file with zeros first.
            or digest_of(arrival.path, size) == old.digest
        )
        if not is_finished or _list_two_people(earlier, claims):
            return claims
        if not result.frame:  # What has a picture may have been graded by someone.
            files.retire(old.id, "file changed")
        return earlier | claims

    def _moved(self, arrival: Arrival, result: Result, claims: Claims) -> int:
        """The location that this file has left, or 0.

        Under another person's name, it is the same file only if it was not written anew.
        """
        name = os.path.basename(arrival.path)
        found = self.record.files.holding(arrival.digest) if arrival.digest else []
        for old in sorted(found, key=lambda location: not location.path.endswith(name)):
            is_namesake = os.path.basename(old.path) == name
            is_renamed = Stamp.parse(old.stamp).written == arrival.stamp.written
            if not (is_renamed or is_namesake or result.frame) or _is_still_there(old):
                continue
            new = file_under({source: [claim] for source, claim in claims.items()}, None).identity
            was = file_under(self.record.files.claims(old.id), None).identity
            is_same = fold(new.person) in ("", fold(was.person)) and new.eye in ("", was.eye)
            is_overruled = was.source == "manifest" and "manifest" not in claims
            if is_renamed or is_same or is_overruled or not was.person:
                if old.gone and self.changes["gone"]:
                    self.changes["gone"] -= 1
                return old.id
        return 0

    def _claim(self, location: int, claims: Claims) -> bool:
        """Add what is new, and say whether anything was. A vaguer name takes nothing back."""
        history, is_news = self.record.files.claims(location), False
        for source, claim in claims.items():
            old = history[source][-1] if history.get(source) else None
            if old and old.person and not claim.person and source != "manifest":
                continue
            if old and fold(old.person) == fold(claim.person):
                claim = replace(claim, visit=claim.visit or old.visit, eye=claim.eye or old.eye)
            if claim != old:
                self.record.files.add_claim(location, source, claim)
                is_news = True
        return is_news


def _list_two_people(earlier: Claims, later: Claims) -> bool:
    people = {
        fold(claims["manifest"].person) for claims in (earlier, later) if "manifest" in claims
    }
    return len(people - {""}) > 1


def _is_still_there(location: Location) -> bool:
    if location.gone:
        return False
    path = location.path
    return str(stamp_of(path)) == location.stamp or digest_of(path) == location.digest
