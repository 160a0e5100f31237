"""report.html: the worklist, and each case with its evidence."""

from functools import partial
from pathlib import Path

from funduscope.drawing.pages import script_modules, write_page
from funduscope.drawing.pictures import CROPS, MAPS, evidence_png
from funduscope.policy.facts import Photograph, now
from funduscope.record.store import Record
from funduscope.storage import printable, write_bytes
from funduscope.views.case import answered_case, describe_model
from funduscope.views.summary import Summary

MAX_SKIPPED_LISTED = 200
SCRIPTS = Path(__file__).parents[1] / "drawing" / "templates" / "report"


def write_report(record: Record, summary: Summary, path: Path) -> None:
    skipped = [(printable(file.path), file.result.reason) for file in record.files.skipped()]
    stem = partial(_draw_evidence, record)
    write_page(
        path,
        "report.html",
        summary=summary,
        model=describe_model(record),
        modules=script_modules(SCRIPTS),
        written=now(),
        cases=(
            answered_case(record, visit, stem, CROPS) for visit in record.visits(by_gravity=True)
        ),
        skipped=skipped[:MAX_SKIPPED_LISTED],
    )


def _draw_evidence(record: Record, photograph: Photograph) -> str | None:
    """Put the maps beside the stored picture, and return where they all are."""
    picture = record.pictures.path_of(photograph)
    if not picture.exists():
        return None
    if not picture.with_suffix(".disease.png").exists():
        maps = zip(MAPS, record.files.levels(photograph.digest), strict=True)
        # The disease map comes last, as it is the sign that all are there.
        for kind, levels in reversed(list(maps)):
            if levels is not None:
                content = evidence_png(levels, kind, photograph.result.decision == "refer")
                write_bytes(picture.with_suffix(f".{kind}.png"), content)
    return picture.with_suffix("").relative_to(record.folder).as_posix()
