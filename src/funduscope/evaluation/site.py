"""Refit a bundle's probabilities and thresholds to one site."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from scipy import special

from funduscope.datasets.split import assign_splits
from funduscope.errors import FunduscopeError
from funduscope.evaluation.calibration import calibrate
from funduscope.evaluation.figures import Figure, bootstrap, summary_figures
from funduscope.evaluation.programme import Programme, measure_programme
from funduscope.evaluation.sample import Sample
from funduscope.evaluation.thresholds import CONFIDENCE, choose_thresholds, positives_needed
from funduscope.evaluation.yes_or_no import Meaning, as_yes_or_no
from funduscope.grading import bundle
from funduscope.grading.bundle import Bundle, DataUse, Settings
from funduscope.grading.conclusion import conclude
from funduscope.grading.grader import Grader
from funduscope.storage import write_json

FOLDS = 5
MIN_PHOTOGRAPHS, MIN_OTHERS = 30, 10
SENSITIVITY = 0.9
REPORT = "calibration.json"
# Steps by which the clearing threshold's log-odds may be lowered. The last clears nobody.
MARGINS = (*np.arange(0, 2, 0.125).tolist(), 2, 2.5, 3, 4, 6, np.inf)


class SiteReport(msgspec.Struct):
    before: dict[str, Figure]
    cross_validated: dict[str, Figure]
    programme_before: Programme | None
    programme_cross_validated: Programme | None
    held_back: bool
    """Whether the clearing threshold was lowered, so as to miss no more than before."""


@dataclass(frozen=True)
class _Fit:
    """Settings fitted on everyone, and on everyone outside each fold."""

    whole: Settings
    by_fold: dict[str, Settings]
    folds: list[str]

    def lowered(self, margin: float) -> "_Fit":
        folds = {fold: _lowered(fitted, margin) for fold, fitted in self.by_fold.items()}
        return _Fit(_lowered(self.whole, margin), folds, self.folds)

    def applied(self, sample: Sample, held_out: bool) -> Sample:
        answers = [
            replace(a, result=conclude(a.result, self.by_fold[fold] if held_out else self.whole))
            if a.result.status == "graded"
            else a
            for a, fold in zip(sample.answers, self.folds, strict=True)
        ]
        return replace(sample, predictors=[replace(sample.predictors[0], answers=answers)])


def calibrate_to_site(
    grader: Grader, sample: Sample, sensitivity: float | None, meaning: Meaning | None, out: Path
) -> SiteReport:
    """Write the new bundle. With no sensitivity asked for, it misses no more than the old."""
    if meaning == "any-disease":
        raise FunduscopeError("To calibrate, the labels must say which eyes are referable.")
    before, aim = as_yes_or_no(sample, meaning), sensitivity or SENSITIVITY
    _require_enough(before, aim)
    folds, yes_or_no = _folds(sample), meaning == "referable"

    def fitted(left_out: str | None) -> Settings:
        kept = sample.scores().graded & np.array([fold != left_out for fold in folds])
        return _refit(grader.settings, sample.only(kept), aim, yes_or_no)

    free = fit = _Fit(fitted(None), {fold: fitted(fold) for fold in set(folds)}, folds)
    allowed, margin = _misses(before), 0.0
    for margin in MARGINS if sensitivity is None else ():
        fit = free.lowered(margin)
        tried = (
            as_yes_or_no(fit.applied(sample, has_biases), meaning) for has_biases in (True, False)
        )
        if all((_misses(candidate) <= allowed).all() for candidate in tried):
            break
    after = as_yes_or_no(fit.applied(sample, held_out=True), meaning)
    report = SiteReport(
        _figures(before),
        _figures(after),
        measure_programme(before),
        measure_programme(after),
        held_back=margin > 0,
    )
    _write_bundle(grader.bundle, fit.whole, sample, report, out)
    return report


def _figures(sample: Sample) -> dict[str, Figure]:
    scores = sample.scores()
    return bootstrap(lambda weights: summary_figures(scores, weights), sample.people)


def _misses(sample: Sample) -> np.ndarray:
    programme = measure_programme(sample)
    tallies = (programme.photographs, programme.people) if programme else ()
    return np.array([tally.missed for tally in tallies if tally])


def _lowered(settings: Settings, margin: float) -> Settings:
    if not (thresholds := settings.thresholds):
        return settings
    clear = float(special.expit(special.logit(thresholds.clear) - margin))
    return msgspec.structs.replace(
        settings, thresholds=msgspec.structs.replace(thresholds, clear=clear)
    )


def _require_enough(sample: Sample, sensitivity: float) -> None:
    scores = sample.scores()
    if scores.graded.sum() < MIN_PHOTOGRAPHS:
        raise FunduscopeError(
            f"Too few to calibrate on: {scores.graded.sum()} graded photographs that the model "
            f"has not seen, where {MIN_PHOTOGRAPHS} are needed."
        )
    if not scores.task.referable:
        return
    referable = scores.task.is_referable(scores.labels)
    diseased, others = (
        len(set(sample.people[scores.graded & side])) for side in (referable, ~referable)
    )
    # Each fold's fit must have enough too.
    needed = -(-positives_needed(sensitivity) * FOLDS // (FOLDS - 1))
    if diseased < needed or others < MIN_OTHERS:
        raise FunduscopeError(
            f"Too few to calibrate on: {diseased} people with a referable eye and {others} with "
            f"another. A sensitivity of {sensitivity:.0%} needs {needed} and {MIN_OTHERS}, to hold "
            f"with {CONFIDENCE:.0%} confidence. Label more people's photographs."
        )


def _folds(sample: Sample) -> list[str]:
    groups, people = defaultdict(list), list(map(str, sample.people.tolist()))
    for person, answer in zip(people, sample.answers, strict=True):
        groups[person].append(answer.item.label)
    folds = assign_splits(groups, {str(fold): 1 / FOLDS for fold in range(FOLDS)}, seed=0)
    return [folds[person] for person in people]


def _refit(settings: Settings, sample: Sample, sensitivity: float, yes_or_no: bool) -> Settings:
    scores, results = sample.scores(), [answer.result for answer in sample.answers]
    draws = np.array([answer.item.source for answer in sample.answers]), sample.people
    calibration, earlier = settings.calibration, settings.thresholds
    if yes_or_no:  # Such labels say nothing of the grades, so only the thresholds move.
        thresholds = choose_thresholds(scores.p_referable, scores.labels > 0, *draws, sensitivity)
    else:
        logits = np.array([result.logits for result in results])
        calibration, thresholds = calibrate(  # type: ignore[assignment]
            logits, scores.labels, *draws, settings.task, sensitivity, start=calibration
        )
    if thresholds and earlier and thresholds.urgent is None:
        thresholds = msgspec.structs.replace(thresholds, urgent=earlier.urgent)
    novelty = float(np.median([result.novelty or 1.0 for result in results]))
    return msgspec.structs.replace(
        settings, calibration=calibration, thresholds=thresholds, site_novelty=novelty
    )


def _write_bundle(
    parent: Bundle, settings: Settings, sample: Sample, report: SiteReport, out: Path
) -> None:
    scores = sample.scores()
    counts = np.bincount(scores.labels[scores.graded], minlength=len(settings.task.classes))
    settings = msgspec.structs.replace(
        settings,
        format=bundle.FORMAT,
        name=f"{settings.name}, calibrated as {out.name}",
        learned_from=(*settings.learned_from, DataUse("calibrated", out.name, (*counts.tolist(),))),
    )
    prints = [bits[None] for answer in sample.answers if (bits := answer.fingerprint) is not None]
    with bundle.building(out) as folder:
        for name in (bundle.NETWORK, bundle.WEIGHTS, bundle.FAMILIAR, bundle.TERMS):
            if (parent.folder / name).exists():
                shutil.copyfile(parent.folder / name, folder / name)
        np.save(folder / bundle.SEEN, np.concatenate([parent.array(bundle.SEEN), *prints]))
        write_json(folder / bundle.SETTINGS, settings)
        write_json(folder / REPORT, report)
