"""Whether what two sources say of a person can be true of one."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from funduscope.photos import dates
from funduscope.photos.names import fold, is_placeholder
from funduscope.policy.facts import Identity

DETAILS = ("name", "birth_date", "sex", "issuer", "accession")
DETAIL_WORDS = {"name": "name", "birth_date": "date of birth", "sex": "sex", "issuer": "clinic"}
# Unicode does not take these apart into a letter and an accent.
_PLAIN_LETTERS = str.maketrans("øłđðı", "olddi") | str.maketrans({"æ": "ae", "œ": "oe", "þ": "th"})


def merged_details(identities: Sequence[Identity]) -> dict[str, Any]:
    """Each from the first identity that has it."""
    return {
        field: next(filter(None, (getattr(identity, field) for identity in identities)), "")
        for field in DETAILS
    }


def contradictions(first: Identity, second: Identity) -> list[str]:
    """The details on which they disagree. What either leaves out is no contradiction."""
    agrees = {
        "name": names_agree(first.name, second.name),
        "birth_date": _days_agree(first.birth_date, second.birth_date),
        "sex": {first.sex, second.sex} != {"M", "F"},
        "issuer": names_agree(first.issuer, second.issuer, exactly=True),
    }
    return [field for field, does in agrees.items() if not does]


def names_agree(first: str, second: str, exactly: bool = False) -> bool:
    """Accents, case and order do not count. Nor do initials or a lost word, unless `exactly`."""
    if not first or not second or first == second:
        return True
    if exactly:
        return sorted(_words(first)) == sorted(_words(second))
    if is_placeholder(first) or is_placeholder(second):
        return True
    # DICOM gives a name in up to three scripts.
    return any(
        _words_agree(_words(one), _words(other))
        for one in filter(None, first.split("="))
        for other in filter(None, second.split("="))
    )


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", fold(name)).translate(_PLAIN_LETTERS)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    plain = re.sub(r"(?<=[aou])e|['\u2019]", "", plain)  # Müller is also spelt Mueller.
    return tuple(re.findall(r"[^\W_]+", plain))


def _words_agree(first: Sequence[str], second: Sequence[str]) -> bool:
    fewer, more = sorted([list(first), list(second)], key=len)
    if sorted("".join(fewer)) == sorted("".join(more)) and len(fewer) != len(more):
        return True  # Anne-Marie and Annemarie.
    for word in sorted(fewer, key=len, reverse=True):
        twins = [other for other in more if other == word] or [
            other for other in more if other[0] == word[0] and 1 in (len(other), len(word))
        ]
        if not twins:
            return False
        more.remove(twins[0])
    return True


def _days_agree(first: str, second: str) -> bool:
    if not first or not second or first == second:
        return True
    return bool(set(dates.readings(first)) & set(dates.readings(second)) - {""})
