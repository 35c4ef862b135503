"""Options that say how to read a sky, for every verb that reads one."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., object])

# Spelled out because importing the projections loads NumPy, which --help should not wait for.
PROJECTION_NAMES = (
    "latlong",
    "skylatlong",
    "angular",
    "skyangular",
    "sphere",
    "cube",
    "stereographic",
)
PROJECTION = click.Choice(PROJECTION_NAMES, case_sensitive=False)

projection_option = click.option(
    "--projection",
    type=PROJECTION,
    metavar="NAME",
    help=f"The input's projection, needed if it is square: {', '.join(PROJECTION_NAMES)}.",
)
rotate_option = click.option(
    "--rotate",
    "rotate_deg",
    type=float,
    default=0.0,
    metavar="DEG",
    help="Turn the input clockwise, seen from above: 90 takes a sun from −Z to +X.",
)
mirror_option = click.option(
    "--mirror", is_flag=True, help="Swap the input's left and right, before any turn."
)


def sky_options(command: Command) -> Command:
    """Add the parameters `projection`, `rotate_deg` and `mirror`, named as in `read_sky`."""
    return projection_option(rotate_option(mirror_option(command)))


def print_notes(name: object, notes: Iterable[str]) -> None:
    """Tell the user, on stderr, what was noted about a file."""
    for note in notes:
        click.echo(f"{click.format_filename(str(name))}: {note}", err=True)
