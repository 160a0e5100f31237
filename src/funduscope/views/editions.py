"""Which edition of a visit's report a view is."""

from funduscope.policy.reviews import Grade
from funduscope.policy.visit import Visit
from funduscope.record.outbox import Edition
from funduscope.record.store import Record
from funduscope.views.visit import VisitView


def next_edition(record: Record, visit: Visit, view: VisitView) -> Edition:
    """The edition that this view is, or would be if it left the record now."""
    latest, content = record.outbox.latest_edition(visit.key) or (Edition(0, "preliminary"), "")
    if content == view.content:
        return latest
    if latest.status != "preliminary" or (not latest.number and _has_changed_since_final(visit)):
        return Edition(latest.number + 1, "amended")
    return Edition(latest.number + 1, "final" if view.reviewed else "preliminary")


def _has_changed_since_final(visit: Visit) -> bool:
    """Grades that were given elsewhere may have made a final report there."""
    imported = [r for r in visit.history if isinstance(r.said, Grade) and r.said.imported]
    graded = {subject for review in imported for subject in review.subjects}
    newest = max((review.newest for review in imported), default=0)
    if not imported or any(p.subject not in graded for p in visit.pictures if p.id <= newest):
        return False
    latest = max(review.at for review in imported)
    return (
        any(photograph.id > newest for photograph in visit.photographs)
        or any(review.at > latest for review in visit.history)
        or any(review.undone and review.undone.at > latest for review in imported)
    )
