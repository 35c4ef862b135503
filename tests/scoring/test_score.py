"""`score` on skies in memory, and users' own metrics all the way to a check."""

import gc
import os
import weakref
from pathlib import Path

import numpy as np
import pytest
from support import cli, cloudy, save

from iblrender import InputError, Metric, Protocol, compare, evaluate, open_run, score
from iblrender.sky.degrade import expose
from iblrender.sky.resample import resample

TRUTHS = np.stack([cloudy(seed, 32).radiance for seed in range(4)])
QUICK = {"scenes": ["sphere", "shadow"]}
pytestmark = pytest.mark.usefixtures("here", "jit")


def left_half(render):
    return np.indices(render.image.shape[:2])[1] < render.image.shape[1] // 2


def gain(reference, candidate):
    return candidate.sum() / reference.sum()


def lab(*more, function=gain):
    own = Metric("sphere.left_gain", function, mask=left_half, ideal=1, limit=0.1)
    return Protocol("lab", 3, metrics=[own, *more], **QUICK)


def test_a_batch_scores_as_its_pairs_do_and_writes_nothing():
    batch = TRUTHS[::-1] * 0.5
    results = score(TRUTHS, {"ours": batch, "copy": list(TRUTHS)}, names=list("abcd"))
    assert dict(results.row("ours", "b").scores) == pytest.approx(
        dict(compare(TRUTHS[1], batch[1])), rel=1e-5, abs=1e-6
    )
    assert list(results.summary["methods"]) == ["copy", "ours"]
    assert results.scores.shape == (8, 27)
    assert os.listdir() == []  # noqa: PTH208


def test_a_sky_that_cannot_be_scored_is_a_problem_and_stops_nothing():
    batch = TRUTHS.copy()
    batch[0], batch[2] = np.nan, 0
    results = score(TRUTHS, {"ours": batch}, **QUICK)
    assert [(p["method"], p["sky"]) for p in results.problems] == [("ours", "0"), ("ours", "2")]
    assert "ours[2]: all black" in results.problems[1]["message"]
    assert results.summary["methods"]["ours"]["metrics"]["lighting.rms_ev"]["count"] == 2
    with pytest.raises(InputError, match="all black"):
        compare(TRUTHS[2], batch[2])


@pytest.mark.parametrize(
    ("candidates", "options", "cause"),
    [
        (TRUTHS[0], {}, r"not shape \(32, 64, 3\)"),
        (TRUTHS[:3], {}, "3 skies for 4 references"),
        ({"reference": TRUTHS}, {}, "cannot be a method's label"),
        (TRUTHS, {"names": list("aabc")}, "4 different ones"),
        (TRUTHS, {"projection": {"ours": "latlong"}}, "no method has this label"),
        (TRUTHS, {"protocol": "three spheres"}, "no such protocol"),
        (TRUTHS, {"protocol": lab(Metric("glass.gain", gain))}, "no scene 'glass'"),
        (TRUTHS, {"protocol": lab(Metric("sphere.nrmse", gain))}, "two metrics have this name"),
        (TRUTHS, {"protocol": lab(Metric("sphere.x", gain, mask=lambda r: [1]))}, "its mask is"),
    ],
)
def test_a_mistaken_call_is_named(candidates, options, cause):
    with pytest.raises(InputError, match=cause):
        score(TRUTHS, candidates, **options)


def test_no_sky_outlives_its_scores():
    skies = [cloudy(seed, 32) for seed in range(2)]
    alive = [weakref.ref(sky) for sky in skies]
    gc.disable()  # a cycle would keep gigabytes until the next collection
    try:
        kept = compare(*skies), score(skies, skies[::-1])
        del skies
        assert [sky() for sky in alive] == [None, None]
    finally:
        gc.enable()
    assert kept[1].summary["common_skies"] == 2


def test_saved_results_are_a_run():
    results = score(TRUTHS, {"ours": TRUTHS * 2}, **QUICK)
    results.save("run")
    assert open_run("run").summary == results.summary
    assert open_run("run").scores.equals(results.scores)
    assert "sphere.illumination_ev is 1 from its ideal" in cli("check", "run").stdout
    assert "scored in memory" in cli("figure", "grid", "run", "--out", "a.png").stderr


def test_unpaired_sets_in_memory_keep_their_matched_exposure_when_saved():
    results = score(TRUTHS, {"ours": TRUTHS[::-1] * 4}, unpaired=True, match_exposure=True)
    light = results.summary["methods"]["ours"]["metrics"]["sky.illumination"]
    assert light["ratio_of_means"] == pytest.approx(1)
    np.testing.assert_allclose(
        open_run(results.save("run").folder).scores["sky.illumination"],
        results.scores["sky.illumination"],
    )


def test_any_built_in_scene_is_scored():
    scores = compare(TRUTHS[0], TRUTHS[0] * 2, scenes=["stage"])
    assert scores["stage.illumination_ev"] == pytest.approx(1, abs=1e-4)


def test_the_sky_metrics_can_count_the_whole_sphere():
    lit_ground = np.ones((16, 32, 3))
    lit_ground[8:] = 3
    sky_alone, whole = (
        compare(np.ones((16, 32, 3)), lit_ground, scenes=[], whole_sphere=whole_sphere)
        for whole_sphere in (False, True)
    )
    assert (sky_alone["sky.illumination_ratio"], sky_alone["sky.hdr_l1"]) == (1, 0)
    assert (whole["sky.illumination_ratio"], whole["sky.hdr_l1"]) == pytest.approx((2, 1))
    with pytest.raises(InputError, match="only the sky"):
        compare(cloudy(), resample(cloudy(), "skylatlong", 64), scenes=[], whole_sphere=True)


@pytest.fixture
def folders(monkeypatch):
    monkeypatch.setattr("iblrender.evaluation._write_picture", lambda run: None)
    for seed in range(4):
        save(f"truth/{seed}.exr", cloudy(seed, 32))
        save(f"ours/{seed}.exr", expose(cloudy(seed, 32), 1))
    return "truth", "ours"


def test_a_users_metric_reaches_workers_tables_the_report_and_checks(folders):
    texels = Metric("sky.gain", lambda r, c: gain(r, c) * np.nan)
    run = evaluate(*folders, out="run", protocol=lab(texels), workers=2)
    assert list(run.scores["sphere.left_gain"]) == pytest.approx([2] * 4)
    assert run.rows[0].scores.reasons["sky.gain"] == "its function gave nan"
    assert run.summary["protocol"].startswith("iblrender-2+lab-3/relight/")
    for name in "scores.csv", "tables.md", "report.html":
        assert "sphere.left_gain" in Path("run", name).read_text()
    assert "sphere.left_gain is 1 from its ideal" in cli("check", "run").stdout


def test_a_metric_that_is_added_or_edited_is_measured_when_a_run_resumes(folders):
    evaluate(*folders, out="run", **QUICK)
    for function, expected in (gain, 2), (lambda r, c: gain(c, r), 0.5):
        run = evaluate(*folders, out="run", protocol=lab(function=function))
        assert list(run.scores["sphere.left_gain"]) == pytest.approx([expected] * 4)


def test_a_protocol_prepares_both_sides():
    unit_light = Protocol("unit", prepare=lambda sky: expose(sky, -np.log2(sky.illumination)))
    scores = compare(TRUTHS[0], TRUTHS[0] * 5, protocol=unit_light, **QUICK)
    assert scores["lighting.rms_ev"] == pytest.approx(0, abs=1e-3)
