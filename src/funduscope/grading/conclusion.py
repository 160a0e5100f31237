"""From the network's scores to one photograph's grade, findings and decision."""

import numpy as np
from msgspec.structs import replace

from funduscope.grading.bundle import Settings
from funduscope.grading.problems import Effect, describe, with_effect
from funduscope.grading.result import Decision, Result, Urgency
from funduscope.grading.task import FINDINGS, Task
from funduscope.photos.header import Eye
from funduscope.photos.prepare import Prepared, is_framed

SURE_SIDE = 0.8
SEVERE, PROLIFERATIVE = 3, 4


def finding_probabilities(outputs: dict[str, np.ndarray], settings: Settings) -> dict[str, float]:
    if not settings.findings:
        return {}
    return {
        name: rule.probability(float(logit))
        for (name, rule), logit in zip(settings.findings.items(), outputs["findings"], strict=True)
    }


def with_findings(
    result: Result, outputs: dict[str, np.ndarray], prepared: Prepared, settings: Settings
) -> Result:
    rules = settings.findings
    missing = tuple(name for name in FINDINGS if name not in rules and settings.task.is_fundus)
    if not rules:
        return replace(result, not_assessed=missing)
    found = finding_probabilities(outputs, settings)
    codes: list[str] = []
    if "oedema" in found and found["oedema"] >= rules["oedema"].possible:
        codes.append("oedema" if found["oedema"] >= rules["oedema"].likely else "possible-oedema")
    if "other" in found and found["other"] >= rules["other"].possible:
        codes.append("other-disease")
    macula = found["macula"] >= rules["macula"].likely if "macula" in found else None
    if macula is False:
        framed = is_framed(prepared.pixels[..., 1], outputs["fovea"] * len(prepared.pixels))
        codes.append("macula-obscured" if framed else "macula-out-of-frame")
    x, y = prepared.frame.to_original(*outputs["fovea"].tolist())
    return replace(
        result,
        problems=(*result.problems, *codes),
        p_oedema=found.get("oedema"),
        p_other=found.get("other"),
        side=_side(found.get("side", 0.5)),
        macula=macula,
        fovea=(round(x), round(y)) if macula else None,
        not_assessed=missing,
    )


def _side(p_right: float) -> Eye:
    return "right" if p_right >= SURE_SIDE else "left" if p_right <= 1 - SURE_SIDE else ""


def conclude(result: Result, settings: Settings) -> Result:
    """Fill in what follows from a result's logits and problems. It may be done again."""
    assert result.logits is not None
    task, thresholds = settings.task, settings.thresholds
    probabilities = settings.calibration.probabilities(result.logits)
    grade = int(task.grade(probabilities, settings.calibration.cuts))
    codes = tuple(code for code in result.problems if code != "unsure")
    result = replace(result, probabilities=probabilities, grade=grade, label=task.classes[grade])
    if thresholds is not None:
        p_referable = float(task.p_referable(probabilities))
        referred = p_referable >= thresholds.refer or "oedema" in codes
        if not referred and (p_referable >= thresholds.clear or grade in task.referable):
            codes += ("unsure",)
        result = replace(
            result,
            p_referable=p_referable,
            decision="refer" if referred else _short_of_referral(codes),
            urgency=_urgency(result, settings) if referred else None,
        )
    return replace(result, problems=codes, reason=describe(codes))


def _short_of_referral(codes: tuple[str, ...]) -> Decision:
    if with_effect(codes, Effect.SIGN, Effect.BORDERLINE, Effect.UNFAMILIAR):
        return "review"
    return "retake" if codes else "no-refer"


def _urgency(result: Result, settings: Settings) -> Urgency | None:
    assert settings.thresholds and result.probabilities is not None
    task, limit = settings.task, settings.thresholds.urgent
    if task.is_retinopathy and limit and result.probabilities[PROLIFERATIVE] >= limit:
        return "urgent"
    return urgency_of(task, result.grade, has_oedema="oedema" in result.problems)


def urgency_of(task: Task, grade: int | None, has_oedema: bool = False) -> Urgency | None:
    """Of a referral, whether the model makes it or a reviewer."""
    if not task.is_retinopathy:
        return None
    if grade == PROLIFERATIVE:
        return "urgent"
    return "soon" if grade == SEVERE or has_oedema else "routine"
