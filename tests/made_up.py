"""A clinic whose photographs say what the model is to find, so that tests need no network."""

import hashlib
import io
import itertools
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pydicom
from commands import refused, run, table
from msgspec.structs import replace
from PIL import Image

import funduscope
from funduscope.drawing.overlay import to_jpeg
from funduscope.grading.bundle import open_bundle
from funduscope.grading.problems import describe
from funduscope.grading.result import Region, Result, refusal
from funduscope.photos.header import read_header
from funduscope.photos.prepare import Frame
from funduscope.record.facts import EyeGrade, Review
from funduscope.record.store import Record

FRAME = Frame(0, 0, 96, 96, 96)
DAY = 24 * 3600
# Each kind's decision, grade, urgency and problems.
GRADED = {
    "healthy": ("no-refer", 0, None, ()),
    "diseased": ("refer", 2, "routine", ()),
    "proliferative": ("refer", 4, "urgent", ()),
    "oedema": ("refer", 1, "soon", ("oedema",)),
    "other": ("review", 0, None, ("other-disease",)),
    "unsure": ("review", 1, None, ("unsure",)),
    "soft": ("review", 0, None, ("soft-focus",)),
    "disc": ("retake", 0, None, ("macula-out-of-frame",)),
}
REFUSED = {"blurred": "blurred", "pair": "several-eyes"}
MARK = b"\nmade-up "
_serial = itertools.count()


def result_of(kind, side=""):
    if kind in REFUSED:
        return replace(refusal("ungradable", REFUSED[kind]), frame=FRAME)
    if kind not in GRADED:
        problem = "no-decoder" if kind == "lossless" else "unreadable"
        return refusal("unreadable", problem, detail="the file cannot be read")
    decision, grade, urgency, problems = GRADED[kind]
    return Result(
        status="graded",
        problems=problems,
        reason=describe(problems),
        decision=decision,
        urgency=urgency,
        grade=grade,
        label=f"grade {grade}",
        probabilities=np.eye(5)[grade],
        p_referable=0.9 if grade > 1 else 0.01,
        p_oedema=0.9 if kind == "oedema" else 0.01,
        p_other=0.9 if kind == "other" else 0.01,
        side=side,
        macula=kind != "disc",
        regions=(Region(30, 30, 10, 10, 0.8),) * (decision == "refer"),
        evidence_levels=np.full((6, 8, 8), 40 * grade, np.uint8),
        frame=FRAME,
    )


def content_of(kind, side="", taken="", looks=None, header=None):
    """A real JPEG or DICOM file, followed by what is to be found in it. Each call's differs."""
    stream, serial = io.BytesIO(), next(_serial)
    if header is None:
        exif = Image.Exif()
        if taken:
            exif.get_ifd(0x8769)[0x9003] = taken
        Image.new("RGB", (96, 96), (150, 70, 40)).save(stream, "JPEG", exif=exif)
    else:
        file = pydicom.Dataset()
        file.SOPClassUID = pydicom.uid.OphthalmicPhotography8BitImageStorage
        file.set_pixel_data(np.zeros((2, 2, 3), np.uint8), "RGB", 8)
        file.update({"StudyDate": "20260105"} | header)
        file.save_as(stream, enforce_file_format=True)
    return stream.getvalue() + MARK + f"{kind},{side},{looks or serial},{serial}.".encode()


class MadeUpGrader:
    def __init__(self, model=None, device="auto"):
        self.bundle = open_bundle(model)
        self.graded = []

    def grade(self, path):
        self.graded.append(path)
        try:
            content = Path(path).read_bytes()
        except OSError:
            return replace(result_of("damaged"), file=str(path), model=self.bundle.version)
        said = content.partition(MARK)[2].decode().split(",")
        result = result_of(*said[:2]) if len(said) == 4 else result_of("damaged")
        if result.frame:
            noise = np.random.default_rng(int(said[2])).integers(60, 200, (48, 48, 3), np.uint8)
            result = replace(result, picture=to_jpeg(cv2.resize(noise, (96, 96))))
        return replace(
            result,
            file=str(path),
            sha256=hashlib.sha256(content).hexdigest(),
            header=read_header(content),
            model=self.bundle.version,
        )

    def grade_many(self, paths, threads=None):
        return map(self.grade, paths)


class Site:
    """The working folder, with photographs under in/ and results in out/."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.out, self.capsys = folder, folder / "out", capsys
        self.grader = MadeUpGrader()
        monkeypatch.chdir(folder)
        monkeypatch.setattr(
            funduscope, "load", lambda model, _: MadeUpGrader(model) if model else self.grader
        )

    def write(self, name, content, days_ago=0):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if days_ago:
            os.utime(path, (path.stat().st_mtime - days_ago * DAY,) * 2)
        return path

    def put(self, kind, *names, days_ago=0, **more):
        for name in names:
            self.write(f"in/{name}", content_of(kind, **more), days_ago)

    def manifest(self, *lines, name="m.csv"):
        return "--manifest", self.write(name, "\n".join(lines) + "\n")

    def empty_inbox(self):
        shutil.rmtree(self.folder / "in")

    def grade(self, *options, inputs="in"):
        """Returns each person's decision."""
        run("grade", inputs, "--out", "out", "--no-report", *options)
        return self.people()

    def refusal(self, *options):
        return refused(self.capsys, "grade", "in", "--out", "out", "--no-report", *options)

    def people(self, column="decision"):
        return sorted((row["person"], row[column]) for row in self.table("people"))

    def table(self, name):
        return table(self.out / f"{name}.csv")

    def visit(self, person):
        with Record(self.out) as record:
            (visit,) = record.visits("is_case AND person = ?", [person])
        return visit

    def review(self, person, said, eye=None, **more):
        visit = self.visit(person)
        seen = visit.photographs if eye is None else visit.of_eye(eye)
        subjects = tuple(e.subject for e in seen if e.has_picture or not isinstance(said, EyeGrade))
        with Record(self.out) as record:
            review = Review(
                said=said, reviewer="Quentin", subjects=subjects, visit=visit.key, **more
            )
            return record.add_review(review)


def add_people(out, count, report=False):
    """People p0, p1 and so on, each with two results and no pictures. Every tenth is referred."""
    version = open_bundle().version
    results = (
        replace(
            result_of("healthy" if number % 10 else "diseased"),
            file=f"/photographs/p{number}_{eye}.jpg",
            sha256=hashlib.sha256(f"{number}{eye}".encode()).hexdigest(),
            model=version,
        )
        for number in range(count)
        for eye in ("OD", "OS")
    )
    funduscope.add_results(results, out, report=report)
