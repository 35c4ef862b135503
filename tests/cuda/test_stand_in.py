"""The CUDA code paths and their failures. Every picture that the stand-in gives is wrong."""

import signal

import pytest
from support import save, sunny

RENDER = ("render", "a.exr", "--scene", "sphere", "--resolution", 32, "--out", "out.exr")
EIGHT_WITH_ONE_FULL = {"MOCK_N": 8, "MOCK_BADGPU": 2}


@pytest.fixture(autouse=True)
def _a_sky(machine):
    save(machine.folder / "a.exr", sunny(rows=32))


@pytest.fixture
def passed(machine):
    """A machine whose GPU is on record as having passed, which the stand-in never does."""
    assert machine.iblrender(*RENDER, "--variant", "cuda").returncode == 3
    (verdict,) = machine.cache.glob("gpu-*.txt")
    verdict.write_text("passed")
    return machine


def test_a_run_and_its_workers_touch_no_gpu_by_default(machine, jit):
    for folder in "truth", "ours":
        for name, azimuth_deg in ("a", 0), ("b", 90):
            save(machine.folder / folder / f"{name}.exr", sunny(45, azimuth_deg, rows=32))
    quick = ("--scene", "sphere", "--resolution", 32, "--engine", "path", "--spp", 8)
    compare = ("compare", "truth", "ours", "--out", "run", "--workers", 2, *quick)
    for command in compare, ("report", "run"), ("sky", "hosek.exr", "--height", 16):
        done = machine.iblrender(*command, **EIGHT_WITH_ONE_FULL)
        assert done.returncode == 0, done.stderr
    assert not machine.processes_on_a_gpu()


def test_a_driver_that_the_caller_loaded_is_left_alone(machine):
    code = """
import ctypes, os
driver = ctypes.CDLL(os.environ["DRJIT_LIBCUDA_PATH"], ctypes.RTLD_GLOBAL)
before = dict(os.environ)
import iblrender.engines
assert dict(os.environ) == before
"""
    done = machine.python("-c", code, **EIGHT_WITH_ONE_FULL)
    assert (done.returncode, done.stderr) == (0, "")
    assert not machine.processes_on_a_gpu()


@pytest.mark.parametrize("first", ["mitsuba", "iblrender.engines"])
def test_a_caller_still_gets_cuda_from_mitsuba(machine, jit, first):
    code = f"""
import {first}, iblrender, mitsuba as mi
def picture():
    sky = iblrender.read_sky("a.exr")
    return iblrender.render(sky, "sphere", engine="path", resolution=32, spp=32).image
before = picture()
mi.set_variant("cuda_ad_rgb")
mi.load_dict({{"type": "scene", "ball": {{"type": "sphere"}}}})
assert abs(picture() - before).max() < 1e-5 < before.mean()
assert mi.variant() == "cuda_ad_rgb"
"""
    done = machine.python("-c", code)
    assert done.returncode == 0, done.stderr


def test_a_fatal_message_is_not_hidden(machine):
    code = "import iblrender.engines, mitsuba; mitsuba.set_variant('cuda_ad_rgb')"
    done = machine.python("-c", code, **EIGHT_WITH_ONE_FULL)
    assert done.returncode == -signal.SIGABRT
    assert "API error 0002" in done.stderr


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (EIGHT_WITH_ONE_FULL, ["GPU 2", "out of memory", "CUDA_VISIBLE_DEVICES"]),
        ({"MOCK_N": 0}, ["no NVIDIA GPU is visible"]),
        ({"MOCK_CC": 70}, ["too old", "7.0", "7.5", "--variant llvm"]),
        ({"MOCK_VER": 12000}, ["CUDA 12.0", "535"]),
        ({"MOCK_VER": 12070}, ["CUDA 12.7", "565"]),
        ({"DRJIT_LIBOPTIX_PATH": "none.so"}, ["OptiX", "NVIDIA_DRIVER_CAPABILITIES"]),
        ({"MOCK_OCTX": 7001}, ["crashed", "7001"]),
        ({"MOCK_OCACHE": 7012}, ["7012", "locks", "OPTIX_CACHE_PATH"]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_gpu_that_cannot_start_is_refused_with_the_cause(machine, fault, words):
    done = machine.iblrender(*RENDER, "--variant", "cuda", **fault)
    assert done.returncode == 3
    assert done.stderr.startswith("variant cuda: ")
    assert done.stderr.count("\n") == 1
    assert all(word in done.stderr for word in words), done.stderr
    assert not list(machine.cache.glob("*")), "such a fault may pass, so no verdict is kept"


def test_wrong_pictures_are_refused_and_auto_takes_the_next_variant(machine):
    done = machine.iblrender(*RENDER, DRJIT_LIBLLVM_PATH="none.so")
    assert done.returncode == 0, done.stderr
    assert "on scalar" in done.stdout
    assert "off the known value" in done.stderr
    assert len(machine.processes_on_a_gpu()) == 1, "the child alone"


def test_what_a_failing_gpu_traces_is_not_kept(machine):
    # A trial that gets as far as relight, as on a GPU where only that engine is wrong.
    code = """
import runpy, sys
from iblrender.engines import health
render = health.render
def only_relight_on_cuda(*arguments, engine, variant, spp):
    variant = "cuda" if engine == "relight" else "llvm"
    return render(*arguments, engine=engine, variant=variant, spp=spp)
health.render = only_relight_on_cuda
sys.argv[1:] = ["scratch"]
runpy.run_module("iblrender.engines.gpu", run_name="__main__")
"""
    done = machine.python("-c", code)
    assert "relight" in (machine.folder / "scratch/verdict.txt").read_text(), done.stderr
    assert list(machine.folder.glob("scratch/traced-*"))
    assert [file.suffix for file in machine.cache.iterdir()] == [".txt"]


def test_a_verdict_holds_for_its_driver_and_device_until_doctor_tries_again(passed):
    def exit_code(**change):
        return passed.iblrender(*RENDER, "--variant", "cuda", "--spp", 8, **change).returncode

    assert exit_code() == 0
    assert exit_code(MOCK_BADGPU=0) == 3
    assert exit_code(MOCK_VER=13000) == 3
    assert exit_code(MOCK_CC=89) == 3
    doctor = passed.iblrender("doctor")
    assert doctor.returncode == 0
    assert "off the known value" in doctor.stdout
    assert exit_code() == 3
    for verdict in passed.cache.glob("gpu-*.txt"):
        verdict.write_text("")  # as a power cut leaves it
    assert exit_code() == 3


def test_both_engines_run_on_a_mesh_and_on_glass(passed, jit):
    code = """
import ctypes, os, iblrender
from iblrender.engines import cache
from iblrender.engines.variants import using

def traced_on_both(part, facts, trace):
    # The stand-in's trace is noise, so the code for each sky goes on from LLVM's.
    trace()
    with using("llvm"):
        return trace()

cache.load_or_compute = traced_on_both
launches = ctypes.c_long.in_dll(ctypes.CDLL(os.environ["DRJIT_LIBCUDA_PATH"]), "olaunches")
sky = iblrender.read_sky("a.exr")
for scene in "panels", "glass":
    for engine in "path", "relight":
        before = launches.value
        picture = iblrender.render(sky, scene, engine=engine, variant="cuda", resolution=32, spp=8)
        assert (picture.variant, picture.engine) == ("cuda", engine)
        assert launches.value > before
"""
    done = passed.python("-c", code)
    assert done.returncode == 0, done.stderr


def test_path_holds_one_4k_sky_on_the_device_however_many_scenes_are_loaded(passed):
    code = """
import ctypes, os, numpy as np, iblrender
from iblrender.scene import BUILT_IN_SCENES
radiance = np.ones((2048, 4096, 3), np.float32)
radiance[500, 700] = 1e6
sky = iblrender.Sky(radiance)
for scene in BUILT_IN_SCENES:
    iblrender.render(sky, scene, engine="path", variant="cuda")
print(ctypes.c_long.in_dll(ctypes.CDLL(os.environ["DRJIT_LIBCUDA_PATH"]), "peak").value)
"""
    done = passed.python("-c", code)
    assert done.returncode == 0, done.stderr
    print(f"peak device memory: {int(done.stdout) / 1e9:.2f} GB")
    assert 1e9 < int(done.stdout) < 2e9
