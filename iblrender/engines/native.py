"""Mitsuba and Dr.Jit, imported quietly, and in a way that cannot abort the process."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

Jit: TypeAlias = Any
"""A Dr.Jit array or a Mitsuba object. Their classes exist only once a variant is set."""


@contextmanager
def _silent_stderr() -> Iterator[None]:
    """Dr.Jit complains when it finds no LLVM. iblrender says so itself, with the remedy."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def _writable_home() -> Iterator[None]:
    """Dr.Jit 1.4 aborts unless it can make $HOME/.drjit, and has no setting for another place."""
    home = os.environ.get("HOME", "")
    kernels = Path(home, ".drjit")
    with suppress(OSError):
        if home:
            kernels.mkdir(exist_ok=True)
    if home and os.access(kernels, os.W_OK):
        yield
        return
    stand_in = tempfile.mkdtemp(prefix="iblrender-")
    atexit.register(shutil.rmtree, stand_in, ignore_errors=True)
    os.environ["HOME"] = stand_in
    try:
        yield
    finally:
        os.environ["HOME"] = home
        if not home:
            del os.environ["HOME"]


with _silent_stderr(), _writable_home():
    import drjit as dr
    import mitsuba as mi

    dr.has_backend(dr.JitBackend.LLVM)  # waits for Dr.Jit, which starts on a thread of its own

__all__ = ["Jit", "dr", "mi"]
