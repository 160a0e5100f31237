"""Open a results folder's database, whatever its format and whether or not it can be written."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from funduscope.errors import FunduscopeError
from funduscope.photos.walk import RESULTS_DATABASE
from funduscope.record.connection import Connection, new_uid
from funduscope.record.migrations import upgrade
from funduscope.record.rules import outcome_rules
from funduscope.storage import check_format

FORMAT = 3
PICTURES = "pictures"
SCHEMA, DERIVED = (Path(__file__).with_name(name) for name in ("schema.sql", "derived.sql"))


def is_writable(folder: Path) -> bool:
    return all(os.access(path, os.W_OK) for path in (folder, folder / RESULTS_DATABASE))


def open_database(folder: Path, create: bool, cleanup: ExitStack) -> Connection:
    """A folder that cannot be written may be read through a copy, which `cleanup` removes."""
    place = folder
    if not (folder / RESULTS_DATABASE).is_file():
        if not create:
            raise FunduscopeError(f"{folder} holds no results. `funduscope grade` makes them.")
        folder.mkdir(parents=True, exist_ok=True)
    elif not is_writable(folder):
        if create:
            raise FunduscopeError(f"{folder} is read-only.")
        if _needs_writing(folder):
            place = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            for file in folder.glob("re*.sqlite*"):
                shutil.copyfile(file, place / file.name)
    database = Connection(place / RESULTS_DATABASE)
    cleanup.callback(database.close)
    database.run("PRAGMA foreign_keys = ON")
    check_format(found := database.format, FORMAT, folder / RESULTS_DATABASE)
    if not found and ((folder / PICTURES).exists() or (folder / "people.csv").exists()):
        raise FunduscopeError(
            f"{folder / RESULTS_DATABASE} is empty, though the folder has held results. "
            "Restore it from a backup, or choose another folder."
        )
    if found < FORMAT:
        _make_private(place)
        _bring_up_to_date(database, place)
    upgrade.remove_leftovers(database, place)
    if database.fact("rules") != outcome_rules():
        with database.transaction():
            if database.fact("rules") != outcome_rules():  # Another process may have been quicker.
                start_afresh(database)
    return database


def start_afresh(database: Connection) -> None:
    """Throw away all that was worked out. Inside a transaction."""
    revision = database.revision()
    database.run_script(DERIVED)
    database.run("INSERT INTO sqlite_sequence VALUES ('visits', ?)", revision)
    database.run("INSERT OR IGNORE INTO pending SELECT id FROM locations")
    database.run("INSERT OR IGNORE INTO pending SELECT person_key FROM expectations")
    database.set_fact("rules", outcome_rules())


def _make_private(folder: Path) -> None:
    """Only now, so that its owner may open it to a group afterwards."""
    for path in (folder, folder / RESULTS_DATABASE):
        with suppress(PermissionError):  # It is someone else's, or on a share with its own rules.
            path.chmod(path.stat().st_mode & 0o700)


def _needs_writing(folder: Path) -> bool:
    """Whether it is to be upgraded, or a killed run left something to roll back or work out."""
    if len(list(folder.glob("re*.sqlite*"))) > 1:
        return True
    address = f"{(folder / RESULTS_DATABASE).absolute().as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        if database.execute("PRAGMA user_version").fetchall() != [(FORMAT,)]:
            return True
        query = (
            "SELECT value FROM facts WHERE name = 'rules' AND NOT EXISTS (SELECT 1 FROM pending)"
        )
        return database.execute(query).fetchall() != [(outcome_rules(),)]


def _bring_up_to_date(database: Connection, folder: Path) -> None:
    # A write-ahead log needs shared memory, and so is unsafe on a network share.
    database.value("PRAGMA journal_mode = DELETE")
    with database.transaction():
        if (found := database.format) == FORMAT:  # Another process was quicker.
            return
        if found:
            upgrade.upgrade(database, folder)
        else:
            database.run_script(SCHEMA)
        database.run("INSERT OR IGNORE INTO facts VALUES ('secret', ?)", new_uid())
        database.run(f"PRAGMA user_version = {FORMAT}")
        start_afresh(database)
