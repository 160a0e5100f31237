"""Decide whether a picture is a colour fundus photograph that is good enough to clear.

The limits lie where the model starts to lose lesions. A camera's tint is no fault.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from funduscope.grading.quality import Quality, crispness, measure_quality
from funduscope.photos.prepare import Prepared

MIN_FUNDUS_SIDE = 150


class _Novelty(NamedTuple):
    """As multiples of the usual distance from the training photographs."""

    refuse_any: float = 3.2
    refuse: float = 2.0
    usual_max: float = 1.65
    unframed_max: float = 1.45
    """For a picture with no aperture, as other pictures and ultra-widefield ones have none."""
    shifted_batch: float = 1.35


class _Contrast(NamedTuple):
    below_outer_eye: float = 0.009
    outer_eye_min: float = 0.014
    usual_max: float = 0.016
    retina_max: float = 0.03


NOVELTY, CONTRAST = _Novelty(), _Contrast()
NEARLY_BLACK = 20
# From these probabilities of disease on, a poor photograph is referred, and a strange one too.
PLAIN_DISEASE, FLORID = 0.7, 0.9
# Only a disc with its arcades makes the model this sure of the side.
PLAIN_SIDE = 0.995


class Verdict(NamedTuple):
    """A refused photograph gets no grade. One with any problem is never cleared."""

    refused: bool
    problems: tuple[str, ...]


PASSED = Verdict(False, ())


def inspect(
    prepared: Prepared, novelty: float, p_referable: float = 0, found: Mapping[str, float] = {}
) -> Verdict:
    """`found` holds the probability of each finding that the model has."""
    if prepared.frame.side < MIN_FUNDUS_SIDE:
        return Verdict(True, ("too-small",))
    quality = measure_quality(prepared.pixels)
    faults = tuple(_faults(quality))
    if quality.saturation < 0.03 or quality.redness < 0.55:
        return Verdict(True, ("overexposed",) if "overexposed" in faults else ("not-colour",))
    if quality.filler > 0.01:
        return Verdict(True, ("part-missing",))
    if quality.brightness < NEARLY_BLACK:
        return Verdict(True, ("dark",))
    if novelty > _strangest_allowed(quality, p_referable, found):
        # A badly spoiled fundus is unfamiliar too, and its photographer needs the fault.
        faults = faults or (("blurred",) if _is_soft(quality, prepared) else ())
        spoiled = (
            faults and quality.contrast <= CONTRAST.usual_max and novelty <= NOVELTY.refuse_any
        )
        return Verdict(True, faults if spoiled else (*faults[:1], "not-a-fundus"))
    if faults:
        return Verdict(p_referable < PLAIN_DISEASE, faults)
    doubts = tuple(_doubts(quality, prepared))
    usual = NOVELTY.usual_max if quality.has_aperture else NOVELTY.unframed_max
    return Verdict(False, doubts or (("unfamiliar",) if novelty > usual else ()))


def _strangest_allowed(quality: Quality, p_referable: float, found: Mapping[str, float]) -> float:
    """The sickest eyes look least like the training photographs, and must still be read."""
    # A dim fundus may seem to have no aperture, as its surround is hardly darker.
    if not quality.has_aperture and quality.contrast > CONTRAST.below_outer_eye:
        return (
            NOVELTY.unframed_max if quality.contrast > CONTRAST.outer_eye_min else NOVELTY.usual_max
        )
    if p_referable >= FLORID and quality.contrast <= CONTRAST.retina_max:
        return NOVELTY.refuse_any
    if quality.contrast <= CONTRAST.usual_max:
        return NOVELTY.refuse
    side = found.get("side", 0.5)
    if max(side, 1 - side) >= PLAIN_SIDE:
        return NOVELTY.refuse_any
    # Other pictures often pass for another disease, so that excuses less.
    return (
        NOVELTY.refuse
        if found.get("other", 0) >= FLORID and quality.contrast <= CONTRAST.retina_max
        else NOVELTY.usual_max
    )


def _faults(quality: Quality) -> Iterator[str]:
    faint = quality.contrast < 0.0055
    if quality.field < 0.6 or quality.shadow > 0.3:
        yield "shadow"
    if quality.brightness < 30:
        yield "dark"
    elif quality.glare > 0.25:
        yield "overexposed"
    # In a heavy blur, what fine detail is left is noise.
    elif quality.sharpness < (0.63 if faint else 0.56):
        yield "blurred"
    elif quality.contrast < 0.003:
        yield "washed-out"


def _is_soft(quality: Quality, prepared: Prepared) -> bool:
    return quality.sharpness < 0.65 or crispness(prepared.pixels) < 0.53


def _doubts(quality: Quality, prepared: Prepared) -> Iterator[str]:
    coarse = prepared.frame.side < len(prepared.pixels) / 2
    checks = {
        "dim": quality.brightness < 36,
        "low-resolution": coarse,
        "soft-focus": not coarse and _is_soft(quality, prepared),
        "low-contrast": quality.contrast < 0.0045,
        "glare": quality.glare > 0.1,
        "some-shadow": quality.shadow > 0.2 or quality.field < 0.66,
    }
    return (name for name, failed in checks.items() if failed)
