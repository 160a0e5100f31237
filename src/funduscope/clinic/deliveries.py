"""Bring an archive up to date with visits. What is owed follows from the record at each try.

So an outdated report never goes out. A report is stored before it is sent, and its objects stay
stored until the archive has confirmed each, so that after a kill the very same ones go again.
"""

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from tqdm import tqdm

from funduscope.clinic.addresses import Destination
from funduscope.clinic.archive import Archive, NotFiled
from funduscope.errors import FunduscopeError
from funduscope.exports.documents import (
    DicomOptions,
    Document,
    document_for,
    documents_of,
    note_document,
    require_highdicom,
    withdrawal_of,
)
from funduscope.exports.patient import reason_to_hold
from funduscope.policy.facts import now
from funduscope.record.outbox import GONE, DeliveryState, Owing
from funduscope.record.store import Record, Selection
from funduscope.views.editions import next_edition
from funduscope.views.visit import VisitView, view_of


class Delivery(NamedTuple):
    visit: str
    state: Literal["filed", "current", "held", "waiting"]
    error: str = ""


def deliver_now(
    folder: Path, destination: Destination, options: DicomOptions, selection: Selection
) -> list[Delivery]:
    """Withdrawals go whatever is selected."""
    require_highdicom()
    with Record(folder) as record:
        if record.is_read_only:
            raise FunduscopeError(f"{folder} is read-only, and could not recall what was sent.")
        keys, owing = set(record.keys(selection)), record.outbox.owing(str(destination))
        owed = [visit for visit in owing if visit.visit in keys or not visit.last_seen]
        progress = tqdm(owed, "Sending", unit="case", leave=False, disable=None)
        return list(deliver(record, destination, progress, options))


def deliver(
    record: Record, destination: Destination, visits: Iterable[Owing], options: DicomOptions
) -> Generator[Delivery, None, None]:
    waiting, skipped = record.outbox.to_retry(str(destination)), []
    with Archive(destination) as archive:
        for key, revision, _ in visits:
            if archive.outage and (key, revision) in waiting:
                skipped.append(key)
                yield Delivery(key, "waiting", archive.outage)
            else:
                yield DeliveryAttempt(record, archive, key, options).run()
    if skipped:
        record.outbox.note_outage(str(destination), skipped, archive.outage)


class _Owed(NamedTuple):
    revision: int
    document: Document | None = None
    """None if the archive lacks nothing that it may have."""
    hold: str = ""
    """Why the report is held back, if it is."""
    view: VisitView | None = None
    """None for a withdrawal."""


class DeliveryAttempt:
    """One visit and one archive."""

    def __init__(self, record: Record, archive: Archive, key: str, options: DicomOptions) -> None:
        self.record, self.archive, self.key, self.options = record, archive, key, options
        self.destination = str(archive.destination)

    def run(self) -> Delivery:
        record = self.record
        with record.adding():
            owed = self._owed()
            if not owed.document:
                return self._finish(owed, "current")
        try:
            self.archive.connect()
            # Connecting takes time, in which the visit may have changed.
            with record.adding():
                owed = self._owed()
                if not owed.document:
                    return self._finish(owed, "current")
                note_document(record, owed.document)
                self._set(revision=owed.revision, delivered_at=None, held=False)
            self._send(owed, owed.document)
        except NotFiled as error:
            self._set(
                revision=owed.revision, delivered_at=None, held=False, error=str(error),
                attempts=self._state.attempts + 1,
            )  # fmt: skip
            return Delivery(self.key, "waiting", str(error))
        with record.adding():
            self._set(filed=owed.document.number)
            # An address that was mistyped must not stay on the review page for ever.
            record.outbox.drop_untried(self.key, but=self.destination)
            return self._finish(owed, "filed")

    def _owed(self) -> _Owed:
        record, state = self.record, self._state
        visit = record.visit(self.key)
        earlier = documents_of(record, self.key) if state.offered else []

        def unless_filed(document: Document) -> Document | None:
            return None if state.filed == document.number else document

        withdrawal = unless_filed(withdrawal_of(record, earlier[0])) if earlier else None
        if not visit or not visit.photographs:
            return _Owed(visit.revision if visit else GONE, withdrawal)
        view = view_of(record, visit)
        document = unless_filed(
            document_for(record, visit, view, next_edition(record, visit, view))
        )
        hold = reason_to_hold(record, visit)
        if not hold or not (document or hold.is_misfiled):
            return _Owed(visit.revision, document, view=view)
        # A clearance must not stand in doubt. A referral may.
        is_unsafe = any(d.clears for d in earlier if state.filed <= d.number <= state.offered)
        return _Owed(visit.revision, withdrawal if is_unsafe else None, hold.words)

    def _send(self, owed: _Owed, document: Document) -> None:
        state = self._state
        if state.offered == document.number and state.content:
            files = msgspec.msgpack.decode(state.content)
        else:
            files = self._files(owed, document)
        for kind in list(files):
            if not self._set(offered=document.number, content=msgspec.msgpack.encode(files)):
                raise NotFiled("the person was forgotten meanwhile")
            content = files.pop(kind)
            if self.options.evidence or not kind.startswith("evidence"):
                self.archive.store(content)

    def _files(self, owed: _Owed, document: Document) -> dict[str, bytes]:
        from funduscope.exports import dicom  # highdicom is slow to load, and large.

        try:
            if owed.view:
                return dicom.report_files(self.record, owed.view, document, self.options)
            return dicom.withdrawal_files(document)
        except Exception as error:  # One odd visit must not hold up the others.
            raise NotFiled(f"the report cannot be written as DICOM ({error})") from error

    def _finish(self, owed: _Owed, how: Literal["filed", "current"]) -> Delivery:
        if owed.hold:
            error = f"held back, as {owed.hold}"
            self._set(
                revision=owed.revision, delivered_at=None, held=True, error=error, content=None
            )
            return Delivery(self.key, "held", error)
        state = self._state
        if owed.revision == GONE and not state.offered:
            self.record.outbox.drop_untried(self.key)
        else:
            self._set(
                revision=owed.revision, delivered_at=state.delivered_at or now(), held=False,
                error="", attempts=0, content=None,
            )  # fmt: skip
        return Delivery(self.key, how)

    @property
    def _state(self) -> DeliveryState:
        return self.record.outbox.delivery(self.key, self.destination)

    def _set(self, **cells: object) -> bool:
        return self.record.outbox.set_delivery(self.key, self.destination, **cells)
