"""The command line. Each verb is a module that parses, calls the library and prints."""

import gc
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from iblrender import __version__
from iblrender.base.errors import IblrenderError, InputError
from iblrender.cli.feedback import note, show_feedback

# Here, so that --help need not import every verb to list them.
VERBS = {
    "demo": "Spoil a sunny sky three ways, and compare.",
    "compare": "Score skies by how they light scenes.",
    "render": "Light a scene with a sky, or make a time-lapse.",
    "inspect": "Show a sky's light, sun and signs of trouble.",
    "convert": "Reproject or resize a sky, keeping its flux.",
    "degrade": "Spoil a sky in a known way.",
    "sky": "Make a parametric sky.",
    "table": "Write one table for a paper.",
    "figure": "Draw a figure for a paper.",
    "report": "Write a run's report.html again.",
    "check": "Fail if a run's lighting is wrong, or worse than before.",
    "doctor": "Show which Mitsuba variants work here.",
}
# Exit code 1 is kept for a failed check. The last two are the shell's for SIGINT and SIGPIPE.
_UNEXPECTED, _INTERRUPTED, _READER_GONE = 4, 130, 141
_NEW_OBJECTS_PER_COLLECTION = 100_000  # at the usual 700, imports spend a tenth of their time on it


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = import_module(f"iblrender.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(VERBS.items()))

    def main(self, *arguments: Any, **options: Any) -> Any:
        # A pipe on Windows, or a C locale, may lack characters of our text or of users' names.
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with _noting_ctrl_c() as interrupted:
            try:
                with show_feedback():
                    return super().invoke(ctx)
            except (click.exceptions.Exit, click.UsageError):
                raise
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                ctx.exit(_explain(error, interrupted.is_set()))


def _explain(error: BaseException, interrupted: bool) -> int:
    """Tell the user what ended the command. Returns the exit code."""
    if interrupted or isinstance(error, KeyboardInterrupt):
        note("Stopped. What was finished is kept, and `compare` goes on from there if run again.")
        return _INTERRUPTED
    # Rich turns a broken pipe into an exit with code 1.
    if BrokenPipeError in (type(error), type(error.__context__)):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return _READER_GONE
    if isinstance(error, IblrenderError):
        note(str(error))
        return error.exit_code
    if isinstance(error, MemoryError):
        note(f"Out of memory: {error or 'none is left'}. Use smaller skies or fewer workers.")
        return InputError.exit_code
    traceback.print_exception(error)
    note("iblrender did not expect this error. Please report it, with the lines above.")
    return _UNEXPECTED


@contextmanager
def _noting_ctrl_c() -> Iterator[threading.Event]:
    """A library that is interrupted as it loads may raise another error than KeyboardInterrupt."""
    pressed = threading.Event()

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not (is_ours and threading.current_thread() is threading.main_thread()):
        yield pressed
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="iblrender")
def main() -> None:
    """Measure how skydomes light a scene, against the ground truth."""
