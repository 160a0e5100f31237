"""Try `watch` as a clinic would. Linux only; it needs the test extra, dcmtk and Orthanc.

    python benchmarks/clinic.py day [--people 200 --kills 20]
    python benchmarks/clinic.py chairside [--photographs 10 --side 3000]

`day` runs without pauses. The kills fall in its first half, so that the second shows one process's
memory. Time `chairside` on an idle machine.
"""

import argparse
import csv
import io
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

from PIL import Image, ImageOps

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dicom_files import dicom_bytes, dicom_of
from peers import Orthanc, answers, free_port, replaced_by, storescu, until
from pictures import diseased_eye, healthy_eye

from funduscope.clinic.addresses import destination
from funduscope.record.store import Record

# The watcher as on a network share, where the system reports no changes.
WITHOUT_EVENTS = (
    "import sys; from funduscope.cli import main; from funduscope.clinic.inbox import Inbox; "
    "Inbox.on_any_event = lambda *_: None; sys.exit(main())"
)


class Watch:
    def __init__(self, folder: Path, *options: object, events: bool = True) -> None:
        self.inbox, self.out, self.port = folder / "inbox", folder / "results", free_port()
        self.inbox.mkdir(parents=True)
        entry = ("-m", "funduscope") if events else ("-c", WITHOUT_EVENTS)
        arguments = (self.inbox, "--out", self.out, "--dicom-port", self.port, *options)
        self.command = [sys.executable, *entry, "watch", "--no-browser", *map(str, arguments)]
        self.log = folder / "watch.log"
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.page = next(e.split()[1] for e in self.process.stdout if e.startswith("Chairside"))

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def count(self, status: str = "") -> int:
        """Of the files in the record, or of those with a status."""
        with Record(self.out) as record:
            return record.counts().statuses[status] if status else record.files.newest()


def photograph(number: int, eye: str, side: int) -> Image.Image:
    """One retina, turned a little for each person. Every fifth right eye is diseased."""
    picture = diseased_eye() if number % 5 == 0 and eye == "R" else healthy_eye()
    picture = picture.resize((side, side)).rotate(number * 0.05 - 5, Image.Resampling.BILINEAR)
    return ImageOps.mirror(picture) if eye == "R" else picture


def as_dicom(number: int, eye: str, side: int) -> bytes:
    study = f"2.25.{number + 1}"
    header = {
        "PatientID": f"P{number}",
        "PatientName": f"Person^{number}",
        "StudyInstanceUID": study,
        "SeriesInstanceUID": f"{study}.1",
        "ImageLaterality": eye,
    }
    return dicom_bytes(dicom_of(photograph(number, eye, side), **header))


def day(folder: Path, people: int, kills: int) -> bool:
    rng, half, started = random.Random(0), people // 2, time.monotonic()
    killed_at = set(rng.sample(range(2 * half), kills))
    orthanc, memory, resent = Orthanc(folder), {}, 0
    with ExitStack() as cleanup:
        cleanup.callback(orthanc.stop)
        orthanc.start()
        watch = cleanup.enter_context(
            closing(Watch(folder, "--send", orthanc.address, "--wait", 1))
        )
        for shot in range(2 * people):
            number, eye = shot // 2, "RL"[shot % 2]
            if shot == 2 * (people // 5):
                orthanc.stop()
            if shot == 2 * (people // 3):
                orthanc.start()
            content, file = as_dicom(number, eye, 512), folder / "sent.dcm"
            if number % 2:
                file.write_bytes(content)
                is_twice = rng.random() < 0.1
                assert storescu(watch.port, "-R", *[file] * (1 + is_twice))
                resent += is_twice
            else:
                with (watch.inbox / f"IM{shot:04}.dcm").open("wb") as stream:
                    stream.write(content[:50_000])
                    stream.flush()
                    time.sleep(rng.uniform(0, 0.6))
                    stream.write(content[50_000:])
            if shot in killed_at:
                # Every other kill falls just as the archive has taken an object.
                if kills % 2 and orthanc.process.poll() is None:
                    wait_for_an_object(orthanc)
                else:
                    time.sleep(rng.uniform(0, 2))
                watch.close()
                watch.start()
                kills -= 1
            until(lambda shot=shot: watch.count() >= shot - 1, 300)
            memory[number] = watch.megabytes()
        until(lambda: watch.count() >= 2 * people, 300)
        with Record(watch.out) as record:
            until(lambda: not record.outbox.owing(str(destination(orthanc.address))), 600)
        watch.process.terminate()
        assert watch.process.wait() == 0
        print(f"{people} people, {len(killed_at)} kills, {resent} objects sent twice")
        print(f"The archive was down for people {people // 5} to {people // 3}")
        is_right = check(watch, orthanc, people)
    marks = [half + (people - 1 - half) * step // 4 for step in range(1, 5)]
    print("Resident MB: " + ", ".join(f"{memory[e]:.0f} at person {e + 1}" for e in marks))
    print(f"Took {time.monotonic() - started:.0f} s")
    return is_right and "Traceback" not in watch.log.read_text()


def wait_for_an_object(orthanc: Orthanc) -> None:
    before, deadline = orthanc.get("/changes?last"), time.monotonic() + 15
    while orthanc.get("/changes?last") == before and time.monotonic() < deadline:
        time.sleep(0.01)


def check(watch: Watch, orthanc: Orthanc, people: int) -> bool:
    with (watch.out / "people.csv").open(encoding="utf-8") as file:
        recorded = [(row["person"], row["decision"]) for row in csv.DictReader(file)]
    filed = list(orthanc.objects())
    replaced = {uid for each in filed for uid in replaced_by(each)}
    current = defaultdict(list)
    for each in (each for each in filed if each.SOPInstanceUID not in replaced):
        said = answers(each).get("decision", ["PDF"])
        current[each.PatientID, each.StudyInstanceUID] += said
    expected = {(who, f"2.25.{int(who[1:]) + 1}"): ["PDF", said] for who, said in recorded}
    right = sum(sorted(current[key]) == said for key, said in expected.items())
    photographs = watch.count("graded"), watch.count()
    print(f"Record: {len(recorded)} rows for {len(dict(recorded))} people")
    print("Photographs: {} graded, of {}".format(*photographs))
    print(f"Decisions: {json.dumps(Counter(said for _, said in recorded))}")
    print(f"Archive: {right} people have one current PDF and one SR, with the record's decision")
    outdated = sum(each.SOPInstanceUID in replaced for each in filed)
    print(f"Objects: {len(filed)}, of which {outdated} are replaced by later ones")
    return {len(recorded), len(current), right} == {people} and photographs == (2 * people,) * 2


def chairside(folder: Path, count: int, side: int) -> bool:
    """From a file's last byte until Chromium shows its person."""
    from playwright.sync_api import sync_playwright

    slowest = 0.0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for way in ("folder", "share", "DICOM"):
            with closing(Watch(folder / way, events=way != "share")) as watch:
                page.goto(watch.page)
                seconds = []
                for number in range(1, count + 1):
                    file = folder / "sent.dcm"
                    if way == "DICOM":
                        file.write_bytes(as_dicom(number, "L", side))
                        assert storescu(watch.port, "-R", file)
                    else:
                        photograph(number, "L", side).save(
                            stream := io.BytesIO(), "JPEG", quality=95
                        )
                        (watch.inbox / f"P{number}_OS.jpg").write_bytes(stream.getvalue())
                    started = time.perf_counter()
                    page.wait_for_function(
                        "(id) => who.textContent.endsWith(id)", arg=f"P{number}", polling=20
                    )
                    seconds.append(time.perf_counter() - started)
            print(f"{way}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
            slowest = max(slowest, *seconds)
    return slowest <= 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=("day", "chairside"))
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--photographs", type=int, default=10)
    parser.add_argument("--side", type=int, default=3000, help="in pixels, for chairside")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.trial == "day":
            is_met = day(Path(scratch), options.people, options.kills)
        else:
            is_met = chairside(Path(scratch), options.photographs, options.side)
    sys.exit(0 if is_met else "The goal was not met.")
