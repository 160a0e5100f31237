"""Check a dataset, and split it without leaks."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from funduscope.datasets.items import EXCLUDED, NO_GRADE, SPLITS, Dataset, Finding, Item
from funduscope.datasets.scan import Scan, scan_files
from funduscope.datasets.shortcuts import find_shortcut
from funduscope.datasets.split import SHARES, assign_splits, components, links
from funduscope.errors import FunduscopeError
from funduscope.photos.fingerprint import matching_pairs

Member = TypeVar("Member")


def audit(
    dataset: Dataset, seed: int = 0, shares: Mapping[str, float] = SHARES, folds: int = 0
) -> tuple[Dataset, dict[Path, Scan]]:
    """The dataset with groups, splits and findings filled in, and what was seen of each file."""
    task = dataset.task
    scans = scan_files(
        sorted({item.file for item in dataset.items} | set(dataset.unlisted)), task.is_fundus
    )
    picture = _same_pictures(scans)
    items = [replace(item, person=item.person or scans[item.file].person) for item in dataset.items]
    items = _with_groups(items, picture, scans)
    readable = [item for item in items if not scans[item.file].problem]
    graded = [item for item in readable if item.label != NO_GRADE]
    findings = [
        *dataset.findings,
        *(Finding("unlisted-file", str(file), "no row names it") for file in dataset.unlisted),
        *(
            Finding("unreadable", str(item.file), scans[item.file].problem)
            for item in items
            if scans[item.file].problem
        ),
        *_duplicates(picture, scans),
        *_reused_names(readable, picture),
        *_burned_in_text(readable, scans),
        *find_shortcut("frame-shape-leak", [scans[i.file].shape for i in graded], graded, task),
        *find_shortcut("image-size-leak", [scans[i.file].size for i in graded], graded, task),
    ]
    dropped = {item for item in items if scans[item.file].problem or item.split == EXCLUDED}
    faults = [*_conflicts(graded, picture), *_leaks(readable, picture)]
    dropped |= {item for item, _, drop in faults if drop}
    kept = [item for item in items if item not in dropped]
    kept = _fill_splits(_with_folds(kept, folds, seed) if folds else kept, seed, shares)
    # One row for each photograph, even if the table had several.
    by_file = {item.file: item for item in items if item in dropped}
    by_file = {file: replace(item, split=EXCLUDED, fold="") for file, item in by_file.items()}
    by_file |= {item.file: item for item in kept}
    items = [by_file[file] for file in sorted(by_file)]
    for item, finding, _ in faults:
        split = by_file[item.file].split
        fate = split if split == EXCLUDED else f"kept in {split}"
        findings.append(finding._replace(detail=f"{finding.detail}; {fate}"))
    people = {str(item.file): item.person for item in items}
    findings = [
        finding._replace(person=people.get(finding.file, finding.person)) for finding in findings
    ]
    return Dataset(task, items, findings, dataset.unlisted), scans


def _grouped(members: Iterable[Member], key: Callable[[Member], Hashable]) -> list[list[Member]]:
    groups = defaultdict(list)
    for member in members:
        groups[key(member)].append(member)
    return list(groups.values())


def _same_pictures(scans: Mapping[Path, Scan]) -> dict[Path, int]:
    """A number for each readable file, shared by its copies."""
    files = [file for file, scan in scans.items() if not scan.problem]
    if not files:
        return {}
    prints = np.frombuffer(b"".join(scans[file].fingerprint for file in files), np.uint8)
    numbers = components(len(files), matching_pairs(prints.reshape(len(files), -1)))
    return dict(zip(files, numbers.tolist(), strict=True))


def _with_groups(
    items: Sequence[Item], picture: Mapping[Path, int], scans: Mapping[Path, Scan]
) -> list[Item]:
    people = links(item.person.casefold() for item in items)
    given = links(item.group for item in items)
    copies = links(picture.get(item.file, item.file) for item in items)
    numbers = components(len(items), np.concatenate([people, given, copies])).tolist()
    # Named by content, so that the split is the same wherever the files are kept.
    names: dict[int, str] = {}
    for number, item in zip(numbers, items, strict=True):
        name = "g" + (scans[item.file].digest[:12] or f"unread{number}")
        names[number] = min(name, names.get(number, name))
    return [replace(item, group=names[number]) for number, item in zip(numbers, items, strict=True)]


def _duplicates(picture: Mapping[Path, int], scans: Mapping[Path, Scan]) -> Iterator[Finding]:
    for copies in _grouped(picture, picture.get):
        alike = {
            scans[identical[0]].digest: identical
            for identical in _grouped(copies, lambda f: scans[f].digest)
        }
        for file in copies if len(copies) > 1 else ():
            other = next(twin for twin in chain(alike[scans[file].digest], copies) if twin != file)
            identical = scans[file].digest == scans[other].digest
            kind = "identical-duplicate" if identical else "re-encoded-duplicate"
            same = "the same file as" if identical else "the same, or all but, as"
            yield Finding(kind, str(file), f"{same} {other}", tuple(copies[:4]))


def _conflicts(
    items: Sequence[Item], picture: Mapping[Path, int]
) -> Iterator[tuple[Item, Finding, bool]]:
    for copies in _grouped(items, lambda item: picture[item.file]):
        labels = sorted({item.label for item in copies})
        for item in copies if len(labels) > 1 else ():
            # A given split stays as published, but for leaks, so that figures on it compare.
            drop = not item.split or sum(copy.file == item.file for copy in copies) > 1
            detail = f"labelled {item.label}; its copies have the labels {labels}"
            related = tuple(copy.file for copy in copies[:4])
            finding = Finding("conflicting-labels", str(item.file), detail, related)
            yield item, finding, drop


def _leaks(
    items: Sequence[Item], picture: Mapping[Path, int]
) -> Iterator[tuple[Item, Finding, bool]]:
    """A group on both sides of a given split stays only on the later side."""
    placed = [item for item in items if item.split in SPLITS]
    for group in _grouped(placed, lambda item: item.group):
        last = max(group, key=lambda item: SPLITS.index(item.split))
        twins = {picture[item.file]: item for item in group if item.split == last.split}
        for item in group:
            if item.split != last.split:
                twin = twins.get(picture[item.file])
                kind = "twin-across-splits" if twin else "person-across-splits"
                other = (twin or last).file
                detail = f"in {item.split}, but {other} is in {last.split}"
                yield item, Finding(kind, str(item.file), detail, (item.file, other)), True


def _reused_names(items: Sequence[Item], picture: Mapping[Path, int]) -> Iterator[Finding]:
    for namesakes in _grouped(items, lambda item: item.file.stem.casefold()):
        if len({picture[item.file] for item in namesakes}) > 1:
            files = sorted({item.file for item in namesakes})
            detail = f"one of {len(files)} files with this name, which are not all one photograph"
            yield from (
                Finding("reused-name", str(file), detail, tuple(files[:4])) for file in files
            )


def _burned_in_text(items: Sequence[Item], scans: Mapping[Path, Scan]) -> Iterator[Finding]:
    marked = sorted({item.file for item in items if scans[item.file].has_marks})
    detail = "text or marks outside the fundus are blanked"
    return (Finding("burned-in-text", str(file), detail, tuple(marked[:4])) for file in marked)


def _with_folds(items: Sequence[Item], count: int, seed: int) -> list[Item]:
    """A test split that came with the labels stays outside the folds."""
    tested = {item.group for item in items if item.split == "test"}
    shares = {str(number + 1): 1 / count for number in range(count)}
    folds = _split_groups([item for item in items if item.group not in tested], shares, seed)
    if len(set(folds.values())) < count:
        raise FunduscopeError(f"{len(folds)} people are too few for {count} folds.")
    return [replace(item, fold=folds.get(item.group, "")) for item in items]


def _fill_splits(items: Sequence[Item], seed: int, shares: Mapping[str, float]) -> list[Item]:
    """Keep given splits, split the rest, and take `val` from `train` if there is none."""
    given = {item.group: item.split for item in items if item.split}
    splits = given | _split_groups([i for i in items if i.group not in given], shares, seed)
    if given and "val" not in splits.values():
        training = [item for item in items if splits[item.group] == "train"]
        splits |= _split_groups(training, {"train": 7 / 8, "val": 1 / 8}, seed)
    return [replace(item, split=splits[item.group]) for item in items]


def _split_groups(items: Sequence[Item], shares: Mapping[str, float], seed: int) -> dict[str, str]:
    groups = _grouped(items, lambda item: item.group)
    labels = {group[0].group: sorted(item.label for item in group) for group in groups}
    return assign_splits(labels, shares, seed)
