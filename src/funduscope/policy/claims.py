"""What each source claims about a photograph, and where that files it."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from funduscope.errors import FunduscopeError
from funduscope.photos import names
from funduscope.photos.dates import settle_dates
from funduscope.photos.header import Eye, Header
from funduscope.policy.details import DETAILS, merged_details
from funduscope.policy.facts import Filing, Identity, Source
from funduscope.policy.reviews import Correction, Review
from funduscope.storage import printable

# How the scopes begin of ids that hold everywhere. `PARTED` is for one that a reviewer set apart.
DICOM, MANIFEST, TYPED, PARTED = "dicom:", "manifest:", "reviewer:", "parted:"
# A photograph must be filed somewhere, even while its sources disagree.
FILED_BY: tuple[Source, ...] = ("manifest", "header", "pattern", "name", "clock", "folder")
History = Mapping[Source, Sequence[Identity]]
"""What each source has said of one file, oldest first."""
_NO_PERSON = {"person": "", "unusable_id": "", **dict.fromkeys(DETAILS, "")}


def is_local(scope: str) -> bool:
    """Whether the id holds in one folder alone."""
    return bool(scope) and not scope.startswith((DICOM, MANIFEST, TYPED))


def same_id(person: str, other: str) -> bool:
    return bool(person) and (person == other or names.fold(person) == names.fold(other))


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern, re.I)
    except re.error as error:
        raise FunduscopeError(f"--pattern is not a regular expression: {error}") from error
    groups = set(compiled.groupindex)
    if not groups or groups - {"person", "eye", "visit"}:
        raise FunduscopeError(
            "--pattern needs groups named person, eye or visit, "
            r"such as '(?P<person>\d+)-(?P<eye>OD|OS)'."
        )
    return compiled


def from_name(path: Path) -> Identity:
    named = names.from_name(path)
    return Identity(
        named.person, named.folder, named.visit, named.eye, folder_day=names.folder_day(path)
    )


def from_pattern(path: Path, pattern: re.Pattern[str]) -> Identity | None:
    """Search the file's name or, if the pattern holds a slash, its whole path."""
    whole_path = "/" in pattern.pattern.replace("[^/]", "")
    match = pattern.search(printable(path.as_posix() if whole_path else path.name))
    if match is None:
        return None
    groups = match.groupdict(default="")
    person, visit = groups.get("person", ""), groups.get("visit", "")
    eye = names.EYE_WORDS.get(groups.get("eye", "").lower(), "")
    visit = settle_dates([visit])[visit]
    if names.is_placeholder(person) and person != "0":
        return Identity(visit=visit, eye=eye)
    above = match.string[: match.start("person")].rpartition("/")[0]
    return Identity(person, printable(Path(above) if whole_path else path.parent), visit, eye)


def from_header(header: Header) -> Identity:
    person = "" if names.is_placeholder(header.person) else header.person
    details = {field: getattr(header, field) for field in DETAILS}
    return Identity(person, DICOM + header.scope, header.visit, header.eye, **details)


def manifest_scope(identity: Identity) -> str:
    """Visits' keys follow from this, so it must never change."""
    name = " ".join(sorted(re.findall(r"\w+", names.fold(identity.name))))
    traits = names.fold(identity.issuer), name, identity.birth_date
    return MANIFEST + hashlib.sha256(repr(traits).encode()).hexdigest()[:8] if any(traits) else ""


def file_under(
    history: History, header: Header | None, corrections: Iterable[Review[Correction]] = ()
) -> Filing:
    claims = _latest_claims(history, header)
    listed = [claim for claim in history.get("manifest", ()) if claim.person]
    ranked = [claims[source] for source in FILED_BY if source in claims]
    # A row that has lost its id leaves the photograph where it was, and in doubt.
    candidates = [replace(claim, source="manifest") for claim in listed[-1:]] + [
        claim
        for claim in ranked
        # Nor is such a row a reason to believe the file's name instead.
        if claim.person and (claim.source == "header" or "manifest" not in claims)
    ]
    chosen = next(iter(candidates), Identity())
    ever = [claim for said in history.values() for claim in said] + ranked
    if chosen.source in ("pattern", "name"):
        # A file that was moved keeps the scope that it had, and so stays with the other eye.
        oldest = next(c for c in history[chosen.source] if same_id(c.person, chosen.person))
        chosen = replace(oldest, source=chosen.source)
    dated = next((claim for claim in ranked if claim.visit), Identity())
    row, name = claims.get("manifest", Identity()), claims.get("name", Identity())
    identity = Identity(
        person=chosen.person,
        scope=chosen.scope,
        visit=dated.visit,
        eye=_eye(claims),
        unusable_id="" if chosen.person else row.unusable_id,
        near="" if chosen.person else row.near or name.near,
        source=chosen.source,
        **merged_details([c for c in (chosen, *ranked) if same_id(c.person, chosen.person)]),
    )
    former = {names.fold(claim.person) for claim in history.get(chosen.source or "name", ())}
    scopes = {claim.scope for claim in ever if same_id(claim.person, chosen.person)}
    filing = Filing(
        identity,
        tuple(ranked),
        former=tuple(sorted(former - {"", names.fold(chosen.person)})),
        other_scopes=tuple(sorted(scopes - {chosen.scope})),
        visit_source=dated.source,
        has_lost_its_rival="forgetting" in history,
    )
    for correction in corrections:
        if not correction.undone:
            filing = _corrected(filing, correction.said)
        elif correction.said.dropped:
            filing = replace(_corrected(filing, correction.said), discarded=True)
    return filing


def shared_by_copies(filings: Mapping[int, Filing]) -> dict[int, Filing]:
    """Of files with one content, a nameless copy is whose the others are. So is an unlisted one."""
    known = [f for f in filings.values() if f.identity.person and f.identity.source != "reviewer"]
    if not known:
        return {}
    best = min(known, key=lambda filing: FILED_BY.index(filing.identity.source or "name"))
    shared = {}
    for number, own in filings.items():
        who = own.identity
        is_nameless = who.source is None and not who.unusable_id
        is_unlisted = who.source in ("name", "pattern") and best.identity.source == "manifest"
        if is_nameless or is_unlisted:
            identity = replace(best.identity, eye=who.eye or best.identity.eye)
            claims = tuple(claim for claim in own.claims if claim.source != "manifest")
            shared[number] = replace(
                own, identity=identity, claims=claims, visit_source=best.visit_source
            )
    return shared


def _latest_claims(history: History, header: Header | None) -> dict[Source, Identity]:
    claims = {source: said[-1] for source, said in history.items() if said}
    if header and header.is_dicom:
        claims["header"] = from_header(header)
    if header and header.taken:
        claims["clock"] = Identity(visit=header.taken[:10])
    # Where it first lay. An archive's folder may be named for the day of the archiving.
    if day := next((claim.folder_day for claim in history.get("name", ())), ""):
        claims["folder"] = Identity(visit=day)
    if "pattern" in claims and "name" in claims:
        # A pattern is given where the usual reading of a name is wrong.
        claims["name"] = Identity(visit="" if claims["pattern"].visit else claims["name"].visit)
    return {source: replace(claim, source=source) for source, claim in claims.items()}


def _eye(claims: Mapping[Source, Identity]) -> Eye:
    listed, header = claims.get("manifest", Identity()).eye, claims.get("header")
    named = claims.get("pattern", claims.get("name", Identity())).eye
    if header is None:
        return listed or named
    if listed:
        return listed if header.eye in ("", listed) else ""
    return header.eye if named in ("", header.eye) else ""


def _corrected(filing: Filing, correction: Correction) -> Filing:
    """A reviewer outranks every source, whose claims on that point then no longer count."""

    def overruling(filing: Filing, **blanks: str) -> Filing:
        return replace(filing, claims=tuple(replace(claim, **blanks) for claim in filing.claims))

    if correction.person is not None:
        identity, scope = filing.identity, correction.scope
        is_kept = same_id(correction.person, identity.person)
        if is_kept and (scope is None or scope.startswith(PARTED)):
            identity = replace(identity, scope=identity.scope if scope is None else scope)
        else:
            scope = TYPED if scope is None else scope
            identity = Identity(correction.person.strip(), scope, identity.visit, identity.eye)
        filing = replace(
            overruling(filing, **_NO_PERSON),
            identity=replace(identity, source="reviewer"),
            former=(),
            has_lost_its_rival=False,
            other_scopes=filing.other_scopes if correction.scope is None and is_kept else (),
        )
    if correction.visit is not None:
        visit = settle_dates([correction.visit])[correction.visit]
        filing = replace(
            overruling(filing, visit=""),
            identity=replace(filing.identity, visit=visit),
            visit_source="reviewer",
            beside=correction.beside,
        )
    if correction.eye is not None:
        identity = replace(filing.identity, eye=correction.eye)
        filing = replace(overruling(filing, eye=""), identity=identity, eye_confirmed=True)
    return filing
