"""Inputs that once gave a wrong number, or lost something, without a word."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from support import cli, cloudy, save

from iblrender import InputError, Metric, Protocol, evaluate, score
from iblrender.runs.users_code import fingerprint
from iblrender.sky.degrade import clip, expose
from iblrender.tables.paper import paper_table
from iblrender.tables.scores import differences, ranking

SKIES = [cloudy(number, 16) for number in range(4)]


def test_a_baseline_is_not_updated_for_one_method_alone(here):
    score(SKIES, {"a": SKIES, "b": SKIES}, scenes=[]).save("run")
    done = cli("check", "run", "--baseline", "b.json", "--update-baseline", "--method", "a")
    assert (done.exit_code, Path("b.json").exists()) == (2, False)


def test_a_surplus_sky_never_takes_the_place_of_a_named_one():
    with pytest.raises(InputError, match="3"):
        score(SKIES[:2], {"ours": SKIES[:3]}, names=[1, 2], scenes=[])


def test_a_reference_is_not_its_own_candidate(here):
    save("all/truth.exr", SKIES[0])
    save("all/ours.exr", SKIES[1])
    assert [row.sky for row in evaluate("all/truth.exr", "all", scenes=[]).rows] == ["ours"]


def test_a_caption_counts_the_skies_that_every_method_failed_on():
    overview = score(SKIES, [*SKIES[:2], *np.zeros((2, 16, 32, 3))], scenes=[]).overview
    assert "over 2 of 4 skies" in " ".join(paper_table(overview, (), ()).notes)


def test_small_radiances_keep_their_digits():
    dim = [expose(sky, -16) for sky in SKIES]
    methods = {f"by {ev}": [expose(sky, ev) for sky in dim] for ev in (1, 2)}
    overview = score(dim, methods, scenes=[], rank_by="sky.hdr_l1").overview
    assert "0.000 to" not in str(ranking(overview).rows)
    assert "0.000" not in differences(overview).rows[0]


def test_an_unpaired_run_notes_clipped_skies(here):
    for number, sky in enumerate(SKIES):
        save(f"truth/{number}.exr", sky)
        save(f"ours/{number}.exr", clip(sky, 0.5))
    assert "plateau" in str(evaluate("truth", "ours", unpaired=True).overview.notes)


def test_an_edit_to_what_a_metric_imports_retires_its_scores(here, monkeypatch):
    monkeypatch.syspath_prepend(here)
    Path("lab_helper.py").write_text("def level():\n    return 1\n")
    Path("lab_own.py").write_text(
        "from lab_helper import level\ndef f(a, b):\n    return level()\n"
    )
    own = Protocol("lab", metrics=[Metric("sky.own", importlib.import_module("lab_own").f)])
    before = fingerprint(own)
    assert fingerprint(own) == before
    Path("lab_helper.py").write_text("def level():\n    return 22\n")
    assert fingerprint(own) != before


def test_kept_renders_outlive_a_command_for_another_method(here, jit):
    for number, name in enumerate(["truth", "a", "b"]):
        save(f"{name}.exr", SKIES[number])
    evaluate("truth.exr", "a.exr", out="run", scenes=["sphere"], keep_renders=True)
    kept = list(Path("run/renders").rglob("*.exr"))
    evaluate("truth.exr", "b.exr", out="run", scenes=["sphere"])
    assert kept
    assert all(file.exists() for file in kept)
