"""Mitsuba and Dr.Jit, imported without the lines that Dr.Jit prints when it finds no LLVM."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

Jit: TypeAlias = Any
"""A Dr.Jit array or a Mitsuba object. Their classes exist only once a variant is set."""


@contextmanager
def _silent_stderr() -> Iterator[None]:
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


with _silent_stderr():
    import drjit as dr
    import mitsuba as mi

__all__ = ["Jit", "dr", "mi"]
