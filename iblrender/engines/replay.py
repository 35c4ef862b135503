"""Kernels that are built once and launched for each sky. Building can cost more than running."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from iblrender.engines.native import Jit, dr, mi

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_KINDS = 32  # of arguments, whose kernels are kept at hand
_NEVER = 2**30


def replayed(function: Callable[Arguments, Result], *reads: object) -> Callable[Arguments, Result]:
    """`function` runs only for arguments of a new kind. For others its kernels are launched again.

    So it must do nothing but build kernels. What changes from call to call is among its arguments,
    in Dr.Jit arrays or dataclasses of them. `reads` holds all else that it takes from the device.
    It must make no virtual call, which would reach into every scene that the process has loaded.
    Replaying is not shown to be right on CUDA, where the function is always run.
    """
    if not mi.variant().startswith("llvm"):
        return function
    held = list(_on_device(reads, set()))

    def state(*arguments: object) -> tuple[object, ...]:
        # Dr.Jit guesses a kernel's size from its inputs. Only a plain array's size may set it.
        tables = _on_device([each for each in arguments if not dr.is_array_v(each)], set())
        return held, [dr.width(table) for table in tables]

    def call(*arguments: Any, **named: Any) -> Result:
        return function(*arguments, **named)

    frozen = dr.freeze(call, state_fn=state, limit=_KINDS, warn_after=_NEVER)
    guarded: Callable[Arguments, Result] = _without_collection()(frozen)
    return guarded


@contextmanager
def _without_collection() -> Iterator[None]:
    """Dr.Jit aborts the process if a scene is freed while it records."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _on_device(value: Any, seen: set[int]) -> Iterator[Jit]:
    """The arrays and Mitsuba objects within a value."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if dr.is_array_v(value) or isinstance(value, mi.Object):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _on_device(part, seen)
    elif type(value).__module__.startswith("iblrender."):
        for part in vars(value).values():
            yield from _on_device(part, seen)
