"""Kill grading, migrating, exporting and forgetting at random moments. Nothing may be lost.

    python benchmarks/kills.py PHOTOGRAPHS [--kills 100]

A quarter of the kills hit each. A killed run is started again until one ends by itself, and the
tables must then equal those of a run that was left alone. This needs fork, so that no kill is spent
on Python's start-up.
"""

import argparse
import csv
import os
import random
import shutil
import signal
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

from funduscope.cli import main as funduscope
from funduscope.record.store import Record
from funduscope.screening.folder import refresh

SAMPLES = Path(__file__).parent.parent / "tests" / "formats"
PHOTOGRAPHS, OLD_PEOPLE, FORGOTTEN = 12, 300, "Person-1"


def ends_within(work: Callable[[], object], seconds: float | None) -> bool:
    if (child := os.fork()) == 0:
        failed = True
        try:
            with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
                failed = bool(work())
        finally:
            os._exit(failed)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), "a run failed"
    return code == 0


def contents(folder: Path) -> dict[str, object]:
    found: dict[str, object] = {}
    for path in folder.glob("[!.]*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            found[path.name] = [row | {"graded_at": ""} for row in csv.DictReader(file)]
    # The reports bear the time of their writing, so only their names and their ends compare.
    found["reports"] = {
        path.name: path.read_bytes()[-2:] for path in folder.glob("../box/*/[!.]*.*")
    }
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    found["traces"] = sorted(path.name for path in files if FORGOTTEN.encode() in path.read_bytes())
    found["pictures"] = {path.name: path.read_bytes() for path in folder.glob("pictures/*/[!.]*")}
    with closing(sqlite3.connect(folder / "results.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for table in ("locations", "assessments", "maps", "reviews", "marks", "editions"):
            found[table] = database.execute(f"SELECT count(*) FROM {table}").fetchone()
    return found


def trial(name: str, out: Path, prepare: Callable, work: Callable, kills: int) -> None:
    def begin() -> None:
        for folder in (out, out.with_name("box")):
            shutil.rmtree(folder, ignore_errors=True)
        prepare()

    begin()
    start = time.monotonic()
    ends_within(work, None)
    length, expected = time.monotonic() - start, contents(out)
    chance, done, rounds = random.Random(0), 0, 0
    while done < kills:
        begin()
        for _ in range(min(3, kills - done)):
            if ends_within(work, chance.uniform(0, length)):
                break
            done += 1
        ends_within(work, None)
        assert contents(out) == expected, f"{name}: something was lost in {out}"
        rounds += 1
    print(f"{name}: {done} kills in {rounds} rounds, and nothing was lost", flush=True)


def write_format_1(folder: Path) -> None:
    """The stored sample's one person, many times over."""
    folder.mkdir()
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < {OLD_PEOPLE})"
    more = {
        "results": f"""{numbers} INSERT INTO photographs
            SELECT id + 2 * i, CAST('/' || i || path AS BLOB), stamp, i || digest, model, graded_at,
            retired, status, 'P' || i, '', visit, eye, header, result FROM photographs, n;
            {numbers} INSERT INTO maps SELECT id + 2 * i, side, levels FROM maps, n;""",
        "reviews": f"""{numbers} INSERT INTO reviews SELECT NULL, i || digest, i % 5, note,
            reviewer, at, blind, picked, undone_by, undone_at FROM reviews, n;""",
    }
    for name, statements in more.items():
        with closing(sqlite3.connect(folder / f"{name}.sqlite")) as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript((SAMPLES / f"{name}-1.sql").read_text() + statements)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder of JPEG files")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--count", type=int, default=PHOTOGRAPHS, help="photographs in a run")
    options = parser.parse_args()
    root = Path(tempfile.mkdtemp(prefix="kills-"))
    inbox, out, manifest = root / "in", root / "out", root / "who.csv"
    inbox.mkdir()
    rows = ["file,person,eye", ",absent,"]
    for number, source in enumerate(sorted(options.photographs.rglob("*.jp*g"))[: options.count]):
        shutil.copy(source, inbox / f"{number}.jpg")
        rows.append(f"{number}.jpg,Person-{number // 2},{'RL'[number % 2]}")
    manifest.write_text("\n".join(rows))

    def migrate() -> None:
        with Record(out) as record:
            refresh(record)

    def forget() -> None:
        """A run after the one that ended finds nobody, and says so."""
        with open(os.devnull, "w") as nowhere, redirect_stderr(nowhere):
            funduscope(["forget", str(out), "--person", FORGOTTEN])

    grade = ["grade", str(inbox), "--out", str(out), "--manifest", str(manifest)]
    export = ["export", str(out), "--out", str(root / "box"), "--new", "--overwrite"]
    kills = -(-options.kills // 4)
    trial("Grading", out, lambda: None, lambda: funduscope(grade), kills)
    graded = out.rename(root / "graded")
    trial("Migrating", out, lambda: write_format_1(out), migrate, kills)
    trial("Exporting", out, lambda: shutil.copytree(graded, out), lambda: funduscope(export), kills)
    trial("Forgetting", out, lambda: shutil.copytree(graded, out), forget, kills)
    shutil.rmtree(root)


if __name__ == "__main__":
    main()
