"""How soon the review page shows the next person, in a large record. Needs Chromium.

    python benchmarks/review_speed.py PHOTOGRAPHS [--people 20000]

The people who are graded have four real photographs each. The rest are copies of their results,
a twentieth of whom wait in the blind sample. A time runs from the key that grades the second eye
to the first frame after the next person's pictures have been decoded.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace
from playwright.sync_api import Page, sync_playwright
from record_scale import copies

import funduscope
from funduscope.record.store import Record

GRADED, LOOK_SECONDS = 30, 0.7
FIELDS = ("OD_1", "OD_2", "OS_1", "OS_2")
TIME_NEXT_KEY = """() => {
  window.took = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
    new MutationObserver((_, observer) => {
      if (document.body.ariaBusy === "true") return;
      observer.disconnect();
      requestAnimationFrame(() => resolve(performance.now() - timeStamp));
    }).observe(document.body, { attributeFilter: ["aria-busy"] });
  }, { once: true, capture: true }));
}"""


def fill(sources: list[Path], root: Path, people: int) -> None:
    files = [root / f"G{person}_{field}.jpg" for person in range(GRADED + 1) for field in FIELDS]
    for source, file in zip(sources, files, strict=False):
        shutil.copyfile(source, file)
    results = list(funduscope.load().grade_many(files))
    # They are made urgent, and the copies are not, so that they head the list.
    urgent = [replace(e, decision="refer", urgency="urgent", problems=()) for e in results]
    funduscope.add_results(urgent, root / "out")
    rest = [replace(result, urgency=None) for result in results]
    funduscope.add_results(copies(rest, root, 2 * (people - GRADED - 1), False), root / "out")
    with Record(root / "out") as record:
        keys = sorted(key for key, title, _ in record.titles() if title.startswith("P"))
        record.reviews.flag("sample", record.lists.pictures_of(keys[: people // 20]))


def press(page: Page, key: str) -> float:
    time.sleep(LOOK_SECONDS)
    page.evaluate(TIME_NEXT_KEY)
    page.keyboard.press(key)
    return page.evaluate("window.took")


def grade(address: str) -> dict[str, list[float]]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(address)
        page.wait_for_selector(".entry")
        press(page, "ArrowDown")
        times: dict[str, list[float]] = {"Next eye": [], "Next person": []}
        for _ in range(GRADED):
            for step in times.values():
                step.append(press(page, "4"))
        assert page.locator("#message").inner_text().startswith("Saved G")
        return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder with at least 124 JPEG files")
    parser.add_argument("--people", type=int, default=20_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        fill(sorted(options.photographs.rglob("*.jp*g")), Path(scratch), options.people)
        line = [sys.executable, "-m", "funduscope", "review", f"{scratch}/out", "--no-browser"]
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                times = grade([server.stdout.readline() for _ in range(2)][1].strip())
            finally:
                server.kill()
    print("| Step | Median, ms | Slowest, ms |\n|---|---|---|")
    for step, each in times.items():
        print(f"| {step} | {statistics.median(each):.0f} | {max(each):.0f} |")


if __name__ == "__main__":
    main()
