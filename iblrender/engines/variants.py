"""Which Mitsuba variant works here, and how to get a faster one."""

import logging
import os
import platform
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from iblrender import __version__
from iblrender.base.errors import RendererError
from iblrender.engines.native import dr, mi

MITSUBA_NAMES = {"cuda": "cuda_ad_rgb", "llvm": "llvm_ad_rgb", "scalar": "scalar_rgb"}

_LLVM_REMEDIES = {
    "linux": "install LLVM (`apt install libllvm19`, or `dnf install llvm-libs`; without root, "
    "`conda install -c conda-forge libllvm18` and point DRJIT_LIBLLVM_PATH at its libLLVM)",
    "darwin": "install LLVM (`brew install llvm`)",
    "win32": "install LLVM (`winget install LLVM.LLVM`) and point DRJIT_LIBLLVM_PATH at LLVM-C.dll",
}

_one_at_a_time = threading.RLock()  # the variant is shared by the whole process


def llvm_remedy() -> str:
    return _LLVM_REMEDIES.get(sys.platform, _LLVM_REMEDIES["linux"])


@cache
def choose_variant(requested: str) -> str:
    """Resolve `auto`. A variant that is asked for by name never falls back."""
    if requested != "auto":
        if problem := find_problem(requested):
            raise RendererError(f"variant {requested}: {problem}.")
        return requested
    chosen = next(variant for variant in MITSUBA_NAMES if not find_problem(variant))
    if chosen == "scalar":
        logging.getLogger("iblrender").warning(
            "Using Mitsuba's slow scalar variant, as %s.", find_problem("llvm")
        )
    return chosen


@cache
def find_problem(variant: str) -> str | None:
    """Why a variant cannot run, with the remedy; None if it can."""
    if variant == "llvm":
        return llvm_problem(dr.detail.llvm_version()[0], dr.__version__)
    if variant == "cuda":
        return _cuda_problem()
    return None


def llvm_problem(llvm_major: int, drjit_version: str) -> str | None:
    # Dr.Jit 1.5 loads LLVM 15 and 16, then aborts the process at the first render.
    oldest = 17 if tuple(map(int, drjit_version.split(".")[:2])) >= (1, 5) else 15
    if llvm_major >= oldest:
        return None
    if llvm_major > 0:
        cause = f"LLVM {llvm_major} is too old for Dr.Jit {drjit_version}"
    elif library := os.environ.get("DRJIT_LIBLLVM_PATH"):
        cause = f"DRJIT_LIBLLVM_PATH ({library}) is not LLVM {oldest} or newer"
    else:
        cause = f"no LLVM {oldest} or newer was found"
    return f"{cause}; for the fast path, {llvm_remedy()}"


def _cuda_problem() -> str | None:
    remedy = "it needs an NVIDIA GPU and a driver with OptiX, or use --variant auto"
    if not dr.has_backend(dr.JitBackend.CUDA):
        return f"no CUDA device was found; {remedy}"
    try:
        # CUDA can be there without OptiX, as in many containers. Only a ray shows it.
        with using("cuda"):
            scene = mi.load_dict({"type": "scene", "ball": {"type": "sphere"}})
            dr.eval(scene.ray_test(mi.Ray3f(mi.Point3f(0, 0, -2), mi.Vector3f(0, 0, 1))))
    except (ImportError, RuntimeError) as error:
        return f"it cannot trace rays ({str(error).splitlines()[0]}); {remedy}"
    return None


def set_thread_count(threads: int) -> None:
    dr.set_thread_count(threads)


def library_versions() -> dict[str, str]:
    llvm = dr.detail.llvm_version()
    return {
        "iblrender": __version__,
        "mitsuba": mi.__version__,
        "drjit": dr.__version__,
        "llvm": ".".join(map(str, llvm)) if llvm[0] > 0 else "none",
        "numpy": np.__version__,
        "python": platform.python_version(),
    }


@contextmanager
def using(variant: str) -> Iterator[None]:
    """Switch Mitsuba to a variant, and back for a caller who uses Mitsuba too."""
    with _one_at_a_time:
        before = mi.variant()
        _switch(MITSUBA_NAMES[variant])
        try:
            yield
        finally:
            _switch(before)


def _switch(name: str | None) -> None:
    if name not in (None, mi.variant()):
        with warnings.catch_warnings():
            # Each switch reloads Mitsuba's own Python plugins, and Dr.Jit complains of it.
            warnings.filterwarnings("ignore", "The AST-transforming decorator")
            mi.set_variant(name)
