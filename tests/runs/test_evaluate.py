"""Whole runs, through `evaluate` and `compare`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, cloudy, ground, save, scene_xml

from iblrender import InputError, compare, evaluate, open_run, read_sky
from iblrender.images import read_image, write_image
from iblrender.runs import jobs
from iblrender.runs.cases import kept_pictures
from iblrender.runs.pictures import render_again
from iblrender.scoring import batch
from iblrender.sky import degrade
from iblrender.sky.resample import resample

METHODS = {"clipped": "clipped", "bright": "bright"}
QUICK = {"out": "run", "scenes": ["sphere", "shadow"]}


@pytest.fixture(autouse=True)
def _no_picture(request, monkeypatch):
    """It takes longer to draw than these runs take to score."""
    if "picture" not in request.node.name:
        monkeypatch.setattr("iblrender.evaluation._write_picture", lambda run: None)


@pytest.fixture
def scored(monkeypatch):
    """Each candidate that is scored from here on, but for those rendered to be shown."""
    names, outcome = [], batch._outcome

    def counting(plan, reference, candidate, pictured):
        names.extend([] if pictured else [Path(candidate.lit.light.sky.name).as_posix()])
        return outcome(plan, reference, candidate, pictured)

    monkeypatch.setattr(batch, "_outcome", counting)
    return names


def test_the_run_folder_and_its_picture(sets):
    done = cli("compare", "truth", "clipped", "ours=bright")
    assert done.exit_code == 0
    (folder,) = Path("outputs").iterdir()
    assert {file.name for file in folder.iterdir()} == {
        *("scores.csv", "details.csv", "summary.json", "summary.csv", "tables.md", "tables.tex"),
        *("comparison.png", "report.html", "run.sqlite", "cases"),
    }
    table = pd.read_csv(folder / "scores.csv", dtype={"sky": str}).set_index(["method", "sky"])
    alone = compare(read_sky("truth/2.exr"), read_sky("clipped/2.exr"))
    assert list(table.columns) == list(alone)
    np.testing.assert_allclose(
        table.loc["clipped", "2"], list(alone.values()), rtol=1e-5, atol=1e-7
    )

    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["protocol"], summary["format_version"]) == ("iblrender-2/relight/128", 2)
    assert [(m, e["rank"], e["missed_shadows"]) for m, e in summary["methods"].items()] == [
        ("ours", 1, 0),
        ("clipped", 2, 4),
    ]
    assert summary["methods"]["ours"]["metrics"]["shadow.direction_deg"]["count"] == 4
    assert "ours ranks first" in done.stdout
    assert "Ratios of means" in cli("compare", "truth", "clipped", "ours=bright", "--all").stdout
    pd.testing.assert_frame_equal(
        open_run(folder).scores.set_index(["method", "sky"]), table, check_index_type=False
    )


@pytest.mark.slow
def test_only_what_changed_is_scored_again(sets, scored):
    evaluate("truth", {"clipped": "clipped"}, **QUICK)
    scored.clear()
    first = evaluate("truth", METHODS, **QUICK).scores
    assert sorted(scored) == [f"bright/{n}.exr" for n in range(5)]

    scored.clear()
    Path("bright/0.exr").touch()
    pd.testing.assert_frame_equal(evaluate("truth", METHODS, **QUICK).scores, first)
    assert scored == []

    shutil.copy2("truth/1.exr", "bright/1.exr")
    Path("bright/2.exr").unlink()
    run = evaluate("truth", METHODS, **QUICK)
    assert scored == ["bright/1.exr"]
    assert run.row("bright", "1").value("sphere.nrmse") == pytest.approx(0, abs=1e-6)
    assert (len(run.scores), run.summary["common_skies"]) == (9, 4)
    assert [(p["kind"], p["method"], p["sky"]) for p in run.problems] == [
        ("unmatched", "bright", "2")
    ]

    scored.clear()
    evaluate("truth", METHODS, **QUICK, seed=1)
    assert len(scored) == 9


def test_bad_skies_are_recorded_and_the_run_goes_on(sets):
    Path("bright/1.exr").write_bytes(Path("bright/1.exr").read_bytes()[:900])
    write_image("bright/2.exr", np.zeros((8, 16, 3)))
    write_image("truth/3.exr", np.full((8, 16, 3), np.nan))
    done = cli(
        "compare", "truth", "bright", "clipped", "--out", "run", "--scene", "shadow", "--json"
    )
    assert done.exit_code == 2
    summary = json.loads(done.stdout)
    assert {m: e["failed"] for m, e in summary["methods"].items()} == {"bright": 3, "clipped": 1}
    assert summary["common_skies"] == 2
    for name, cause in ("1.exr", "truncated"), ("2.exr", "all black"), ("3.exr", "NaN"):
        assert sum(name in line and cause in line for line in done.stderr.splitlines()) == 1
    assert "bright,1,,,,," in Path("run/scores.csv").read_text()


@pytest.mark.parametrize("content", [None, b"", b"#?RADIANCE\n"])
def test_one_bad_file_gives_one_line(sets, content):
    if content is not None:
        Path("bad.hdr").write_bytes(content)
    done = cli("compare", "truth/1.exr", "bad.hdr")
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr.startswith("bad.hdr: ")
    assert done.stderr.count("\n") == 1


def test_a_folder_that_is_not_a_run_is_left_alone(sets):
    before = sorted(Path("bright").iterdir())
    with pytest.raises(InputError, match="is not a run"):
        evaluate("truth", METHODS, out="bright")
    assert sorted(Path("bright").iterdir()) == before


def test_a_mistyped_command_loses_nothing(sets):
    evaluate("truth", METHODS, **QUICK)
    before = Path("run/scores.csv").read_bytes()
    mistakes = [{"rank_by": "shadow.rmse"}, {"rank_by": "nrmse"}, {"exposure": {"nobody": 1}}]
    for mistake in [
        *mistakes,
        {"projection": "fisheye"},
        {"resolution": 1},
        {"variant": "scalar", "engine": "relight"},
    ]:
        with pytest.raises(InputError):
            evaluate("truth", METHODS, **QUICK, **mistake)
    with pytest.raises(InputError, match="nothing to compare"):
        evaluate("truth", **QUICK)
    assert Path("run/scores.csv").read_bytes() == before
    assert len(open_run("run").rows) == 10


def test_options_undo_a_data_sets_conventions(here, jit):
    sky = cloudy()
    save("truth.exr", sky)
    spoiled = degrade.expose(degrade.rotate(degrade.mirror(sky), 90), 2)
    np.save("theirs.npy", resample(spoiled, "skyangular", 128).radiance)
    command = ["compare", "truth.exr", "m=theirs.npy", "--out", "run", "--scene", "sphere"]
    assert "--projection" in cli(*command).stderr
    advice = cli(*command, "--projection", "skyangular").stdout
    options = [
        w
        for line in advice.splitlines()
        if "take this out" in line
        for w in line.split("out: ")[1].split()
    ]
    assert cli(*command, "--projection", "m=skyangular", *options).exit_code == 0
    run = open_run("run")
    assert run.rows[0].value("sphere.nrmse") < 0.01
    assert re.fullmatch(
        r"iblrender-2/relight/128/scenes-sphere/m\+mirror\+(89|90)\.?\d?deg-2EV",
        run.summary["protocol"],
    )
    assert run.summary["methods"]["m"]["missed_shadows"] is None


def test_matching_is_off_by_default_and_part_of_the_protocol(here, jit):
    save("truth.exr", cloudy())
    save("model.exr", degrade.expose(resample(cloudy(), "skylatlong", 16), -3))
    plain = evaluate("truth.exr", "model.exr", **QUICK).rows[0]
    run = evaluate("truth.exr", "model.exr", **QUICK, match_exposure=True, match_resolution=True)
    assert plain.value("sphere.illumination_ev") == pytest.approx(-3, abs=0.05)
    assert plain.value("shadow.softness_deg") > 3
    assert run.rows[0].value("sphere.illumination_ev") == pytest.approx(0, abs=0.02)
    assert run.rows[0].value("shadow.softness_deg") == pytest.approx(0, abs=0.01)
    assert run.summary["protocol"].endswith("/match-resolution-skylatlong-16x64/match-exposure")


def test_a_manifests_columns_become_groups(sets):
    rows = [f"truth/{n}.exr,bright/{n}.exr,{n // 3}" for n in range(5)]
    Path("pairs.csv").write_text("\n".join(["reference,candidate,day", *rows]))
    summary = evaluate("pairs.csv", **QUICK).summary
    splits = summary["methods"]["candidate"]["splits"]
    assert summary["resampled_by"] == "day"
    assert {label: part["count"] for label, part in splits["day"].items()} == {"0": 3, "1": 2}
    assert {label: part["count"] for label, part in splits["sun"].items()} == {
        "hidden": 1,
        "visible": 4,
    }


def test_unpaired(sets):
    for number in range(5):
        Path(f"bright/{number}.exr").rename(f"bright/fake_seed{9 - number}.exr")
    done = cli("compare", "truth", "bright", "clipped", "--unpaired", "--out", "run")
    assert "Wasserstein" in done.stdout
    methods = open_run("run").summary["methods"]
    bright = methods["bright"]["metrics"]
    assert bright["sky.illumination"]["ratio_of_means"] == pytest.approx(2**0.125, rel=1e-5)
    assert bright["sky.ev"]["wasserstein"] == pytest.approx(0.125, abs=1e-4)
    assert bright["shadow.depth_ev"]["wasserstein"] == pytest.approx(0, abs=1e-3)
    assert [methods[m]["with_shadow"] for m in ("reference", "bright", "clipped")] == [4, 4, 0]
    matched = evaluate("truth", "bright", out="run", unpaired=True, match_exposure=True)
    ratio = matched.summary["methods"]["bright"]["metrics"]["sky.illumination"]["ratio_of_means"]
    assert ratio == pytest.approx(1, rel=1e-5)


def test_an_unpaired_method_pays_for_a_coarse_grid_unless_all_are_reduced_to_it(here):
    save("truth/a.exr", cloudy())
    save("model/a.exr", cloudy())
    save("model/b.exr", resample(cloudy(), "latlong", 16))
    for matched, grid, gap_ev in (False, "128x256", 3), (True, "16x32/match-resolution", 0):
        run = evaluate("truth", "model", out="run", unpaired=True, match_resolution=matched)
        distance = run.summary["methods"]["model"]["metrics"]["sky.ev"]["wasserstein"]
        assert distance == pytest.approx(gap_ev, abs=0.1)
        assert run.summary["protocol"] == f"iblrender-2/unpaired/latlong-{grid}"


def test_matched_resolution_is_one_grid_for_the_whole_run(sets):
    save("bright/3.exr", resample(read_sky("bright/3.exr"), "skylatlong", 4))
    run = evaluate("truth", METHODS, **QUICK, match_resolution=True)
    assert run.summary["protocol"].endswith("/match-resolution-skylatlong-4x16")
    assert "reduced to skylatlong 4×16" in Path("run/tables.md").read_text()
    small = (resample(read_sky(f"{side}/1.exr"), "skylatlong", 4) for side in ("truth", "clipped"))
    assert dict(run.row("clipped", "1").scores) == pytest.approx(
        dict(compare(*small, scenes=QUICK["scenes"])), nan_ok=True
    )


@pytest.mark.slow
def test_the_ranking_does_not_depend_on_what_a_scene_is_called(sets):
    Path("hemisphere.xml").write_text(scene_xml(ground()))
    scenes = ["hemisphere.xml", "sphere"]
    how = {"engine": "path", "spp": 16, "resolution": 32}
    run = evaluate("truth/1.exr", "clipped/1.exr", out="run", scenes=scenes, **how)
    parts = [run.rows[0].value(f"{scene}.rms_ev") for scene in ("hemisphere", "sphere")]
    assert run.summary["rank_by"] == "lighting.rms_ev"
    assert run.rows[0].value("lighting.rms_ev") == pytest.approx(np.hypot(*parts) / 2**0.5)
    assert run.summary["protocol"].endswith("/scenes-hemisphere+sphere")


def test_the_stage_never_stops_a_run_that_did_not_ask_for_it(sets, monkeypatch):
    render_scene = batch.render_scene

    def refusing(lights, scene, settings):
        assert not (scene.name == "stage" and settings.engine == "relight")
        return render_scene(lights, scene, settings)

    monkeypatch.setattr(batch, "render_scene", refusing)
    run = evaluate("truth/1.exr", "bright/1.exr", out="run", scenes=["sphere"], engine="relight")
    assert "reference/scene/stage" in kept_pictures(run, run.rows[0])


def test_a_figure_is_rendered_again_by_the_runs_engine_and_variant(sets):
    how = {"engine": "path", "variant": "scalar", "spp": 8, "resolution": 32}
    run = evaluate("truth/1.exr", "bright/1.exr", out="run", scenes=["sphere"], **how)
    kept, (again,) = kept_pictures(run, run.rows[0]), render_again(run, run.rows)
    np.testing.assert_array_equal(again["candidate/scene/sphere"], kept["candidate/scene/sphere"])


@pytest.mark.parametrize("level", [1e-40, 3e38])
def test_a_sky_beyond_float32s_reach_fails_alone(sets, level):
    np.save("extreme.npy", np.full((8, 16, 3), level))
    run = evaluate("truth/1.exr", {"wild": "extreme.npy", "ours": "bright/1.exr"}, **QUICK)
    assert "peak luminance" in run.problems[0]["message"]
    assert run.summary["methods"]["ours"]["rank"] == 1


def test_files_that_could_not_be_hashed_share_no_result(sets, monkeypatch):
    def fail(*_):
        raise OSError("a passing fault of the disk")

    monkeypatch.setattr("hashlib.file_digest", fail)
    run = evaluate("truth/1.exr", {"same": "truth/1.exr", "bright": "bright/1.exr"}, **QUICK)
    assert list(run.scores["sphere.illumination_ev"]) == pytest.approx([0, 0.125], abs=1e-4)


def test_a_scene_that_is_edited_during_a_run_stores_nothing(sets, monkeypatch):
    Path("own.xml").write_text(scene_xml(ground(0.5)))
    read = jobs.Source.read

    def edit_and_read(source):
        Path("own.xml").write_text(scene_xml(ground(0.1)))
        return read(source)

    monkeypatch.setattr(jobs.Source, "read", edit_and_read)
    with pytest.raises(InputError, match="has changed since the run began"):
        evaluate("truth/1.exr", "bright/1.exr", out="run", scenes=["own.xml"], engine="path", spp=8)


@pytest.mark.slow
def test_renders_are_kept_on_request(sets):
    evaluate("truth", {"..": "bright"}, **QUICK)
    assert not Path("run/renders").exists()
    evaluate("truth", {"..": "bright"}, **QUICK, keep_renders=True)
    a, b = (
        read_image(f"run/renders/%2E%2E/4/sphere-{side}.exr") for side in ("reference", "candidate")
    )
    assert b.mean() / a.mean() == pytest.approx(2**0.125, rel=1e-4)
    evaluate("truth", {"..": "bright"}, **QUICK, exposure={"..": 1})
    assert not list(Path("run/renders").rglob("*.exr"))


def test_verify_holds_relight_to_stock_mitsuba(sets):
    done = cli("compare", "truth", "bright", "--scene", "shadow", "--verify", 1, "--out", "run")
    largest = open_run("run").summary["verification"]["largest"]
    assert largest["image_error"] > 0
    assert largest["beyond_noise"] < 0.01
    assert "Verified on 1 sky" in done.stdout


def test_an_upside_down_candidate_is_named_and_flipped(here):
    sky = cloudy(rows=32)
    save("truth.exr", sky)
    save("model.pfm", degrade.flip(sky))
    (finding,) = evaluate("truth.exr", "model.pfm", out="run", scenes=[]).rows[0].scores.findings
    assert (finding.kind, finding.option) == ("upside down", "--flip LABEL")
    evaluate("truth.exr", "model.pfm", out="run", scenes=[], flip="model")
    run = open_run("run")
    assert run.scores["sky.hdr_l1"].tolist() == [0]
    assert "model+flip" in run.summary["protocol"]


def test_renders_are_kept_under_a_long_japanese_name(here, jit):
    names = ["空" * 30, "空" * 80 + "/" + "雲" * 80, "空" * 80 + "/" + "雲" * 79 + "雨"]
    for name in names:
        save(f"truth/{name}.exr", cloudy(rows=8))
    evaluate("truth", {"model": "truth"}, out="run", scenes=["sphere"], keep_renders=True)
    assert len(list(Path("run/renders/model").glob("*/sphere-candidate.exr"))) == len(names)
