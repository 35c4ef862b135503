"""The tables of a run, in files and in the terminal. Names stay text wherever they are written."""

import csv
import dataclasses
import html
import re
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from support import cli

from iblrender.cli.results import print_problems, print_run
from iblrender.tables.markup import csv_text
from iblrender.tables.overview import all_tables
from iblrender.tables.paper import paper_table


def test_the_terminal(crowded, awkward, capsys):
    print_run(crowded, everything=True)
    printed = capsys.readouterr().out
    assert all(name in printed for name in [*awkward, *crowded.overview.metrics])
    assert "\x1b" not in printed


def test_csv_holds_no_formula(crowded):
    for name in "scores.csv", "details.csv", "summary.csv":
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


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_within_the_page(crowded, study, here):
    shutil.copy(crowded.folder / "tables.tex", here)
    cli("table", study.folder, "--out", "wide.tex", "--caption", "50% of λ & more")
    cli("table", study.folder, "--out", "narrow.tex", "--width", "column", "--label", "tab:n")
    body = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    body += r"\input{wide}\input{narrow}\clearpage\input{tables}\end{document}"
    (here / "paper.tex").write_text(body)
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    assert done.returncode == 0, done.stdout[-1000:]
    assert b"Overfull \\hbox" not in done.stdout
    assert re.findall(r"newlabel\{(.*?)\}", (here / "paper.aux").read_text()) == [
        "tab:wide",
        "tab:n",
    ]


def printed_table(*arguments):
    """Its cells by method and heading, and its caption."""
    table, _, caption = cli("table", *arguments).stdout.partition("\n\n")
    header, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}, caption


def test_the_default_table(study):
    cells, caption = printed_table(study.folder)
    assert list(cells) == ["ours", "ours_v2", "clipped †"]
    assert list(cells["ours"]) == [
        *("LDR L1 ↓", "HDR L1 ↓", "DR →1", "Illumination →1", "Lighting (EV) ↓", "Light (EV) ↓"),
        *("Depth (EV) ↓", "Direction (°) ↓", "Softness (°) ↓", "Missed shadows ↓", "Skies"),
    ]
    # The mean size of (n − 5) / 10 over nine skies is 21 / 90.
    assert [row["Light (EV) ↓"] for row in cells.values()][:2] == ["**0.233**", "<u>1.000</u>"]
    assert cells["ours_v2"]["Illumination →1"] == "<u>2.00</u>"
    assert cells["clipped †"]["Direction (°) ↓"] == "0.000 n=1"
    assert (cells["clipped †"]["Missed shadows ↓"], cells["clipped †"]["Skies"]) == ("6", "8")
    assert not re.search("[*<]", "".join(cells["clipped †"].values()))
    assert "Direction and Softness: over the 8 " in caption
    assert f"Protocol: {study.overview.protocol}" in caption


def test_rows_and_columns_are_chosen_renamed_and_marked_among_themselves(study):
    methods = "--method", "clipped=Clip", "--method", "ours_v2=Ours (v2)"
    metrics = "--metric", "missed_shadows=Lost", "--metric", "sphere.illumination_ev=Gain"
    cells, caption = printed_table(study.folder, *methods, *metrics)
    assert list(cells) == ["Clip †", "Ours (v2)"]
    assert cells["Ours (v2)"] == {"Lost ↓": "**0**", "Gain ↓": "**1.000**", "Skies": "9"}
    assert "Absolute errors: Gain." in caption
    alone, caption = printed_table(study.folder, "--method", "clipped")
    assert list(alone) == ["clipped †"]
    assert "† Failed" in caption


def test_a_table_as_csv_holds_plain_numbers(study, here):
    assert cli("table", study.folder, "--out", "table.csv").exit_code == 0
    table = pd.read_csv("table.csv", index_col="Method")
    assert table.loc["ours", "Light (EV) ↓"] == pytest.approx(21 / 90, abs=1e-5)
    assert list(table["Direction (°) ↓ n"]) == [8, 8, 1]


@pytest.mark.parametrize(
    "wrong",
    [
        ("--metric", "x"),
        ("--method", "our"),
        ("--out", "a.xlsx"),
        ("--out", "a.tex", "--label", "}"),
    ],
)
def test_a_wrong_choice_is_named(study, here, wrong):
    done = cli("table", study.folder, *wrong)
    assert done.exit_code == 2
    assert wrong[-1] in done.stderr
    assert not list(here.iterdir())


def test_an_unpaired_table_holds_ratios(unpaired):
    cells, _ = printed_table(unpaired.folder)
    assert list(cells) == ["ours_v2", "clipped †"]
    assert cells["ours_v2"]["Integrated Illumination →1"] == "**2.00**"


def test_every_table_marks_the_incomplete_names_the_grid_and_keeps_lighting_in_company(study):
    setup = replace(study.overview.settings, match_resolution=True, common_grid=("latlong", 4, 8))
    overview = replace(study.overview, settings=setup)
    for table in paper_table(overview), *all_tables(overview):
        assert {cell for row in table.rows for cell in row if "clipped" in cell} == {"clipped †"}
        assert "Every sky is reduced to latlong 4×8." in table.notes
        words = {heading.split()[0] for heading in table.header}
        if "Lighting" in words:
            assert {"Light", "Depth", "Direction", "Softness", "Missed"} <= words


@pytest.mark.parametrize("width", [80, 120])
def test_five_methods_take_under_45_lines(study, capsys, monkeypatch, width):
    monkeypatch.setattr("iblrender.cli.results._PIPED_WIDTH", width)
    entry, problem = study.overview.methods["clipped"], study.overview.problems[0]
    overview = replace(
        study.overview,
        methods={f"method_{n}": replace(entry, findings=entry.findings[:1] * 6) for n in range(5)},
        problems=[replace(problem, message=f"{n}.exr: is damaged.") for n in range(30)],
        notes={f"Note {n}.": 1 for n in range(30)},
    )
    run = dataclasses.replace(study, _summarise=lambda: overview)
    print_run(run)
    print_problems(run)
    lines = "".join(capsys.readouterr()).splitlines()
    assert sum(len(line[1:]) // width + 1 for line in lines if str(run.folder) not in line) <= 42
    assert sum("sun clipped" in line for line in lines) >= 5


def test_each_skys_sun_and_causes_stand_beside_its_scores(study):
    details = study.details.set_index(["method", "sky"])
    assert details.loc["ours", "sky3"]["sun_elevation_deg"] == pytest.approx(34, abs=3)
    assert pd.isna(details.loc["ours", "sky8"]["sun_elevation_deg"])
    assert list(details.loc["clipped", "sky3"][["causes", "shadow", "time"]]) == [
        "clipped",
        "missed",
        "10:30",
    ]
    assert "0.exr" in details.loc["clipped", "sky0"]["failure"]
    pd.testing.assert_frame_equal(study.details[list(study.scores)], study.scores)
    words = dict.fromkeys(["shadow", "causes", "evidence", "failure"], "")
    written = pd.read_csv(study.folder / "details.csv").fillna(words)
    pd.testing.assert_frame_equal(written, study.details, atol=1e-7)
