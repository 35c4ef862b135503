"""iblrender inspect"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from iblrender.base.errors import InputError
from iblrender.cli.each_sky import Tally, is_folder, workers_option
from iblrender.cli.feedback import say
from iblrender.cli.sky_options import sky_options

if TYPE_CHECKING:
    from iblrender.sky.inspection import Inspection


@click.command("inspect")
@click.argument("skies", metavar="SKY|FOLDER...", nargs=-1, required=True)
@sky_options
@workers_option
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, one object per sky.")
def command(
    skies: tuple[str, ...],
    projection: str | None,
    rotate_deg: float,
    mirror: bool,
    flip: bool,
    workers: int | None,
    as_json: bool,
) -> None:
    """Show a sky's light, sun and signs of trouble.

    Every figure is for what lies above the horizon. A file that cannot be read is named on
    stderr, the others are still shown, and the exit code is 2.
    """
    from iblrender.runs.each_file import Failure, images_in, map_files
    from iblrender.sky import read_sky
    from iblrender.sky.inspection import inspect_sky

    def inspect(file: Path) -> "Inspection":
        sky = read_sky(file, projection, rotate_deg=rotate_deg, mirror=mirror, flip=flip)
        return inspect_sky(sky)

    files, failures = [], []
    for path in skies:
        try:
            files += images_in(Path(path)) if is_folder(path) else [Path(path)]
        except InputError as error:
            failures.append(Failure(str(error)))
    with Tally(failures) as tally:
        reports = tally.successes(map_files(inspect, files, "Inspecting", workers))
        if as_json:
            click.echo(json.dumps([asdict(report) for report in reports], indent=2))
        else:
            for number, report in enumerate(reports):
                for line in [""] * bool(number) + _describe(report):
                    say(line)


def _describe(report: "Inspection") -> list[str]:
    rgb = ", ".join(f"{value:.4g}" for value in report.irradiance_rgb)
    ev = f"undefined: {report.undefined['ev']}" if report.ev is None else f"{report.ev:.2f}"
    rows = [
        ("Size", f"{report.height}×{report.width} (height × width)"),
        ("Projection", report.projection),
        ("EV", ev),
        ("Integrated Illumination", f"{report.illumination:.5g}"),
        ("Irradiance of the ground", f"{report.irradiance:.5g} (RGB {rgb})"),
    ]
    if report.sun_direction is None:
        rows.append(("Sun", f"none: {report.undefined['sun']}"))
    else:
        xyz = ", ".join(f"{value:z.3f}" for value in report.sun_direction)
        angles = f"elevation {report.sun_elevation_deg:.1f}°, azimuth {report.sun_azimuth_deg:.1f}°"
        rows.append(("Sun", f"{angles} (xyz {xyz})"))
        rows.append(("Sun's share", f"{report.brightest_cap_share:.1%} of the illumination"))
    rows += [("Note", text) for text in report.notes]
    return [report.name, *(f"  {label:<26}{value}" for label, value in rows)]
