"""The command line. Each verb is a module that parses, calls the library and prints."""

import gc
from importlib import import_module
from typing import Any

import click

from iblrender import __version__
from iblrender.base.errors import IblrenderError

# Here, so that --help need not import every verb to list them.
VERBS = {
    "demo": "Spoil a sunny sky three ways, and compare.",
    "compare": "Score skies by how they light scenes.",
    "render": "Light one scene with one sky.",
    "inspect": "Show a sky's light, sun and signs of trouble.",
    "convert": "Reproject or resize a sky, keeping its flux.",
    "degrade": "Spoil a sky in a known way.",
    "sky": "Make a parametric sky.",
    "figure": "Draw a figure for a paper.",
    "report": "Write a run's report.html again.",
    "check": "Fail if a run's lighting is wrong, or worse than before.",
    "doctor": "Show which Mitsuba variants work here.",
}
_INTERRUPTED = 130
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

    def invoke(self, ctx: click.Context) -> Any:
        from iblrender.cli.feedback import note, show_feedback

        gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
        try:
            with show_feedback():
                return super().invoke(ctx)
        except IblrenderError as error:
            note(str(error))
            ctx.exit(error.exit_code)
        except KeyboardInterrupt:
            note("Stopped. What was finished is kept, and the same command goes on from there.")
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="iblrender")
def main() -> None:
    """Measure how skydomes light a scene, against the ground truth."""
