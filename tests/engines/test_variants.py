"""Variants, machines without LLVM, and what the engines assume of Mitsuba."""

import json
import os

import numpy as np
import pytest
from support import ROOT, cli, process, save, sunny

from iblrender import render
from iblrender.engines.envmap import emitter, set_sky
from iblrender.engines.native import mi
from iblrender.engines.variants import choose_variant, find_problem, llvm_problem, using
from iblrender.scene import BUILT_IN_SCENES


def without_llvm():
    return os.environ | {"DRJIT_LIBLLVM_PATH": "none.so", "CUDA_VISIBLE_DEVICES": ""}


def test_the_demo_runs_with_no_llvm(here):
    done = process("demo", "--resolution", 32, env=without_llvm())
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("slow scalar variant") == 1
    assert "libllvm" in done.stderr.lower()
    summary = json.loads((here / "outputs/demo/summary.json").read_text())
    assert (summary["settings"]["variant"], summary["settings"]["engine"]) == ("scalar", "path")
    clipped = summary["methods"]["sun clipped"]["metrics"]
    assert clipped["sphere.illumination_ev"]["mean"] < -1
    assert "too noisy to trust" in next(iter(clipped["glass.rms_ev"]["undefined"]))
    assert "outputs/demo/comparison.png" in done.stdout
    assert (here / "outputs/demo/comparison.png").exists()


@pytest.mark.parametrize("variant", ["llvm", "cuda"])
def test_a_variant_asked_for_by_name_never_falls_back(here, variant):
    save("a.exr", sunny(rows=32))
    done = process("compare", "a.exr", "a.exr", "--variant", variant, env=without_llvm())
    assert done.returncode == 3
    assert done.stderr.startswith(f"variant {variant}: ")
    assert done.stderr.count("\n") == 1


def test_a_home_that_cannot_be_written_aborts_nothing(here):
    (here / "home").write_text("a file, which not even root can write into")
    done = process("doctor", env=os.environ | {"HOME": str(here / "home")})
    assert (done.returncode, done.stderr) == (0, "")


def test_an_llvm_that_would_abort_is_refused():
    assert llvm_problem(15, "1.4.0") is None
    assert llvm_problem(17, "1.5.0") is None
    assert "too old" in llvm_problem(16, "1.5.0")
    assert "too old" in llvm_problem(14, "1.4.0")


def test_doctor_renders_with_each_variant():
    lines = dict(line.split(maxsplit=1) for line in cli("doctor").stdout.splitlines())
    for variant in "cuda", "llvm", "scalar":
        assert lines[variant].startswith("works") == (find_problem(variant) is None)


def test_scalar_and_jit_variants_agree(jit):
    how = {"engine": "path", "resolution": 32}
    scalar, fast = (render(sunny(), "sphere", variant=v, **how).image for v in ("scalar", "auto"))
    assert scalar.mean() == pytest.approx(fast.mean(), rel=0.003)


def test_a_callers_own_variant_is_restored(jit):
    with using("scalar"):
        render(sunny(rows=32), "sphere")
        assert mi.variant() == "scalar_rgb"


@pytest.mark.parametrize("scene", BUILT_IN_SCENES)
def test_a_scene_is_plain_mitsuba_with_no_emitter(scene):
    with using("scalar"):
        loaded = mi.load_file(str(ROOT / "scenes" / f"{scene}.xml"))
        assert not loaded.emitters()
        assert list(loaded.sensors()[0].film().size()) == [128, 128]


@pytest.mark.parametrize("variant", ["scalar", "auto"])
def test_the_emitter_shows_each_texel_at_its_centre(variant):
    """Mitsuba's rows lie on the poles, its map faces the other way, and its columns are padded."""
    dome = np.random.default_rng(0).uniform(1, 2, (8, 32, 3)).astype(np.float32)
    variant = choose_variant(variant)
    with using(variant):
        scene = mi.load_dict(
            {"type": "scene", "sky": emitter(dome if variant == "scalar" else None)}
        )
        if variant != "scalar":
            set_sky(scene, dome)
        for row, column in (1, 0), (3, 24), (6, 31):
            zenith, around = (row + 0.5) / 16 * np.pi, ((column + 0.5) / 16 - 1) * np.pi
            towards = [
                np.sin(zenith) * np.sin(around),
                np.cos(zenith),
                -np.sin(zenith) * np.cos(around),
            ]
            hit = mi.SurfaceInteraction3f()
            hit.wi = -mi.Vector3f(*map(float, towards))
            assert np.ravel(scene.environment().eval(hit)) == pytest.approx(
                dome[row, column], rel=1e-4
            )
