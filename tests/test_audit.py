import shutil
from collections import Counter, defaultdict
from pathlib import Path

from commands import by_name, refused, run, table
from hypothesis import given
from hypothesis import strategies as st
from pictures import drawn_dataset, drawn_fundus
from PIL import Image, ImageDraw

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
