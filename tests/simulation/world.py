"""The truth about a made-up clinic: its people, its camera, and the files in its inbox."""

import dataclasses
import hashlib
import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from made_up import MARK, result_of
from msgspec.structs import replace

from funduscope.grading.bundle import open_bundle
from funduscope.photos.header import Header
from funduscope.photos.overlay import to_jpeg

PEOPLE = ("11", "12", "13")
NAMES = {"11": "Lee^Ann", "12": "Ray^Bob", "13": "Oak^Cy"}
EYES = {"right": "OD", "left": "OS"}
DISEASES = ("diseased", "proliferative", "oedema")
OPHTHALMIC_PHOTOGRAPH = "1.2.840.10008.5.1.4.1.1.77.1.5.1"


@dataclass(frozen=True)
class Shot:
    """One exposure, as it really was."""

    number: int
    person: str
    eye: str
    health: str
    quality: str
    """`sharp`, `soft` or `blurred`."""
    at: datetime

    @property
    def day(self):
        return self.at.date().isoformat()

    @property
    def finding(self):
        """What the model makes of it. It never misses a disease that it can see."""
        if self.quality == "blurred" or (self.quality == "soft" and self.health == "healthy"):
            return self.quality
        return self.health


@dataclass(frozen=True)
class File:
    """One content, and what it says of itself."""

    shot: Shot
    header: Header | None
    is_damaged: bool = False


@dataclass
class World:
    inbox: Path
    camera: str
    """What its files state: `names` alone, a `clock` too, or a whole `dicom` header."""
    now: datetime = datetime(2026, 1, 5, 9)
    in_chair: str = PEOPLE[0]
    typed: str = PEOPLE[0]
    """The id that the photographer has entered."""
    clock_error: timedelta = timedelta(0)
    health: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    """Every content that was ever written, by its digest."""
    paths: dict = field(default_factory=dict)
    """The digest of each file in the inbox."""
    shots: list = field(default_factory=list)
    has_had_mishap: bool = False

    def __post_init__(self):
        self.inbox.mkdir()
        self.bundle = _bundle()

    def wait(self, **span):
        self.now += timedelta(**span)

    def photograph(self, eye, quality="sharp", filed_as=None, is_damaged=False):
        self.wait(seconds=30)
        health = self.health.get((self.in_chair, eye), "healthy")
        shot = Shot(len(self.shots), self.in_chair, eye, health, quality, self.now)
        self.shots.append(shot)
        filed_as = filed_as or eye
        file = File(shot, self._header(self.typed, filed_as), is_damaged)
        self.write(self.inbox / f"{self.typed}_{EYES[filed_as]}_{shot.number}.jpg", file)

    def write(self, path, file, content=None):
        """With no `content`, as bytes that no other file has."""
        self.wait(seconds=10)
        content = content or f"{self.inbox} {len(self.files)}".encode()
        digest = self.paths[path] = hashlib.sha256(content).hexdigest()
        self.files[digest] = file
        path.write_bytes(content)
        os.utime(path, (self.now.timestamp(),) * 2)

    def pick(self, choice):
        """One of the inbox's files, the latest ones first."""
        return list(self.paths)[-1 - choice % len(self.paths)]

    def save_again(self, path, as_person=None):
        file = self.files[self.paths[path]]
        if as_person:
            path = path.with_name(f"{as_person}_{path.name.partition('_')[2]}")
            if file.header and file.header.is_dicom:
                header = replace(
                    file.header, person=as_person, name=NAMES[as_person], scope=as_person
                )
                file = dataclasses.replace(file, header=header)
        self.write(path, file)

    def copy(self, path):
        target = path.with_stem(f"{path.stem} ({len(self.files) % 900})")
        self.write(target, self.files[self.paths[path]], path.read_bytes())

    def rename(self, path, person):
        target = path.with_name(f"{person}_{path.name.partition('_')[2]}")
        if target not in self.paths:
            self.paths[target] = self.paths.pop(path)
            path.rename(target)

    def delete(self, path):
        del self.paths[path]
        path.unlink()

    def _header(self, person, eye):
        taken = (self.now + self.clock_error).isoformat()
        if self.camera != "dicom":
            return Header(is_dicom=False, taken=taken) if self.camera == "clock" else None
        return Header(
            person, person, taken[:10], eye, taken=taken, name=NAMES[person],
            study_uid=f"1.2.{person}.{self.now.toordinal()}", sop_class=OPHTHALMIC_PHOTOGRAPH,
        )  # fmt: skip

    def grade_many(self, paths, threads=None):
        """The world is its own grader."""
        for path in paths:
            digest = self.paths[Path(path)]
            file, shot = self.files[digest], self.files[digest].shot
            result = result_of("damaged" if file.is_damaged else shot.finding, shot.eye)
            if result.frame:
                # Heavy blur leaves no vessels to compare.
                vessels = "" if shot.quality == "blurred" else f"{shot.person} {shot.eye}"
                result = replace(result, picture=_picture(shot.number) + MARK + vessels.encode())
            yield replace(
                result, file=path, sha256=digest, header=file.header, model=self.bundle.version
            )


@cache
def _bundle():
    return open_bundle()


@cache
def _picture(exposure):
    noise = np.random.default_rng(exposure).integers(60, 200, (48, 48, 3), np.uint8)
    return to_jpeg(cv2.resize(noise, (96, 96)))
