"""The report, in a real browser."""

import shutil
from dataclasses import replace

import pytest
from support import cli

from iblrender.report import write_report

CENTRE = "c => [...c.getContext('2d').getImageData(2, 2, 1, 1).data].slice(0, 3)"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails on any error, dialog or request that it causes."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or trouble.append(r.url),
    )

    def open_report(folder):
        page.goto((folder / "report.html").as_uri())
        page.wait_for_function(
            "() => [...document.querySelectorAll('canvas')].every(c => c.width == 128)"
        )
        return page

    yield open_report
    page.close()
    assert trouble == []


def test_names_are_inert(visit, crowded, awkward):
    page = visit(crowded.folder)
    assert set(awkward) <= set(page.locator("#method option").all_inner_texts())
    page.select_option("#method", awkward[3])
    assert awkward[3] in page.locator("#skies").inner_text()
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.locator("#protocol").inner_text() == "iblrender-1/relight/128"


def test_sorting_and_finding_by_keyboard(visit, crowded):
    page = visit(crowded.folder)
    column = list(crowded.scores).index("sphere.nrmse") + 1
    expected = sorted(round(value, 3) for value in crowded.scores["sphere.nrmse"])
    page.get_by_role("button", name="sphere.nrmse").focus()
    for order in expected, expected[::-1]:
        page.keyboard.press("Enter")
        shown = page.locator(f"#skies td:nth-child({column})").all_inner_texts()
        assert list(map(float, shown)) == order[:25]
    page.locator("#next").press("Enter")
    assert page.locator("#skies tbody tr").count() == len(expected) - 25
    page.locator("#find").press_sequentially("number 3")
    assert page.locator("#skies tbody tr").count() == 4


def test_the_sliders(visit, single):
    page = visit(single.folder)
    truth, bright = page.locator("figure").nth(2).locator("canvas").all()
    at_rest = truth.evaluate(CENTRE)
    assert bright.evaluate(CENTRE) == [255, 255, 255]
    page.locator("#exposure").focus()
    for _ in range(12):
        page.keyboard.press("ArrowLeft")
    # Three stops down, the copy that is eight times as bright looks as the truth did.
    assert page.locator("#exposure-ev").inner_text() == "-3 EV"
    assert bright.evaluate(CENTRE) == pytest.approx(at_rest, abs=3)
    page.locator("#wipe").press("End")
    assert "100%" in bright.evaluate("c => getComputedStyle(c).clipPath")


def test_a_narrow_screen_needs_no_scrolling_sideways(visit, crowded):
    page = visit(crowded.folder)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_five_thousand_skies_of_twelve_methods_fit_in_15_mb(visit, crowded, here):
    shutil.copytree(crowded.folder, here / "run")
    copies = (
        replace(row, sky=f"20140601/{n:06}/envmap") for n in range(1249) for row in crowded.rows
    )
    large = replace(crowded, folder=here / "run", rows=(*crowded.rows, *copies))
    assert write_report(large).stat().st_size < 15e6
    assert "more rows are in scores.csv" in visit(here / "run").locator("main").inner_text()


def test_the_verb_writes_it_again(single):
    path = single.folder / "report.html"
    before = path.read_bytes()
    path.unlink()
    assert cli("report", single.folder).exit_code == 0
    assert path.read_bytes() == before
