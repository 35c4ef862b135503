"""Reading a sky's file, for every verb that does."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from iblrender.base.errors import InputError

Command = TypeVar("Command", bound=Callable[..., object])


def as_projection(text: str) -> str:
    """An option's type. The import waits, as --help must not load NumPy."""
    from iblrender.sky.projections import projection_named

    return projection_named(text.lower(), text).name


projection_option = click.option(
    "--projection",
    type=as_projection,
    metavar="NAME",
    help="The input's projection, needed if it is square: skyangular, stereographic and so on.",
)
rotate_option = click.option(
    "--rotate",
    "rotate_deg",
    type=float,
    default=0.0,
    metavar="DEG",
    help="Turn the input clockwise, seen from above: 90 takes a sun from -Z to +X.",
)
mirror_option = click.option(
    "--mirror", is_flag=True, help="Swap the input's left and right, before any turn."
)
flip_option = click.option(
    "--flip", is_flag=True, help="Turn an input that is upside down the right way up, first of all."
)


def sky_options(command: Command) -> Command:
    """Add the parameters `projection`, `rotate_deg`, `mirror` and `flip`, as in `read_sky`."""
    return projection_option(rotate_option(mirror_option(flip_option(command))))


def refuse_to_overwrite(source: str, out: str) -> None:
    # Unlike Path.exists, this is simply false for a name that is too long or out of reach.
    if os.path.exists(out) and os.path.exists(source) and Path(out).samefile(source):  # noqa: PTH110
        raise InputError(f"{out}: is the input, which would be lost. Give the output another name.")
