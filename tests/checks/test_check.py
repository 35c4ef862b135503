import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import cli, cloudy, ground, overcast, real_skies, save, scene_xml, sunny

from iblrender import Sky, compare, evaluate
from iblrender.sky.degrade import change_sun, clip, expose
from iblrender.sky.resample import resample
from iblrender.testing import assert_same_lighting

SKIES = {"a": cloudy(0, 256), "b": cloudy(1, 256, elevation_deg=20), "dull": overcast()}
SMALL = {"a": cloudy(0, 32)}
BASELINE = ("--baseline", "base.json")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(here, jit, monkeypatch):
    monkeypatch.setattr("iblrender.evaluation._write_picture", lambda run: None)


def run(skies=SKIES, scenes=("sphere", "shadow"), options=None, **faults):
    for name, sky in skies.items():
        save(f"truth/{name}.npy", sky)
        save(f"model/{name}.npy", faults.get(name, lambda same: same)(sky))
    return evaluate("truth", "model", out="run", scenes=scenes, **(options or {}))


def check(*arguments):
    return cli("check", "run", *arguments)


def test_the_defaults_pass_a_copy_and_fail_one_clipped_sun():
    run(a=lambda sky: resample(sky, "skylatlong", 96))
    passed = check()
    assert passed.exit_code == 0
    assert "1 skipped" in passed.stdout
    run(a=lambda sky: clip(sky, 4096))
    failed = check("--junit", "junit.xml")
    assert failed.exit_code == 1
    assert "FAILED  model: shadow.depth_ev is " in failed.stdout
    assert all(
        part in failed.stdout for part in ("limit of 0.1", "the worst sky is a", "report.html")
    )
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure")) > 0


def test_limits_on_the_mean_a_percentile_and_the_worst():
    run(a=lambda sky: expose(sky, -0.6))
    name = "sphere.illumination_ev"
    expected = {
        "=0.21": 0,
        "=0.19": 1,
        ":worst=0.59": 1,
        ":worst=0.61": 0,
        ":p50=0.01": 0,
        ":p75=0.29": 1,
    }
    assert {end: check("--limit", name + end).exit_code for end in expected} == expected
    assert check("--limit", f"{name}=0.5", "--on", "worst").exit_code == 1


def test_a_check_never_passes_by_default():
    run()
    bad_input = {
        ("--limit", "shadow.depth=1"): "Did you mean shadow.depth_ev?",
        ("--limit", "glass.caustic_ev=1"): "not a metric of this run",
        ("--limit", "shadow.depth_ev=nan"): "not a number",
        ("--limit", "shadow.depth_ev"): "write it as",
        ("--method", "mode1"): "Did you mean model?",
        BASELINE: "no such baseline",
        ("--baseline", "run/summary.json", "--update-baseline"): "not an iblrender baseline",
        ("--config", "none.toml"): "cannot be read",
    }
    for arguments, cause in bad_input.items():
        refused = check(*arguments, "--junit", "junit.xml")
        assert (refused.exit_code, cause in refused.stderr) == (2, True), arguments
        assert cause in Path("junit.xml").read_text()

    run(a=lambda sky: clip(sky, 1))
    assert "is undefined: missed shadow" in check("--limit", "shadow.direction_deg=180").stdout
    Path("model/a.npy").write_text("broken")
    Path("model/b.npy").unlink()
    evaluate("truth", "model", out="run", scenes=["shadow"])
    failed = check("--limit", "shadow.direction_deg=180")
    assert failed.exit_code == 1
    assert all(
        cause in failed.stdout for cause in ("a: failed", "b: unmatched", "nothing was checked")
    )
    assert check(*BASELINE, "--update-baseline").exit_code == 1
    assert not Path("base.json").exists()


def test_a_run_whose_files_have_changed_since_fails():
    run()
    Path("model/b.npy").touch()
    assert check().exit_code == 0
    save("model/a.npy", expose(SKIES["a"], -2))
    assert "a.npy has changed or gone since the run" in check().stdout


@pytest.mark.parametrize(
    "mistake", [["--rank-by", "nothing"], ["--sceen", "sphere"], ["--seed", "x"], ["a=b", "a=c"]]
)
def test_a_refused_compare_fails_the_check_until_one_succeeds(mistake):
    run(SMALL)
    assert cli("compare", "truth", "model", "--out", "run", *mistake).exit_code == 2
    assert "these are older results" in check().stdout
    assert check(*BASELINE, "--update-baseline").exit_code == 1
    run(SMALL)
    assert check().exit_code == 0


def test_skies_that_are_added_after_the_run_fail_the_check():
    run(SMALL)
    save("truth/new.npy", SKIES["dull"])
    assert "new.npy is new since the run" in check().stdout
    save("model/new.npy", expose(SKIES["dull"], 3))
    assert "new.npy has been added since the run" in check().stdout


def test_a_scene_that_is_edited_after_the_run_fails_the_check():
    Path("own.xml").write_text(scene_xml(ground(0.5)))
    run(SMALL, scenes=["own.xml"], options={"engine": "path", "spp": 16})
    assert check().exit_code == 0
    Path("own.xml").write_text(scene_xml(ground(0.1)))
    assert "own.xml has changed" in check().stdout


@pytest.mark.parametrize("unit_ev", [-30, 0, 17])
def test_the_tolerance_of_hdr_l1_suits_any_unit(unit_ev):
    skies, only = {"a": expose(SMALL["a"], unit_ev)}, (*BASELINE, "--metric", "sky.hdr_l1")
    run(skies, scenes=[])
    check(*BASELINE, "--update-baseline")
    for ev, exit_code in (0.01, 0), (0.1, 1):
        run(skies, scenes=[], a=lambda sky, ev=ev: expose(sky, ev))
        assert check(*only).exit_code == exit_code


def test_a_shadow_at_the_edge_of_existing_is_no_cliff():
    # A shadow exists from a flux of about 0.36 on.
    strong, over, under = (sunny(flux=flux, rows=64) for flux in (6, 0.365, 0.345))
    assert [compare(strong, sky, scenes=["shadow"]).shadow for sky in (over, under)] == [
        "both",
        "missed",
    ]
    assert_same_lighting(over, under)
    assert compare(under, over, scenes=["shadow"]).shadow == "neither"
    run({"a": strong}, a=lambda _: over)
    check(*BASELINE, "--update-baseline")
    run({"a": strong}, a=lambda _: under)
    assert check(*BASELINE, "--metric", "shadow.d*", "--metric", "shadow.soft*").exit_code == 0


def test_a_baseline():
    def dim(ev):
        return lambda sky: expose(sky, ev)

    run(a=dim(-1))
    assert check(*BASELINE, "--update-baseline").exit_code == 0
    text = Path("base.json").read_text()
    assert text == json.dumps(json.loads(text), indent=1, sort_keys=True, ensure_ascii=False) + "\n"

    run(a=dim(-0.5))
    better = check(*BASELINE)
    assert better.exit_code == 0
    assert "better  model: a: sphere.illumination_ev went from -1 to -0.5" in better.stdout
    # Sky by sky: one's gain does not pay for another's loss.
    run(b=dim(0.1))
    assert "FAILED  model: b: sphere.illumination_ev went from 0 to 0.1" in check(*BASELINE).stdout
    assert check(*BASELINE, "--metric", "shadow.d*").exit_code == 0
    run(b=lambda sky: clip(sky, 1))
    assert "shadow.direction_deg was 0 and has become undefined" in check(*BASELINE).stdout

    run(a=dim(-1))
    for folder in "truth", "model":
        Path(folder, "b.npy").rename(Path(folder, "c.npy"))
    evaluate("truth", "model", out="run", scenes=["sphere", "shadow"])
    assert all(gap in check(*BASELINE).stdout for gap in ("b: is in the baseline", "c: is not in"))
    assert Path("base.json").read_text() == text


def test_a_baseline_of_another_protocol_is_refused():
    run()
    check(*BASELINE, "--update-baseline")
    text = Path("base.json").read_text()
    for old, new, cause in [
        ('"protocol_version": 2', '"protocol_version": 3', "scene and metric version"),
        ('"changes": {}', '"changes": {"model": "+2EV"}', "--exposure"),
        ("128×128", "64×64", "resolution"),
        ('"sphere": "', '"glass": "', "set of scenes"),
        ('"iblrender_baseline": 2', '"iblrender_baseline": 3', "newer iblrender"),
        ('"scores"', '<<<<<<< HEAD\n"scores"', "damaged: line 3"),
        ('"sky.ev_diff": 0.0', '"sky.ev_diff": "0"', "scores > model > a > sky.ev_diff is '0'"),
        ('"sky.ev_diff": 0.0', '"sky.ev_ratio": 0.0', "'sky.ev_ratio' stands twice"),
        ('"seed"', '"sed"', "`seed`"),
    ]:
        Path("base.json").write_text(text.replace(old, new))
        refused = check(*BASELINE)
        assert (refused.exit_code, cause in refused.stderr) == (2, True)


@pytest.mark.slow
def test_other_seeds_and_the_other_engine_raise_no_alarm():
    fault = {"a": lambda sky: change_sun(sky, gain=0.7, diameter_deg=6)}
    run({"a": SKIES["a"]}, **fault)
    check(*BASELINE, "--update-baseline")
    for options in {"seed": 1}, {"seed": 2}, {"engine": "path", "spp": 32, "seed": 3}:
        run({"a": SKIES["a"]}, options=options, **fault)
        passed = check(*BASELINE)
        assert passed.exit_code == 0, passed.stdout


def test_small_faults_are_caught_on_every_real_sunny_sky(data):
    skies = {row["file"][:-4]: sky for row, sky in real_skies(data, "sunny")}
    run(skies)
    check(*BASELINE, "--update-baseline")
    faults = [
        lambda sky: expose(sky, 0.1),
        lambda sky: change_sun(sky, gain=0.8),
        lambda sky: change_sun(sky, shift_deg=2),
        lambda sky: change_sun(sky, diameter_deg=3),
        lambda sky: Sky(sky.radiance.clip(max=65504)),
    ]
    for fault in faults:
        run(skies, **dict.fromkeys(skies, fault))
        check(*BASELINE, "--metric", "sphere.*", "--metric", "shadow.*", "--junit", "junit.xml")
        failures = "".join(ElementTree.parse("junit.xml").getroot().itertext())
        expected = skies
        if fault is faults[-1]:
            expected = [
                n for n, sky in skies.items() if fault(sky).illumination < 0.95 * sky.illumination
            ]
        assert expected
        assert [name for name in expected if f"{name}: " not in failures] == []


def test_assert_same_lighting():
    sky = SKIES["a"]
    assert_same_lighting(save("a.exr", sky), sky.radiance * 1.01)
    assert_same_lighting(sky, expose(sky, 3), {"shadow.depth_ev": 0.01}, scenes=["shadow"])
    with pytest.raises(AssertionError, match=r"(?s)shadow.depth_ev is .*Likely cause: sun clipped"):
        assert_same_lighting(sky, clip(sky, 100))
    with pytest.raises(AssertionError, match="nothing was checked"):
        assert_same_lighting(overcast(), sky, {"shadow.direction_deg": 1})
