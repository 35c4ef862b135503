"""iblrender sky"""

from typing import Any

import click

from iblrender.base.errors import InputError
from iblrender.cli.feedback import note, print_notes
from iblrender.cli.sky_options import (
    as_projection,
    projection_option,
    refuse_to_overwrite,
    save_sky,
)

_ACCEPTED = {
    "hosek": {"elevation_deg", "azimuth_deg", "turbidity"},
    "cie": {"elevation_deg", "azimuth_deg", "sky_type", "sun_share"},
}


@click.command("sky")
@click.argument("out")
@click.option(
    "--model",
    type=click.Choice(list(_ACCEPTED), case_sensitive=False),
    default="hosek",
    help="Hošek-Wilkie (the default), or a CIE standard general sky.",
)
@click.option(
    "--elevation", "elevation_deg", type=float, metavar="DEG", help="Of the sun. Default: 45."
)
@click.option(
    "--azimuth", "azimuth_deg", type=float, metavar="DEG", help="Clockwise from −Z. Default: 0."
)
@click.option("--turbidity", type=float, metavar="T", help="hosek: 1 (clear) to 10. Default: 3.")
@click.option(
    "--type", "sky_type", type=int, metavar="N", help="cie: 1 (overcast) to 15. Default: 12."
)
@click.option(
    "--sun-share",
    type=float,
    metavar="S",
    help="cie: add a sun with this share of the light. The standard has none.",
)
@click.option("--fit", metavar="SKY", help="Match this sky's sun and illumination.")
@projection_option
@click.option(
    "--to",
    type=as_projection,
    default="skylatlong",
    metavar="NAME",
    help="OUT's projection. Default: skylatlong.",
)
@click.option(
    "--height",
    type=click.IntRange(min=1),
    metavar="N",
    help="OUT's height. Default: as fine as a 1k panorama.",
)
@click.pass_context
def command(
    ctx: click.Context,
    /,
    out: str,
    model: str,
    fit: str | None,
    projection: str | None,
    to: str,
    height: int | None,
    **options: Any,
) -> None:
    """Make a parametric sky. Its sun keeps its flux at any size."""
    from iblrender import parametric
    from iblrender.sky import read_sky
    from iblrender.sky.grid import grid_of
    from iblrender.sky.resample import matching_height, resample

    given = {name: value for name, value in options.items() if value is not None}
    accepted = _ACCEPTED[model] & {"turbidity", "sky_type"} if fit else _ACCEPTED[model]
    for option in ctx.command.params:
        if option.name in given.keys() - accepted:
            raise InputError(
                f"{option.opts[0]}: has no meaning with --model {model}{' --fit' * bool(fit)}."
            )

    rows = parametric.DEFAULT_HEIGHT
    if height:
        grid = grid_of(to, height, name=out)
        # Other projections are resampled from a finer map.
        rows = max(1, round(grid.texels_per_quadrant * (1 if grid.projection.cylindrical else 2)))
    if fit:
        capture = read_sky(fit, projection)
        refuse_to_overwrite(fit, out)
        print_notes(fit, capture.notes)
        sky = parametric.fit_sky(
            capture, model, parameter=next(iter(given.values()), None), height=rows
        )
        note(f"Fitted: {sky.name}")
    else:
        sky = (parametric.hosek_sky if model == "hosek" else parametric.cie_sky)(
            **given, height=rows
        )
    save_sky(out, resample(sky, to, height or matching_height(sky, to)))
