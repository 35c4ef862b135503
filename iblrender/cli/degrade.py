"""iblrender degrade"""

import click

from iblrender.cli.feedback import print_notes
from iblrender.cli.sky_options import projection_option, refuse_to_overwrite, save_sky


@click.command("degrade")
@click.argument("source", metavar="SKY")
@click.argument("out")
@projection_option
@click.option("--sun-gain", type=float, metavar="G", help="Multiply the sun.")
@click.option(
    "--sun-size", type=float, metavar="DEG", help="Spread it to a disc this wide, keeping its flux."
)
@click.option("--sun-shift", type=float, metavar="DEG", help="Move it through this arc.")
@click.option("--mirror", is_flag=True, help="Swap left and right.")
@click.option("--rotate", type=float, metavar="DEG", help="Turn clockwise, seen from above.")
@click.option("--exposure", type=float, metavar="EV", help="Multiply by 2^EV.")
@click.option("--cast", type=(float, float, float), metavar="R G B", help="Multiply each channel.")
@click.option("--bgr", is_flag=True, help="Swap red and blue.")
@click.option("--height", type=int, metavar="N", help="Reduce to N rows, keeping the flux.")
@click.option("--clip", type=float, metavar="Y", help="Cap the luminance.")
@click.option("--gamma", type=float, metavar="G", help="Raise to the power 1/G.")
def command(
    source: str,
    out: str,
    projection: str | None,
    sun_gain: float | None,
    sun_size: float | None,
    sun_shift: float | None,
    mirror: bool,
    rotate: float | None,
    exposure: float | None,
    cast: tuple[float, float, float] | None,
    bgr: bool,
    height: int | None,
    clip: float | None,
    gamma: float | None,
) -> None:
    """Spoil a sky in a known way. Faults are applied in the order listed here."""
    from iblrender.sky import degrade, read_sky

    sky = original = read_sky(source, projection)
    refuse_to_overwrite(source, out)
    print_notes(source, sky.notes)
    if (sun_gain, sun_size, sun_shift) != (None, None, None):
        gain = 1.0 if sun_gain is None else sun_gain
        sky = degrade.change_sun(sky, gain=gain, diameter_deg=sun_size, shift_deg=sun_shift or 0.0)
    sky = degrade.mirror(sky) if mirror else sky
    sky = sky if rotate is None else degrade.rotate(sky, rotate)
    sky = sky if exposure is None else degrade.expose(sky, exposure)
    sky = sky if cast is None else degrade.colour_cast(sky, cast)
    sky = degrade.swap_red_and_blue(sky) if bgr else sky
    sky = sky if height is None else degrade.coarsen(sky, height)
    sky = sky if clip is None else degrade.clip(sky, clip)
    sky = sky if gamma is None else degrade.gamma_encode(sky, gamma)
    if sky is original:
        print_notes(out, ["no fault was named, so this is a plain copy"])
    save_sky(out, sky)
