"""How many workers start, and what becomes of a task that kills one."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import COMMAND, cloudy, save

from iblrender import Protocol, evaluate
from iblrender.runs import memory
from iblrender.runs.each_file import Failure, map_files
from iblrender.runs.workers import worker_count

GB = 10**9


@pytest.fixture
def machine(here, monkeypatch):
    """64 cores and 500 GB, with no limit until a test writes one."""
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    free = psutil.virtual_memory()._replace(available=500 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: free)
    used = psutil.Process().memory_info()._replace(rss=0)
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: used)
    monkeypatch.setattr(memory, "_MEMBERSHIP", here / "membership")
    monkeypatch.setattr(memory, "_CGROUPS", here / "groups")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


def workers_on_8k_skies():
    # Only the header is written: the rest is a hole in the file.
    np.lib.format.open_memmap("8k.npy", "w+", np.float16, (4096, 8192))
    return worker_count(None, [Path("missing.exr")] * 399 + [Path("8k.npy")], "llvm")


@pytest.mark.usefixtures("machine")
@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/slurm/job_1/step_0", "slurm/job_1/memory.max"),
        ("3:cpu,cpuacct:/docker/a\n4:memory:/docker/a", "memory/memory.limit_in_bytes"),
    ],
)
def test_workers_fit_a_containers_memory(here, membership, file):
    assert workers_on_8k_skies() == 16
    (here / "membership").write_text(membership)
    limit = here / "groups" / file
    limit.parent.mkdir(parents=True)
    for text, count in ("max", 16), (14 * GB, 5), (GB, 1):
        limit.write_text(f"{text}\n")
        assert workers_on_8k_skies() == count


@pytest.mark.usefixtures("machine")
def test_workers_fit_a_slurm_jobs_memory(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "1000")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert workers_on_8k_skies() == 3
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "6000")
    assert workers_on_8k_skies() == 2


def test_a_file_that_kills_its_worker_is_named_and_the_rest_are_done():
    def work(file):
        if file.name == "3":
            os._exit(9)
        return file.name

    outcomes = list(map_files(work, [Path(str(number)) for number in range(9)], "", 2))
    failure = outcomes.pop(3)
    assert outcomes == list("01245678")
    assert isinstance(failure, Failure)
    assert failure.message.startswith("3: killed its worker")


@pytest.mark.slow
def test_a_run_finishes_and_resumes_past_files_that_kill_workers(here, monkeypatch):
    monkeypatch.setattr("iblrender.evaluation._write_picture", lambda run: None)
    for name in "abc":
        for side in "truth", "model":
            save(f"{side}/{name}.exr", cloudy(ord(name), 8))
    killers = ["truth/a.exr", "model/c.exr"]

    def prepare(sky):
        if sky.name in killers:
            os._exit(9)
        return sky

    how = {"protocol": Protocol("deadly", prepare=prepare), "scenes": [], "out": "run"}
    for workers in 2, None:
        run = evaluate("truth", "model", workers=workers, **how)
        assert [row.failure and row.failure.partition(": killed")[0] for row in run.rows] == [
            killers[0],
            None,
            killers[1],
        ]


def test_a_death_that_does_not_recur_blames_no_file(here):
    def work(file):
        if file.name == "3" and not (here / "died").exists():
            (here / "died").touch()
            os._exit(9)
        return file.name

    assert list(map_files(work, [Path(str(n)) for n in range(9)], "", 2)) == list("012345678")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_as_workers_start_prints_no_traceback(here):
    for number in range(4):
        save(f"in/{number}.exr", cloudy(rows=8))
    command = [*COMMAND, "convert", "in", "out", "--workers", "2"]
    with subprocess.Popen(command, stderr=-1, text=True, start_new_session=True) as child:
        # Two of the children keep track of semaphores.
        while len(psutil.Process(child.pid).children()) < 3 and child.poll() is None:
            time.sleep(0.005)
        time.sleep(0.05)
        os.killpg(child.pid, signal.SIGINT)
        complaint = child.stderr.read()
    assert (child.returncode, complaint.count("\n")) == (130, 1), complaint
