"""How a visit finds the photographs of other people that bear on it: they share a tag."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Literal, NamedTuple

from funduscope.photos.names import fold, possible_ids
from funduscope.policy.claims import is_local, same_id
from funduscope.policy.facts import Identity, Photograph
from funduscope.storage import printable

Role = Literal["filed", "alias", "stray", "picture", "doubt"]
# For each role, those of other people's tags that it must know of.
WATCHES: dict[Role, tuple[Role, ...]] = {
    "filed": ("alias", "stray"),
    "alias": ("alias", "filed"),
    "picture": ("picture",),
    "stray": (),
    "doubt": (),
}
# In place of an id: the folder's one person, if it holds only one.
SOLE = "*"


class Tag(NamedTuple):
    text: str
    role: Role


class Neighbour(NamedTuple):
    """A photograph that bears a tag."""

    person_key: str
    photograph: int
    visit: str
    written: float


Neighbours = Callable[[Tag], Sequence[Neighbour]]
"""Other people's photographs with a tag. Of any role but `stray`, only the first few."""
# An id that so many other people bear is a camera's default, and one doubt for them all.
CROWD = 2


def is_sole(tag: Tag) -> bool:
    return tag.text.endswith(f"|{SOLE}")


def own_tags(photograph: Photograph) -> set[Tag]:
    tags = {*place_tags(photograph), *(tag for tag, _ in id_tags(photograph))}
    if photograph.identity.person and photograph.result.status == "graded":
        tags.add(picture_tag(photograph))
    return tags


def picture_tag(photograph: Photograph) -> Tag:
    return Tag(f"picture|{photograph.look}", "picture")


def place_tags(photograph: Photograph) -> list[Tag]:
    """Where a stray file of this person would point."""
    who, folder = photograph.identity, printable(photograph.path.parent)
    if not who.person:
        return []
    named = (claim.person for claim in photograph.filing.claims if claim.source == "name")
    ids = sorted({fold(who.person), SOLE, *map(fold, named)} - {""})
    return [
        Tag(text, "filed") for text in (f"was|{fold(who.person)}", *(f"{folder}|{i}" for i in ids))
    ]


def id_tags(photograph: Photograph) -> Iterator[tuple[Tag, Identity]]:
    """Each id that its sources give. Any that it is not filed under is an alias."""
    who = photograph.identity
    if not who.person:
        return
    # A camera may number its files afresh each day.
    day = who.visit or date.fromtimestamp(photograph.written)
    place = f"name|{printable(photograph.path.parent)}|{day}"
    yield Tag(f"{place}|{fold(who.person)}", "filed"), who
    if not is_local(who.scope):
        yield Tag(f"id|{fold(who.person)}", "filed"), who
    for claim in photograph.filing.claims:
        if claim.person and not same_id(claim.person, who.person):
            within = place if claim.source in ("name", "pattern") else "id"
            yield Tag(f"{within}|{fold(claim.person)}", "alias"), claim


def stray_tags(photograph: Photograph, is_grave: bool) -> set[Tag]:
    """Whose else a photograph that is not cleared may be. `is_grave`: it is unread or alarming."""
    path, who = photograph.path, photograph.identity
    folder = printable(path.parent)
    texts = {f"was|{person}" for person in photograph.filing.former}
    if is_grave and who.source == "name":  # Person 56_2 may be a second file of person 56.
        own = fold(who.person)
        texts |= {f"{folder}|{i}" for i in (own, *filter(own.startswith, possible_ids(path)))}
    elif is_grave and who.source is None:
        ids = {*possible_ids(path), fold(printable(path.parent.name)), fold(who.near)} - {""}
        above = path.parent.parent
        texts |= {f"{printable(above)}|{fold(printable(above.name))}"}
        texts |= {f"{folder}|{person}" for person in ids}
    return {Tag(text, "stray") for text in texts}
