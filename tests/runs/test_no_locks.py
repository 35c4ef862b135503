"""A file system without locks, as Lustre and NFS often are."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from support import process, save, sunny

REFUSING_LOCKS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
static int refuse(void) { errno = atoi(getenv("LOCK_ERRNO")); return -1; }
int fcntl64(int file, int command, void* argument) {
  int (*real)(int, int, ...) = dlsym(RTLD_NEXT, "fcntl64");
  int is_lock = (command >= 5 && command <= 7) || (command >= 36 && command <= 38);
  return is_lock ? refuse() : real(file, command, argument);
}
int fcntl(int file, int command, void* argument) { return fcntl64(file, command, argument); }
int flock(int file, int operation) { return refuse(); }
"""
QUICK = ("--scene", "shadow", "--resolution", 32)


@pytest.fixture(scope="module")
def without_locks(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and cc")
    library = tmp_path_factory.mktemp("locks") / "refusing.so"
    command = ["cc", "-shared", "-fPIC", "-o", library, "-x", "c", "-", "-ldl"]
    subprocess.run(command, input=REFUSING_LOCKS, text=True, check=True)
    return lambda code: os.environ | {"LD_PRELOAD": str(library), "LOCK_ERRNO": str(code)}


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS], ids=["nfs", "lustre"])
def test_a_run_names_the_cause(here, without_locks, code):
    save("truth/a.exr", sunny(rows=32))
    save("ours/a.exr", sunny(rows=32))
    done = process("compare", "truth", "ours", "--out", "run", *QUICK, env=without_locks(code))
    assert done.returncode == 2
    assert done.stderr.startswith("run: its file system has no locks")
    assert "local disk" in done.stderr


def test_the_caches_of_traces_and_of_kernels_need_none(here, jit, without_locks):
    save("a.exr", sunny(rows=32))
    caches = {"HOME": str(here), "IBLRENDER_CACHE_DIR": str(here / "cache")}
    environment = without_locks(errno.ENOLCK) | caches
    done = process("render", "a.exr", *QUICK, "--out", "b.exr", env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(here.glob("cache/traced-*"))
    assert list(here.glob(".drjit/*"))
