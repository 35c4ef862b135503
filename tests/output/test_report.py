"""The report, in Chromium and in Firefox."""

import base64
import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import pytest
from support import cli, cloudy

from iblrender import score
from iblrender.report import pairs, write_report

pytest.importorskip("selenium")
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.ui import Select, WebDriverWait

CORNER = "return [...arguments[0].getContext('2d').getImageData(2, 2, 1, 1).data].slice(0, 3)"


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def open(self, folder, width=1280):
        size = {"width": width, "height": 800}
        self.browser.get("about:blank")
        tab = self.browser.current_window_handle
        self.browser.browsing_context.set_viewport(context=tab, viewport=size)
        self.browser.get((folder / "report.html").as_uri())
        return self.settled()

    def settled(self):
        self.until(
            "document.querySelector('#count')?.value && !document.querySelector('[aria-busy]')"
        )
        return self

    def until(self, condition):
        WebDriverWait(self.browser, 20, 0.02).until(lambda _: self.run(f"return !!({condition})"))

    def __call__(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText.trim())"
        return self.run(script, selector)

    def click(self, selector):
        self.run("arguments[0].scrollIntoView({block: 'center', inline: 'end'})", self(selector))
        self(selector).click()

    def choose(self, selector, text):
        Select(self(selector)).select_by_visible_text(text)

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self(selector))

    def value(self, selector):
        return self(selector).get_property("value")

    def rows(self):
        """The sky and the method of each."""
        return [tuple(re.findall(r"\w+", text)) for text in self.texts("#skies tbody th")]

    def meaning(self, selector):
        self.click(selector)
        assert self("#meaning").is_displayed()
        box, text = self.box("#meaning"), self("#meaning").text
        assert 0 <= box["top"] < box["bottom"] <= 800
        ActionChains(self.browser).send_keys(Keys.ESCAPE).perform()
        return text

    def drag(self, kind, *points):
        actions = ActionBuilder(self.browser, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(*map(int, points[0])).pointer_down()
        for point in points[1:]:
            actions.pointer_action.move_to_location(*map(int, point))
        actions.pointer_action.pointer_up()
        actions.perform()


@pytest.fixture(scope="session")
def _trouble(browser):
    errors = []
    browser.script.add_javascript_error_handler(lambda entry: errors.append(entry.text))
    return errors


@pytest.fixture
def page(browser, _trouble):
    """Fails on any error that a script throws. A dialog fails the next command."""
    _trouble.clear()
    yield Page(browser)
    assert _trouble == []


def data_of(folder):
    text = (folder / "report.html").read_text()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def test_names_stay_text_and_nothing_is_fetched(page, crowded, awkward):
    page.open(crowded.folder)
    assert set(awkward) <= set(page.texts("#method option"))
    page.choose("#method", awkward[3])
    assert page("#pair h3").text.startswith(awkward[3])
    assert awkward[3] in page("#skies").text
    assert (len(page.texts("img")), len(page.texts("script"))) == (0, 2)
    fetched = page.run("return performance.getEntriesByType('resource').map(each => each.name)")
    assert [name for name in fetched if not name.startswith("data:")] == []


def test_controls_and_content_agree_after_back(page, study):
    def seen():
        controls = [
            page.settled().value(f"#{name}") for name in ("method", "wipe", "exposure", "find")
        ]
        canvas = page("#pair figure:last-child .right canvas")
        content = page.texts("#pair h3, #exposure-ev, #count"), page.run(CORNER, canvas)
        return (
            controls,
            content,
            page.run("return getComputedStyle(arguments[0].parentNode).clipPath", canvas),
        )

    page.open(study.folder).choose("#method", "ours_v2")
    page("#exposure").send_keys(Keys.ARROW_LEFT * 4)
    page("#wipe").send_keys(Keys.END)
    page("#find").send_keys("sky3")
    page.until("history.state?.find === 'sky3'")
    before = seen()
    assert before[1][0][1].startswith("ours_v2: ")
    assert before[1][0][::2] == ["-1 EV", "3 of 27 rows"]
    assert "100%" in before[2]
    page.browser.get("about:blank")
    for come_back in page.browser.back, page.browser.refresh:
        come_back()
        assert seen() == before


def test_the_largest_errors_sort_first_and_their_pictures_open(page, study):
    page.open(study.folder).choose("#only", "ours")
    page.click('.sorter[name="sphere.illumination_ev"]')
    assert page.rows()[:2] == [("sky0", "ours"), ("sky1", "ours")]  # −0.5 and −0.4 EV
    assert page.rows()[-1] == ("sky5", "ours")
    page('.sorter[name="sphere.illumination_ev"]').send_keys(Keys.ENTER)
    assert page.rows()[0] == ("sky5", "ours")

    # These all print as 0.000, and sort by their own values.
    page.click('.sorter[name="shadow.facing_depth_ev"]')
    sizes = [abs(study.row("ours", sky).value("shadow.facing_depth_ev")) for sky, _ in page.rows()]
    assert sizes == pytest.approx(sorted(sizes, reverse=True), rel=1e-5, abs=0)
    assert page.run("return document.querySelector('#skies').parentNode.scrollLeft") > 500
    assert 0 < page.box("#skies tbody th")["left"] < 100

    sky = page.rows()[2][0]
    page("#skies tbody tr:nth-child(3) .pair").click()
    assert page.settled()("#pair h3").text == f"ours: {sky}"
    assert page.box("#pair canvas")["width"] > 300
    assert 0 < page.box("#pair canvas")["top"] < 400
    page.browser.back()
    page.until("document.querySelector('#viewer').getBoundingClientRect().top < -100")


def test_filters_are_exact_and_counted(page, study):
    def find(text):
        page("#find").send_keys(Keys.CONTROL, "a")
        page("#find").send_keys(text)
        return page.rows(), page("#count").text

    page.open(study.folder).click("#next")
    assert (len(page.rows()), page("#count").text) == (2, "27 of 27 rows, showing 26 to 27")
    assert find("ours") == ([(f"sky{n}", "ours") for n in range(9)], "9 of 27 rows")
    assert find("Sky4 ours") == ([("sky4", "ours")], "1 of 27 rows")
    assert find("nothing") == ([], "No row matches.")
    page.choose("#only", "ours_v2")
    assert find("sky4")[0] == [("sky4", "ours_v2")]


def test_every_gap_says_why(page, study):
    page.open(study.folder).choose("#only", "clipped †")
    assert re.match(r"Failed: .*0\.exr", page("#skies .failure").text)
    direction = "#skies tbody tr:nth-child({}) td:nth-of-type(4) button".format
    assert (page(direction(3)).text, page(direction(9)).text) == ("lost", "n/a")
    assert "the candidate casts no distinct shadow" in page.meaning(direction(3))
    assert "the reference casts no distinct shadow" in page.meaning(direction(9))
    assert "No value on 6 skies: missed shadow" in page.meaning("#first-table small button")


def test_the_wipe_is_labelled_and_stays_with_its_picture(page, study):
    page.open(study.folder).run("document.querySelector('#viewer').scrollIntoView()")
    assert page.texts("figure:first-child .wipe span") == ["Reference", "ours"]
    box = page.box(".wipe")
    x, y, width = box["left"], box["top"] + 200, box["width"]
    page.drag("mouse", (x + 0.25 * width, y))
    assert int(page.value("#wipe")) == pytest.approx(25, abs=1)
    page.drag("mouse", (x + 0.5 * width, y), (x + 0.9 * width, y), (x + 1.2 * width, y))
    assert page.value("#wipe") == "100"
    page.drag("touch", *((x + width * (0.5 - step / 20), y) for step in range(5)))
    assert int(page.value("#wipe")) == pytest.approx(30, abs=1)
    page.drag("touch", *((x + 0.8 * width + step, y - 30 * step) for step in range(5)))
    assert int(page.value("#wipe")) == pytest.approx(30, abs=1)


def test_the_exposure_slider(page, single):
    page.open(single.folder)
    truth, bright = (page(f"figure:nth-child(3) .{side} canvas") for side in ("left", "right"))
    at_rest = page.run(CORNER, truth)
    assert page.run(CORNER, bright) == [255, 255, 255]
    page("#exposure").send_keys(Keys.ARROW_LEFT * 12)
    # Three stops down, the copy that is eight times as bright looks as the truth did.
    assert page.run(CORNER, bright) == pytest.approx(at_rest, abs=3)


def test_the_first_screen_is_plain_and_explains_itself(page, study):
    page.open(study.folder)
    assert page("#verdict").text == "ours ranks first by lighting error, on 9 skies."
    words = " ".join(page.texts("#verdict, #first-table, #diagnosis"))
    assert not any(name in words for name in study.overview.metrics)
    causes = sum(len(entry.findings) for entry in study.overview.methods.values())
    assert len(page.texts("#diagnosis dd")) == causes > 2
    assert page.texts("#first-table .note .best") == ["Best"]
    formula = study.overview.metrics["lighting.rms_ev"].formula
    assert formula in page.meaning("#first-table th:nth-child(3) button")
    assert formula in page.meaning("#skies th:nth-child(2) .explained")
    page.click("#copy-protocol")
    page("#find").send_keys(Keys.CONTROL, "v")
    assert page.value("#find") == study.overview.protocol


@pytest.mark.parametrize("run", ["study", "crowded", "unpaired"])
def test_at_390_px_no_table_is_cut_off(request, page, run):
    page.open(request.getfixturevalue(run).folder, width=390)
    boxes = "[document.documentElement, ...document.querySelectorAll('.scroll')]"
    assert page.run(f"return {boxes}.map(e => e.scrollWidth - e.clientWidth).filter(x => x)") == []
    assert page.run("return innerWidth") == 390


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.slow
def test_every_number_is_printed_on_a4(page, study):
    paper = PrintOptions()
    paper.set_page_size(PrintOptions.A4)
    paper.shrink_to_fit = False
    pdf = base64.b64decode(page.open(study.folder).browser.print_page(paper))
    done = subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True
    )
    lines = done.stdout.decode().splitlines()
    own = [
        re.findall(r"[-+]?\d+\.\d+(?:e-\d+)?", line)
        for line in lines
        if re.search(r"sky2\b.*ours_v2", line)
    ]
    printed = sorted(float(number) for numbers in own for number in numbers)
    row = study.row("ours_v2", "sky2")
    expected = sorted([*row.scores.values(), row.scores.sun_elevation_deg])
    assert printed == pytest.approx(expected, rel=0.005, abs=6e-4)
    # The ranking and the widest summary reach their last columns.
    assert any(re.match(r"\s*3 +clipped.* 6 +8$", line) for line in lines)
    assert any(re.match(r"\s*clipped.* 6 +0 +8$", line) for line in lines)


def test_an_unpaired_report_says_and_plots_how_the_sets_differ(page, unpaired):
    page.open(unpaired.folder)
    assert "ours_v2 averages 2.00× the Integrated Illumination" in page("#verdict").text
    assert not re.search(r"\((°|EV)\)", page("#first-table thead").text)
    medians = [page.box(f".plot:nth-child(2) svg:nth-of-type({n}) .median") for n in (1, 2, 3)]
    truth, bright, clipped = (box["left"] for box in medians)
    assert clipped < truth < bright


def test_a_pair_that_does_not_fit_gives_a_command_that_draws_it(page, study, here, monkeypatch):
    shutil.copytree(study.folder, here, dirs_exist_ok=True)
    monkeypatch.setattr(pairs, "_PICTURE_BYTES", 0)
    write_report(replace(study, folder=here))
    command = shlex.split(page.open(here)("#command").text)
    assert cli(*command[1:]).exit_code == 0
    assert (here / "pair.png").exists()


def test_every_pair_is_pictured_or_else_the_worst_of_each_metric(study, here, monkeypatch):
    assert all("views" in pair or "failure" in pair for pair in data_of(study.folder)["pairs"])
    shutil.copytree(study.folder, here, dirs_exist_ok=True)
    monkeypatch.setattr(pairs, "MOST_PREVIEWS", 12)
    write_report(replace(study, folder=here))
    is_pictured = ["views" in pair for pair in data_of(here)["pairs"]]
    assert sum(is_pictured) == 12
    for name, metric in study.overview.metrics.items():
        sizes = (study.scores[name] - metric.ideal).abs()
        assert sizes[is_pictured].max() == sizes.max()


@pytest.mark.slow
def test_sixty_thousand_pairs_fit_in_15_mb(crowded, here):
    shutil.copytree(crowded.folder, here, dirs_exist_ok=True)
    copies = (
        replace(row, sky=f"20140601/{n:06}/<envmap>") for n in range(2499) for row in crowded.rows
    )
    path = write_report(replace(crowded, folder=here, rows=(*crowded.rows, *copies)))
    pictures = sum(len(png) for png, _ in data_of(here)["images"])
    assert path.stat().st_size - pictures + pairs._PICTURE_BYTES < 15e6
    assert "more rows are in scores.csv" in path.read_text()


def test_results_from_memory_have_a_report_with_no_pictures(page, here, jit):
    score([cloudy(0, 32)], {"ours": [cloudy(1, 32)]}, scenes=["sphere"]).save("run")
    assert "scored in memory" in page.open(here / "run")("#pair").text


def test_the_verb_writes_it_again(single):
    path = single.folder / "report.html"
    before = path.read_bytes()
    path.unlink()
    assert cli("report", single.folder).exit_code == 0
    assert path.read_bytes() == before
