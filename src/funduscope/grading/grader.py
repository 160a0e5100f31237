"""Grade one photograph."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image

from funduscope.errors import FunduscopeError, NotAPhoto, UnreadablePhoto, UnusablePhoto
from funduscope.grading import gate
from funduscope.grading.bundle import FAMILIAR, NETWORK, Bundle, Settings
from funduscope.grading.familiarity import distance
from funduscope.grading.regions import disease_map, find_regions
from funduscope.grading.result import Decision, HeadOpinion, Result, refusal
from funduscope.grading.rollup import EYE_PRECEDENCE
from funduscope.grading.runtime import Network
from funduscope.photos import read
from funduscope.photos.header import Header, read_header
from funduscope.photos.prepare import Prepared, prepare, prepare_file

# A poor photograph is still referred when disease is at least this probable.
PLAIN_DISEASE = 0.7
UNSURE = "the model is unsure whether this eye is referable"


@dataclass(frozen=True)
class Examined:
    result: Result
    prepared: Prepared | None = None
    header: Header | None = None


class Grader:
    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self.bundle = bundle
        self.settings, self.task = bundle.settings, bundle.settings.task
        self.network = Network(bundle.folder / NETWORK, device)
        self._familiar = bundle.array(FAMILIAR)

    def grade(self, photograph: str | os.PathLike[str] | Image.Image | np.ndarray) -> Result:
        """Grade a file, a Pillow image or an RGB array. A bad one gets a status, not an error."""
        try:
            if isinstance(photograph, str | os.PathLike):
                return self.examine(read.read_bytes(Path(photograph))).result
            if isinstance(photograph, Image.Image):
                photo = read.from_image(photograph)
            else:
                photo = read.from_array(np.asarray(photograph))
            return self.judge(prepare(photo, self.settings.architecture.size, self.task.is_fundus))
        except FunduscopeError as error:
            return refusal_for(error)
        except OSError as error:  # Pillow reads an opened image's pixels only now.
            return refusal("unreadable", f"the image is damaged or cut short ({error})")

    def examine(self, content: bytes) -> Examined:
        """Grade a file's bytes. Of several DICOM frames, the most urgent one stands."""
        header = read_header(content)
        frames = header.frames if header else 1
        result, prepared = max(
            (self._examine_frame(content, frame) for frame in range(frames)), key=_urgency
        )
        if frames > 1 and result.status == "graded":
            note = f"frame {result.dicom_frame + 1}, the most urgent of {frames}"
            result = replace(result, reason="; ".join(filter(None, [result.reason, note])))
        return Examined(result, prepared, header)

    def _examine_frame(self, content: bytes, frame: int) -> tuple[Result, Prepared | None]:
        size = self.settings.architecture.size
        try:
            prepared = prepare_file(content, size, self.task.is_fundus, frame)
        except FunduscopeError as error:
            return refusal_for(error), None
        return replace(self.judge(prepared), dicom_frame=frame), prepared

    def judge(self, prepared: Prepared) -> Result:
        outputs = self.network(prepared.pixels)
        if not np.isfinite(outputs["logits"]).all():
            return refusal("ungradable", "the model gave no valid answer", prepared.frame)
        novelty = distance(self._familiar, outputs["features"]) / self.settings.usual_distance
        probabilities = self.settings.calibration.probabilities(outputs["logits"])
        p_referable = float(self.task.p_referable(probabilities))
        verdict = gate.PASSED
        if self.task.is_fundus:
            verdict = gate.inspect(prepared, novelty, p_referable)
        if verdict.level == "refused" or (verdict.level == "poor" and p_referable < PLAIN_DISEASE):
            return refusal("ungradable", verdict.reason, prepared.frame)
        result = Result(
            status="graded",
            reason=verdict.reason,
            logits=outputs["logits"],
            frame=prepared.frame,
            novelty=novelty,
        )
        result = conclude(result, self.settings)
        if "maps" in outputs:
            disease = disease_map(outputs["maps"], self.task)
            regions = find_regions(disease, self.settings.evidence_floor, prepared.frame)
            result = replace(result, evidence_map=outputs["maps"], regions=regions)
        return self._with_opinions(result, outputs) if "evidence" in outputs else result

    def _with_opinions(self, result: Result, outputs: dict[str, np.ndarray]) -> Result:
        alpha = outputs["head_evidence"].astype(np.float64) + 1
        classes, strength = alpha.shape[1], alpha.sum(1)
        heads = tuple(
            HeadOpinion(name, tuple((each / total).tolist()), float(classes / total))
            for name, each, total in zip(
                self.settings.architecture.heads, alpha, strength, strict=True
            )
        )
        return replace(
            result,
            heads=heads,
            evidence=outputs["evidence"],
            uncertainty=float(classes / (classes + outputs["evidence"].sum())),
            conflict=float(outputs["conflict"]),
        )


def conclude(result: Result, settings: Settings) -> Result:
    """Fill in what follows from a result's logits. A reason for doubt stops it being cleared."""
    assert result.logits is not None
    task, thresholds = settings.task, settings.thresholds
    probabilities = settings.calibration.probabilities(result.logits)
    grade = int(task.grade(probabilities, settings.calibration.cuts))
    result = replace(result, probabilities=probabilities, grade=grade, label=task.classes[grade])
    if thresholds is None:
        return result
    p_referable = float(task.p_referable(probabilities))
    doubt = "" if result.reason == UNSURE else result.reason
    decision: Decision
    if p_referable >= thresholds.refer:
        decision = "refer"
    elif p_referable >= thresholds.clear or doubt or grade in task.referable:
        decision, doubt = "review", doubt or UNSURE
    else:
        decision = "no-refer"
    return replace(result, p_referable=p_referable, decision=decision, reason=doubt)


def refusal_for(error: FunduscopeError) -> Result:
    if isinstance(error, UnreadablePhoto):
        return refusal("unreadable", str(error))
    if isinstance(error, UnusablePhoto):
        return refusal("ungradable", str(error))
    if isinstance(error, NotAPhoto):
        return refusal("skipped", str(error))
    raise error


def _urgency(examined: tuple[Result, Prepared | None]) -> tuple[int, float]:
    result = examined[0]
    decision = result.decision or ("no-refer" if result.status == "graded" else "retake")
    return -EYE_PRECEDENCE.index(decision), result.p_referable or 0
