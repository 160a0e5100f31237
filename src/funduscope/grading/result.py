"""What grading one photograph gives."""

from typing import Literal

import msgspec
import numpy as np

from funduscope.photos.prepare import Frame

Status = Literal["graded", "ungradable", "unreadable", "skipped"]
Decision = Literal["refer", "review", "retake", "no-refer"]
URGENCY: tuple[Decision, ...] = ("refer", "review", "retake", "no-refer")
NOTICE = "research use, not a medical device"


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
    """Fields that do not apply are None or empty."""

    status: Status
    reason: str = ""
    decision: Decision | None = None
    grade: int | None = None
    label: str = ""
    probabilities: np.ndarray | None = None
    p_referable: float | None = None
    uncertainty: float | None = None
    conflict: float | None = None
    heads: tuple[HeadOpinion, ...] = ()
    regions: tuple[Region, ...] = ()
    evidence: np.ndarray | None = None
    evidence_map: np.ndarray | None = None
    logits: np.ndarray | None = None
    """The network's scores before calibration."""
    frame: Frame | None = None
    """The square of the original that `evidence_map` covers."""
    novelty: float | None = None
    """Distance from the training photographs, where 1 is usual."""
    dicom_frame: int = 0


def refusal(status: Status, reason: str, frame: Frame | None = None) -> Result:
    decision: Decision | None = None if status == "skipped" else "retake"
    return Result(status=status, reason=reason, decision=decision, frame=frame)
