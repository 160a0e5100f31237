"""Sort a person's photographs into visits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from funduscope.photos.dates import sure_date
from funduscope.photos.names import name_key
from funduscope.policy.details import merged_details
from funduscope.policy.facts import Expectation, Identity, Photograph, short_digest
from funduscope.policy.people import Person, are_two_people, identities_of
from funduscope.storage import printable

# Undated files that were written further apart than this are not from one sitting.
SITTING_SECONDS = 12 * 3600


@dataclass(frozen=True)
class Sitting:
    """A visit, before its doubts and reviews are added."""

    key: str
    title: str
    identity: Identity
    files: Sequence[Photograph]
    missing: Sequence[Expectation] = ()
    undated: tuple[int, ...] = ()
    """The photographs that are here only because they were written along with the others."""

    @property
    def photographs(self) -> list[Photograph]:
        return [file for file in self.files if file.counts]

    @property
    def written(self) -> float:
        return min((file.written for file in self.files), default=0)

    @property
    def order(self) -> tuple[str, int]:
        """The best guess at its day, and its number if it has one."""
        label = self.identity.visit
        taken = min(filter(None, (file.taken[:10] for file in self.files)), default="")
        written = date.fromtimestamp(self.written).isoformat() if self.files else "9999"
        number = int(label) if label.isdecimal() and len(label) < 5 else 0
        return sure_date(label[:10]) or taken or written, number


def alone(file: Photograph) -> Sitting:
    """For a file of nobody known, or one that is retired."""
    return Sitting(
        short_digest(file.handle, file.digest), "", Identity(visit=file.identity.visit), [file]
    )


def is_met(expectation: Expectation, files: Sequence[Photograph]) -> bool:
    listed, name = expectation.identity, name_key(expectation.file)
    return any(
        listed.visit in ("", file.identity.visit)
        and (not name or name_key(printable(file.path.name)) == name)
        and (not name or file.identity.source in ("manifest", "reviewer", "header"))
        and not are_two_people(listed, file.identity)
        for file in files
    )


def sittings_of(person: Person, originals: Mapping[int, Photograph]) -> list[Sitting]:
    visits, undated = _by_label(person.files, originals)
    missing = defaultdict(list)
    for row in person.expected:
        missing[row.identity.visit or (max(visits, default="") if row.file else "")].append(row)
    who, sittings = person.identity, []
    for label in sorted({*visits, *missing}):
        files = sorted(visits.get(label, []), key=lambda file: file.id)
        own = identities_of(files, missing[label])
        # A name may change between visits, but its first spelling stays for as long as it fits.
        is_changed = are_two_people(who, Identity(**merged_details(own)))
        details = merged_details([*own, who] if is_changed else [who])
        details["accession"] = merged_details(own)["accession"]
        sittings.append(
            Sitting(
                short_digest(str((who.person, who.scope)), label),
                person.title,
                Identity(who.person, who.scope, label, **details),
                files,
                missing[label],
                tuple(file.id for file in files if file.id in undated),
            )
        )
    return sittings


def _by_label(
    files: Sequence[Photograph], originals: Mapping[int, Photograph]
) -> tuple[dict[str, list[Photograph]], set[int]]:
    """Also returns `Sitting.undated` of them all."""
    anchors = {file.id for file in files if file.filing.beside is None}
    free = [file for file in files if file.filing.beside not in anchors]
    dated = [file for file in free if file.identity.visit]
    visits: dict[str, list[Photograph]] = defaultdict(list)
    for file in dated:
        visits[file.identity.visit].append(file)

    def written(file: Photograph) -> float:
        """A copy that was made later is still as old as its original."""
        return originals[file.id].written

    label, last, undated = "", None, set()
    for file in sorted((file for file in free if not file.identity.visit), key=written):
        moment = written(file)
        nearest = min(dated, key=lambda other: abs(other.written - moment), default=None)
        if nearest and abs(nearest.written - moment) <= SITTING_SECONDS:
            visits[nearest.identity.visit].append(file)
            undated.add(file.id)
            continue
        if last is not None and moment - last > SITTING_SECONDS:
            label = f"{date.fromtimestamp(moment)} (file date)"
        visits[label].append(file)
        last = moment

    labels = {file.id: label for label, members in visits.items() for file in members}
    for file in files:
        if file.filing.beside in anchors:
            visits[labels[file.filing.beside or 0]].append(file)
    return visits, undated
