"""Decide whether a picture is a colour fundus photograph that is good enough to clear."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from funduscope.grading.quality import Quality, measure_quality
from funduscope.photos.prepare import Prepared

MIN_FUNDUS_SIDE = 150
# As multiples of the usual distance from the training photographs.
FOREIGN, STRANGE, UNUSUAL, SHIFTED_BATCH = 2.4, 1.9, 1.7, 1.35
# More contrast than a retina has, as in everyday pictures.
BUSY = 0.03
FLORID = 0.95
NOT_A_FUNDUS = "this does not look like a colour fundus photograph"


class Verdict(NamedTuple):
    """`refused` is never graded; `poor` only if plainly diseased; `doubtful` is never cleared."""

    level: Literal["passed", "doubtful", "poor", "refused"]
    reason: str


PASSED = Verdict("passed", "")


def inspect(prepared: Prepared, novelty: float, p_referable: float = 0) -> Verdict:
    if prepared.frame.side < MIN_FUNDUS_SIDE:
        side = f"{prepared.frame.side:.0f} px"
        return Verdict("refused", f"the fundus is only {side} wide: export it at full size")
    quality = measure_quality(prepared.pixels)
    faults = list(_faults(quality))
    if quality.colour < 0.03 and quality.glare < 0.25:
        return Verdict("refused", f"{NOT_A_FUNDUS}: it is grey or blue, as OCT or red-free is")
    if quality.filler > 0.01:
        return Verdict("refused", "part of the picture is missing: copy the file again")
    # A fault or florid disease explains some strangeness, though not that of a busy picture.
    explained = (faults or p_referable >= FLORID) and quality.contrast <= BUSY
    if novelty > (FOREIGN if explained else STRANGE) or quality.colour < 0.03:
        # A badly spoiled fundus is unfamiliar too, and its photographer needs the fault.
        return Verdict("refused", "; or ".join([*faults[:1], NOT_A_FUNDUS]))
    if faults:
        return Verdict("poor", "; ".join(faults))
    if novelty > UNUSUAL:
        return Verdict("doubtful", "unlike the photographs that the model knows")
    doubts = ", ".join(_doubts(quality))
    return Verdict("doubtful", f"borderline quality: {doubts}") if doubts else PASSED


def _faults(quality: Quality) -> Iterator[str]:
    faint = quality.contrast < 0.0055
    if quality.field < 0.6 or quality.shadow > 0.3:
        yield "much of the field is in shadow or missing: centre the camera on the pupil"
    if quality.brightness < 40:
        yield "too dark: raise the flash, or let the pupil widen"
    elif quality.glare > 0.25:
        yield "overexposed: lower the flash"
    # In a heavy blur, what fine detail is left is noise.
    elif quality.sharpness < (0.63 if faint else 0.56):
        yield "blurred: refocus, and ask the person to keep still"
    elif quality.contrast < 0.0035 or quality.colour < 0.2:
        yield "washed out: clean the lens, and check the working distance"


def _doubts(quality: Quality) -> Iterator[str]:
    checks = {
        "dim": quality.brightness < 55,
        "soft focus": quality.sharpness < 0.63,
        "low contrast": quality.contrast < 0.005 or quality.colour < 0.3,
        "glare": quality.glare > 0.1,
        "shadow": quality.shadow > 0.2 or quality.field < 0.66,
    }
    return (name for name, failed in checks.items() if failed)
