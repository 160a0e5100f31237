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
from funduscope.errors import UnreadablePhoto
from funduscope.grading.bundle import open_bundle
from funduscope.grading.problems import describe
from funduscope.grading.result import Region, Result, refusal
from funduscope.photos import vessels
from funduscope.photos.overlay import to_jpeg
from funduscope.photos.prepare import Frame
from funduscope.photos.read import read_bytes
from funduscope.photos.read_header import read_header
from funduscope.policy.reviews import Correction, Note, RetakeRequest, Ruling
from funduscope.record.store import Record
from funduscope.web.blindness import ReviewerView
from funduscope.web.session import ReviewSession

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


def content_of(kind, side="", taken="", looks=None, header=None, eye_of=""):
    """A real JPEG or DICOM file, followed by what is to be found in it. Each call's differs.

    Those with one `looks` are one exposure. Those with one `eye_of` have the same vessels.
    """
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
    return stream.getvalue() + MARK + f"{kind},{side},{looks or serial},{eye_of},{serial}.".encode()


class MadeUpGrader:
    def __init__(self, model=None, device="auto"):
        self.bundle = open_bundle(model)
        self.graded = []

    def grade(self, path):
        self.graded.append(path)
        try:
            content = read_bytes(Path(path))
        except UnreadablePhoto:
            return replace(result_of("damaged"), file=str(path), model=self.bundle.version)
        said = content.partition(MARK)[2].decode().split(",")
        result = result_of(*said[:2]) if len(said) == 5 else result_of("damaged")
        if result.frame:
            noise = np.random.default_rng(int(said[2])).integers(60, 200, (48, 48, 3), np.uint8)
            picture = to_jpeg(cv2.resize(noise, (96, 96)))
            result = replace(result, picture=picture + MARK + said[3].encode())
        return replace(
            result,
            file=str(path),
            sha256=hashlib.sha256(content).hexdigest(),
            header=read_header(content),
            model=self.bundle.version,
        )

    def grade_many(self, paths, threads=None):
        return map(self.grade, paths)


def made_up_vessels(picture):
    """Nothing to compare, unless the photograph was given an `eye_of`."""
    return picture.partition(MARK)[2]


def made_up_likeness(first, second):
    return vessels.Likeness(60, 0.8) if first == second else vessels.Likeness(3, 0.0)


class Site:
    """The working folder, with photographs under in/ and results in out/."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.out, self.capsys = folder, folder / "out", capsys
        self.grader = MadeUpGrader()
        monkeypatch.chdir(folder)
        monkeypatch.setattr(vessels, "find_vessels", made_up_vessels)
        monkeypatch.setattr(vessels, "compare", made_up_likeness)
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

    def visits(self, person):
        with Record(self.out) as record:
            return [visit for visit in record.visits() if visit.person == person]

    def visit(self, person):
        (visit,) = self.visits(person)
        return visit

    def review(self, person, said, eye=None, **more):
        """`person` may also be a visit."""
        visit = self.visit(person) if isinstance(person, str) else person
        with Record(self.out) as record, record.writing():
            return say(record, record.visit(visit.key), said, eye, **more)

    def undo(self, review):
        with Record(self.out) as record, record.writing():
            record.reviews.undo(review.id, "Quentin")


def say(record, visit, said, eye=None, reviewer="Quentin", stage="first", hidden=False):
    """As the page would store it, about one eye or all. A second reader sees no other review."""
    viewer = ReviewerView(record, ReviewSession(record.folder, reviewer, None), visit)
    viewer.stage, viewer.is_hidden = stage, hidden or stage == "second"
    eye = said.eye if isinstance(said, RetakeRequest) else eye
    seen = visit.photographs if eye is None else visit.of_eye(eye)
    subjects = [photograph.subject for photograph in seen if photograph.has_picture]
    if isinstance(said, Correction):
        subjects = [photograph.handle for photograph in seen]
    elif isinstance(said, Ruling):
        said, subjects = replace(said, answers=viewer.concerns), visit.subjects
    elif isinstance(said, Note) and eye is None:
        said, subjects = Note(said.text, of_visit=True), visit.subjects
    return viewer.say(said, subjects)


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
