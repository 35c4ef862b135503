"""iblrender degrade"""

from pathlib import Path

import click

from iblrender.cli.each_sky import Written, folder_options, notes_on, save_sky, write_each
from iblrender.cli.sky_options import projection_option


@click.command("degrade")
@click.argument("source", metavar="SKY|FOLDER")
@click.argument("out")
@projection_option
@click.option("--sun-gain", type=float, metavar="G", help="Multiply the sun.")
@click.option(
    "--sun-size", type=float, metavar="DEG", help="Spread it to a disc this wide, keeping its flux."
)
@click.option("--sun-shift", type=float, metavar="DEG", help="Move it through this arc.")
@click.option("--flip", is_flag=True, help="Turn it upside down.")
@click.option("--mirror", is_flag=True, help="Swap left and right.")
@click.option("--rotate", type=float, metavar="DEG", help="Turn clockwise, seen from above.")
@click.option("--exposure", type=float, metavar="EV", help="Multiply by 2^EV.")
@click.option("--cast", type=(float, float, float), metavar="R G B", help="Multiply each channel.")
@click.option("--bgr", is_flag=True, help="Swap red and blue.")
@click.option("--height", type=int, metavar="N", help="Reduce to N rows, keeping the flux.")
@click.option("--clip", type=float, metavar="Y", help="Cap the luminance.")
@click.option("--gamma", type=float, metavar="G", help="Raise to the power 1/G.")
@folder_options()
def command(
    source: str,
    out: str,
    projection: str | None,
    sun_gain: float | None,
    sun_size: float | None,
    sun_shift: float | None,
    flip: bool,
    mirror: bool,
    rotate: float | None,
    exposure: float | None,
    cast: tuple[float, float, float] | None,
    bgr: bool,
    height: int | None,
    clip: float | None,
    gamma: float | None,
    file_format: str | None,
    workers: int | None,
) -> None:
    """Spoil a sky in a known way. Faults are applied in the order listed here.

    For a FOLDER, OUT is a folder that gets the same tree.
    """
    from iblrender.sky import degrade, read_sky

    def spoil(file: Path, output: Path) -> Written:
        sky = original = read_sky(file, projection)
        notes = notes_on(file, sky.notes)
        if (sun_gain, sun_size, sun_shift) != (None, None, None):
            gain = 1.0 if sun_gain is None else sun_gain
            sky = degrade.change_sun(
                sky, gain=gain, diameter_deg=sun_size, shift_deg=sun_shift or 0.0
            )
        sky = degrade.flip(sky) if flip else sky
        sky = degrade.mirror(sky) if mirror else sky
        sky = sky if rotate is None else degrade.rotate(sky, rotate)
        sky = sky if exposure is None else degrade.expose(sky, exposure)
        sky = sky if cast is None else degrade.colour_cast(sky, cast)
        sky = degrade.swap_red_and_blue(sky) if bgr else sky
        sky = sky if height is None else degrade.coarsen(sky, height)
        sky = sky if clip is None else degrade.clip(sky, clip)
        sky = sky if gamma is None else degrade.gamma_encode(sky, gamma)
        if sky is original:
            notes += notes_on(output, ["no fault was named, so this is a plain copy"])
        return save_sky(output, sky, notes)

    write_each(spoil, source, out, "Degrading", file_format, workers)
