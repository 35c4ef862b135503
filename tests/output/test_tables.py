"""Names stay text wherever they are written."""

import csv
import html
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from iblrender.cli.results import print_run
from iblrender.tables.markup import csv_text


def test_the_terminal(crowded, awkward, capsys):
    print_run(crowded)
    printed = capsys.readouterr().out
    assert all(name in printed for name in awkward)
    assert "\x1b" not in printed


def test_csv_holds_no_formula(crowded):
    for name in "scores.csv", "summary.csv":
        rows = list(csv.reader((crowded.folder / name).read_text().splitlines()))
        names = {cell for row in rows for cell in row[:2]}
        assert {"'=1+1", "hdr_[a, b] & 50%_x", "[red]"} <= names
        assert not any(cell.startswith(tuple("=+-@")) for cell in names)
    assert csv_text([["@x", -1.5, None, float("nan"), "a;=1"]]) == '"\'@x","-1.5","","","a;=1"\r\n'


def test_markdown_renders_them_as_they_are(crowded, awkward):
    page = (
        MarkdownIt("commonmark").enable("table").render((crowded.folder / "tables.md").read_text())
    )
    for name in awkward:
        assert f"<td>{html.escape(name, quote=False)}</td>" in page
    assert "<strong>" in page


def test_latex_escapes_them(crowded):
    text = (crowded.folder / "tables.tex").read_text()
    assert r"hdr\_{[}a, b{]} \& 50\%\_x &" in text
    assert "\n{[}red{]} &" in text
    assert r"\input" not in text
    assert all(word in text for word in (r"\toprule", r"\textbf{", "Ratios of means"))


def test_latex_compiles(crowded, here):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    shutil.copy(crowded.folder / "tables.tex", here)
    body = r"\documentclass{article}\usepackage{booktabs,adjustbox}"
    body += r"\begin{document}\input{tables}\end{document}"
    (here / "paper.tex").write_text(body)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"],
        capture_output=True,
        stdin=subprocess.DEVNULL,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-1000:]
