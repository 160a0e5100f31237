"""Grade photographs, one by one."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from msgspec.structs import replace
from PIL import Image

from funduscope.errors import FunduscopeError, NotAPhoto, PhotoError, UnusablePhoto, needing_extra
from funduscope.grading import gate
from funduscope.grading.bundle import FAMILIAR, NETWORK, SHIPPED, Bundle, open_bundle
from funduscope.grading.conclusion import conclude, finding_probabilities, with_findings
from funduscope.grading.familiarity import distance
from funduscope.grading.problems import Effect, with_effect
from funduscope.grading.regions import with_maps
from funduscope.grading.result import HeadOpinion, Result, Status, refusal
from funduscope.grading.runtime import Network
from funduscope.parallel import in_order
from funduscope.photos import read
from funduscope.photos.overlay import to_jpeg
from funduscope.photos.prepare import Prepared, prepare, prepare_file
from funduscope.photos.read_header import read_header

if TYPE_CHECKING:
    from torch.nn import Module

Photograph = str | os.PathLike[str] | bytes | Image.Image | np.ndarray
# Of a file's frames, the first of these stands for it.
FRAME_PRECEDENCE = ("refer", "review", "no-refer", None, "retake")


@dataclass(frozen=True)
class Examined:
    result: Result
    prepared: Prepared | None = None


class Grader:
    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self.bundle, self.device = bundle, device
        self.settings, self.task = bundle.settings, bundle.settings.task
        self.network = Network(bundle.folder / NETWORK, device)
        self._familiar, self._version = bundle.array(FAMILIAR), bundle.version

    def __repr__(self) -> str:
        return f"Grader({self.settings.name!r}, version={self._version!r})"

    @property
    def title(self) -> str:
        return f"{self.settings.name} ({self._version})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the bundle's place travels, so the other side must see the same folder."""
        # Each installation has the shipped bundle in a place of its own.
        place = None if self.bundle.folder == SHIPPED else str(self.bundle.folder)
        return _reopen, (place, self._version, self.device)

    def to_torch(self) -> "Module":
        """The bundle's network as a PyTorch module, which takes bytes as `prepare` gives them."""
        with needing_extra("train"):
            from funduscope.models.stored import load_model

        return load_model(self.bundle)

    def prepare(self, photograph: Photograph) -> np.ndarray:
        """The square of RGB bytes that the network sees."""
        size, is_fundus = self.settings.architecture.size, self.task.is_fundus
        if isinstance(photograph, Image.Image | np.ndarray):
            return prepare(_photo_of(photograph), size, is_fundus).pixels
        content = photograph if isinstance(photograph, bytes) else read.read_bytes(Path(photograph))
        return prepare_file(content, size, is_fundus).pixels

    def grade(self, photograph: Photograph) -> Result:
        """Grade a path, a file's bytes, a Pillow image or an RGB array.

        A bad photograph gets a status, not an error.
        """
        file = ""
        try:
            if isinstance(photograph, str | os.PathLike):
                file = os.path.abspath(photograph)
                photograph = read.read_bytes(Path(photograph))
            if isinstance(photograph, bytes):
                result = self.examine(photograph).result
            else:
                size = self.settings.architecture.size
                result = self.judge(prepare(_photo_of(photograph), size, self.task.is_fundus))
        except PhotoError as error:
            result = refusal_for(error)
        except MemoryError:
            result = refusal("unreadable", "no-memory")
        except OSError as error:  # Pillow reads an opened image's pixels only now.
            detail = f"the image is damaged or cut short ({error})"
            result = refusal("unreadable", "unreadable", detail=detail)
        return replace(result, file=file, model=self._version)

    def grade_many(
        self, photographs: Iterable[Photograph], threads: int | None = None
    ) -> Iterator[Result]:
        """Results in the photographs' order, lazily, on every core."""
        is_one_picture = (
            isinstance(photographs, np.ndarray)
            and photographs.ndim < 4
            and photographs.dtype.kind not in "OU"  # Not paths, as a table's column gives.
        )
        if is_one_picture or isinstance(photographs, str | bytes | os.PathLike | Image.Image):
            raise TypeError("grade_many takes several photographs. For one, use grade.")
        return in_order(self.grade, photographs, threads)

    def examine(self, content: bytes) -> Examined:
        """Grade a file's bytes. Of several DICOM frames, the most urgent one stands."""
        header = read_header(content)
        frames, unread = header.frames if header else 1, False
        examined = None
        for frame in range(frames):
            latest = self._examine_frame(content, frame)
            unread |= bool(with_effect(latest.result.problems, Effect.UNREAD))
            examined = max(filter(None, (examined, latest)), key=_precedence)
        assert examined
        result = examined.result
        if frames > 1 and result.status == "graded":
            if unread:
                result = replace(result, problems=(*result.problems, "frame-unreadable"))
                result = conclude(result, self.settings)
            note = f"frame {result.dicom_frame + 1}, the most urgent of {frames}"
            result = replace(result, reason="; ".join(filter(None, [result.reason, note])))
        digest = hashlib.sha256(content).hexdigest()
        result = replace(result, header=header, sha256=digest, model=self._version)
        return Examined(result, examined.prepared)

    def _examine_frame(self, content: bytes, frame: int) -> Examined:
        size = self.settings.architecture.size
        try:
            prepared = prepare_file(content, size, self.task.is_fundus, frame)
        except PhotoError as error:
            return Examined(refusal_for(error))
        except cv2.error as error:
            if error.code != cv2.Error.StsNoMem:
                raise
            return Examined(refusal("unreadable", "no-memory"))
        return Examined(replace(self.judge(prepared), dicom_frame=frame), prepared)

    def judge(self, prepared: Prepared) -> Result:
        outputs = self.network(prepared.pixels)
        return replace(
            self._interpret(outputs, prepared),
            frame=prepared.frame,
            picture=to_jpeg(prepared.pixels),
            features=outputs["features"],
        )

    def _interpret(self, outputs: dict[str, np.ndarray], prepared: Prepared) -> Result:
        if not all(np.isfinite(outputs.get(name, 0)).all() for name in ("logits", "findings")):
            return refusal("ungradable", "no-answer")
        novelty = distance(self._familiar, outputs["features"]) / self.settings.usual_distance
        probabilities = self.settings.calibration.probabilities(outputs["logits"])
        verdict = gate.PASSED
        if self.task.is_fundus:
            p_referable = float(self.task.p_referable(probabilities))
            found = finding_probabilities(outputs, self.settings)
            verdict = gate.inspect(prepared, novelty, p_referable, found)
        if verdict.refused:
            return refusal("ungradable", *verdict.problems)
        result = Result(
            status="graded", problems=verdict.problems, logits=outputs["logits"], novelty=novelty
        )
        result = conclude(with_findings(result, outputs, prepared, self.settings), self.settings)
        if "maps" in outputs:
            result = with_maps(result, outputs, prepared.frame, self.settings)
        return self._with_opinions(result, outputs) if "evidence" in outputs else result

    def _with_opinions(self, result: Result, outputs: dict[str, np.ndarray]) -> Result:
        alpha = outputs["head_evidence"].astype(np.float64) + 1
        classes, strength = alpha.shape[1], alpha.sum(1)
        heads = tuple(
            HeadOpinion(name, tuple((own / total).tolist()), float(classes / total))
            for name, own, total in zip(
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


# A worker gets the grader with every task, and starting the network takes longer than a grade.
@lru_cache(maxsize=2)
def _reopen(place: str | None, version: str, device: str) -> Grader:
    bundle = open_bundle(place)
    if bundle.version != version:
        raise FunduscopeError(
            f"{bundle.folder} holds model {bundle.version}, but the grader was made from {version}."
        )
    return Grader(bundle, device)


def refusal_for(error: PhotoError) -> Result:
    status: Status = "unreadable"
    if isinstance(error, UnusablePhoto | NotAPhoto):
        status = "skipped" if isinstance(error, NotAPhoto) else "ungradable"
    return refusal(status, error.problem, detail=str(error))


def _photo_of(photograph: Any) -> read.Photo:
    if isinstance(photograph, Image.Image):
        return read.from_image(photograph)
    if not hasattr(photograph, "__array__") or np.asarray(photograph).dtype.kind in "OSU":
        raise TypeError(
            f"grade takes one path, Pillow image or RGB array, not a {type(photograph).__name__}. "
            "For several, use grade_many."
        )
    return read.from_array(np.asarray(photograph))


def _precedence(examined: Examined) -> tuple[int, float]:
    result = examined.result
    return -FRAME_PRECEDENCE.index(result.decision), result.p_referable or 0
