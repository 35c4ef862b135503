"""However a run is broken off, it resumes to the scores of an unbroken one."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import COMMAND, cloudy, process, save

from iblrender import InputError, Metric, Protocol, compare, evaluate, open_run, read_sky
from iblrender.runs.store import Store, open_store
from iblrender.sky.degrade import expose

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
SCENES = ["shadow", "glass"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory, jit):
    root = tmp_path_factory.mktemp("skies")
    for number in range(60):
        sky = cloudy(number, 32, elevation_deg=5 + number)
        save(root / f"truth/{number}.exr", sky)
        save(root / f"model/{number}.exr", expose(cloudy(number + 1, 32), 0.5))
    evaluate(root / "truth", root / "model", out=root / "whole", scenes=SCENES, workers=1)
    return root / "truth", root / "model", (root / "whole/scores.csv").read_text()


def arguments(folders, workers):
    options = [word for scene in SCENES for word in ("--scene", scene)]
    return ["compare", *map(str, folders[:2]), *options, "--out", "run", "--workers", str(workers)]


def start(folders, workers):
    """Returns once it has stored a result of its own."""
    store = Path("run/run.sqlite")
    before = store.stat().st_size if store.exists() else 50_000
    child = subprocess.Popen(
        [*COMMAND, *arguments(folders, workers)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while child.poll() is None and not (store.exists() and store.stat().st_size > before):
        time.sleep(0.01)
    return child


def stored():
    with open_store(Path("run"), writing=True) as store:
        return len(store.keys())


def assert_resumes(folders):
    evaluate(*folders[:2], out="run", scenes=SCENES, workers=1)
    assert Path("run/scores.csv").read_text() == folders[2]


@pytest.mark.slow
def test_killed_at_random_moments(here, folders):
    moments = random.Random(0)
    for workers in 2, 1, 1:
        with start(folders, workers) as child:
            time.sleep(moments.uniform(0, 0.15))
            os.killpg(child.pid, signal.SIGKILL)
    assert stored() > 0
    assert_resumes(folders)


@pytest.mark.slow
def test_ctrl_c(here, folders):
    with start(folders, 2) as child:
        os.killpg(child.pid, signal.SIGINT)
        complaint = child.stderr.read()
    assert child.returncode == 130
    assert "Traceback" not in complaint
    assert 0 < stored() < 60
    with pytest.raises(InputError, match="unfinished"):
        open_run("run")
    assert_resumes(folders)


@pytest.mark.slow
def test_a_disk_that_fills_up(here, folders):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = process(*arguments(folders, 1), preexec_fn=limit_files)
    assert done.returncode == 2
    assert "Free some space" in done.stderr
    assert 0 < stored() < 60
    assert_resumes(folders)


@pytest.mark.slow
def test_a_second_run_is_turned_away(here, folders):
    with open_store(Path("run"), writing=True):
        done = process(*arguments(folders, 1))
    assert done.returncode == 2
    assert "another iblrender is using this run" in done.stderr


def peak_ratio(reference, candidate):
    return candidate.max() / reference.max()


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker(here, folders, monkeypatch):
    distributed = pytest.importorskip("distributed")
    how = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**how) as cluster, distributed.Client(cluster) as client:
        victim, once, save_records = (
            min(client.run(os.getpid).values()),
            threading.Lock(),
            Store.save,
        )

        def save_and_kill(store, records):
            save_records(store, records)
            if once.acquire(blocking=False):
                os.kill(victim, signal.SIGKILL)

        monkeypatch.setattr(Store, "save", save_and_kill)
        evaluate(*folders[:2], out="run", scenes=SCENES, client=client)
        assert once.locked()
        assert Path("run/scores.csv").read_text() == folders[2]

        own = Protocol("lab", metrics=[Metric("sky.peak", peak_ratio)], scenes=[])
        one = [folder / "0.exr" for folder in folders[:2]]
        remote = evaluate(*one, out="own", protocol=own, client=client).rows[0].value("sky.peak")
        assert remote == compare(*map(read_sky, one), protocol=own)["sky.peak"]

        # Relative paths, from another folder than the workers'.
        save("elsewhere/a.exr", cloudy(rows=32))
        options = ["--scene", "shadow", "--scheduler", cluster.scheduler_address]
        done = process("compare", "a.exr", "a.exr", *options, cwd="elsewhere")
        assert done.returncode == 0, done.stderr
