"""Find a table's header, and what each column is. Where that is not plain, ask."""

import re

from funduscope.errors import FunduscopeError
from funduscope.tables.file_index import FileIndex
from funduscope.tables.headings import Table, plain

_PERSON = "(person|patient|subject|participant|pat|pt|case)"
_PHOTO = "(file|image|img|photo|photograph|picture|fundus)"
# For each role, patterns of headings without case or punctuation, the likeliest first.
HEADINGS = {
    "file": f"file {_PHOTO}?(file)?path {_PHOTO}(file)?(name|id)? idcode",
    "label": "label grade diagnosis level class severity icdr(grade)? "
    "(adjudicated)?(dr|retinopathy)(grade|level)",
    "left": "left(eye)?(dr)?(grade|level|label)",
    "right": "right(eye)?(dr)?(grade|level|label)",
    "left_file": f"left(eye)?{_PHOTO}",
    "right_file": f"right(eye)?{_PHOTO}",
    "person": f"{_PERSON}(id|no|nr|num|number|code) mrn pid person patient subject participant",
    "eye": "eye laterality side lr",
    "visit": "visit (visit|study|exam)(date|no|id) date",
    "split": "split set subset partition usage",
    "fold": "k?fold",
    "source": "source dataset camera site",
    "clinic": "clinic site centre center hospital",
    "camera": "camera device",
    "mask": "mask",
    "gradable": "(adjudicated)?gradable",
    "grader": r"(grader|rater|reader)(\d+|[a-e])(grade)? (second|third)grade",
    "unused": "(patient)?(age|sex|gender) notes? comments?",
}
KNOWN = {role: patterns.split() for role, patterns in HEADINGS.items()}
# These name the label only where no other column could be it.
POSSIBLE_LABELS = {"dr", "retinopathy", "amd", "target", "category"}
# And these cast doubt on a column that is plainly named.
RIVAL_LABEL = re.compile(
    r"(?<![a-z])(dr|npdr|icdr|etdrs)(?![a-z])|retinopathy|^(target|category)$"
    r"|(final|adjudicated|consensus|reference|true).?(grade|label|level|diagnosis)",
    re.I,
)
NUMBER = re.compile(r"\d+([.,]0*)?")
SAMPLE = 200


class NotLabels(FunduscopeError):
    """The table does not label photographs."""


def file_column(table: Table, index: FileIndex) -> int:
    """The column that names the most photographs, among those with the fittest heading."""
    sample = table.lines[:: max(1, len(table.lines) // SAMPLE)]
    named = table.columns("file")
    others = [] if "file" in table.chosen else [table.unexplained, range(len(table.headings))]
    for columns in (named, *others):
        files = {
            column: {found[0] for line in sample if (found := index.find(line.cells[column]))}
            for column in columns
        }
        if not any(files.values()):
            continue
        best = max(files, key=lambda column: len(files[column]))
        for other, its_files in files.items():
            if 2 * len(its_files - files[best]) > len(files[best]):
                raise NotLabels(
                    f"{table.path} names photographs in both {table.headings[best]!r} and "
                    f"{table.headings[other]!r}. Choose one with --file-column."
                )
        index.expect(line.cells[best] for line in table.lines)
        return best
    example = f" such as {sample[0].cells[(named or [0])[0]]!r}" if sample else ""
    raise NotLabels(
        f"No name in {table.path}{example} matches a photograph. "
        "Give their folder with --images, or the column with --file-column."
    )


def label_column(table: Table, file: int | None) -> int:
    """The one column whose heading says that it is the label."""
    spare = [column for column in table.unexplained if column != file and _values(table, column)]
    spare = [column for column in spare if plain(table.headings[column]) not in ("", "id")]
    named = table.columns("label")
    if not named and len(spare) == 1:
        is_possible = plain(table.headings[spare[0]]) in POSSIBLE_LABELS
        named = spare if is_possible or len(table.headings) == 2 else []
    if not named:
        raise NotLabels(
            f"No column of {table.path} is plainly the label: use --label-column. {table.listing}"
        )
    first, *rivals = named
    if "label" not in table.chosen:
        # A coarser column, such as referable_dr, only sums the grade up.
        rivals += [
            column
            for column in spare
            if RIVAL_LABEL.search(table.headings[column])
            and len(_values(table, column)) >= len(_values(table, first))
        ]
    for other in rivals:
        # A number and its name in words are one label twice. Two different gradings are not.
        pairs = {(line.cells[first], line.cells[other]) for line in table.lines}
        one_to_one = len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
        if not one_to_one or any(a != b and all(map(NUMBER.fullmatch, (a, b))) for a, b in pairs):
            raise FunduscopeError(
                f"{table.path} has labels in both {table.headings[first]!r} and "
                f"{table.headings[other]!r}. Choose one with --label-column."
            )
    return first


def _values(table: Table, column: int) -> set[str]:
    return {line.cells[column] for line in table.lines} - {""}
