"""Which Mitsuba variant works here, and how to get a faster one."""

import logging
import os
import platform
import sys
from functools import cache

import numpy as np

from iblrender import __version__
from iblrender.base.errors import RendererError
from iblrender.engines.gpu.trial import find_gpu_problem
from iblrender.engines.native import dr, mi
from iblrender.engines.stderr_filter import StderrFilter
from iblrender.engines.switching import using

__all__ = [
    "BY_PREFERENCE",
    "choose_variant",
    "find_problem",
    "library_versions",
    "llvm_remedy",
    "share_machine",
    "using",
]

# Most of a render's time is on the host, where LLVM has a worker for each core and CUDA two.
BY_PREFERENCE = ("llvm", "cuda", "scalar")

_LLVM_REMEDIES = {
    "linux": "install LLVM (`apt install libllvm19`, or `dnf install llvm-devel`; without root, "
    "`conda install -c conda-forge libllvm18` and point DRJIT_LIBLLVM_PATH at its libLLVM)",
    "darwin": "install LLVM (`brew install llvm`)",
    "win32": "install LLVM (`winget install LLVM.LLVM`) and point DRJIT_LIBLLVM_PATH at LLVM-C.dll",
}


def llvm_remedy() -> str:
    return _LLVM_REMEDIES.get(sys.platform, _LLVM_REMEDIES["linux"])


@cache
def choose_variant(requested: str) -> str:
    """Resolve `auto`. A variant that is asked for by name never falls back."""
    if requested != "auto":
        if problem := find_problem(requested):
            raise RendererError(f"variant {requested}: {problem}.")
        return requested
    chosen = next(variant for variant in BY_PREFERENCE if not find_problem(variant))
    if chosen == "scalar":
        logging.getLogger("iblrender").warning(
            "Using Mitsuba's slow scalar variant, as %s. CUDA cannot serve either: %s.",
            find_problem("llvm"),
            find_problem("cuda"),
        )
    return chosen


@cache
def find_problem(variant: str) -> str | None:
    """Why a variant cannot run, with the remedy; None if it can."""
    if variant == "cuda":
        return find_gpu_problem()
    if variant == "scalar" or dr.has_backend(dr.JitBackend.LLVM):
        return None
    if library := os.environ.get("DRJIT_LIBLLVM_PATH"):
        cause = f"DRJIT_LIBLLVM_PATH ({library}) is not LLVM 15 or newer"
    else:
        cause = "no LLVM 15 or newer was found"
    return f"{cause}; for the fast path, {llvm_remedy()}"


def share_machine(threads: int) -> None:
    """Make this process one of several workers, with so many threads."""
    dr.set_thread_count(threads)
    # Workers compile the same kernels at once, and Dr.Jit complains to the second to store one.
    sys.stderr = StderrFilter(sys.stderr, ("jit_kernel_write(): could not link",))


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
