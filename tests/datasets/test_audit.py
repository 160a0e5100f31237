import shutil
from argparse import ArgumentParser
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from commands import by_name, refused, run, table
from hypothesis import given
from hypothesis import strategies as st
from pictures import drawn_dataset, drawn_fundus
from PIL import Image, ImageDraw

from funduscope.cli.options import add_labels, label_source
from funduscope.datasets.labels import read_dataset
from funduscope.datasets.split import SHARES, assign_splits


def found(out):
    kinds = defaultdict(set)
    for row in table(out / "findings.csv"):
        kinds[row["kind"]].add(Path(row["file"]).name)
    return kinds


def test_each_planted_fault_is_named(tmp_path, page, capsys):
    labels, images = drawn_dataset(tmp_path, [0, 2, 4] * 8), tmp_path / "images"
    shutil.copy(images / "eye000.png", images / "same.png")
    Image.open(images / "eye001.png").resize((150, 150)).save(images / "<again>.jpg", quality=70)
    (images / "eye002.png").write_bytes(b"broken")
    drawn_fundus(99).save(images / "extra.png")
    marked = Image.open(images / "eye003.png")
    ImageDraw.Draw(marked).text((1, 1), "AB", "white", font_size=12)
    marked.save(images / "eye003.png")
    labels.write_text(labels.read_text() + "same.png,0\n<again>.jpg,3\nlost.png,1\neye006.png,0\n")
    run("audit", labels, "--out", tmp_path / "out")
    assert found(tmp_path / "out") == {
        "identical-duplicate": {"eye000.png", "same.png"},
        "re-encoded-duplicate": {"eye001.png", "<again>.jpg"},
        "conflicting-labels": {"eye001.png", "<again>.jpg"},
        "unreadable": {"eye002.png"},
        "unlisted-file": {"extra.png"},
        "missing-file": {"lost.png"},
        "repeated-row": {"eye006.png"},
        "burned-in-text": {"eye003.png"},
    }
    rows = by_name(tmp_path / "out/split.csv")
    excluded = {name for name, row in rows.items() if row["split"] == "excluded"}
    assert (len(rows), excluded) == (26, {"eye001.png", "<again>.jpg", "eye002.png"})
    assert rows["same.png"]["group"] == rows["eye000.png"]["group"]
    page.goto((tmp_path / "out/audit.html").as_uri())
    assert page.locator("#conflicting-labels img").count() == 2
    assert "<again>.jpg" in page.inner_text("#conflicting-labels")
    assert "--overwrite" in refused(capsys, "audit", labels, "--out", tmp_path / "out")


def test_leaks_leave_the_training_side_of_a_given_split(tmp_path):
    labels = drawn_dataset(tmp_path, [0, 2] * 3)
    shutil.copy(tmp_path / "images/eye000.png", tmp_path / "images/twin.png")
    labels.write_text(
        "image,grade,patient,split\neye000,0,a,train\ntwin,0,b,test\neye001,2,c,train\n"
        "eye002,0,c,val\neye003,2,d,train\neye004,0,e,train\neye005,2,f,test\n"
    )
    run("audit", labels, "--out", tmp_path / "out")
    kinds = found(tmp_path / "out")
    assert kinds["twin-across-splits"] == {"eye000.png"}
    assert kinds["person-across-splits"] == {"eye001.png"}
    splits = [row["split"] for row in table(tmp_path / "out/split.csv")]
    assert splits == ["excluded", "excluded", "val", "train", "train", "test", "test"]


def test_the_split_depends_on_the_seed_and_not_on_row_order(tmp_path):
    labels = drawn_dataset(tmp_path, [0, 1, 2] * 10)
    header, *rows = labels.read_text().splitlines()
    (tmp_path / "reversed.csv").write_text("\n".join([header, *rows[::-1]]))
    run("audit", labels, "--out", tmp_path / "a")
    run("audit", tmp_path / "reversed.csv", "--out", tmp_path / "b")
    run("audit", labels, "--out", tmp_path / "c", "--split-seed", 1)
    run("audit", tmp_path / "a/split.csv", "--out", tmp_path / "d", "--split-seed", 1)
    first, second, reseeded, reread = (table(tmp_path / name / "split.csv") for name in "abcd")
    assert first == second == reread != reseeded


@pytest.mark.parametrize("again", [[], ["--classes", "1,2,3"]])
def test_a_split_reads_back_whole(tmp_path, again):
    labels = drawn_dataset(tmp_path, [1] * 9)
    rows = [f"eye00{n},{n % 3 + 1},p{n // 2},{'LR'[n % 2]},North,{n % 2},2" for n in range(9)]
    labels.write_text("\n".join(["image,grade,patient,eye,clinic,oedema,grader2", *rows]))
    run("audit", labels, "--classes", "1,2,3", "--findings", "--out", tmp_path / "a")
    run("audit", tmp_path / "a/split.csv", *again, "--findings", "--out", tmp_path / "b")
    first, second = (table(tmp_path / name / "split.csv") for name in "ab")
    assert first == second
    assert [row["label"] for row in first] == list("012" * 3)
    kept = [first[3][name] for name in ("person", "eye", "clinic", "oedema", "grader2")]
    assert kept == ["p1", "right", "North", "1", "2"]


def test_folds_part_no_person_and_each_can_be_held_out(tmp_path, capsys):
    labels = drawn_dataset(tmp_path, [0] * 28)
    rows = [f"eye{n:03},{n // 2 % 2 * 2},p{n // 2},{'test' * (n >= 24)}" for n in range(28)]
    labels.write_text("\n".join(["image,grade,patient,split", *rows]))
    run("audit", labels, "--folds", 3, "--out", tmp_path / "out")
    split = tmp_path / "out/split.csv"
    rows = table(split)
    assert len({(row["person"], row["fold"]) for row in rows}) == 14
    counts = Counter((row["fold"], row["label"]) for row in rows)
    assert counts == {(fold, label): 4 if fold else 2 for fold in ("", *"123") for label in "02"}

    run("audit", split, "--fold", 2, "--out", tmp_path / "two")
    sides = {(row["fold"], row["split"]) for row in table(tmp_path / "two/split.csv")}
    assert {fold for fold, side in sides if side == "test"} == {"2"}
    assert {fold for fold, side in sides if side in ("train", "val")} == {"1", "3"}
    assert ("", "excluded") in sides
    assert "1, 2, 3" in refused(capsys, "audit", split, "--fold", 4, "--out", tmp_path / "x")
    assert "--folds" in refused(capsys, "audit", labels, "--fold", 1, "--out", tmp_path / "x")
    assert "too few" in refused(capsys, "audit", labels, "--folds", 13, "--out", tmp_path / "x")


def test_evaluate_takes_only_the_held_out_fold(tmp_path):
    labels = drawn_dataset(tmp_path, [0] * 3)
    labels.write_text("image,grade,fold\neye000,0,0\neye001,2,1\neye002,4,0")
    parser = ArgumentParser()
    add_labels(parser, defines_classes=False)
    dataset = read_dataset(label_source(parser.parse_args([str(labels), "--fold", "0"])))
    assert [item.label for item in dataset.items] == [0, 4]


def test_the_page_names_people_and_its_counts_agree(tmp_path, page):
    labels, images = drawn_dataset(tmp_path, [0] * 6), tmp_path / "images"
    shutil.copy(images / "eye000.png", images / "twin.png")
    (images / "eye005.png").write_bytes(b"broken")
    labels.write_text(
        "image,grade,patient,split,oedema\neye000,0,Ann,train,\ntwin,2,<Bob>,test,\n"
        "eye001,2,Cy,train,\neye001,3,Cy,train,\neye002,,Di,train,1\neye003,0,Ed,val,\n"
        "eye004,0,Flo,excluded,\neye005,0,Gus,train,\nlost,0,Hal,train,\n"
    )
    run("audit", labels, "--findings", "--out", tmp_path / "out")
    page.goto((tmp_path / "out/audit.html").as_uri())
    for kind, person in [
        ("twin-across-splits", "Ann"),
        ("twin-across-splits", "<Bob>"),
        ("repeated-row", "Cy"),
        ("unreadable", "Gus"),
        ("missing-file", "Hal"),
    ]:
        assert f"Person {person}" in page.inner_text(f"#{kind}")
    lines = page.locator("#split tbody tr").all_inner_texts()
    *classes, totals, _ = ([int(cell) for cell in line.split("\t")[1:]] for line in lines)
    assert [sum(column) for column in zip(*classes, strict=True)] == totals == [1, 1, 1, 4, 7]
    assert page.inner_text("#excluded .chip") == "4"
    assert page.inner_text("#conflicting-labels .chip") == "3"
    details = {row["person"]: row["detail"] for row in table(tmp_path / "out/findings.csv")}
    assert details["Ann"].endswith("; excluded")
    assert details["<Bob>"].endswith("; kept in test")


def test_a_size_that_gives_the_label_away(tmp_path):
    labels = drawn_dataset(tmp_path, [0, 2] * 15)
    for path in sorted((tmp_path / "images").iterdir())[::2]:
        Image.open(path).resize((256, 256)).save(path)
    run("audit", labels, "--out", tmp_path / "out")
    assert set(found(tmp_path / "out")) == {"image-size-leak"}


@given(st.lists(st.integers(0, 3), min_size=1, max_size=300), st.integers(0, 9))
def test_every_class_is_split_in_proportion(labels, seed):
    splits = assign_splits(
        {str(index): [label] for index, label in enumerate(labels)}, SHARES, seed
    )
    counts = Counter((label, splits[str(index)]) for index, label in enumerate(labels))
    for label, total in Counter(labels).items():
        assert all(
            abs(counts[label, split] - share * total) < 1.01 for split, share in SHARES.items()
        )


def test_the_traps_in_aptos(data, tmp_path):
    run("audit", data / "aptos/train.csv", "--out", tmp_path)
    kinds = found(tmp_path)
    assert len(kinds["identical-duplicate"]) == 251
    assert len(kinds["conflicting-labels"]) >= 60
    assert kinds["frame-shape-leak"]


def test_the_traps_in_deepdrid(data, tmp_path):
    run("audit", data / "deepdrid", "--out", tmp_path)
    kinds = found(tmp_path)
    assert {name.split("_")[0] for name in kinds["eye-contradiction"]} == {"56", "77", "167"}
    assert kinds["quality-column"]
    assert Counter(row["split"] for row in table(tmp_path / "split.csv")) == {
        "train": 1200,
        "val": 400,
    }


def test_the_traps_in_idrid(data, tmp_path):
    run("audit", data / "idrid", "--out", tmp_path)
    kinds = found(tmp_path)
    assert "IDRiD_118.jpg" in kinds["twin-across-splits"]
    assert len(kinds["reused-name"]) == 103
    pairs = table(data / "idrid/same-photograph.csv")
    repeated = {f"{pair[side]}.jpg" for pair in pairs for side in ("image_a", "image_b")}
    assert repeated <= kinds["identical-duplicate"] | kinds["re-encoded-duplicate"]
