"""What each public set states about its photographs, and which part of it is used for what."""

import csv
import random
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from funduscope.datasets.layouts import odir_grade


@dataclass(frozen=True)
class Photograph:
    file: Path
    split: str
    source: str = ""
    person: str = ""
    grade: int | None = None
    oedema: int | None = None
    other: int | None = None
    side: str = ""
    mask: Path | None = None
    note: str = ""


def read(data: Path, masks: Path, without: Collection[str]) -> Iterator[Photograph]:
    masks.mkdir(parents=True, exist_ok=True)
    sets = {
        "deepdrid": deepdrid(data / "deepdrid"),
        "idrid": idrid(data / "idrid", masks),
        "odir": odir(data / "odir", data / "odir-dr"),
        "paraguay": paraguay(data / "paraguay"),
        "rfmid": rfmid(data / "rfmid"),
        "hygd": hygd(data / "hygd"),
        "hrf": hrf(data / "hrf"),
        "eyepacs": eyepacs(data / "eyepacs"),
    }
    for source, photographs in sets.items():
        for each in () if source in without else photographs:
            # Hard exudates make an eye at least moderate, so a milder one has none.
            oedema = 0 if each.oedema is None and each.grade in (0, 1) else each.oedema
            person = each.person and f"{source}-{each.person}"
            yield replace(each, source=source, person=person, oedema=oedema)


def table(path: Path, encoding: str = "utf-8-sig") -> list[dict[str, str]]:
    with path.open(encoding=encoding) as file:
        rows = list(csv.DictReader(file))
    return [{name.strip(): cell for name, cell in row.items() if name} for row in rows]


def deepdrid(folder: Path) -> Iterator[Photograph]:
    for split in ("train", "val"):
        for row in table(folder / f"{split}.csv"):
            graded = "left" if row["left_eye_DR_Level"] else "right"
            grade = int(float(row[f"{graded}_eye_DR_Level"]))
            side = graded if f"_{graded[0]}" in row["image_id"] else ""
            file = folder / split / row["img_path"]
            yield Photograph(file, split, person=row["patient_id"], grade=grade, side=side)


def eyepacs(folder: Path) -> Iterator[Photograph]:
    for row in table(folder / "labels.csv"):
        file = folder / "images" / row["image"]
        yield Photograph(file, "val", person=row["patient"], grade=int(row["grade"]))


def paraguay(folder: Path) -> Iterator[Photograph]:
    for file in sorted(folder.glob("[1-7]*/*.jpg")):
        grade = (0, 1, 2, 3, 3, 4, 4)[int(file.parent.name[0]) - 1]
        yield Photograph(file, "train", grade=grade)


def hygd(folder: Path) -> Iterator[Photograph]:
    """One photograph a person. Its controls count as free of other disease, so that the camera
    does not give glaucoma away."""
    for person, row in {row["Patient"]: row for row in table(folder / "Labels.csv")}.items():
        other = int(row["Label"] == "GON+")
        yield Photograph(folder / "Images" / row["Image Name"], "train", person=person, other=other)


def hrf(folder: Path) -> Iterator[Photograph]:
    for file in sorted(folder.glob("images/*_h.*")):
        yield Photograph(file, "train", grade=0, other=0)
    for file in sorted(folder.glob("images/*_g.*")):
        yield Photograph(file, "train", other=1)


# Signs that diabetes also gives, or that are no disease. Alone, they settle nothing.
RFMID_VAGUE = {"DR", "CWS", "EDN", "HR", "LS", "MCA", "ME", "CME", "PRH", "MH", "TSLN", "TV", "DN"}


def rfmid(folder: Path) -> Iterator[Photograph]:
    for split, name in (("train", "Training"), ("val", "Validation"), ("test", "Test")):
        files = {file.stem: file for file in (folder / f"{name}_set").iterdir()}
        for row in table(next((folder / f"{name}_set").glob("*.csv")), "latin-1"):
            signs = {sign for sign, cell in row.items() if cell == "1" and sign != "ID"}
            if row["ID"] not in files:
                continue
            each = Photograph(files[row["ID"]], split, note=" ".join(sorted(signs)))
            if signs == {"WNL"}:
                yield replace(each, grade=0, other=0)
            elif signs - RFMID_VAGUE - {"WNL"}:
                yield replace(each, other=1)


# Keywords that need a doctor, and that are known not to.
ODIR_OTHER = re.compile(
    "macular degeneration|^glaucoma|pathological myopia|myopi[ac] (retino|maculo)|occlusion|edema"
    "|^maculopathy|atroph|pigmentosa|macular epiretinal|over the macula|retina fold"
)
ODIR_HARMLESS = re.compile("normal fundus|lens dust|tessellated|proliferative|myelinated")


def odir(folder: Path, subset: Path) -> Iterator[Photograph]:
    """The people of `subset` keep its splits. A seeded eighth of the others is held out too."""
    rows, listed = table(folder / "full_df.csv"), table(subset / "labels.csv")
    for row in listed:
        file, person = subset / "images" / row["image"], row["patient"]
        grade, side = int(row["grade"]), row["eye"]
        yield Photograph(file, row["split"], person=person, grade=grade, side=side, note="odir-dr")
    people = sorted({row["ID"] for row in rows} - {row["patient"] for row in listed}, key=int)
    random.Random(0).shuffle(people)
    splits = {person: ("val", "test", *["train"] * 14)[i % 16] for i, person in enumerate(people)}
    for row in rows:
        side = "left" if "left" in row["filename"] else "right"
        cell = row[f"{side.title()}-Diagnostic Keywords"]
        words = [word.strip() for word in re.split("[,\uff0c]", cell)]
        grade, other = odir_grade(cell), _odir_other(words)
        if grade and splits.get(row["ID"]) == "train" and "laser" in cell:
            grade = 4  # ODIR grades what is left after scatter laser, and screeners the scars.
        if row["ID"] in splits and (grade, other) != (None, None):
            file, split = folder / "images" / row["filename"], splits[row["ID"]]
            yield Photograph(file, split, "", row["ID"], grade, None, other, side, note=cell)


def _odir_other(words: list[str]) -> int | None:
    if any(map(ODIR_OTHER.search, words)):
        return 1
    return 0 if all(map(ODIR_HARMLESS.search, words)) else None


Key = tuple[str, str, str]


def idrid(folder: Path, masks: Path) -> Iterator[Photograph]:
    """Both training sets, less twins of test photographs.

    Every fifth one without a mask is held out, as no other set can choose a threshold for oedema.
    """
    grading, segmentation = folder / "B. Disease Grading", folder / "A. Segmentation"
    images = "1. Original Images/a. Training Set"
    labels = table(grading / "2. Groundtruths/a. IDRiD_Disease Grading_Training Labels.csv")
    stated = {
        row["Image name"]: (int(row["Retinopathy grade"]), int(row["Risk of macular edema"] == "2"))
        for row in labels
    }
    keys = [("grading", "train", name) for name in stated]
    keys += [("segmentation", "train", file.stem) for file in (segmentation / images).iterdir()]
    copies: dict[Key, frozenset[Key]] = {key: frozenset([key]) for key in keys}
    for pair in table(folder / "same-photograph.csv"):
        sides = [(pair[f"part_{s}"], pair[f"split_{s}"], pair[f"image_{s}"]) for s in "ab"]
        joined = frozenset(sides).union(*(copies.get(side, ()) for side in sides))
        copies |= dict.fromkeys(joined, joined)
    for number, same in enumerate(sorted(map(sorted, set(copies.values())))):
        if any(split == "test" for _, split, _ in same):
            continue
        answers = {stated[image] for part, _, image in same if part == "grading"}
        grade, oedema = answers.pop() if len(answers) == 1 else (None, None)
        part, _, image = same[-1]
        if part == "segmentation":
            file, mask = segmentation / images / f"{image}.jpg", _mask(segmentation, image, masks)
            yield Photograph(file, "train", grade=grade, oedema=oedema, mask=mask)
        elif number % 5:
            yield Photograph(grading / images / f"{image}.jpg", "train", grade=grade, oedema=oedema)
        else:  # With no grade, which the starting weights have learned.
            yield Photograph(grading / images / f"{image}.jpg", "val", oedema=oedema)


def _mask(segmentation: Path, image: str, masks: Path) -> Path:
    # Folder 5 is the optic disc, which is no lesion.
    files = segmentation.glob(f"2. All Segmentation Groundtruths/*/[1-4]*/{image}_*.tif")
    lesions = np.any([np.asarray(Image.open(file).convert("RGB")).any(2) for file in files], axis=0)
    Image.fromarray(lesions).save(masks / f"{image}.png")
    return masks / f"{image}.png"
