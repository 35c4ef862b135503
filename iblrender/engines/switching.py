"""Share Mitsuba's process-wide variant with a caller who uses Mitsuba too."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps

from iblrender.engines.native import mi, start_cuda

_MITSUBA_NAMES = {"cuda": "cuda_ad_rgb", "llvm": "llvm_ad_rgb", "scalar": "scalar_rgb"}

_one_at_a_time = threading.RLock()
_left_behind: str | None = None
"""The variant that is set only because iblrender used it last, so that nobody relies on it."""
_stock_set_variant = mi.set_variant


@wraps(_stock_set_variant)
def _set_variant(*names: str) -> None:
    global _left_behind
    if any(str(name).startswith("cuda_") for name in names):
        start_cuda()
    _stock_set_variant(*names)
    _left_behind = None


# Mitsuba's own callback comes too late to start CUDA, and not at all if the variant is the same.
mi.set_variant = _set_variant


@contextmanager
def using(variant: str) -> Iterator[None]:
    """Switch Mitsuba to a variant. A switch is slow, so only one that a caller set is restored."""
    global _left_behind
    with _one_at_a_time:
        callers = None if mi.variant() == _left_behind else mi.variant()
        _switch(_MITSUBA_NAMES[variant])
        try:
            yield
        finally:
            if callers:
                _switch(callers)
            else:
                _left_behind = mi.variant()


def _switch(name: str) -> None:
    with warnings.catch_warnings():
        # Each switch reloads Mitsuba's own Python plugins, and Dr.Jit complains of it.
        warnings.filterwarnings("ignore", "The AST-transforming decorator")
        _set_variant(name)
