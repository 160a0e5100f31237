"""Write the label file that the shipped model learns from and is chosen on.

    python recipes/shipped_labels.py DATA OUT

DATA holds deepdrid/, idrid/ and odir-dr/, as docs/model-card.md describes.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

Row = tuple[Path, int, str, str, str, Path | str]
Photograph = tuple[str, str, str]


def table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def deepdrid(folder: Path) -> Iterator[Row]:
    for split in ("train", "val"):
        for row in table(folder / f"{split}.csv"):
            grade = int(float(row["left_eye_DR_Level"] or row["right_eye_DR_Level"]))
            person = f"deepdrid-{row['patient_id']}"
            yield folder / split / row["img_path"], grade, person, split, "deepdrid", ""


def odir(folder: Path) -> Iterator[Row]:
    for row in table(folder / "labels.csv"):
        if row["split"] == "val":
            person = f"odir-{row['patient']}"
            yield folder / "images" / row["image"], int(row["grade"]), person, "val", "odir", ""


def idrid(folder: Path, masks: Path) -> Iterator[Row]:
    """The grading training set, less twins of test photographs, with masks where they exist."""
    grading, segmentation = folder / "B. Disease Grading", folder / "A. Segmentation"
    labels = table(grading / "2. Groundtruths/a. IDRiD_Disease Grading_Training Labels.csv")
    grades = {row["Image name"]: int(row["Retinopathy grade"]) for row in labels}
    copies: dict[Photograph, set[Photograph]] = {}
    for pair in table(folder / "same-photograph.csv"):
        sides = [(pair[f"part_{s}"], pair[f"split_{s}"], pair[f"image_{s}"]) for s in "ab"]
        joined = set(sides).union(*(copies.get(side, ()) for side in sides))
        copies |= dict.fromkeys(joined, joined)
    for name, grade in grades.items():
        same = copies.get(("grading", "train", name), {("grading", "train", name)})
        graded = sorted(image for part, _, image in same if part == "grading")
        masked = sorted(image for part, _, image in same if part == "segmentation")
        if any(split == "test" for _, split, _ in same):
            continue
        if name != graded[0] or any(grades[other] != grade for other in graded):
            continue
        source, image, mask = grading, name, ""
        if masked:
            source, image = segmentation, masked[0]
            mask = str(joined_mask(segmentation, image, masks))
        file = source / "1. Original Images/a. Training Set" / f"{image}.jpg"
        yield file, grade, "", "train", "idrid", mask


def joined_mask(segmentation: Path, image: str, masks: Path) -> Path:
    # Folder 5 is the optic disc, which is no lesion.
    files = segmentation.glob(f"2. All Segmentation Groundtruths/*/[1-4]*/{image}_*.tif")
    lesions = np.any([np.asarray(Image.open(file).convert("RGB")).any(2) for file in files], axis=0)
    Image.fromarray(lesions).save(masks / f"{image}.png")
    return masks / f"{image}.png"


def main(data: Path, out: Path) -> None:
    masks = out / "masks"
    masks.mkdir(parents=True, exist_ok=True)
    with (out / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "grade", "person", "split", "source", "mask"])
        writer.writerows(deepdrid(data / "deepdrid"))
        writer.writerows(idrid(data / "idrid", masks))
        writer.writerows(odir(data / "odir-dr"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
