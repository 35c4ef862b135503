"""Results on stdout; notes and progress bars on stderr."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from iblrender.base import progress
from iblrender.base.text import printable
from iblrender.cli.progress_bars import show_progress


def say(text: str) -> None:
    """A result, on stdout."""
    # The streams are named, since Click's own would write through a progress bar.
    click.echo(printable(text), file=sys.stdout)


def note(text: str) -> None:
    click.echo(printable(text), file=sys.stderr)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def show_feedback() -> Iterator[None]:
    logger, handler = logging.getLogger("iblrender"), _Notes()
    logger.addHandler(handler)
    token = progress.display.set(show_progress)
    try:
        yield
    finally:
        progress.display.reset(token)
        logger.removeHandler(handler)
