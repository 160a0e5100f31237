"""How often real repeats of an eye, and strangers' eyes, are called `different-eye`.

    python benchmarks/matching.py PHOTOGRAPHS [--eye '(.*)_\\d+']

`--eye` is a regular expression. Its group is the part of a file's name that all photographs of one
eye share; the default fits GRAPE. Strangers are eyes of one side, of people drawn at random.
"""

import argparse
import itertools
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

import funduscope
from funduscope.photos.vessels import compare, find_vessels
from funduscope.policy.facts import Filing, Photograph
from funduscope.policy.pairs import judge

STRANGERS = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--eye", default=r"(.*)_\d+")
    options = parser.parse_args()
    paths = sorted(
        p for p in options.photographs.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg")
    )
    results = [result for result in funduscope.load().grade_many(paths) if result.picture]
    started = time.perf_counter()
    vessels = {result.file: find_vessels(result.picture) for result in results}
    milliseconds = 1000 * (time.perf_counter() - started) / len(results)

    def verdict(pair: tuple[funduscope.Result, ...]) -> str:
        first, second = (vessels[result.file] for result in pair)
        one, other = (
            Photograph(0, Path(), "", 0, "", None, "", Filing(), None, result, "", "")
            for result in pair
        )
        return judge((one, other), compare(first, second) if first and second else None)

    def eye_of(result: funduscope.Result) -> str:
        return re.fullmatch(options.eye, Path(result.file).stem)[1]

    eyes = defaultdict(list)
    for result in results:
        eyes[eye_of(result)].append(result)
    chance = random.Random(0)
    drawn = iter(lambda: tuple(chance.sample(results, 2)), None)
    strangers = (
        pair for pair in drawn if pair[0].side == pair[1].side and len({*map(eye_of, pair)}) == 2
    )
    pairs = {
        "Repeats": [pair for own in eyes.values() for pair in itertools.combinations(own, 2)],
        "Strangers": list(itertools.islice(strangers, STRANGERS)),
    }
    print("| Pairs | Number | Same | Neither | Different |\n|---|---|---|---|---|")
    for kind, found in pairs.items():
        verdicts = Counter(map(verdict, found))
        shares = (
            f"{verdicts[v] / max(1, len(found)):.1%}" for v in ("same", "neither", "different")
        )
        print(f"| {kind} | {len(found)} | {' | '.join(shares)} |")
    print(f"\nFinding the vessels of one photograph takes {milliseconds:.0f} ms.")


if __name__ == "__main__":
    main()
