"""One decision for a visit's labelled photographs, by the policy that `grade` uses."""

from collections.abc import Sequence
from dataclasses import replace

from funduscope.evaluation.answers import Answer
from funduscope.grading.result import Decision
from funduscope.policy.doubts import showing_the_other_eye
from funduscope.policy.facts import EYES, Eye, Filing, Identity, Photograph
from funduscope.policy.outcome import decide
from funduscope.policy.readings import by_model, gravest


def visit_decision(answers: Sequence[Answer]) -> Decision:
    """An eye that the labels do not list is not held against its person.

    A photograph of an unknown eye must be cleared by itself.
    """
    readings = [
        # Another tool may decide without giving a grade.
        replace(by_model(eye, result), grade=result.grade or 0)
        if (result := answer.result).status == "graded"
        else by_model(eye, result)
        for answer in answers
        for eye in EYES
        if answer.item.eye == eye
    ]
    # Labels do not say which photograph came last, so a good one is taken for the retake.
    seen = {reading.eye for reading in readings if reading.is_good}
    readings = [
        replace(reading, is_made_up_for=reading.has_failed and not reading.is_unseen)
        if reading.eye in seen
        else reading
        for reading in readings
    ]
    eyes = decide(readings).eyes
    decisions = [eyes[reading.eye].decision for reading in readings]
    decisions += [answer.result.decision for answer in answers if answer.item.eye not in EYES]
    decision = gravest(decisions) or "retake"
    photographs = [
        _as_filed(answer, eye) for answer in answers for eye in EYES if answer.item.eye == eye
    ]
    is_in_doubt = bool(showing_the_other_eye(photographs, cameras={}))
    return "review" if is_in_doubt and decision != "refer" else decision


def _as_filed(answer: Answer, eye: Eye) -> Photograph:
    return Photograph(
        id=0, path=answer.item.file, digest="", written=0, first_seen="", gone=None, retired="",
        filing=Filing(Identity(eye=eye)), header=None, result=answer.result, model="", graded_at="",
    )  # fmt: skip
