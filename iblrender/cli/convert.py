"""iblrender convert"""

import os
from pathlib import Path

import click

from iblrender.cli.sky_options import PROJECTION, print_notes, sky_options
from iblrender.errors import InputError


@click.command("convert")
@click.argument("source", metavar="SKY")
@click.argument("out")
@click.option("--to", type=PROJECTION, metavar="NAME", help="OUT's projection. Default: SKY's.")
@click.option(
    "--height",
    type=click.IntRange(min=1),
    metavar="N",
    help="OUT's height. Default: about as many texels of sky as in SKY.",
)
@sky_options
def command(
    source: str,
    out: str,
    to: str | None,
    height: int | None,
    projection: str | None,
    rotate_deg: float,
    mirror: bool,
) -> None:
    """Reproject or resize a sky, keeping its flux.

    OUT's suffix chooses the format: .exr, .hdr, .pfm, .tif or .npy. Only .exr records the
    projection.
    """
    from iblrender.sky.reading import read_sky, write_sky
    from iblrender.sky.resample import matching_height, resample

    sky = read_sky(source, projection, rotate_deg=rotate_deg, mirror=mirror)
    # Unlike Path.exists, this is simply false for a name that is too long or out of reach.
    if os.path.exists(out) and Path(out).samefile(source):  # noqa: PTH110
        raise InputError(f"{out}: is the input, which would be lost. Give OUT another name.")
    print_notes(source, sky.notes)
    if to or height:
        to = to or sky.projection
        sky = resample(sky, to, height or matching_height(sky, to))
    print_notes(out, write_sky(out, sky))
    size = f"{sky.grid.height}×{sky.grid.width}"
    click.echo(f"{out}: {sky.projection}, {size}, Integrated Illumination {sky.illumination:.5g}")
