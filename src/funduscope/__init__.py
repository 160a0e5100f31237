"""Grade diabetic retinopathy from fundus photographs. Research use, not a medical device."""

from __future__ import annotations

import os

from funduscope.errors import FunduscopeError, needing_extra

# Not typing's own: a Ctrl-C during its import would come before the command can catch it.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from funduscope.grading.grader import Grader
    from funduscope.grading.result import Result
    from funduscope.models.base import Classifier

__all__ = ["FunduscopeError", "Result", "add_results", "create_model", "load"]
__version__ = "0.1.0"

# Both libraries report usage unless told otherwise before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    # On demand, so that `funduscope --help` does not wait for NumPy and OpenCV.
    if name == "Result":
        from funduscope.grading.result import Result

        return Result
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load(bundle: str | os.PathLike[str] | None = None, device: str = "auto") -> Grader:
    """Open a model bundle, by default the one inside the package."""
    from funduscope.grading.bundle import open_bundle
    from funduscope.grading.grader import Grader

    return Grader(open_bundle(bundle), device)


def add_results(
    results: Iterable[Result],
    folder: str | os.PathLike[str],
    bundle: str | os.PathLike[str] | None = None,
    manifest: str | os.PathLike[str] | None = None,
    pattern: str | None = None,
    report: bool = False,
) -> None:
    """Add the results of graded paths to a results folder, as `funduscope grade` would have."""
    from funduscope.screening.folder import add_results

    add_results(results, folder, bundle, manifest, pattern, report)


def create_model(
    name: str, num_classes: int = 5, pretrained: bool | str = False, **options: Any
) -> Classifier:
    """Build a registered architecture as a PyTorch module."""
    with needing_extra("train"):
        from funduscope.models import registry

    return registry.create_model(name, num_classes, pretrained, **options)
