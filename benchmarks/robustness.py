"""How the shipped model's decisions change when photographs are spoiled or saved otherwise.

python benchmarks/robustness.py LABELS [SPLIT]
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import funduscope
from funduscope.datasets.labels import LabelSource, read_dataset
from funduscope.evaluation.figures import pooled_ratios
from funduscope.parallel import in_parallel


def hazy(image: Image.Image, share: float) -> Image.Image:
    return Image.blend(image, Image.new("RGB", image.size, (200, 200, 200)), share)


def shaded(image: Image.Image) -> Image.Image:
    light = np.clip(np.linspace(-4, 6, image.width), 0.06, 1)[:, None]
    return Image.fromarray((np.asarray(image) * light).astype(np.uint8))


CHANGES = {
    "none": lambda image: image,
    "blur, 0.3% of the width": lambda i: i.filter(ImageFilter.GaussianBlur(0.003 * i.width)),
    "blur, 0.6%": lambda image: image.filter(ImageFilter.GaussianBlur(0.006 * image.width)),
    "blur, 1.5%": lambda image: image.filter(ImageFilter.GaussianBlur(0.015 * image.width)),
    "light x 0.3": lambda image: ImageEnhance.Brightness(image).enhance(0.3),
    "light x 2.5": lambda image: ImageEnhance.Brightness(image).enhance(2.5),
    "haze, 60%": lambda image: hazy(image, 0.6),
    "40% in shadow": shaded,
    "half size": lambda image: image.reduce(2),
    "wider border": lambda image: ImageOps.expand(image, (83, 40, 17, 61)),
}


def main(labels: Path, split: str | None) -> None:
    grader = funduscope.load()
    items = read_dataset(LabelSource([labels], split=split), grader.task).items
    files = [item.file for item in items if item.label in grader.task.referable]

    def results(file: Path) -> list:
        found = []
        for change in CHANGES.values():
            content = io.BytesIO()
            change(Image.open(file).convert("RGB")).save(content, "JPEG", quality=95)
            found.append(grader.examine(content.getvalue()).result)
        return found

    rows = list(in_parallel(results, files, "Grading", len(files)))
    print(f"{len(files)} referable eyes")
    for column, name in enumerate(CHANGES):
        cleared = pooled_ratios({"": [(row[column].decision == "no-refer", 1) for row in rows]})[""]
        moves = [
            abs(row[column].p_referable - row[0].p_referable)
            for row in rows
            if row[0].status == row[column].status == "graded"
        ]
        refused = np.mean([row[column].status != "graded" for row in rows])
        moved = f"{sum(move > 0.1 for move in moves)} of {len(moves)} move by over 0.1"
        print(f"{name:<24} cleared {cleared}, refused {refused:.2f}, {moved}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None)
