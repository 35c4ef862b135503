"""iblrender convert"""

import click

from iblrender.cli.feedback import print_notes
from iblrender.cli.sky_options import as_projection, refuse_to_overwrite, save_sky, sky_options


@click.command("convert")
@click.argument("source", metavar="SKY")
@click.argument("out")
@click.option("--to", type=as_projection, metavar="NAME", help="OUT's projection. Default: SKY's.")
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
    from iblrender.sky.reading import read_sky
    from iblrender.sky.resample import matching_height, resample

    sky = read_sky(source, projection, rotate_deg=rotate_deg, mirror=mirror)
    refuse_to_overwrite(source, out)
    print_notes(source, sky.notes)
    if to or height:
        to = to or sky.projection
        sky = resample(sky, to, height or matching_height(sky, to))
    save_sky(out, sky)
