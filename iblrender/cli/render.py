"""iblrender render"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from iblrender.base.errors import InputError
from iblrender.base.text import counted
from iblrender.cli.each_sky import Tally, Written, folder_options, is_folder, notes_on, write_each
from iblrender.cli.render_options import material_option, render_options
from iblrender.cli.sky_options import sky_options
from iblrender.scene import find_scene, with_material

if TYPE_CHECKING:
    from iblrender.base.arrays import FloatArray

_FRAMES_PER_SECOND = 10


@dataclass(frozen=True)
class _Picture:
    radiance: "FloatArray"
    exposure_ev: float
    """At which white is nearly white under its sky."""
    how: str
    notes: tuple[str, ...]


@click.command("render")
@click.argument("source", metavar="SKY|FOLDER")
@click.option(
    "--scene",
    default="stage",
    metavar="NAME|FILE",
    help="Or an .xml scene, or an .obj or .ply mesh. Default: stage.",
)
@material_option
@click.option(
    "--out",
    required=True,
    metavar="FILE|FOLDER",
    help=".exr for radiance, .png for a picture. "
    "For a FOLDER of skies: a folder, or a .gif time-lapse.",
)
@click.option(
    "--exposure",
    type=click.FloatRange(-100, 100),
    metavar="EV",
    help="Of a PNG or GIF. Default: so that white is nearly white. "
    "Give the same for skies side by side.",
)
@click.option("--whole-sphere", is_flag=True, help="Light from below the horizon too.")
@sky_options
@render_options
@folder_options("png")
def command(
    source: str,
    scene: str,
    material: str | None,
    out: str,
    exposure: float | None,
    projection: str | None,
    rotate_deg: float,
    mirror: bool,
    flip: bool,
    file_format: str | None,
    workers: int | None,
    **options: Any,
) -> None:
    """Light a scene with a sky, or with each sky of a folder.

    A time-lapse takes the skies in the natural order of their names, and shows them all at one
    exposure: by default that of the brightest.
    """
    from iblrender.base.color import shown
    from iblrender.engines import render
    from iblrender.images import require_writable, write_image
    from iblrender.sky import read_sky
    from iblrender.sky.display import display_gain

    (scene,) = with_material([scene], material)

    def picture_of(file: Path) -> _Picture:
        sky = read_sky(file, projection, rotate_deg=rotate_deg, mirror=mirror, flip=flip)
        made = render(sky, scene, **options)
        how = f"{made.scene} by {made.engine} on {made.variant}"
        how += f", {made.noise:.1%} of noise" if made.engine == "path" else ""
        notes = notes_on(file, filter(None, [*sky.notes, made.untrusted])) + made.notes
        return _Picture(made.image, round(math.log2(display_gain(sky)), 2), how, notes)

    def write(file: Path, output: Path) -> Written:
        require_writable(output)
        picture = picture_of(file)
        if output.suffix.lower() != ".png":
            write_image(output, picture.radiance)
            return Written(f"{output}: {picture.how}", picture.notes)
        exposure_ev = picture.exposure_ev if exposure is None else exposure
        write_image(output, shown(picture.radiance, 2**exposure_ev))
        return Written(f"{output}: {picture.how}, exposure {exposure_ev:g} EV", picture.notes)

    is_time_lapse = Path(out).suffix.lower() == ".gif"
    if is_time_lapse and (file_format or not is_folder(source)):
        raise InputError(f"{out}: a time-lapse needs a folder of skies, and no --format.")
    variant = _prepare(scene, options) if is_folder(source) else None
    if is_time_lapse:
        _write_time_lapse(picture_of, Path(source), out, exposure, workers, variant)
    else:
        write_each(write, source, out, "Rendering", file_format, workers, variant)


def _prepare(scene: str, options: dict[str, Any]) -> str:
    """Refuse a bad scene, or trace a good one, once for all skies. Returns the variant."""
    from iblrender.engines import plan_scenes, warm_scenes
    from iblrender.settings import Settings

    scenes, settings = [find_scene(scene)], Settings(**options)
    variant, _ = plan_scenes(scenes, settings)
    warm_scenes(scenes, settings)
    return variant


def _write_time_lapse(
    picture_of: Callable[[Path], _Picture],
    folder: Path,
    out: str,
    exposure_ev: float | None,
    workers: int | None,
    variant: str | None,
) -> None:
    from iblrender.base.color import shown
    from iblrender.images import write_animation
    from iblrender.runs.each_file import map_files, skies_in

    files, failures = skies_in(folder)
    with Tally(failures) as tally:
        pictures = list(
            tally.successes(map_files(picture_of, files, "Rendering", workers, variant))
        )
        if not pictures:
            return
        if exposure_ev is None:
            exposure_ev = min(picture.exposure_ev for picture in pictures)
        frames = [shown(picture.radiance, 2**exposure_ev) for picture in pictures]
        write_animation(out, frames, _FRAMES_PER_SECOND)
        facts = counted(len(frames), "frame"), pictures[0].how, f"exposure {exposure_ev:g} EV"
        notes = dict.fromkeys(text for picture in pictures for text in picture.notes)
        Written(f"{out}: {', '.join(facts)}", tuple(notes)).show()
