"""iblrender sky"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from iblrender.base.errors import InputError
from iblrender.cli.each_sky import Written, folder_options, notes_on, save_sky, write_each
from iblrender.cli.sky_options import as_projection, projection_option

if TYPE_CHECKING:
    from iblrender.sky import Sky

_ACCEPTED = {
    "hosek": {"elevation_deg", "azimuth_deg", "turbidity"},
    "cie": {"elevation_deg", "azimuth_deg", "sky_type", "sun_share"},
}


@click.command("sky")
@click.argument("out")
@click.option(
    "--model",
    type=click.Choice(list(_ACCEPTED), case_sensitive=False),
    help="Hosek-Wilkie, or a CIE standard general sky. "
    "Default: hosek; with --fit, whichever lights more like the capture.",
)
@click.option(
    "--elevation", "elevation_deg", type=float, metavar="DEG", help="Of the sun. Default: 45."
)
@click.option(
    "--azimuth", "azimuth_deg", type=float, metavar="DEG", help="Clockwise from -Z. Default: 0."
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
@click.option(
    "--fit",
    metavar="SKY|FOLDER",
    help="Match this sky's sun and illumination. For a FOLDER, OUT is a folder with the same tree.",
)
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
@folder_options()
@click.pass_context
def command(
    ctx: click.Context,
    /,
    out: str,
    model: str | None,
    fit: str | None,
    projection: str | None,
    to: str,
    height: int | None,
    file_format: str | None,
    workers: int | None,
    **options: Any,
) -> None:
    """Make a parametric sky. Its sun keeps its flux at any size."""
    from iblrender import parametric
    from iblrender.sky import read_sky
    from iblrender.sky.grid import grid_of
    from iblrender.sky.resample import matching_height, resample

    given = {name: value for name, value in options.items() if value is not None}
    if given or not fit:
        model = model or ("cie" if fit and "sky_type" in given else "hosek")
    accepted = _ACCEPTED[model] if model else set()
    accepted = accepted & {"turbidity", "sky_type"} if fit else accepted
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

    def as_asked(sky: "Sky") -> "Sky":
        return resample(sky, to, height or matching_height(sky, to))

    def fit_to(file: Path, output: Path) -> Written:
        capture = read_sky(file, projection)
        parameter = next(iter(given.values()), None)
        sky = parametric.fit_sky(capture, model, parameter=parameter, height=rows)
        notes = notes_on(file, [*capture.notes, f"fitted by {sky.name}"])
        return save_sky(output, as_asked(sky), notes)

    if fit:
        write_each(fit_to, fit, out, "Fitting", file_format, workers)
    elif file_format:
        raise InputError(f"--format: is for --fit FOLDER. The suffix of {out} chooses its format.")
    else:
        make = parametric.hosek_sky if model == "hosek" else parametric.cie_sky
        save_sky(Path(out), as_asked(make(**given, height=rows))).show()
