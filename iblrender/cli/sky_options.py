"""Reading and writing a sky's file, for every verb that does."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from iblrender.base.errors import InputError
from iblrender.cli.feedback import print_notes, say

if TYPE_CHECKING:
    from iblrender.sky import Sky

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
    help="Turn the input clockwise, seen from above: 90 takes a sun from −Z to +X.",
)
mirror_option = click.option(
    "--mirror", is_flag=True, help="Swap the input's left and right, before any turn."
)


def sky_options(command: Command) -> Command:
    """Add the parameters `projection`, `rotate_deg` and `mirror`, named as in `read_sky`."""
    return projection_option(rotate_option(mirror_option(command)))


def refuse_to_overwrite(source: str, out: str) -> None:
    # Unlike Path.exists, this is simply false for a name that is too long or out of reach.
    if os.path.exists(out) and Path(out).samefile(source):  # noqa: PTH110
        raise InputError(f"{out}: is the input, which would be lost. Give the output another name.")


def save_sky(out: str, sky: "Sky") -> None:
    from iblrender.sky.reading import write_sky

    print_notes(out, write_sky(out, sky))
    size = f"{sky.grid.height}×{sky.grid.width}"
    say(f"{out}: {sky.projection}, {size}, Integrated Illumination {sky.illumination:.5g}")
