"""Results on stdout; notes and progress bars on stderr."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import click

from iblrender.base import progress
from iblrender.base.text import printable

_QUIET_SECONDS = 0.5  # work that ends sooner shows no bar
_LOG_SECONDS = 20  # between lines, where stderr is a log and no terminal


def say(text: str) -> None:
    """A result, on stdout."""
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def print_notes(name: object, notes: Iterable[str]) -> None:
    """Tell the user what was noted about a file."""
    for text in notes:
        note(f"{name}: {text}")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def show_feedback() -> Iterator[None]:
    logger, handler = logging.getLogger("iblrender"), _Notes()
    logger.addHandler(handler)
    token = progress.display.set(_bar)
    try:
        yield
    finally:
        progress.display.reset(token)
        logger.removeHandler(handler)


@contextmanager
def _bar(total: int, description: str) -> Iterator[Callable[[int], None]]:
    from tqdm import tqdm

    on_terminal = sys.stderr.isatty()
    pause = _QUIET_SECONDS if on_terminal else _LOG_SECONDS
    with tqdm(
        desc=printable(description),
        total=total,
        leave=False,
        file=sys.stderr,
        delay=pause,
        mininterval=pause / 2,
        smoothing=0.05,
        bar_format=None
        if on_terminal
        else "{desc}: {n} of {total}, {rate_fmt}, {remaining} left\n",
    ) as bar:

        def advance(steps: int) -> None:
            bar.update(steps)

        yield advance
