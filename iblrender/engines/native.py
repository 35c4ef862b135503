"""Mitsuba and Dr.Jit, imported so that they touch no GPU until one is asked for."""

import atexit
import ctypes
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from functools import cache
from pathlib import Path
from typing import Any, TextIO, TypeAlias, cast

from iblrender.engines.stderr_filter import StderrFilter

Jit: TypeAlias = Any
"""A Dr.Jit array or a Mitsuba object. Their classes exist only once a variant is set."""

# Dr.Jit's notes on a library that it cannot load. `variants` says which one, with the remedy.
_MISSING_LIBRARY_MESSAGES = ("jit_find_library():", "jitc_llvm_init():", "jit_llvm_init():")
# `void jit_init(uint32_t backends)` of Dr.Jit's C++ interface, which Python's does not wrap.
_JIT_INIT = "?jit_init@@YAXI@Z" if sys.platform == "win32" else "_Z8jit_initj"
_CORE_LIBRARY = {"win32": "drjit-core.dll", "darwin": "libdrjit-core.dylib"}


@contextmanager
def _environment(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


@cache
def _writable_home() -> str:
    """Dr.Jit aborts unless it can make $HOME/.drjit, and has no setting for another place."""
    if home := os.environ.get("HOME"):
        kernels = Path(home, ".drjit")
        with suppress(OSError):
            kernels.mkdir(exist_ok=True)
        if os.access(kernels, os.W_OK):
            return home
    temporary = tempfile.mkdtemp(prefix="iblrender-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    return temporary


def _import_without_gpus() -> None:
    """A plain import opens a context on every GPU, and aborts if one of them is full.

    The driver is hidden from Dr.Jit alone. CUDA_VISIBLE_DEVICES would hide it from PyTorch too.
    """
    with (
        redirect_stderr(cast(TextIO, StderrFilter(sys.stderr, _MISSING_LIBRARY_MESSAGES))),
        _environment("HOME", _writable_home()),
        _environment("DRJIT_LIBCUDA_PATH", os.devnull),
    ):
        import drjit

        # Wait for Dr.Jit, which starts on a thread of its own and needs the GIL for its notes.
        # This call lets go of the GIL; `has_backend` would deadlock.
        drjit.sync_thread()


if "drjit" not in sys.modules:
    _import_without_gpus()

import drjit as dr  # noqa: E402
import mitsuba as mi  # noqa: E402


def start_cuda() -> None:
    """Do what the import left out: open a context on each visible GPU. A full one aborts."""
    if not dr.has_backend(dr.JitBackend.CUDA):
        core = Path(dr.__file__).with_name(_CORE_LIBRARY.get(sys.platform, "libdrjit-core.so"))
        with _environment("HOME", _writable_home()):
            ctypes.CDLL(str(core))[_JIT_INIT](1 << dr.JitBackend.CUDA.value)


__all__ = ["Jit", "dr", "mi", "start_cuda"]
