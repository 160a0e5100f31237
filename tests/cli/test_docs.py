"""The manual's examples, run as they are written."""

import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from commands import run, start, table
from msgspec.structs import replace
from peers import free_port
from pictures import diseased_eye, drawn_dataset, healthy_eye, turned_dataset
from PIL import Image
from reviewing import Reader

from funduscope.cli import build_parser
from funduscope.evaluation import figures
from funduscope.grading.bundle import open_bundle
from funduscope.papers import cached, reproduce
from funduscope.training import start as training_start
from funduscope.training.recipe import read_recipe

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RANDOM = {"pretrained": False}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    found = (re.search(r"\bfunduscope ([a-z].*)", line) for line in lines)
    return [shlex.split(each[1], comments=True) for each in found if each]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder with the files that the examples name."""
    (tmp_path / "photographs").mkdir()
    healthy_eye().save(tmp_path / "eye.png")
    healthy_eye(0.5).save(tmp_path / "photographs/1_left.jpg", quality=95)
    diseased_eye().save(tmp_path / "photographs/2_left.jpg", quality=95)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_is_one_that_exists(page):
    for command in commands(page):
        assert build_parser().parse_args(command).run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def on_this_machine(command, archive=None):
    """Only the placeholders, and addresses that this machine may not have free, are changed."""
    text = shlex.join(command).replace("PHOTOGRAPHS", "photographs")
    text = re.sub(r"192\.0\.2\.\d+", "127.0.0.1", text).replace("11112", str(free_port()))
    return shlex.split(re.sub(r"ORTHANC@\S+", archive.address, text) if archive else text)


def serve(command):
    """Start a server, open its page, and stop it as Ctrl-C would."""
    with start(*command, "--no-browser", stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = (re.search(r"http://127\S+", line) for line in server.stdout)
            opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
            assert b"Funduscope" in opener.open(next(filter(None, lines))[0]).read()
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait(60) in (0, 130)


@pytest.mark.parametrize("pages", ["screening.md clinic.md", "grading.md record.md"])
def test_a_screening_teams_commands_run(desk, pages, archive):
    (desk / "photographs/1_left.jpg").rename(desk / "photographs/12_left.jpg")
    (desk / "INBOX").mkdir()
    for command in (each for page in pages.split() for each in commands(ROOT / "docs" / page)):
        command = on_this_machine(command, archive)
        if "dicom" in command:
            shutil.rmtree(desk / "reports")  # The page before has filled it.
        serve(command) if command[0] in ("review", "watch") else run(*command)
    people = {row["person"] for row in table(desk / "results/people.csv")}
    assert people == ({"2"} if "record.md" in pages else {"2", "12"})
    assert bool(archive.reports()) == ("clinic.md" in pages)


def test_a_programme_leads_commands_run(desk, monkeypatch):
    monkeypatch.setattr(figures, "RESAMPLES", 20)
    shutil.copy(turned_dataset(desk), desk / "theirs.csv")
    for command in commands(ROOT / "docs/evaluating.md"):
        run(*command)
    assert len(table(desk / "our-results/images.csv")) == 2


@pytest.fixture
def small_runs(desk, monkeypatch):
    """Every run is of one epoch, at 64 px, and downloads nothing."""
    small = {"size": 64, "epochs": 1, "pretrained": False, "gate_sample": 4, "accelerator": "cpu"}
    resolve = training_start.resolve
    monkeypatch.setattr(training_start, "resolve", lambda *given: replace(resolve(*given), **small))
    monkeypatch.setattr(figures, "RESAMPLES", 20)
    shutil.copytree(ROOT / "recipes", desk / "recipes")


@pytest.mark.parametrize("page", ["your-data.md", "training.md", "tutorials.md"])
def test_a_researchers_commands_run(desk, small_runs, page):
    grades = [0, 1, 2, 3] * 8
    if page == "tutorials.md":
        drawn_dataset(desk / "aptos", grades).rename(desk / "aptos/train.csv")
        amd, names = drawn_dataset(desk / "odir-amd", grades), ("none", "drusen", "dry", "wet")
        amd.write_text(re.sub(r",(\d)", lambda grade: f",{names[int(grade[1])]}", amd.read_text()))
    else:
        drawn_dataset(desk, grades)
    for command in commands(ROOT / "docs" / page):
        if "recipe.yaml" not in command:  # Those are for a cluster.
            run(*on_this_machine(command))
    assert list(desk.glob("**/bundle/model.onnx"))


def test_the_papers_commands_run(desk, monkeypatch):
    """Those of claims.md are the same command on other tables, and take hours."""
    monkeypatch.setattr(reproduce, "read_recipe", lambda _, row: read_recipe(None, row | RANDOM))
    monkeypatch.setattr(figures, "RESAMPLES", 20)
    monkeypatch.setattr(cached, "SEEDS", 1)
    monkeypatch.setattr(cached, "EPOCHS", 1)
    drawn_dataset(desk / "aptos", [0, 2] * 10).rename(desk / "aptos/train.csv")
    (masks := desk / "idrid/A. Segmentation").mkdir(parents=True)
    diseased_eye().save(masks / "1.jpg", quality=95)
    Image.new("1", diseased_eye().size, 1).save(masks / "1_HE.tif")
    (desk / "LABELS").mkdir()
    (desk / "LABELS/labels.csv").write_text("image,grade\neye.png,0\n")
    (desk / "eye.png").rename(desk / "LABELS/eye.png")
    (desk / "BUNDLE").symlink_to(open_bundle(None).folder)
    for command in commands(ROOT / "docs/papers.md"):
        run(*command)
    assert "patch precision" in (desk / "DIR/metrics.json").read_text()
    assert len(table(desk / "fusion/table.csv")) == 14


def test_a_reviewers_commands_run(desk, monkeypatch):
    monkeypatch.setattr(figures, "RESAMPLES", 20)
    (desk / "day").mkdir()
    grades = {row["image"]: int(row["grade"]) for row in table(turned_dataset(desk / "day"))}
    run("grade", "day", "--out", "results", "--no-report")
    review, *after = commands(ROOT / "docs/review.md")
    serve(review)
    reader = Reader(SimpleNamespace(out=desk / "results"))
    reader.post("sample", {"size": len(grades)})
    for name, grade in grades.items():
        reader.grade(name, grade)
    for command in after:
        run(*command)
    assert (desk / "our-model/bundle.json").exists()


def test_the_python_examples_run(desk):
    names = {}
    for block in (block for page in PAGES for block in blocks(page, "python")):
        if "__main__" not in block:
            exec(block, names)
    assert len((desk / "results.jsonl").read_text().splitlines()) == 2
    assert (desk / "evidence.png").exists()


def test_two_dask_workers_fill_one_record(desk):
    (script,) = (block for block in blocks(ROOT / "docs/python.md", "python") if "dask" in block)
    (desk / "archive.py").write_text(script)
    subprocess.run([sys.executable, "archive.py"], check=True, timeout=300)
    people = table(desk / "archive-results/people.csv")
    assert {row["person"]: row["decision"] for row in people} == {"1": "retake", "2": "refer"}
