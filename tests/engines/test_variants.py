"""Variants, machines without LLVM, and what the engines assume of Mitsuba."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT, cli, process, save, sunny

from iblrender import render
from iblrender.engines import health
from iblrender.engines.envmap import emitter, set_sky
from iblrender.engines.native import mi
from iblrender.engines.variants import choose_variant, find_problem, using
from iblrender.scene import BUILT_IN_SCENES


def without_llvm():
    return os.environ | {"DRJIT_LIBLLVM_PATH": "none.so", "CUDA_VISIBLE_DEVICES": ""}


def python(code, **how):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120, **how)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_home_that_cannot_be_written_aborts_nothing(here):
    (here / "home").write_text("a file, which not even root can write into")
    done = process("doctor", env=os.environ | {"HOME": str(here / "home")})
    assert (done.returncode, done.stderr) == (0, "")


def test_the_import_hides_only_drjits_notes_and_does_not_deadlock_on_them():
    code = """
import os, sys, threading

def chatter():
    while "mitsuba" not in sys.modules:
        sys.stderr.write("still here\\n")
        lines.append(threading.Event().wait(0.002))

lines, before = [], dict(os.environ)
thread = threading.Thread(target=chatter)
thread.start()
sys.setswitchinterval(100)  # Dr.Jit's thread gets the GIL only if the import lets go of it
import iblrender.engines.native
thread.join()
assert dict(os.environ) == before
print(len(lines))
"""
    done = python(code, env=without_llvm())
    assert done.stderr == "still here\n" * int(done.stdout)


def test_doctor_renders_with_each_variant():
    lines = dict(line.split(maxsplit=1) for line in cli("doctor").stdout.splitlines())
    for variant in "cuda", "llvm", "scalar":
        assert lines[variant].startswith("works") == (find_problem(variant) is None)


@pytest.mark.parametrize("engine", ["path", "relight"])
@pytest.mark.parametrize(
    ("fault", "patch"),
    [
        (lambda image: image * 1.04, "open ground"),
        (lambda image: image * np.nan, "open ground"),
        (lambda image: image[..., ::-1], "a shadow"),
        (lambda image: np.maximum(image, image[0, 0]), "a shadow"),
        (lambda image: np.minimum(image, 1.5 * image[0, 0]), "a mirrored sun"),
    ],
)
def test_the_known_picture_catches_a_planted_fault(jit, monkeypatch, engine, fault, patch):
    def faulty(*arguments, **how):
        picture = render(*arguments, **how | {"spp": 32})
        return replace(picture, image=fault(picture.image)) if how["engine"] == engine else picture

    monkeypatch.setattr(health, "render", faulty)
    assert f"{engine} engine renders {patch}" in health.find_wrong_picture(choose_variant("auto"))


def test_scalar_and_jit_variants_agree(jit):
    how = {"engine": "path", "resolution": 32}
    scalar, fast = (render(sunny(), "sphere", variant=v, **how).image for v in ("scalar", "auto"))
    assert scalar.mean() == pytest.approx(fast.mean(), rel=0.003)


def test_only_a_variant_that_the_caller_set_is_restored(jit):
    python("""
from iblrender.engines.variants import choose_variant, using
import mitsuba as mi

def variant_after(*variants):
    for variant in variants:
        with using(variant):
            pass
    return mi.variant()

fast = choose_variant("auto")
assert variant_after("scalar", fast) == f"{fast}_ad_rgb"
with using("scalar"):
    assert variant_after(fast) == "scalar_rgb"
mi.set_variant("scalar_rgb")  # which is already set, so Mitsuba itself does nothing
assert variant_after(fast, "scalar", fast) == "scalar_rgb"
""")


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
