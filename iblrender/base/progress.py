"""How long work says how far it is, without the library printing anything."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")
Counter = AbstractContextManager[Callable[[int], None]]

display: ContextVar[Callable[[int, str], Counter] | None] = ContextVar("display", default=None)
"""A front end sets this to its own `counting`, which draws a bar."""


def counting(total: int, description: str) -> Counter:
    """A context that gives a function to call with each number of steps done."""
    show = display.get()
    return show(total, description) if show and total else nullcontext(lambda steps: None)


def track(steps: Sequence[Step], description: str) -> Iterator[Step]:
    with counting(len(steps), description) as advance:
        for step in steps:
            yield step
            advance(1)
