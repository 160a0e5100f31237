"""Write a label file of grades alone, for paper 2's slim models.

    python recipes/paper_2_labels.py DATA OUT

DATA is as for shipped_labels.py. These are the shipped model's graded learning photographs, less
IDRiD, whose masks judge the maps. `reproduce` splits them by person.
"""

import argparse
import csv
import random
from pathlib import Path

import learning_sets

# ODIR is mostly healthy, and a short run learns more from diseased eyes.
HEALTHY_ODIR_SHARE = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    others, rng = {"idrid", "rfmid", "hygd", "hrf", "eyepacs"}, random.Random(0)
    with (options.out / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "source", "person", "grade"])
        for each in learning_sets.read(options.data.absolute(), options.out, others):
            if each.split != "train" or each.grade is None:
                continue
            if (each.source, each.grade) != ("odir", 0) or rng.random() < HEALTHY_ODIR_SHARE:
                writer.writerow([each.file, each.source, each.person, each.grade])


if __name__ == "__main__":
    main()
