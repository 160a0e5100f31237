"""An export's folder. It changes only once the export is whole, and keeps the user's own files."""

import csv
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from funduscope.storage import check_format, digest_of, exclusive, put_table, write_json

PARTIAL, LOCK, LEDGER, INDEX = ".partial-export", ".export.lock", ".exported", "cases.csv"
FORMAT = 1


class _Ledger(msgspec.Struct):
    format: int
    files: dict[str, str]
    """The digest of each report that an export wrote, by its path in the folder."""


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """Only one export at a time, as each would remove what the other has staged."""
    scratch = out / PARTIAL
    with exclusive(out, LOCK):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def holds_anything(out: Path) -> bool:
    return out.is_dir() and any(path.name not in (PARTIAL, LOCK) for path in out.iterdir())


def holds_foreign_index(out: Path) -> bool:
    return (out / INDEX).is_file() and not (out / INDEX).read_bytes().startswith(b"report,person,")


def publish(scratch: Path, out: Path, kinds: Collection[str], keep: Callable[[str], bool]) -> None:
    """Move the export into place. An earlier report goes unless `keep` holds for its name.

    It may stand under a person who has since been corrected or forgotten.
    """
    earlier = earlier_reports(out)
    written = {
        path.relative_to(scratch).as_posix(): digest_of(path) for path in scratch.glob("*/*")
    }
    write_json(out / LEDGER, _Ledger(FORMAT, earlier | written))
    for folder in filter(Path.is_dir, scratch.iterdir()):
        (out / folder.name).mkdir(exist_ok=True)
    for name in written:
        (scratch / name).replace(out / name)
    for name in sorted(earlier.keys() - written.keys()):
        path = out / name
        if name.partition("/")[0] in kinds and not keep(path.stem):
            if path.parent.parent == out and path.is_file() and earlier[name] == digest_of(path):
                path.unlink()
            del earlier[name]
    for table in scratch.glob("*.csv"):
        put_table(table, out / table.name)
    write_json(out / LEDGER, _Ledger(FORMAT, earlier | written))


def earlier_reports(out: Path) -> dict[str, str]:
    """As in its ledger."""
    try:
        ledger = msgspec.json.decode((out / LEDGER).read_bytes(), type=_Ledger)
    except (FileNotFoundError, msgspec.MsgspecError):
        return _listed_in_index(out)
    check_format(ledger.format, FORMAT, out / LEDGER)
    return ledger.files


def _listed_in_index(out: Path) -> dict[str, str]:
    """The first release kept no ledger."""
    if not (out / INDEX).is_file():
        return {}
    with (out / INDEX).open(encoding="utf-8", errors="replace", newline="") as file:
        reports = [row.get("report") for row in csv.DictReader(file)]
    names = (name for report in reports for name in (f"pdf/{report}.pdf", f"fhir/{report}.json"))
    return {name: digest_of(out / name) for name in names if (out / name).is_file()}
