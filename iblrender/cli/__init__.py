"""The command line. Each verb is a module that parses, calls the library and prints."""

from importlib import import_module
from typing import Any

import click

from iblrender import __version__
from iblrender.errors import IblrenderError

VERBS = ("demo", "compare", "render", "inspect", "convert", "doctor")


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = import_module(f"iblrender.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except IblrenderError as error:
            click.echo(str(error), err=True)
            ctx.exit(error.exit_code)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="iblrender")
def main() -> None:
    """Measure how skydomes light a scene, against the ground truth."""
