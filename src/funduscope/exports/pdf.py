"""A view as a one-page PDF."""

import importlib.util
import io
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import cv2
from reportlab import rl_config
from reportlab.lib.colors import toColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Paragraph

from funduscope.drawing.pictures import CROPS, crop_strip
from funduscope.grading.problems import describe
from funduscope.photos.header import name_parts
from funduscope.photos.overlay import from_jpeg, to_jpeg, with_evidence
from funduscope.policy.reviews import AnyReview
from funduscope.record.outbox import Edition
from funduscope.record.store import Record
from funduscope.views.visit import HEADLINES, EyeView, VisitView

MARGIN, GAP, PICTURE_SIDE, EVIDENCE_PIXELS = 40, 16, 205, 448
WIDTH = A4[0] - 2 * MARGIN
TITLE = "Fundus photograph grading report"
GREY = "#5a6675"
COLOURS = {"refer": "#b42318", "review": "#945700", "retake": "#56499e", "no-refer": "#1b7350"}
STATES = {
    "preliminary": "PRELIMINARY: not fully reviewed",
    "final": "Reviewed by a person",
    "amended": "AMENDED: this replaces an earlier report",
}
# ReportLab would otherwise spell every picture in ASCII, in pure Python.
rl_config.useA85 = 0


def pdf_report(record: Record, view: VisitView, edition: Edition) -> bytes:
    count = max(2, len(view.eyes))
    column = (WIDTH - GAP * (count - 1)) / count
    is_neutral = view.outcome.decision == "no-refer" and not view.person
    colour = GREY if is_neutral else COLOURS.get(view.outcome.decision or "", GREY)
    blocks = [
        _Block([[_text(TITLE, 16, bold=True), *_about(view)]], WIDTH),
        _Block([_banner(view, edition)], WIDTH, colour),
        _Block([_eye_words(eye, view) for eye in view.eyes], column),
        _Block([_eye_pictures(record, eye, view, column) for eye in view.eyes], column),
        _Block([_limits(view, edition)], WIDTH),
    ]
    content = io.BytesIO()
    page = Canvas(content, pagesize=A4)
    page.setTitle(TITLE)
    page.setAuthor("Funduscope")
    scale = min(1, (A4[1] - 2 * MARGIN) / sum(block.height for block in blocks))
    page.translate(MARGIN, A4[1] - MARGIN)
    page.scale(scale, scale)
    for block in blocks:
        block.draw(page)
        page.translate(0, -block.height)
    page.save()
    return content.getvalue()


class _Block:
    """Columns side by side. ReportLab's tables would lay each paragraph out three times."""

    def __init__(self, columns: list[list[Any]], width: float, background: str = "") -> None:
        self.width, self.background, self.padding = width, background, 8 if background else 0
        self.columns = [
            [
                (flowable, flowable.wrap(width - 2 * self.padding, A4[1])[1] + 2)
                for flowable in column
            ]
            for column in columns
        ]
        heights = (sum(height for _, height in column) for column in self.columns)
        self.height = max(heights, default=0) + 2 * self.padding + GAP / 2

    def draw(self, page: Canvas) -> None:
        if self.background:
            page.setFillColor(self.background)
            page.rect(0, 0, self.width, GAP / 2 - self.height, stroke=0, fill=1)
        for index, column in enumerate(self.columns):
            y = -self.padding
            for flowable, height in column:
                y -= height
                flowable.drawOn(page, index * (self.width + GAP) + self.padding, y)


class _Jpeg(ImageReader):
    def getRGBData(self) -> bytes:
        """ReportLab embeds a JPEG as it is, and would decode it only to tell it from others."""
        self._dataA = None
        return self.fp.getvalue()


class _Picture(Flowable):
    def __init__(self, jpeg: bytes, width: float, height: float) -> None:
        super().__init__()
        self.jpeg, self.width, self.height = jpeg, width, height

    def draw(self) -> None:
        self.canv.drawImage(_Jpeg(io.BytesIO(self.jpeg)), 0, 0, self.width, self.height)


def _about(view: VisitView) -> list[Paragraph]:
    if view.anonymous:
        return [_text(f"Anonymous case {view.key}", 11)]
    who = view.identity
    person = f"Person: {view.person}" if view.person else "Person not known"
    family, *rest = name_parts(who.name)
    name = ", ".join(filter(None, [family, " ".join(filter(None, rest))]))
    lines = [
        [person, view.file, name, who.birth_date and f"Born: {who.birth_date}"],
        [
            who.visit and f"Visit: {who.visit}",
            who.accession and f"Accession: {who.accession}",
            who.issuer and f"Id issued by: {who.issuer}",
        ],
    ]
    return [_text(" · ".join(filter(None, line)), 11) for line in lines if any(line)]


def _banner(view: VisitView, edition: Edition) -> list[Paragraph]:
    states = [STATES["final" if view.reviewed else "preliminary"]]
    if edition.status == "amended":
        states.append(STATES["amended"])
    outcome, headline = view.outcome, view.headline
    if view.retake:
        lead = "Incomplete" if outcome.decision == "retake" else headline
        headline = f"{lead}. {view.retake}"
    lines = [
        ". ".join(filter(None, [*states, view.open_sentence, _sentence(outcome.reason)])) + "."
    ]
    lines += [f"{_sentence(doubt.words)}." for doubt in view.doubts]
    lines += [f"Outcome set by {_signature(view, ruling)}." for ruling in view.rulings]
    lines += [f"Note: {note.said.text} ({_signature(view, note)})" for note in view.notes]
    return [_text(headline, 17, True, "white"), *(_text(line, colour="white") for line in lines)]


def _eye_words(eye: EyeView, view: VisitView) -> list[Paragraph]:
    decision = eye.outcome.decision
    words = [
        _text(eye.title, 10, colour=GREY),
        _text(_sentence(eye.grade), 14, bold=True),
    ]
    if decision and view.person:
        words.append(_text(HEADLINES[decision], colour=COLOURS[decision]))
    if eye.shown is None:
        return words
    result, notes = eye.shown.result, []
    if view.task.is_retinopathy or {eye.outcome.oedema, eye.outcome.other} != {"not assessed"}:
        notes.append(f"Macular oedema: {eye.outcome.oedema}. Other disease: {eye.outcome.other}.")
    signatures = dict.fromkeys(_signature(view, grade) for grade in eye.grades)
    notes += [f"Graded by {signature}." for signature in signatures]
    notes += [f"Note: {note.said.text} ({_signature(view, note)})" for note in eye.notes]
    chances = {"referable disease": result.p_referable, "oedema": result.p_oedema}
    said = [result.label or result.status]
    said += [f"chance of {what} {_percent(p)}" for what, p in chances.items() if p is not None]
    # A decoder's own words may quote the file.
    reason = describe(result.problems) if view.anonymous else result.reason
    notes += [f"Model: {'; '.join(said)}.", _sentence(reason)]
    if (count := len({photograph.subject for photograph in eye.photographs})) > 1:
        notes.append(f"The gravest of {count} photographs is shown.")
    return words + [_text(note, 8) for note in notes if note]


def _eye_pictures(record: Record, eye: EyeView, view: VisitView, width: float) -> list[Flowable]:
    photograph, side = eye.shown, min(width, PICTURE_SIDE)
    if photograph is None:
        return []
    # What the gate refused may be a form or a screenshot, with a name on it.
    is_withheld = view.anonymous and photograph.result.status != "graded"
    jpeg = None if is_withheld else record.picture(photograph)
    if jpeg is None:
        return [_text("The photograph cannot be shown.", 8, colour=GREY)]
    pictures: list[Flowable] = [_Picture(jpeg, side, side)]
    result, (levels, oedema) = photograph.result, record.files.levels(photograph.digest)
    if levels is None or result.frame is None:
        return pictures
    layer = levels[-1 if record.task.diseased else result.grade]
    if oedema is None and not layer.any():
        return [*pictures, _text("No place stands out as evidence of disease.", 8, colour=GREY)]
    pixels = from_jpeg(jpeg)
    shaded = with_evidence(cv2.resize(pixels, (EVIDENCE_PIXELS,) * 2), layer, oedema)
    pictures.append(_Picture(to_jpeg(shaded), side, side))
    if regions := (*result.oedema_regions[:2], *result.regions)[:CROPS]:
        strip = to_jpeg(crop_strip(pixels, result.frame, regions))
        pictures.append(_Picture(strip, side * len(regions) / CROPS, side / CROPS))
    return pictures


def _limits(view: VisitView, edition: Edition) -> list[Paragraph]:
    task = view.task
    referable = ", ".join(task.classes[index] for index in task.referable) or "no class"
    has_oedema = any(eye.outcome.oedema != "not assessed" for eye in view.eyes)
    violet, or_oedema = (
        (", and violet of oedema", ", or macular oedema") if has_oedema else ("", "")
    )
    limits = (
        f"For {view.notice}. A result of no referral does not rule disease out, and accuracy "
        "differs between cameras. Blue and green mark where the model found evidence of disease"
        f"{violet}; they are not outlines of lesions. "
        f"Referable: {referable}{or_oedema}."
    )
    about = f"Report {view.key}, edition {edition.number}, written {date.today()}."
    return [
        _text("Limits of use", 9, bold=True),
        _text(limits, 8),
        _text(f"Model {view.model}. {about}", 8, colour=GREY),
    ]


def _signature(view: VisitView, review: AnyReview) -> str:
    return "a reviewer" if view.anonymous else f"{review.reviewer}, {review.at[:10]}"


def _percent(probability: float) -> str:
    if not 0.005 <= probability < 0.995:
        return "under 1%" if probability < 0.5 else "over 99%"
    return f"{probability:.0%}"


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _text(text: str, size: float = 9, bold: bool = False, colour: str = "#1b2430") -> Paragraph:
    text = " ".join(text.split())
    # Every reader has Helvetica, and embedding a font takes longer than the rest of the page.
    name = "Helvetica-Bold" if bold else "Helvetica"
    if not text.isprintable() or max(text, default="") > "ÿ":
        font = _font("DejaVuSans-Bold" if bold else "DejaVuSans")
        # A character that the font lacks is spelt out, or two ids could look the same.
        glyphs, name = font.face.charToGlyph, font.fontName
        text = "".join(
            letter if ord(letter) in glyphs else f"[U+{ord(letter):04X}]" for letter in text
        )
    return Paragraph(escape(text), _style(name, size, colour))


@cache
def _style(font: str, size: float, colour: str) -> ParagraphStyle:
    ink = toColor(colour)
    return ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size, textColor=ink)


@cache
def _font(name: str) -> TTFont:
    # Found without importing Matplotlib, which takes half a second.
    matplotlib = importlib.util.find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    font = TTFont(name, Path(matplotlib.origin).parent / "mpl-data/fonts/ttf" / f"{name}.ttf")
    pdfmetrics.registerFont(font)
    return font
