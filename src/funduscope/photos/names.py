"""What a file's name says about whose eye it shows."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from funduscope.photos import dates
from funduscope.photos.header import Eye
from funduscope.photos.read import SUFFIXES, stands_for
from funduscope.storage import printable

EYE_WORDS: dict[str, Eye] = {
    **dict.fromkeys(("left", "l", "os", "le", "left eye", "lefteye"), "left"),
    **dict.fromkeys(("right", "r", "od", "re", "right eye", "righteye"), "right"),
}
_EYE = r"(?P<eye>(?:left|right)(?:[_ -]?eye)?|od|os|le|re|l|r)"
_EYE_ALONE = re.compile(rf"(?<![^\W_]){_EYE}(?![^\W\d_])", re.I)
_EYE_JOINED = re.compile(rf"(?<=\d){_EYE}(?=\d?(?![^\W_]))", re.I)
_AREDS = re.compile(r"(?P<person>\d+)_(?P<visit>\d+)_(?P<eye>[LR]E)_F\w+", re.I)
_COPY = re.compile(r"^copy( \(\d+\))? of |( - | |_)(copy|kopie|copie|copia)( ?\d+)?$", re.I)
_COPY_NUMBER = re.compile(r" ?\((\d{1,3})\)$")
_FIELD = (
    r"colou?r|cfp|fundus|retina|macular?|mac|dis[ck]|nasal|temporal|central|superior|inferior|"
    r"anterior|red[_ -]?free|retake|eye|(?:field|f)[_ -]?\d"
)
_FIELDS_LAST = re.compile(rf"(?:(?:^|[_ .-]+)(?:{_FIELD}))+$", re.I)
_FIELDS_ONLY = re.compile(rf"(?:{_FIELD}|[\W_]|\d\d?(?!\d))*", re.I)
_SEPARATORS = "_ .-,([)]"
# Cameras and exports number their files after such words, and begin again each day.
_COUNTER = re.compile(
    r"(image|img|im|dsc[nf]?|dcim|mvimg|pxl|photo|foto|bild|imagen?|pic|picture|capture|scan|"
    r"shot|snap|snapshot|screenshot|frame|file|export|untitled|copy|fundus|retina|eye|cfp|"
    r"whatsapp image|cam|camera|series|field)s?[\W_]*[\d\W_]*",
    re.I,
)
_GROUP_FOLDER = re.compile(
    r"(batch|day|week|month|clinic|site|room|set|part|folder|new folder|run|visit|session|inbox|"
    r"in|upload|data|disk|usb|card|backup|archive|grade|class|level|tmp|temp)s?[\W_]*\d.*"
    r"|\d{3}[a-z_]{5}|(19|20)\d\d[-_.][01]\d|20[0-3]\d",
    re.I,
)
_PLACEHOLDER = re.compile(
    r"(un?known|unk|unbekannt|inconnu|desconocido|unidentified|unassigned|unnamed|unspecified|"
    r"anon|anonym(ous|i[sz]ed)?|none|nil|null|nan|na|nk|nd|noid|noname|nomrn|missing|blank|empty|"
    r"not(known|given|available|recorded|provided|stated|applicable|found)|tb[acd]|pending|"
    r"removed|redacted|deidentified|default|dummy|test|demo|temp|new|walkin|emergency|guest|"
    r"johndoe|janedoe|undefined|true|false|ditto|same|patient|id)(patient|person|id)?"
    r"|[0x]*|9{5,}"
)
# What a spreadsheet makes of an id: a rounded number, a date, or an error.
_MANGLED = re.compile(
    r"[+-]?\d([.,]\d+)?e[+-]\d+|\d[.,]\d+e\d+|#[A-Z/0]+[!?]|-1"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?-(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)",
    re.I,
)


class Named(NamedTuple):
    person: str = ""
    folder: str = ""
    """Where the id holds."""
    visit: str = ""
    eye: Eye = ""
    counter: str = ""
    """Such as `Image1`: it pairs two eyes of a dataset, but is nobody's id in a clinic."""


def is_placeholder(person: str) -> bool:
    """Whether many people may have been given this id."""
    squeezed = re.sub(r"[\W_]", "", person.casefold())
    return bool(_PLACEHOLDER.fullmatch(squeezed) or _MANGLED.fullmatch(person))


def fold(person: str) -> str:
    """The form in which ids and names are compared."""
    return " ".join(unicodedata.normalize("NFKC", person).casefold().split())


def name_key(written: str) -> str:
    """A file's name, whatever its folder, letter case and extension."""
    name = fold(written.replace("\\", "/").rpartition("/")[2])
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


def from_name(path: Path) -> Named:
    stem, folder = _bare_stem(path), printable(path.parent)
    if match := _AREDS.fullmatch(stem):
        return Named(match["person"], folder, match["visit"], EYE_WORDS[match["eye"].lower()])
    stem, visit = _without_date(stem)
    found = list(_EYE_ALONE.finditer(stem)) or list(_EYE_JOINED.finditer(stem))
    # A lone letter may be an initial, or part of the id.
    found = [word for word in found if len(word["eye"]) > 1] or found
    found = [word for word in found if word.end() > 1] or found
    if not found:
        return Named(visit=visit)
    eyes = {EYE_WORDS[re.sub(r"[_ -]", "", word["eye"].lower())] for word in found}
    eye = eyes.pop() if len(eyes) == 1 else ""
    marker = next((word for word in found if word.start()), found[0])
    before = _FIELDS_LAST.sub("", stem[: marker.start()].strip(_SEPARATORS))
    if not before and _FIELDS_ONLY.fullmatch(stem[marker.end() :]):
        return _from_folder(path.parent, visit, eye)
    if re.match(r"[^\W\d]{4}", before) and re.search(r"\d{3}", stem[marker.end() :]):
        return Named(visit=visit, eye=eye)  # In Topcon3_R_9001, either number could be the id.
    if not _is_id(before):
        is_counter = _COUNTER.fullmatch(before) and re.search(r"\d", before)
        return Named(visit=visit, eye=eye, counter=before if is_counter else "")
    return Named(before, folder, visit, eye)


def possible_ids(path: Path) -> set[str]:
    """The ids that a name might begin with or hold, where it does not follow a known form."""
    stem = _without_date(_bare_stem(path))[0].strip(_SEPARATORS)
    if _COUNTER.fullmatch(stem):
        return set()
    words = list(re.finditer(r"[^\W_]+", stem))[:8]
    # A lone digit further on usually counts fields, unless it is all that follows the eye.
    shortest = 1 if len(words) == 2 and words[0][0].lower() in EYE_WORDS else 2
    found = {stem[: word.end()] for word in words} | {w[0] for w in words if len(w[0]) >= shortest}
    if not re.fullmatch(r"[0-9a-f]{10,}", stem):  # A random name may begin with any digit.
        found.update(re.findall(r"^\D*\d+", stem))
    return {fold(candidate) for candidate in found if _is_id(candidate)}


def folder_day(path: Path) -> str:
    """The date that a file's folder has for its name, if it has."""
    rest, day = _without_date(printable(path.parent.name))
    return "" if rest else day


def _bare_stem(path: Path) -> str:
    path = stands_for(path) or path
    stem = unicodedata.normalize("NFC", printable(path.stem if path.suffix else path.name))
    return _COPY.sub("", _COPY_NUMBER.sub("", stem))


def _without_date(stem: str) -> tuple[str, str]:
    for match in reversed(list(dates.IN_NAME.finditer(stem))):
        written = stem[match.start() : match.start("time") if match["time"] else match.end()]
        # An earlier one is a date of birth, and part of the id.
        if max(dates.readings(written)) >= "2000":
            before, after = stem[: match.start()].rstrip("_ .-"), stem[match.end() :].lstrip("_ .-")
            day = dates.settle_dates([written])[written]
            if not before and not match["time"] and re.match(r"0\d\d?(?!\d)", after):
                return stem, day  # The day's first person is 001 every day.
            return "_".join(filter(None, [before, after])), day
    return stem, ""


def _from_folder(folder: Path, visit: str, eye: Eye) -> Named:
    """For 9001/right.jpg, and for 9001/2025-01-02/right.jpg."""
    person, day = _without_date(printable(folder.name))
    if day and not person:
        folder = folder.parent
        person = printable(folder.name)
    if not _is_id(person) or _GROUP_FOLDER.fullmatch(person):
        return Named(visit=visit, eye=eye)
    return Named(person, printable(folder.parent), visit or day, eye)


def _is_id(text: str) -> bool:
    """A word, a date or a camera's counter is shared by many people."""
    is_date = dates.IN_NAME.fullmatch(text) and any(dates.readings(text))
    shared = is_date or _COUNTER.fullmatch(text)
    return bool(re.search(r"\d", text)) and not shared and (text == "0" or not is_placeholder(text))
