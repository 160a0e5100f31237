"""Count the pictures that are not of a fundus, yet get a grade.

    python benchmarks/foreign.py FOLDER...

Each picture is tried whole, cut to a circle, and cut to a circle and dyed a fundus's orange.
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import funduscope
from funduscope.parallel import in_parallel

SIDE = 600
PICTURES = (".jpg", ".jpeg", ".png")


def disguises(file: Path) -> dict[str, np.ndarray]:
    image = Image.open(file).convert("RGB")
    circle = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (SIDE // 2,) * 2, SIDE // 2 - 2, 1, -1)
    square = np.asarray(image.resize((SIDE, SIDE)))
    orange = (square.mean(2, keepdims=True) * (0.8, 0.45, 0.2) + (40, 15, 5)).astype(np.uint8)
    return {
        "whole": np.asarray(image),
        "in a circle": square * circle[..., None],
        "dyed": orange * circle[..., None],
    }


def main(folders: list[Path]) -> None:
    grader = funduscope.load()

    def graded(file: Path) -> dict[str, str | None]:
        results = {name: grader.grade(each) for name, each in disguises(file).items()}
        return {name: each.decision for name, each in results.items() if each.status == "graded"}

    for folder in folders:
        files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in PICTURES)
        slips = dict(zip(files, in_parallel(graded, files, "Grading", len(files)), strict=True))
        counts = Counter(name for slip in slips.values() for name in slip)
        print(f"{folder.name}: {len(files)} pictures; graded: {dict(counts) or 'none'}")
        for file, each in slips.items():
            if each:
                print(f"  {file.name}: {each}")


if __name__ == "__main__":
    main([Path(each) for each in sys.argv[1:]])
