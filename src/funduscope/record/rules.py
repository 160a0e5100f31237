"""The versions of the rules. They follow from the source, so that no change can forget them."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def grading_rules() -> str:
    """Of all that turns a file into a result, besides the model."""
    return _digest("photos/*.py", "grading/*.py")


def matching_rules() -> str:
    return _digest("photos/vessels.py")


def outcome_rules() -> str:
    """Of all that turns facts into outcomes, and those into the rows of the tables."""
    return _digest(
        "policy/*.py", "grading/problems.py", "grading/conclusion.py", "photos/names.py",
        "photos/dates.py", "photos/vessels.py", "record/derived.sql", "record/recompute.py",
        "record/placing.py", "record/tags.py", "views/visit.py", "exports/tables.py",
    )  # fmt: skip


@cache
def _digest(*patterns: str) -> str:
    paths = (path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern)))
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    return hashlib.sha256(source.encode()).hexdigest()[:16]
