"""Results depend on nothing but the sky and the settings; and the cache can only cost time."""

import os
import subprocess

import numpy as np
import pytest
from support import COMMAND, ball, cloudy, diffuse, ground, save, scene_xml

from iblrender import render
from iblrender.engines import cache as disk
from iblrender.engines import rendering
from iblrender.engines.native import dr
from iblrender.engines.relight.tracing import traced as relight
from iblrender.engines.sources import import_closure
from iblrender.images import read_image

pytestmark = pytest.mark.usefixtures("jit")
SKY = cloudy(rows=64)


@pytest.fixture
def cache(here, monkeypatch):
    monkeypatch.setenv("IBLRENDER_CACHE_DIR", str(here / "cache"))
    (here / "floor.xml").write_text(f'<scene version="3.0.0">{ground()}</scene>')
    shapes = '<include filename="floor.xml"/>' + ball('<bsdf type="dielectric"/>')
    (here / "own.xml").write_text(scene_xml(shapes + ball(diffuse(0.5), "1.5, 0.4, 1.5", 0.4)))
    return here / "cache"


@pytest.fixture
def traces(monkeypatch):
    calls, trace = [], relight._trace
    monkeypatch.setattr(relight, "_trace", lambda scene: calls.append(scene) or trace(scene))
    return calls


def afresh():
    """As a new process would render it."""
    rendering._relight_engine.cache_clear()
    return render(cloudy(rows=64), "own.xml").image


def assert_same(a, b):
    np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-5 * b.mean())


@pytest.mark.slow
def test_cold_warm_damaged_and_edited(cache, traces):
    cold = afresh()
    assert_same(afresh(), cold)
    assert len(traces) == 1

    (entry,) = cache.glob("traced-relight-*")
    damaged = bytearray(entry.read_bytes())
    # In the length of a shape, which would stop the reading short of the checksum.
    damaged[damaged.index(b"(1024, 3, 3)") + 3] ^= 0x02
    entry.write_bytes(damaged)
    threads = dr.thread_count()
    dr.set_thread_count(1)
    try:
        assert_same(afresh(), cold)
    finally:
        dr.set_thread_count(threads)
    assert len(traces) == 2

    (cache.parent / "floor.xml").write_text(f'<scene version="3.0.0">{ground(0.1)}</scene>')
    assert render(SKY, "own.xml").image.mean() < 0.5 * cold.mean()


def test_an_entry_is_never_unpickled(cache, traces):
    class Marker:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    (cache.parent / "own.xml").write_text(scene_xml(ground()))
    afresh()
    (entry,) = cache.glob("traced-relight-*")
    np.savez(entry, names=np.array([Marker()], object))
    afresh()
    assert len(traces) == 2
    assert not (cache.parent / "unpickled").exists()


def test_an_unwritable_folder_only_costs_time(cache, caplog):
    (cache.parent / "own.xml").write_text(scene_xml(ground()))
    cache.write_text("a file, where the folder should be")
    assert afresh().mean() > 0
    assert "IBLRENDER_CACHE_DIR" in caplog.text


@pytest.mark.slow
def test_two_processes_may_trace_at_once(cache):
    save("sky.exr", SKY)
    command = [*COMMAND, "render", "sky.exr", "--scene", "own.xml", "--out"]
    children = [subprocess.Popen([*command, f"{n}.exr"]) for n in range(2)]
    assert [child.wait() for child in children] == [0, 0]
    assert sorted(entry.name.split("-")[1] for entry in cache.iterdir()) == [
        "check",
        "layout",
        "relight",
    ]
    assert_same(read_image("0.exr"), read_image("1.exr"))
    assert_same(read_image("0.exr"), afresh())


@pytest.mark.slow
def test_the_order_of_skies_does_not_matter(engine):
    first = render(cloudy(0), "stage", **engine).image
    for other in cloudy(1, 64, elevation_deg=10), cloudy(2, flux=0):
        render(other, "stage", **engine)
    assert_same(render(cloudy(0), "stage", **engine).image, first)


def test_the_key_follows_imports_wherever_a_file_lies(tmp_path):
    files = {
        "tracer.py": "import numpy\nfrom own.deep import moved\ndef f():\n    import own.late",
        "deep/__init__.py": "",
        "deep/moved.py": "from own import (\n    constants,\n)\nimport own.tracer",
        "constants.py": "if TYPE_CHECKING:\n    import own.unused\n\nRAYS = 4",
        "late.py": "",
        "unused.py": "import own.tracer",
    }
    (tmp_path / "own" / "deep").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "own" / name).write_text(text)
    expected = {tmp_path / "own" / name for name in files if name != "unused.py"}
    assert import_closure("own.tracer", tmp_path) == expected
    names = {source.name for source in import_closure(relight.__name__)}
    assert {"response.py", "direct.py", "rays.py", "cell_grid.py", "cylinder.py"} <= names


def test_scenes_in_use_do_not_evict_each_other(cache, traces, monkeypatch):
    monkeypatch.setattr(disk, "_BUDGET_BYTES", 1)
    cache.mkdir()
    stale = cache / "traced-relight-old.npz"
    stale.write_text("from last week")
    os.utime(stale, (0, 0))
    for _ in range(2):
        for albedo in 0.2, 0.4:
            (cache.parent / "own.xml").write_text(scene_xml(ground(albedo), side=8))
            afresh()
    assert len(traces) == 2
    assert not stale.exists()
