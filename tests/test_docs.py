"""The commands and snippets in the docs run, page by page, and its tables match the code."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, cli, cloudy, ground, save, scene_xml

from iblrender.metrics import metrics_for
from iblrender.scene import SCORED_SCENES, find_scenes
from iblrender.sky.degrade import expose
from iblrender.sky.resample import resample
from iblrender.tables.markup import markdown
from iblrender.tables.overview import metric_guide

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run.*?-->\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILES = {"csv": "pairs.csv", "toml": "pyproject.toml"}
METRICS = metrics_for(find_scenes(SCORED_SCENES), "hub")


def steps(page):
    for skipped, language, text in BLOCK.findall(page.read_text()):
        if language in ("sh", "yaml") and not skipped:
            commands = re.findall(r"^(?: *- run: )?iblrender (.*)", text, re.MULTILINE)
            yield from (("sh", command) for command in commands)
        elif language in ("python", *FILES) and not skipped:
            yield language, text


@pytest.mark.parametrize("page", [p for p in PAGES if list(steps(p))], ids=lambda page: page.stem)
def test_a_page_runs(page, here, jit):
    if page.stem == "training":
        pytest.importorskip("open_clip", reason="needs the extras")
    for number, name in enumerate("ab"):
        sky = cloudy(number, 64)
        for path in f"truth/{name}.exr", "truth.exr", "sky.hdr":
            save(path, sky)
        for path in f"runs/ours/{name}.exr", "generated.exr":
            save(path, expose(sky, 0.1))
        Path("runs/dc").mkdir(exist_ok=True)
        np.save(f"runs/dc/{name}.npy", resample(sky, "skyangular", 32).radiance)
    Path("yard.xml").write_text(scene_xml(ground()))

    for language, text in steps(page):
        if language == "python":
            exec(text, {})
        elif language == "sh":
            done = cli(*shlex.split(text, comments=True))
            assert done.exit_code == 0, (text, done.output)
        else:
            Path(FILES[language]).write_text(text)


def test_the_metrics_and_their_tolerances_are_those_declared():
    guide = metric_guide({metric.name: metric.declaration() for metric in METRICS})
    assert markdown(guide) in (ROOT / "docs/metrics.md").read_text()
    checks = (ROOT / "docs/checks.md").read_text()
    for metric in METRICS:
        assert re.search(rf"^\| {metric.tolerance:g} \|.*`{metric.name}`", checks, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
