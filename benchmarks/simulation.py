"""Run the simulated clinic for long, and stop at the first law that breaks.

    python benchmarks/simulation.py [--steps 1000000] [--seed 0]

It needs the tests' packages. Set TMPDIR to a folder in memory, as the record waits for each write.
"""

import argparse
import gc
import sys
import time
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path[:0] = [str(TESTS / "helpers"), str(TESTS / "simulation")]

from simulated_clinic import BUSY, QUIET, Clinic, simulate  # noqa: E402

STEPS_IN_A_RUN = 40
# How many runs each seed gives at each pace.
RUNS = {QUIET: 270, BUSY: 30}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    gc.set_threshold(50_000)  # Or a tenth of the time goes to collecting.
    started, seed = time.monotonic(), options.seed * 10**6
    while Clinic.steps < options.steps:
        seed += 1
        for pace, runs in RUNS.items():
            simulate(seed, runs, STEPS_IN_A_RUN, pace=pace)
        print(
            f"Seed {seed}: {Clinic.steps:,} steps, of which {Clinic.changes:,} changed the record, "
            f"and {Clinic.cleared:,} clearances, in {time.monotonic() - started:.0f} s. "
            "No law broke.",
            flush=True,
        )


if __name__ == "__main__":
    main()
