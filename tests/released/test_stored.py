"""What release 0.1.0 stored opens whole. The archive holds its own output, less comparison.png."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, save

from iblrender import evaluate, open_run, read_sky
from iblrender.runs.cases import kept_pictures
from iblrender.sky.degrade import expose
from iblrender.sky.display import thumbnail
from iblrender.sky.resample import resample

BASELINE = ("--baseline", "baseline.json")


@pytest.fixture(autouse=True)
def _unpacked(here):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(filter="data")


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("folder", ["paired", "unpaired"])
def test_a_run_opens_with_its_own_protocol_and_every_number(folder):
    stored = Path(folder, "run.sqlite").read_bytes()
    run = open_run(folder)
    assert run.summary["protocol"].startswith("iblrender-1/")
    assert holds(run.summary, json.loads(Path(folder, "summary.json").read_text()))
    pd.testing.assert_frame_equal(run.scores, pd.read_csv(Path(folder, "scores.csv")), atol=1e-7)
    assert cli("report", folder).exit_code == 0
    assert cli("table", folder, "--out", "table.tex").exit_code == 0
    for kind in "summary", "series":
        assert cli("figure", kind, folder, "--out", "figure.png").exit_code == 0
    assert Path(folder, "run.sqlite").read_bytes() == stored


def test_a_run_is_checked_and_drawn():
    checked = cli("check", "paired").stdout
    assert "clipped: a: shadow.direction_deg is undefined: missed shadow" in checked
    assert "coarse: b: failed" in checked
    assert "2 skipped" in checked
    for kind in "grid", "gallery", "shadows":
        assert cli("figure", kind, "paired", "--out", "figure.png").exit_code == 0


def test_its_kept_fisheyes_are_turned_the_right_way_round():
    run = open_run("paired")
    kept = kept_pictures(run, run.row("clipped", "a"))["reference/sky"]
    np.testing.assert_allclose(
        kept, thumbnail(read_sky(next(Path("truth").glob("a.*"))), len(kept)), rtol=1e-3
    )


def test_a_run_is_scored_again_into_its_folder(jit):
    evaluate("truth", "clipped", out="paired", scenes=["sphere"])
    assert open_run("paired").summary["format_version"] == 2


@pytest.mark.slow
def test_a_baseline_checks_a_new_run_and_says_what_moved_by_definition(jit):
    for truth in Path("truth").iterdir():
        save(f"coarse/{truth.name}", resample(read_sky(truth), "latlong", 8))
    how = {"out": "run", "scenes": ["sphere", "shadow", "yard.xml"], "resolution": 32}
    evaluate("truth", ["clipped", "coarse"], **how)
    assert cli("check", "run", *BASELINE, "--method", "clipped").exit_code == 0
    failures = [
        line for line in cli("check", "run", *BASELINE).stdout.splitlines() if "FAILED" in line
    ]
    assert any("sky.hdr_l1 went from 0 to" in line for line in failures)
    assert all(
        "definition has changed" in line and "--update-baseline" in line for line in failures
    )

    save("clipped/dull.npy", expose(read_sky("clipped/dull.npy"), 1))
    evaluate("truth", ["clipped", "coarse"], **how)
    worse = cli("check", "run", *BASELINE, "--metric", "sphere.illumination_ev").stdout
    assert "dull: sphere.illumination_ev went from 0 to 1" in worse
    assert "definition" not in worse
