"""iblrender render"""

import math
from pathlib import Path
from typing import Any

import click

from iblrender.cli.feedback import note, print_notes, say
from iblrender.cli.render_options import render_options
from iblrender.cli.sky_options import refuse_to_overwrite, sky_options


@click.command("render")
@click.argument("source", metavar="SKY")
@click.option("--scene", default="stage", metavar="NAME|FILE.xml", help="Default: stage.")
@click.option("--out", required=True, metavar="FILE", help=".exr for radiance, .png for a picture.")
@click.option(
    "--exposure",
    type=click.FloatRange(-100, 100),
    metavar="EV",
    help="Of a PNG. Default: so that white is nearly white. Give the same for skies side by side.",
)
@click.option("--whole-sphere", is_flag=True, help="Light from below the horizon too.")
@sky_options
@render_options
def command(
    source: str,
    scene: str,
    out: str,
    exposure: float | None,
    projection: str | None,
    rotate_deg: float,
    mirror: bool,
    **options: Any,
) -> None:
    """Light one scene with one sky."""
    from iblrender.base.color import shown
    from iblrender.engines import render
    from iblrender.images import require_writable, write_image
    from iblrender.sky import read_sky
    from iblrender.sky.display import display_gain

    require_writable(Path(out))
    sky = read_sky(source, projection, rotate_deg=rotate_deg, mirror=mirror)
    refuse_to_overwrite(source, out)
    print_notes(source, sky.notes)
    picture = render(sky, scene, **options)
    for text in (*picture.notes, *filter(None, [picture.untrusted])):
        note(text)

    facts = [f"{picture.scene} by {picture.engine} on {picture.variant}"]
    if picture.engine == "path":
        facts.append(f"{picture.noise:.1%} of noise")
    if Path(out).suffix.lower() == ".png":
        exposure = round(math.log2(display_gain(sky)), 2) if exposure is None else exposure
        facts.append(f"exposure {exposure:g} EV")
        write_image(out, shown(picture.image, 2**exposure))
    else:
        write_image(out, picture.image)
    say(f"{out}: {', '.join(facts)}")
