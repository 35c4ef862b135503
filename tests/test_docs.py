"""The commands and snippets in the docs run, page by page, and its tables match the code."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import METRICS, ROOT, cli, cloudy, ground, save, scene_xml

from iblrender.metrics.perceptual import perceptual_metrics
from iblrender.sky.degrade import expose
from iblrender.sky.resample import resample
from iblrender.tables.markup import markdown
from iblrender.tables.overview import metric_guide

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run.*?-->\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILES = {"csv": "pairs.csv", "toml": "pyproject.toml"}


def steps(page):
    for skipped, language, text in BLOCK.findall(page.read_text()):
        if language in ("sh", "yaml") and not skipped:
            commands = re.findall(r"^(?: *- run: )?iblrender (.*)", text, re.MULTILINE)
            yield from (("sh", command) for command in commands)
        elif language in ("python", *FILES) and not skipped:
            yield language, text


def is_run_already(released):
    """Whether today's page of that name begins with the same steps."""
    old = list(steps(released))
    return any(p.name == released.name and list(steps(p))[: len(old)] == old for p in PAGES)


RELEASED = [p for p in sorted(ROOT.glob("tests/released/docs-*/*.md")) if not is_run_already(p)]


@pytest.mark.parametrize(
    "page",
    [page for page in (*PAGES, *RELEASED) if list(steps(page))],
    ids=lambda page: page.stem + f"-{page.parent.name}" * (page in RELEASED),
)
@pytest.mark.slow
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
    Path("model.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")

    for language, text in steps(page):
        if language == "python":
            exec(text, {})
        elif language == "sh":
            done = cli(*shlex.split(text, comments=True))
            assert done.exit_code == 0, (text, done.output)
        else:
            Path(FILES[language]).write_text(text)


def test_the_table_of_metrics_is_the_declared_one():
    """IBLRENDER_UPDATE_DOCS=1 writes it."""
    declared = METRICS | {metric.name: metric.declaration for metric in perceptual_metrics("")}
    guide = metric_guide(declared)
    checks = [(f"{m.tolerance:g}", f"{m.limit:g}" if m.limit else "") for m in declared.values()]
    rows = [[*row, *more] for row, more in zip(guide.rows, checks, strict=True)]
    table = markdown(
        replace(guide, header=[*guide.header, "Tolerance", "Limit"], rows=rows, notes=())
    )
    page = ROOT / "docs/metrics.md"
    if os.environ.get("IBLRENDER_UPDATE_DOCS"):
        page.write_text(re.sub(r"\| Name \|.*\n(\|.*\n)+", lambda _: table, page.read_text()))
    assert table in page.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
