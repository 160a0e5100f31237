import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from made_up import Site
from peers import MadeUpArchive, Orthanc
from pictures import diseased_eye, healthy_eye
from PIL import ImageOps

import funduscope

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("FUNDUSCOPE_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    if not (DATA / "idrid").is_dir():
        pytest.skip("needs the real datasets: set FUNDUSCOPE_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def grader():
    return funduscope.load()


@pytest.fixture
def clinic(tmp_path):
    """Person 1 is healthy, 2 has a diseased left eye, and 3 has only one photograph."""
    folder = tmp_path / "clinic"
    folder.mkdir()
    # Unturned, a healthy eye would be the diseased one's picture, filed twice.
    for name, turn in {"1_left": -0.5, "1_right": 0.5, "2_right": 1, "3_left": 1.5}.items():
        eye = healthy_eye(turn)
        (ImageOps.mirror(eye) if "right" in name else eye).save(folder / f"{name}.jpg", quality=95)
    diseased_eye().save(folder / "2_left.jpg", quality=95)
    return folder


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails its test on any script error."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(30_000)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def site(tmp_path, monkeypatch, capsys):
    return Site(tmp_path, monkeypatch, capsys)


@pytest.fixture
def archive():
    archive = MadeUpArchive()
    yield archive
    archive.server.shutdown()


@pytest.fixture
def orthanc(tmp_path):
    """Not yet started."""
    orthanc = Orthanc(tmp_path)
    yield orthanc
    orthanc.stop()
