"""Write a record's reviews as labels, and its visits as reports."""

import re
import sys
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from funduscope.errors import FunduscopeError
from funduscope.exports import destination, labels
from funduscope.exports.documents import (
    DicomOptions,
    Document,
    document_for,
    note_document,
    require_highdicom,
)
from funduscope.exports.fhir import fhir_bundle, fhir_withdrawal
from funduscope.exports.patient import reason_to_hold
from funduscope.exports.tables import outcome_cells
from funduscope.policy.visit import Visit
from funduscope.record.outbox import Edition
from funduscope.record.store import Record, Selection
from funduscope.storage import printable, write_json, write_table
from funduscope.views.editions import next_edition
from funduscope.views.visit import VisitView, view_of

OUTPUTS = {"labels": "labels.csv", "pdf": "pdf", "fhir": "fhir", "dicom": "dicom"}
KEY = "anonymous-key.csv"
KEY_COLUMNS = ["report", "person", "visit"]
CASE_COLUMNS = [
    "report", "person", "visit", "right_grade", "left_grade", "decision", "reviewed", "urgency",
    "retake", "oedema", "other_disease", "problems", "reason", "still_open", "model_decision",
    "notes",
]  # fmt: skip
# In place of the content of a report that has been taken back.
WITHDRAWN = "withdrawn"
KEY_LENGTH = 12


def export_results(
    folder: Path,
    out: Path,
    kinds: Collection[str],
    anonymous: bool = False,
    selection: Selection | None = None,
    only_new: bool = False,
    options: DicomOptions | None = None,
) -> dict[str, int]:
    """Return how many rows or files of each kind were written."""
    if anonymous and destination.holds_anything(out):
        raise FunduscopeError(
            f"{out} is not empty, and what it holds may name people. "
            "An anonymous export needs a new folder."
        )
    if "dicom" in kinds:
        require_highdicom()
    with Record(folder) as record, destination.staging(out) as scratch:
        export = _Export(record, out, scratch, kinds, anonymous, options or DicomOptions())
        return export.write(selection, only_new)


class _Export:
    def __init__(
        self,
        record: Record,
        out: Path,
        scratch: Path,
        kinds: Collection[str],
        anonymous: bool,
        options: DicomOptions,
    ) -> None:
        self.record, self.out, self.scratch = record, out, scratch
        self.kinds, self.anonymous, self.options = kinds, anonymous, options
        self.documents: list[Document] = []
        self.reports = [kind for kind in kinds if kind != "labels"]
        for kind in self.reports:
            (scratch / OUTPUTS[kind]).mkdir(exist_ok=True)
        # Each anonymous export needs a new folder, so they all count as one.
        self.place = "" if anonymous else record.pseudonym(printable(out.resolve()))
        self.exported = {kind: self._exported_before(kind) for kind in kinds}

    def write(self, selection: Selection | None, only_new: bool) -> dict[str, int]:
        record = self.record
        index, issued = [], []
        labelled: list[dict[str, object]] = []
        for visit in tqdm(
            record.visits(selection), "Exporting", unit="case", leave=False, disable=None
        ):
            view = view_of(record, visit, self.anonymous)
            if only_new and all(
                own.get(visit.key) == view.content for own in self.exported.values()
            ):
                continue
            edition = next_edition(
                record, visit, view_of(record, visit) if self.anonymous else view
            )
            name = _file_name(view)
            if "labels" in self.kinds:
                labelled += labels.label_rows(record, visit, view, self.scratch)
            if {"pdf", "fhir"} & set(self.kinds):
                self._write_reports(view, edition, name)
            if "dicom" in self.kinds and visit.photographs:
                self._write_dicom(visit, view, edition, name)
            index.append(outcome_cells(visit, view) | {"report": name})
            issued.append((visit.key, view.content, edition))
        current = set(record.keys())
        withdrawn = self._write_withdrawals(current, only_new)
        write_table(self.scratch / destination.INDEX, CASE_COLUMNS, index)
        if "labels" in self.kinds:
            write_table(self.scratch / OUTPUTS["labels"], labels.COLUMNS, labelled)

        # Reports that were new last time may not have been collected yet.
        unchanged = current - {key for key, _, _ in issued} if only_new else set()
        kept = set(map(record.pseudonym, unchanged))
        taken_back = {
            record.pseudonym(key) for key in self.exported.get("fhir", {}).keys() - current
        }

        def is_kept(name: str) -> bool:
            key = name[-KEY_LENGTH:]
            return key in kept or (name == f"{WITHDRAWN}_{key}" and key in taken_back)

        destination.publish(self.scratch, self.out, self.kinds, is_kept)
        self._remember(issued, withdrawn)
        counts = {"labels": len(labelled), "dicom": len(self.documents)}
        return {kind: counts.get(kind, len(index)) for kind in self.kinds}

    def _stored_kind(self, kind: str) -> str:
        return f"{kind} anonymously" if self.anonymous else kind

    def _exported_before(self, kind: str) -> dict[str, str]:
        """By visit, what this folder has had. It may hold what went to a place unknown."""
        outbox, stored = self.record.outbox, self._stored_kind(kind)
        listed = {
            PurePosixPath(name).stem[-KEY_LENGTH:] for name in destination.earlier_reports(self.out)
        }
        unplaced = outbox.exported("", stored).items() if listed else ()
        here = {key: content for key, content in unplaced if self.record.pseudonym(key) in listed}
        return here | outbox.exported(self.place, stored)

    def _write_reports(self, view: VisitView, edition: Edition, name: str) -> None:
        from funduscope.exports.pdf import pdf_report

        pdf = pdf_report(self.record, view, edition)
        if "pdf" in self.kinds:
            (self.scratch / "pdf" / f"{name}.pdf").write_bytes(pdf)
        if "fhir" in self.kinds:
            write_json(self.scratch / "fhir" / f"{name}.json", fhir_bundle(view, edition, pdf))

    def _write_dicom(self, visit: Visit, view: VisitView, edition: Edition, name: str) -> None:
        from funduscope.exports.dicom import report_files

        if hold := reason_to_hold(self.record, visit):
            tqdm.write(f"No DICOM for {name}, as {hold.words}.", sys.stderr)
            return
        document = document_for(self.record, visit, view, edition)
        for kind, content in report_files(self.record, view, document, self.options).items():
            (self.scratch / "dicom" / f"{kind}_{name}.dcm").write_bytes(content)
        self.documents.append(document)

    def _write_withdrawals(self, current: set[str], only_new: bool) -> list[str]:
        """For each visit that this folder has had as FHIR, and that is no longer there."""
        sent = {} if self.anonymous else self.exported.get("fhir", {})
        vanished = [k for k in sent.keys() - current if sent[k] != WITHDRAWN or not only_new]
        for key in map(self.record.pseudonym, vanished):
            write_json(self.scratch / "fhir" / f"{WITHDRAWN}_{key}.json", fhir_withdrawal(key))
        return vanished

    def _remember(
        self, issued: Sequence[tuple[str, str, Edition]], withdrawn: Sequence[str]
    ) -> None:
        record = self.record
        if record.is_read_only:
            lost = f"no {KEY} was written" if self.anonymous else "it will not recall this export"
            print(f"{record.folder} is read-only, so {lost}.", file=sys.stderr)
            return
        with record.adding():
            for document in () if self.anonymous else self.documents:
                note_document(record, document)
            as_dicom = {document.visit for document in self.documents}
            for visit, content, edition in issued:
                if self.reports and not self.anonymous:
                    record.outbox.note_edition(visit, content, edition)
                for kind in self.kinds:
                    # What was held back is new again once its patient is known.
                    if kind != "dicom" or visit in as_dicom:
                        record.outbox.note_exported(
                            self.place, self._stored_kind(kind), visit, content
                        )
            for visit in withdrawn:
                for kind in self.kinds:
                    record.outbox.note_exported(self.place, kind, visit, WITHDRAWN)
        if self.anonymous:
            write_key(record)


def write_key(record: Record) -> None:
    """Who is who in anonymous exports. It stays with the results, which are not for sharing."""
    rows = ((record.pseudonym(key), title, label) for key, title, label in record.titles())
    cells = (dict(zip(KEY_COLUMNS, row, strict=True)) for row in rows)
    write_table(record.folder / KEY, KEY_COLUMNS, cells)


def _file_name(view: VisitView) -> str:
    readable = "" if view.anonymous else f"{view.person or view.file} {view.identity.visit}"
    return "_".join([*re.findall(r"[\w-]+", readable[:50]), view.key]).lstrip("-")
