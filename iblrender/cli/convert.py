"""iblrender convert"""

from pathlib import Path

import click

from iblrender.cli.each_sky import Written, folder_options, notes_on, save_sky, write_each
from iblrender.cli.sky_options import as_projection, sky_options


@click.command("convert")
@click.argument("source", metavar="SKY|FOLDER")
@click.argument("out")
@click.option("--to", type=as_projection, metavar="NAME", help="OUT's projection. Default: SKY's.")
@click.option(
    "--height",
    type=click.IntRange(min=1),
    metavar="N",
    help="OUT's height. Default: about as many texels of sky as in SKY.",
)
@sky_options
@folder_options()
def command(
    source: str,
    out: str,
    to: str | None,
    height: int | None,
    projection: str | None,
    rotate_deg: float,
    mirror: bool,
    flip: bool,
    file_format: str | None,
    workers: int | None,
) -> None:
    """Reproject or resize a sky, keeping its flux.

    OUT's suffix chooses the format: .exr, .hdr, .pfm, .tif or .npy. Only .exr records the
    projection. For a FOLDER, OUT is a folder that gets the same tree.
    """
    from iblrender.sky.reading import read_sky
    from iblrender.sky.resample import matching_height, resample

    def convert(file: Path, output: Path) -> Written:
        sky = read_sky(file, projection, rotate_deg=rotate_deg, mirror=mirror, flip=flip)
        if to or height:
            target = to or sky.projection
            sky = resample(sky, target, height or matching_height(sky, target))
        return save_sky(output, sky, notes_on(file, sky.notes))

    write_each(convert, source, out, "Converting", file_format, workers)
