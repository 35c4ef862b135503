"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from iblrender.base.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5  # work that ends sooner shows no bar
_LOG_SECONDS = 20  # between lines, where stderr is a log and no terminal


def show_progress(total: int, description: str) -> AbstractContextManager[Callable[[int], None]]:
    return (_bar if sys.stderr.isatty() else _log_lines)(total, printable(description))


@contextmanager
def _log_lines(total: int, description: str) -> Iterator[Callable[[int], None]]:
    start = last_line = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, last_line
        done, now = done + steps, time.monotonic()
        if done and now - last_line >= _LOG_SECONDS:
            left = timedelta(seconds=round((now - start) * (total - done) / done))
            click.echo(f"{description}: {done} of {total}, {left} left", err=True)
            last_line = now

    yield advance


@contextmanager
def _bar(total: int, description: str) -> Iterator[Callable[[int], None]]:
    start, bar = time.monotonic(), _new_bar()
    task = bar.add_task(description, total=total)

    def advance(steps: int) -> None:
        bar.advance(task, steps)
        if not bar.live.is_started and time.monotonic() - start >= _QUIET_SECONDS:
            bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def _new_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Results go above the bar on a terminal, but must stay on stdout where that is a pipe.
        redirect_stdout=sys.stdout.isatty(),
    )
