"""Options that say how to render, for every verb that does."""

import click

from iblrender.cli.sky_options import Command
from iblrender.scene import MATERIALS
from iblrender.settings import DEFAULT_SPP, ENGINES, VARIANTS

variant_option = click.option(
    "--variant",
    type=click.Choice(VARIANTS, case_sensitive=False),
    default="auto",
    help="Default: LLVM, else CUDA, else scalar.",
)
resolution_option = click.option(
    "--resolution", type=int, metavar="N", help="Pixels on a render's longer side."
)
material_option = click.option(
    "--material",
    type=click.Choice(MATERIALS, case_sensitive=False),
    help=f"Of a scene that is an .obj or .ply mesh. Default: {MATERIALS[0]}.",
)
_OPTIONS = (
    click.option(
        "--engine",
        type=click.Choice(ENGINES, case_sensitive=False),
        help="Default: relight wherever it can serve.",
    ),
    variant_option,
    resolution_option,
    click.option("--seed", type=int, default=0, metavar="N", help="Default: 0."),
    click.option(
        "--spp",
        type=int,
        default=DEFAULT_SPP,
        metavar="N",
        help=f"Samples per pixel of the path engine. Default: {DEFAULT_SPP}.",
    ),
)


def render_options(command: Command) -> Command:
    """Add the parameters that are keywords of `render`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
