"""How a large record behaves: adding photographs, finding one visit, and exporting.

    python benchmarks/record_scale.py PHOTOGRAPHS [--size 100000]

The record is filled with copies of the first photographs' results, under other names and
digests. Each has an empty file, so that a run over the whole archive has as much to list, and a
random fingerprint, so that a new photograph has as many to be compared with.
"""

import argparse
import hashlib
import itertools
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

import funduscope
from funduscope.record.store import Record

ADDED, EXPORTED, LOOKED_UP = 20, 200, 200


@contextmanager
def timed(what: str, each: int = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    wall, cpu = (time.perf_counter() - wall) / each, (sum(os.times()[:4]) - cpu) / each
    print(f"| {what} | {wall:.4g} | {cpu:.4g} |", flush=True)


def command(*arguments: object) -> None:
    line = [sys.executable, "-m", "funduscope", *map(str, arguments)]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)


def copies(results: list, folder: Path, count: int, pictures: bool) -> Iterator[funduscope.Result]:
    for number, result in zip(range(count), itertools.cycle(results)):
        day = folder / f"batch{number // 200}"
        path = day / f"P{number // 2}_{('OD', 'OS')[number % 2]}.jpg"
        day.mkdir(parents=True, exist_ok=True)
        path.touch()
        digest = hashlib.sha256(bytes(path)).hexdigest()
        yield replace(result, file=str(path), sha256=digest, picture=result.picture * pictures)


def add_fingerprints(results: Path) -> None:
    with closing(sqlite3.connect(results / "results.sqlite")) as database, database:
        database.execute(
            "INSERT INTO fingerprints SELECT rowid, digest, randomblob(64), rowid FROM photographs"
        )


def arrive(sources: list[Path], folder: Path, mark: str) -> None:
    folder.mkdir()
    for number, source in enumerate(sources):
        name = f"{mark}{number // 2}_{('OD', 'OS')[number % 2]}{source.suffix}"
        (folder / name).write_bytes(source.read_bytes() + mark.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder with at least 20 JPEG files")
    parser.add_argument("--size", type=int, default=100_000)
    options = parser.parse_args()
    sources = sorted(options.photographs.rglob("*.jp*g"))[:ADDED]
    results = list(funduscope.load().grade_many(sources))
    print("| Step | Seconds | CPU seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        archive, out = root / "archive", root / "out"
        with timed(f"Fill a record with {options.size:,} results"):
            funduscope.add_results(copies(results, archive, options.size, False), out)
            add_fingerprints(out)
        for what, mark, inbox, inputs, results_folder in [
            ("to an empty record", "A", root / "a", root / "a", root / "empty"),
            ("from an inbox", "B", root / "b", root / "b", out),
            ("by grading the whole archive", "C", archive / "c", archive, out),
        ]:
            arrive(sources, inbox, mark)
            with timed(f"Add {ADDED} photographs {what}"):
                command("grade", inputs, "--out", results_folder, "--no-report")

        with Record(out) as record:
            keys = record.keys()
            with timed("The first 100 visits of a worklist"):
                record.lists.page("", False, "all", "", [], 100)
        with timed("Open the record and read one visit", LOOKED_UP):
            for key in random.Random(0).choices(keys, k=LOOKED_UP):
                with Record(out) as record:
                    assert record.visit(key).outcome
        funduscope.add_results(copies(results, root / "few", 2 * EXPORTED, True), root / "small")
        with timed("Export one case as PDF and FHIR", EXPORTED):
            command("export", root / "small", "--out", root / "reports")
        print(f"\nThe database takes {(out / 'results.sqlite').stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
