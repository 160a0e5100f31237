"""A table that says whose eye each photograph shows."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from funduscope.errors import FunduscopeError
from funduscope.photos import dates
from funduscope.photos.header import Eye
from funduscope.photos.names import EYE_WORDS, fold, is_placeholder
from funduscope.photos.walk import absolute
from funduscope.policy.claims import manifest_scope
from funduscope.policy.facts import Expectation, Identity
from funduscope.storage import printable
from funduscope.tables.file_index import FileIndex
from funduscope.tables.grid import Line, read_grid
from funduscope.tables.headings import Table, find_table, plain

_NUMBER = "(id|no|nr|num|number|code|ref)"
# Patterns of headings without case or punctuation, the likeliest first.
_HEADINGS = {
    "file": "file filepath path imagepath imgpath filename imagefile imagename image img imageid "
    "idcode photo photograph photofile picture datei dateiname fichier archivo name id",
    "person": "person patient subject participant",
    "id": f"(person|patient|subject|participant|pat|pt){_NUMBER} mrn(no|number)? "
    f"(nhs|chi|hospital|chart|(medical)?record|case|client){_NUMBER} pid id2 id",
    "name": "patientname fullname name",
    "family": "surname lastname familyname",
    "given": "firstname forename givenname",
    "birth_date": "dob dateofbirth birthdate birthday born geburtsdatum patientbirthdate",
    "sex": "(patients?)?(sex|gender) sexo sexe sesso geschlecht geslacht",
    "issuer": "issuer issuerofpatientid (screening)?(site|clinic|hospital|centre|center|facility|"
    "practice|institution)(name|id|code)?",
    "accession": "accession accessionnumber accessionno",
    "eye": "eye laterality side lr rl odos auge",
    "visit": "visit visno visitno visitnumber visitid round episode session timepoint",
    "date": "visitdate studydate examdate date screeningdate",
}
HEADINGS = {role: names.split() for role, names in _HEADINGS.items()}
DATED = re.compile(r"date|datum|fecha|exam|taken|captur|acqui|when|day|year|visit|screen")
NOT_OF_THE_VISIT = re.compile(r"birth|dob|born|geb|nais|nac|next|last|prev|due|diagnos|onset")
EYE_CELLS: dict[str, Eye] = {plain(word): eye for word, eye in EYE_WORDS.items()}
EYE_CELLS |= {"lt": "left", "links": "left", "rt": "right", "rechts": "right"}
# A spreadsheet keeps 15 digits of a number, and shows 6 of one that has 12 or more.
LONG_NUMBER, ROUNDED = re.compile(r"\d{12,}"), re.compile(r"\d{6}0{6,}|\d{15}0+")
_SEX_WORDS = {
    "F": "f female woman w weiblich frau mujer femenino femme féminin feminino mulher donna vrouw",
    "M": "m male man männlich mann h hombre varón masculino homme masculin homem uomo maschio",
    "O": "o other d divers",
}
SEXES = {word: sex for sex, words in _SEX_WORDS.items() for word in words.split()}
SAMPLE = 200
UNKNOWN_EYE = {"", "unknown", "na"}


@dataclass
class Manifest:
    identities: dict[str, Identity] = field(default_factory=dict)
    """By path."""
    missing: list[Expectation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should hear of."""


def read_manifest(path: Path, files: Sequence[str] | None, inputs: Sequence[Path]) -> Manifest:
    """Where the `files` are not known beforehand, they are those that its paths lead to."""
    table = find_table(path, read_grid(path), {}, HEADINGS)
    folders = [absolute(folder) for folder in inputs if folder.is_dir()]
    roots = [path.parent, *folders, Path()]
    if files is None:
        names = (line.cells[column] for column in table.columns("file") for line in table.lines)
        places = (place for name in names for place in FileIndex([], roots).places(name))
        files = [str(place) for place in places if os.path.isfile(place)]
    index = FileIndex(map(Path, dict.fromkeys(files)), roots)
    find = partial(index.find_strictly, inputs=folders)
    columns = _columns(table, find)
    manifest, unmatched, unusable = Manifest(), [], []
    for line, identity in _identities(table, columns):
        name, place = line.cells[columns["file"]], f"{path.name} line {line.number}"
        found = list(map(str, find(name))) if name else []
        if len(found) > 1:
            raise FunduscopeError(
                f"{place}: {name!r} could be {found[0]} or {found[1]}. Give its path."
            )
        if found and manifest.identities.setdefault(found[0], identity) != identity:
            raise FunduscopeError(f"{place}: {name!r} was given to another person or eye above.")
        if not found and identity.person:
            awaited = tuple(map(printable, index.places(name))) if name else ()
            manifest.missing.append(Expectation(identity, name, awaited))
        if name and not found:
            unmatched.append(name)
        if identity.unusable_id:
            unusable.append(f"{identity.unusable_id!r} on line {line.number}")
    if unmatched and not manifest.identities:
        raise FunduscopeError(
            f"No name in {path} matches a file to be graded, such as {unmatched[0]!r}."
        )
    if unmatched:
        manifest.notes.append(
            f"Rows of the manifest that match no file: {len(unmatched)}, such as {unmatched[0]!r}."
        )
    if unusable:
        manifest.notes.append(
            f"Rows of the manifest with no usable id: {len(unusable)}, such as {unusable[0]}. "
            "Their photographs clear nobody. If a spreadsheet changed the ids, format the column "
            "as text, enter them again, and run this again."
        )
    return manifest


def _columns(table: Table, find: Callable[[str], list[Path]]) -> dict[str, int]:
    """Which column plays each role. None plays two."""

    def cells(column: int) -> list[str]:
        return [line.cells[column] for line in table.lines if line.cells[column]]

    columns: dict[str, int] = {}

    def matches(column: int) -> int:
        return sum(bool(find(cell)) for cell in cells(column)[:SAMPLE])

    files = sorted(
        table.columns("file") or filter(matches, table.unexplained), key=matches, reverse=True
    )
    for role in HEADINGS:
        candidates = files if role == "file" else table.columns(role)
        if free := [
            candidate
            for candidate in candidates
            if candidate not in columns.values() and cells(candidate)
        ]:
            columns[role] = free[0]
    if "file" not in columns or not {"person", "id"} & set(columns):
        is_headed = table.columns("file") and table.columns("person") + table.columns("id")
        if is_headed:
            raise FunduscopeError(f"{table.path} has no row that gives both a file and a person.")
        raise FunduscopeError(
            f"{table.path} needs the columns file and person, and may have eye and visit. "
            f"{table.listing}"
        )
    # A bare `id` beside `person` may only number the rows.
    if "person" in columns and "id" in columns and plain(table.headings[columns["id"]]) == "id":
        ids = cells(columns["id"])
        if len(set(ids)) == len(ids):
            del columns["id"]
    if "person" not in columns:
        columns["person"] = columns.pop("id")
    elif "id" in columns and not any(re.search(r"\d", text) for text in cells(columns["person"])):
        columns |= {"name": columns["person"], "person": columns["id"]}
        del columns["id"]

    def holds_dates(column: int) -> bool:
        heading, filled = plain(table.headings[column]), cells(column)[:SAMPLE]
        if column in columns.values() or NOT_OF_THE_VISIT.search(heading) or not filled:
            return False
        dated = [text for text in filled if any(dates.readings(text))]
        if DATED.search(heading):
            return bool(dated) or all(re.fullmatch(r"(19|20)\d\d", text) for text in filled)
        return len(dated) == len(filled) and not any(text.isdecimal() for text in filled)

    if "date" not in columns:
        dated = list(filter(holds_dates, range(len(table.headings))))
        if len(dated) > 1 and "visit" not in columns:
            names = " and ".join(repr(table.headings[dated_column]) for dated_column in dated)
            raise FunduscopeError(
                f"{table.path}: {names} all hold dates. Rename the one of the photographs `visit`."
            )
        if len(dated) == 1:
            columns["date"] = dated[0]
    return columns


def _identities(table: Table, columns: dict[str, int]) -> Iterator[tuple[Line, Identity]]:
    def cell(line: Line, role: str) -> str:
        return " ".join(line.cells[columns[role]].split()) if role in columns else ""

    days = {
        role: dates.settle_dates(cell(line, role) for line in table.lines)
        for role in ("visit", "date", "birth_date")
    }
    numbers = set(filter(LONG_NUMBER.fullmatch, (cell(line, "person") for line in table.lines)))
    rounded = numbers if all(map(ROUNDED.fullmatch, numbers)) else set()
    heading = plain(table.headings[columns["sex"]]) if "sex" in columns else ""
    sexes = _sexes(heading, (cell(line, "sex") for line in table.lines))
    above = ""
    other_ids: dict[str, str] = {}
    for line in table.lines:
        place = f"{table.path.name} line {line.number}"
        eye = plain(cell(line, "eye"))
        if eye not in EYE_CELLS and eye not in UNKNOWN_EYE:
            raise FunduscopeError(
                f"{place}: the eye {cell(line, 'eye')!r} is not left, right, L, R, OS or OD."
            )
        visit, day = (_stated(days[role][cell(line, role)]) for role in ("visit", "date"))
        # A date says more than a visit's number, unless the `visit` column holds dates itself.
        label = visit if dates.sure_date(visit) else day or visit
        identity = Identity(visit=label, eye=EYE_CELLS.get(eye, ""))
        person = re.sub(r"^'(?=\d)", "", cell(line, "person"))
        person = re.sub(r"^(\d+)\.0$", r"\1", person)
        if is_placeholder(person) or person in rounded:
            # Cells that were merged come out of a CSV file blank, but that is only a suspicion.
            yield line, replace(identity, unusable_id=person, near="" if person else above)
            continue
        other = cell(line, "id")
        if other and other_ids.setdefault(fold(person), other) != other:
            raise FunduscopeError(
                f"{place}: {person!r} has {table.headings[columns['id']]} {other!r} here, and "
                f"{other_ids[fold(person)]!r} above. Keep only the column that tells people apart."
            )
        family, given = cell(line, "family"), cell(line, "given")
        identity = replace(
            identity,
            person=person,
            name=_stated(cell(line, "name")) or f"{family}^{given}".rstrip("^"),
            birth_date=_stated(days["birth_date"][cell(line, "birth_date")]),
            sex=sexes.get(plain(cell(line, "sex")), ""),
            issuer=cell(line, "issuer"),
            accession=cell(line, "accession"),
        )
        above = person
        yield line, replace(identity, scope=manifest_scope(identity))


def _sexes(heading: str, cells: Iterable[str]) -> dict[str, str]:
    """In Spanish and Portuguese, M is a woman beside H or V, and a man beside F."""
    words = set(map(plain, cells))
    if words & {"h", "v"} and "m" in words and "f" not in words:
        return SEXES | {"m": "F", "v": "M"}
    is_open = (heading == "sexo" or words & {"hombre", "varón", "homem"}) and "f" not in words
    return SEXES | {"m": ""} if is_open else SEXES


def _stated(cell: str) -> str:
    return "" if is_placeholder(cell) and not re.search(r"\d", cell) else cell
