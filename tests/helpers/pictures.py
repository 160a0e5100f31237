"""Test pictures: drawn ones, and scikit-image's CC0 fundus photograph by Mikael Häggström."""

from functools import cache

import cv2
import numpy as np
from PIL import Image
from skimage import data

SIDE = 1024
SPOTS = ((610, 420), (660, 600), (560, 640), (720, 470), (500, 330), (700, 700))


@cache
def _retina():
    return cv2.resize(data.retina(), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def healthy_eye(variant=0):
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), 20 * variant, 1)
    return Image.fromarray(cv2.warpAffine(_retina(), turn, (SIDE, SIDE), flags=cv2.INTER_CUBIC))


def diseased_eye(spots=SPOTS):
    """A haemorrhage among hard exudates is painted at each spot."""
    rng = np.random.default_rng(0)
    blood, lipid = np.zeros((2, SIDE, SIDE), np.float32)
    for x, y in spots:
        cv2.ellipse(blood, (x, y), (8, 6), rng.uniform(0, 180), 0, 360, 1, -1)
        for dx, dy in rng.integers(-18, 19, (9, 2)).tolist():
            cv2.circle(lipid, (x + dx, y + dy), int(rng.integers(1, 4)), 1, -1)
    blood, lipid = (cv2.GaussianBlur(each, (0, 0), 1.2)[..., None] for each in (blood, lipid))
    pixels = _retina() * (1 - blood * (0.15, 0.45, 0.35)) + lipid * (1 - blood) * (25, 65, 15)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def drawn_fundus(seed, grade=0, side=192):
    """A distinct eye for every seed, whose grade shows as bright spots."""
    rng = np.random.default_rng(seed)
    pixels = np.full((side, side, 3), (190, 95, 50), np.uint8)
    for _ in range(16):
        path = rng.uniform(0, side, 2) + rng.normal(0, side / 9, (6, 2)).cumsum(0)
        cv2.polylines(pixels, [path.astype(np.int32)], False, (150, 55, 35), 2, cv2.LINE_AA)
    for x, y in rng.integers(side // 4, 3 * side // 4, (4 * grade, 2)).tolist():
        cv2.circle(pixels, (x, y), side // 40, (250, 220, 90), -1, cv2.LINE_AA)
    return Image.fromarray(in_circle(pixels))


def in_circle(pixels):
    side = min(pixels.shape[:2])
    circle = cv2.circle(np.zeros((side, side), np.uint8), (side // 2,) * 2, side // 2 - 2, 1, -1)
    return pixels[:side, :side] * circle[..., None]


def drawn_dataset(folder, grades):
    """Write the photographs and labels.csv, and return that file."""
    (folder / "images").mkdir(parents=True)
    for seed, grade in enumerate(grades):
        drawn_fundus(seed, grade).save(folder / "images" / f"eye{seed:03}.png")
    rows = [f"eye{seed:03}.png,{grade}" for seed, grade in enumerate(grades)]
    (folder / "labels.csv").write_text("\n".join(["image,grade", *rows]) + "\n")
    return folder / "labels.csv"


def turned_dataset(folder):
    """Enough to calibrate on: copies of two eyes, each turned far enough to count as another."""
    rows = ["image,grade"]
    for number in range(44):
        image = diseased_eye(SPOTS[: 3 + number % 4]) if number < 30 else healthy_eye()
        image.rotate(number * 360 / 44).reduce(2).save(folder / f"e{number}.jpg", quality=95)
        rows.append(f"e{number},{2 if number < 30 else 0}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"
