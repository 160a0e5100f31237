"""Work out again whatever follows from the facts that the table `pending` lists."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from pathlib import Path

from funduscope.grading.task import Task
from funduscope.photos.dates import sure_date
from funduscope.policy.cameras import History
from funduscope.policy.facts import Photograph
from funduscope.policy.pairs import pairs_to_compare
from funduscope.policy.reviews import AnyReview
from funduscope.policy.visit import Visit
from funduscope.policy.work_out import Facts, work_out
from funduscope.record import placing, rows, tags
from funduscope.record.connection import AMONG, Connection, encode
from funduscope.record.likenesses import Known, likenesses_of

# Few enough not to keep a reviewer waiting, and to hold in memory.
FACTS_AT_ONCE, PEOPLE_AT_ONCE = 2000, 500


def recompute_some(database: Connection, task: Task, path_of: Callable[[Photograph], Path]) -> None:
    """Inside a transaction. `path_of` gives the place of a photograph's picture."""
    taken = database.column("SELECT what FROM pending LIMIT ?", FACTS_AT_ONCE)
    waiting = {what for what in taken if isinstance(what, str)}
    waiting |= placing.place(database, [what for what in taken if isinstance(what, int)])
    query = "SELECT camera, history FROM cameras"
    cameras = {camera: json.loads(history) for camera, history in database.rows(query)}
    while waiting:
        people = {
            key: rows.photographs(database, "p.person_key = ?", key)
            for key in sorted(waiting)[:PEOPLE_AT_ONCE]
        }
        pairs = [list(pairs_to_compare(files)) for files in people.values() if task.is_fundus]
        likenesses = likenesses_of(database, pairs, path_of)
        for key, files in people.items():
            waiting.discard(key)
            facts = _facts(database, key, files, likenesses, cameras, task)
            visits, tagged = work_out(facts, is_nobody=key.startswith("#"))
            database.run("DELETE FROM visits WHERE person_key = ?", key)
            for visit in visits:
                _store(database, key, visit)
            waiting |= tags.store(database, key, tagged)
    database.run(f"DELETE FROM pending WHERE what {AMONG}", encode(taken))


def _facts(
    database: Connection,
    key: str,
    files: Sequence[Photograph],
    likenesses: Known,
    cameras: dict[str, History],
    task: Task,
) -> Facts:
    def confirmations(doubts: Collection[str]) -> Sequence[AnyReview]:
        return rows.reviews_about(database, (f"?{doubt}" for doubt in doubts))

    query = (
        "SELECT expectation FROM expectations WHERE person_key = ? AND NOT withdrawn ORDER BY id"
    )
    subjects = {key, *(name for file in files for name in (file.subject, file.handle))}
    return Facts(
        files=files,
        expected=[rows.decode_expectation(text) for text in database.column(query, key)],
        reviews=rows.reviews_about(database, subjects),
        likenesses=likenesses,
        cameras=cameras,
        task=task,
        neighbours=cache(partial(tags.neighbours, database, key)),
        confirmations=confirmations,
    )


def _store(database: Connection, key: str, visit: Visit) -> None:
    database.executemany(
        "UPDATE placements SET visit = ? WHERE location = ?",
        [(visit.key, file.id) for file in visit.files],
    )
    last_seen = max((file.first_seen for file in visit.files), default="")
    listed = "SELECT max(at) FROM expectations WHERE person_key = ?"
    database.insert(
        "visits",
        key=visit.key,
        person_key=key,
        person=visit.person,
        title=visit.title,
        label=visit.label,
        is_case=visit.is_case,
        decision=visit.outcome.decision,
        retake=visit.outcome.retake,
        gravity=visit.outcome.gravity,
        risk=max((p.result.p_referable or 0 for p in visit.photographs), default=0),
        pictures=len(visit.pictures),
        is_read=visit.is_read,
        second_read=visit.was_read_by("second"),
        disputed=visit.is_disputed,
        reviewed=visit.is_reviewed,
        needs_a_reader=visit.needs_a_reader,
        day=sure_date(visit.label[:10]) or (last_seen or database.value(listed, key))[:10],
        last_seen=last_seen,
        particulars=encode(visit.particulars),
        reviews=encode([review.id for review in visit.history]),
    )
