"""Remove a person from a results folder, and every trace of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from funduscope.errors import FunduscopeError
from funduscope.exports.export import KEY, write_key
from funduscope.photos.names import fold
from funduscope.photos.walk import absolute
from funduscope.policy.claims import from_header, is_local, same_id
from funduscope.policy.details import DETAILS
from funduscope.policy.facts import Identity, Photograph, person_key
from funduscope.policy.people import identities_of
from funduscope.policy.visit import Visit
from funduscope.record.store import Record
from funduscope.screening.folder import OUTDATED_REPORT, REPORT, refresh
from funduscope.storage import SCRATCH_FILES, digest_of, exclusive, printable

# The record's own copies of files that were dropped on the review page or sent to it.
OWN_FOLDERS = ("dropped", "received")


class Forgotten(NamedTuple):
    visits: int = 0
    photographs: int = 0
    originals: Sequence[Path] = ()
    """The user's own files, which are left alone."""


def forget_person(folder: Path, person: str) -> tuple[Forgotten, list[Path]]:
    """`person` is as people.csv gives it or, for nobody known, the file.

    Also returns the tables that the user edited or holds open, which are left as they are.
    """
    with Record(folder) as record, exclusive(folder):
        was_interrupted = record.eraser.is_unfinished
        with record.writing():
            forgotten = _Forgetting(record, person).run()
        if not (forgotten or was_interrupted):
            raise FunduscopeError(f"{folder} holds nobody with the id {person!r}.")
        _rewrite_files(record)
        record.eraser.finish()
    held = [folder / path.name.replace(".latest", "") for path in folder.glob("*.latest.csv")]
    return forgotten or Forgotten(), sorted([*held, *folder.glob("*.edited-*.csv")])


def _rewrite_files(record: Record) -> None:
    folder = record.folder
    # What a killed run left half written may name the person too.
    for path in [folder / OUTDATED_REPORT, *folder.glob(SCRATCH_FILES)]:
        path.unlink(missing_ok=True)
    if (folder / KEY).exists():
        write_key(record)
    refresh(record, report=(folder / REPORT).exists())
    for name in OWN_FOLDERS:  # A folder may bear their name.
        for inner in sorted((folder / name).glob("*/**/"), reverse=True):
            with suppress(OSError):  # It is not empty.
                inner.rmdir()


class _Forgetting:
    def __init__(self, record: Record, wanted: str) -> None:
        self.record, self.eraser = record, record.eraser
        self.visits = _visits_of(record, wanted)
        self.person = self.visits[0].identity.person if self.visits else wanted
        own = {visit.key for visit in self.visits}
        self.namesakes = [v for v in record.visits_by_id(self.person) if v.key not in own]
        identities = [i for v in self.visits for i in identities_of(v.files, v.particulars.missing)]
        self.scopes = {identity.scope for identity in identities}
        self.names = [_words(identity.name) for identity in identities if identity.name]

    def run(self) -> Forgotten | None:
        """None if the record does not know them."""
        files = [file for visit in self.visits for file in visit.files]
        if self.person:
            files += self._nobodys_files_of_theirs(files)
        ids = {file.id for file in files}
        mentioning = self.eraser.mentioning(self.person) if self.person else []
        misfiled = [f for f in mentioning if f.id not in ids and self._was_theirs(f)]
        aliased = [f for f in misfiled if any(map(self._is_theirs, f.filing.claims))]
        if aliased and not self.visits:
            raise FunduscopeError(
                f"{self.person!r} is filed as {aliased[0].identity.person!r}. Give that id."
            )
        if not (self.visits or files or misfiled):
            return None
        for rival in self.eraser.rivals_of(files, person_key(self.person)):
            self.record.files.add_claim(rival, "forgetting", Identity())
        # Before the commit: a kill then leaves a person to forget again, not pictures of nobody.
        originals = [file.path for file in files if self._remove_own_copy(file)]
        for digest in self.eraser.delete(files, [visit.key for visit in self.visits]):
            self.record.pictures.remove(digest)
        for file in misfiled:
            self._unname(file)
        self.record.recompute()
        if self.person:
            self.eraser.delete_mentions(
                self.person, self._is_theirs, [v.key for v in self.namesakes]
            )
        self.eraser.delete_orphaned_reviews()
        return Forgotten(len(self.visits), len(files), originals)

    def _is_theirs(self, claim: Identity) -> bool:
        may_be_anothers = self.namesakes or (self.visits and is_local(claim.scope))
        is_in_scope = claim.scope in self.scopes or not may_be_anothers
        return same_id(claim.person, self.person) and is_in_scope

    def _was_theirs(self, file: Photograph) -> bool:
        claims = [claim for said in self.record.files.claims(file.id).values() for claim in said]
        if file.header:
            claims.append(from_header(file.header))
        return not same_id(file.identity.person, self.person) and any(map(self._is_theirs, claims))

    def _nobodys_files_of_theirs(self, own: Sequence[Photograph]) -> Iterator[Photograph]:
        """Those that no longer count, and those beside theirs that bear their id or name."""
        folders, ids = {file.path.parent for file in own}, [file.id for file in own]
        for file in self.eraser.of_nobody():
            if file.identity.person:
                if self._is_theirs(file.identity):
                    yield file
            elif beside := next((f for f in folders if f in file.path.parents), None):
                is_their_folder = self._names_them(beside.name) or (
                    _inside_own_folder(beside) and not file.counts
                )
                if self._names_them(file.path.stem) or (
                    is_their_folder and not self.eraser.holds_others_under(str(beside), ids)
                ):
                    yield file

    def _names_them(self, name: str) -> bool:
        """A short number may be anything, unless the name begins with it."""
        words, person = _words(printable(name)), _words(self.person)
        places = range(len(words)) if len(self.person) > 3 else [0]
        has_id = any(words[place : place + len(person)] == person for place in places)
        return has_id or any(set(theirs[:2]) <= set(words) for theirs in self.names)

    def _unname(self, file: Photograph) -> None:
        """A photograph that was once filed as theirs stays with the person who has it now."""
        header, path = file.header, str(file.path)
        is_in_header = bool(header and self._is_theirs(from_header(header)))
        if header and is_in_header:
            header = replace(header, person="", study_id="", **dict.fromkeys(DETAILS, ""))
        is_in_path = any(map(self._names_them, (file.path.stem, *file.path.parts[-3:-1])))
        if is_in_header or is_in_path:
            self._remove_own_copy(file)
        if is_in_path:
            path = f"photograph-{file.id}"
        self.eraser.unname(file, self._is_theirs, header, path)

    def _remove_own_copy(self, file: Photograph) -> bool:
        """Returns whether a file of the user's is left. The results may have moved since."""
        results, inside = absolute(self.record.folder), _inside_own_folder(file.path)
        copy = results / inside if inside else None
        if copy and copy.is_file() and file.digest in ("", digest_of(copy)):
            copy.unlink()
        return not file.gone and file.path.exists()


def _visits_of(record: Record, wanted: str) -> list[Visit]:
    # A table puts an apostrophe before an id that looks like a formula.
    visits = record.visits_by_id(wanted) or record.visits_by_id(wanted.removeprefix("'"))
    visits = [visit for visit in visits if visit.person == wanted] or visits
    if len(titles := sorted({visit.person for visit in visits})) > 1:
        raise FunduscopeError(
            f"Several people have the id {wanted!r}. Give one of: {', '.join(map(repr, titles))}."
        )
    if visits:
        return visits
    files = (file for file in record.eraser.of_nobody() if file.path == absolute(wanted))
    return list(filter(None, (record.visit_with(file.id) for file in files)))


def _inside_own_folder(path: Path) -> Path | None:
    starts = [place for place, part in enumerate(path.parts) if part in OWN_FOLDERS]
    return Path(*path.parts[starts[-1] :]) if starts else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(text))
