"""What grading one photograph gives."""

import io
from typing import Any, Literal

import msgspec
import numpy as np
from PIL import Image

from funduscope.errors import FunduscopeError
from funduscope.grading.problems import describe
from funduscope.photos.header import Eye, Header
from funduscope.photos.overlay import from_jpeg, with_evidence
from funduscope.photos.prepare import Frame

Status = Literal["graded", "ungradable", "unreadable", "skipped"]
Decision = Literal["refer", "review", "retake", "no-refer"]
Urgency = Literal["urgent", "soon", "routine"]
DECISIONS: tuple[Decision, ...] = ("refer", "review", "retake", "no-refer")
URGENCIES: tuple[Urgency, ...] = ("urgent", "soon", "routine")
NOTICE = "research use, not a medical device"
# Too large for a table or a log.
BULKY = ("evidence_map", "oedema_map", "evidence_levels", "oedema_levels", "features", "picture")


class Region(msgspec.Struct, frozen=True):
    """A box in the upright original's pixels, and its share of the disease evidence."""

    x: int
    y: int
    width: int
    height: int
    share: float


class HeadOpinion(msgspec.Struct, frozen=True):
    name: str
    probabilities: tuple[float, ...]
    uncertainty: float


class Result(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Fields that do not apply are None or empty. docs/reference.md explains them."""

    status: Status
    problems: tuple[str, ...] = ()
    """Codes of `grading.problems`."""
    reason: str = ""
    decision: Decision | None = None
    urgency: Urgency | None = None
    grade: int | None = None
    label: str = ""
    probabilities: np.ndarray | None = None
    p_referable: float | None = None
    p_oedema: float | None = None
    p_other: float | None = None
    side: Eye = ""
    macula: bool | None = None
    fovea: tuple[int, int] | None = None
    not_assessed: tuple[str, ...] = ()
    """The findings that the model lacks."""
    uncertainty: float | None = None
    conflict: float | None = None
    heads: tuple[HeadOpinion, ...] = ()
    regions: tuple[Region, ...] = ()
    oedema_regions: tuple[Region, ...] = ()
    evidence: np.ndarray | None = None
    evidence_map: np.ndarray | None = None
    oedema_map: np.ndarray | None = None
    evidence_levels: np.ndarray | None = None
    """Each class's map, then the disease map, as bytes on the colour scale."""
    oedema_levels: np.ndarray | None = None
    """Likewise, where oedema is possible."""
    features: np.ndarray | None = None
    logits: np.ndarray | None = None
    """The network's scores before calibration."""
    frame: Frame | None = None
    """The square of the original that the maps and `picture` cover."""
    picture: bytes = b""
    """A JPEG of what the model saw."""
    novelty: float | None = None
    """Distance from the training photographs, where 1 is usual."""
    dicom_frame: int = 0
    model: str = ""
    file: str = ""
    sha256: str = ""
    header: Header | None = None

    def as_dict(self) -> dict[str, Any]:
        """Plain values, fit for JSON. Maps, features and the picture are left out."""
        values = {name: getattr(self, name) for name in self.__struct_fields__ if name not in BULKY}
        # Through JSON, so that tuples become lists and the result survives a round trip.
        return msgspec.json.decode(msgspec.json.encode(values, enc_hook=np.ndarray.tolist))

    def without_bulk(self) -> "Result":
        """The same result in a few kilobytes, for keeping many."""
        return msgspec.structs.replace(self, **dict.fromkeys(BULKY) | {"picture": b""})

    def overlay(self) -> Image.Image:
        """The fundus with the evidence of disease in blue and green, and of oedema in violet."""
        if not self.picture:
            raise FunduscopeError(f"There is no picture to draw on: {self.reason}.")
        disease = None if self.evidence_levels is None else self.evidence_levels[-1]
        return Image.fromarray(with_evidence(from_jpeg(self.picture), disease, self.oedema_levels))

    def __repr__(self) -> str:
        probability = None if self.p_referable is None else round(self.p_referable, 3)
        shown = {"status": self.status, "label": self.label, "decision": self.decision}
        values = shown | {"p_referable": probability, "problems": self.problems}
        cells = (f"{name}={value!r}" for name, value in values.items() if value or value == 0)
        return f"Result({', '.join(cells)})"

    def _repr_png_(self) -> bytes | None:
        if not self.picture:
            return None
        content = io.BytesIO()
        self.overlay().save(content, "PNG")
        return content.getvalue()


def refusal(status: Status, *problems: str, detail: str = "") -> Result:
    """`detail` takes the place of the problems' usual words."""
    decision: Decision | None = None if status == "skipped" else "retake"
    reason = detail or describe(problems)
    return Result(status=status, problems=problems, reason=reason, decision=decision)
