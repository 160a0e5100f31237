import io
import shutil

import numpy as np
import pypdf
import pytest
from commands import run
from made_up import add_people, result_of
from msgspec.structs import replace
from PIL import Image
from playwright.sync_api import expect
from reviewing import people

from funduscope.grading.result import HeadOpinion, Region
from funduscope.photos.overlay import EVIDENCE
from funduscope.policy.reviews import Grade, Note


def open_report(site, page):
    run("grade", "in", "--out", "out")
    page.goto((site.out / "report.html").as_uri())
    page.wait_for_selector(".case")


def finding(monkeypatch, **values):
    """What the model is to find in every photograph."""
    monkeypatch.setattr("made_up.result_of", lambda *_: replace(result_of("diseased"), **values))


def test_the_report_opens_offline_with_urgent_cases_first(site, page):
    site.put("healthy", "<img src=x onerror=alert(1)><!--<script>.jpg")
    people(site, p1="healthy healthy", p2="diseased blurred", p3="healthy proliferative")
    people(site, p4="unsure damaged", p5="healthy blurred")
    site.review("p3", Grade(4), "left")
    site.review("p3", Note("</script>New vessels"), "left")
    run("grade", "in", "--out", "out")
    moved = shutil.move(site.out, site.folder / "moved")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((moved / "report.html").as_uri())

    chips = page.locator(".entry .chip")
    expect(chips).to_have_count(6)
    assert chips.all_text_contents()[:4] == ["Refer urgently", "Refer", "Unsure", "Retake"]
    expect(page.locator("header")).to_contain_text("research use, not a medical device")
    expect(page.locator(".entry", has_text="<img src=x onerror")).to_contain_text("Nobody known")
    expect(page.locator(".entry", has_text="p5").locator(".soft")).to_have_text("retake left")
    expect(page.locator(".left .verdict").last).to_contain_text("</script>New vessels")
    expect(page.locator(".remarks")).to_contain_text("the right eye has not been reviewed")
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    assert all(url.startswith(("file:", "data:")) for url in requests)

    for view, listed in (("retake", ["p2", "p4", "p5"]), ("no-refer", ["p1"])):
        page.click(f"[data-view={view}]")
        expect(page.locator(".entry strong")).to_have_text(listed)


def test_a_referral_at_a_low_grade_says_why_and_shows_where(site, page, monkeypatch):
    levels = np.zeros((6, 8, 8), np.uint8)
    levels[-1, 2, 5] = 9
    finding(
        monkeypatch, grade=0, p_referable=0.97, evidence_levels=levels, uncertainty=0.25,
        conflict=0.1, heads=(HeadOpinion("local", (0.6, 0.1, 0.1, 0.1, 0.1), 0.3),),
    )  # fmt: skip
    site.put("diseased", "p1_OD.jpg")
    open_report(site, page)
    expect(page.locator(".right .why")).to_contain_text("moderate NPDR or worse is 97%")
    for text in ("Referable: 97%", "Uncertainty 0.25", "local", "1: 80%"):
        expect(page.locator(".answer")).to_contain_text(text)
    (drawn,) = site.out.glob("pictures/*/*.disease.png")
    assert EVIDENCE[np.asarray(Image.open(drawn)).max()][3] > 120


def test_each_kind_of_evidence_is_drawn_where_it_was_found(site, page, monkeypatch):
    levels, oedema = np.zeros((6, 8, 8), np.uint8), np.zeros((8, 8), np.uint8)
    levels[-1, 2, 5], levels[3, 6, 1], oedema[4, 2] = 255, 255, 255
    finding(
        monkeypatch, evidence_levels=levels, oedema_levels=oedema, regions=(), problems=("oedema",),
        oedema_regions=(Region(24, 48, 12, 12, 1.0),), side="left",
    )  # fmt: skip
    site.put("diseased", "p1_OD.jpg")
    open_report(site, page)
    expect(page.locator(".right")).to_contain_text("Oedema: present")
    expect(page.locator(".right figcaption")).to_contain_text("looks like the other eye")
    page.add_style_tag(content=".picture, .mark, figcaption { display: none !important }")

    def cells():
        shot = Image.open(io.BytesIO(page.locator(".stage").screenshot())).convert("RGB")
        middles = np.asarray(shot.resize((8, 8), Image.Resampling.NEAREST), float)
        found = np.argwhere(middles.max(axis=2) > 80).tolist()
        return {(r, c): "violet" if middles[r, c].argmin() == 1 else "green" for r, c in found}

    assert cells() == {(2, 5): "green", (4, 2): "violet"}
    page.select_option("#layer", label="severe NPDR")
    assert cells() == {(6, 1): "green", (4, 2): "violet"}
    mark = page.locator(".mark")
    assert mark.evaluate("mark => parseFloat(mark.style.left)") == pytest.approx(100 * 2.5 / 8)


def test_printing_gives_one_person_and_whole_pictures(site, page):
    site.put("diseased", *(f"p1_{eye}_{field}.jpg" for eye in ("OD", "OS") for field in (1, 2, 3)))
    site.write("in/letter to p2.txt", "")
    people(site, p2="healthy healthy")
    open_report(site, page)
    page.click("summary")
    page.keyboard.press("+")
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    text = " ".join(sheet.extract_text() for sheet in sheets)
    assert "p1_OS_3.jpg" in text
    assert "p2" not in text

    places = set()

    def note_picture(operator, operands, matrix, _):
        if operator == b"Do" and abs(matrix[3]) == pytest.approx(78 / 25.4 * 72, abs=0.5):
            bottom = min(matrix[5], matrix[5] + matrix[3])
            places.add((sheet.page_number, round(matrix[4]), round(bottom)))

    for sheet in sheets:
        sheet.extract_text(visitor_operand_before=note_picture)
    assert len(places) == 6
    assert all(0 <= bottom <= sheets[0].mediabox.height - 221 for *_, bottom in places)


def test_many_people_are_listed_a_page_at_a_time_and_found_by_id(tmp_path, page):
    add_people(tmp_path / "out", 250, report=True)
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator(".entry")).to_have_count(100)
    page.click("#more")
    expect(page.locator(".entry")).to_have_count(200)
    page.get_by_role("searchbox").fill("p12")
    expect(page.locator(".entry strong")).to_have_text(["p12"])
    page.get_by_role("searchbox").fill("photographs")
    expect(page.locator(".entry")).to_have_count(0)
