"""Skies from and to files, and how a file tells its projection."""

import os
from pathlib import Path
from xml.etree import ElementTree

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.images import HDR_SUFFIXES, decode_image, write_image
from iblrender.sky import degrade
from iblrender.sky.cleaning import BelowHorizon
from iblrender.sky.cube_layouts import VERTICAL_CROSS, cell_counts, cross_from_envmap_cube
from iblrender.sky.guessing import guess_projection, is_cross
from iblrender.sky.mappings import cube
from iblrender.sky.model import Sky, require_sky
from iblrender.sky.projections import projection_named
from iblrender.sky.views import projection_of_view, turn_of_view_deg

PROJECTION_ATTRIBUTE = "iblrender:projection"
_ONLY_SKY_ATTRIBUTE = "iblrender:only_sky"  # a lower half that is a filler, and gives no light


def read_sky(
    path: str | os.PathLike[str],
    projection: str | None = None,
    *,
    rotate_deg: float = 0.0,
    mirror: bool = False,
    flip: bool = False,
) -> Sky:
    """Read a sky, flip it upside down, mirror it, then turn it clockwise as seen from above.

    Its projection is the first of: `projection`, the one in its header, the one in NAME.meta.xml
    beside it, and the one that its shape implies, unless its content rules that out.
    """
    return read_one_of_many(Path(path), projection, None, rotate_deg, mirror, flip)


def read_one_of_many(
    path: Path,
    projection: str | None,
    default: str | None,
    rotate_deg: float,
    mirror: bool,
    flip: bool,
) -> Sky:
    """As `read_sky`, with a `default` projection for the files that do not tell their own."""
    sky = _as_stored(path, projection, default, flip)
    if mirror:
        sky = degrade.mirror(sky)
    return degrade.rotate(sky, rotate_deg)


def write_sky(path: str | os.PathLike[str], sky: Sky) -> tuple[str, ...]:
    """Write a sky as .exr, .hdr, .pfm, .tif or .npy. Returns notes on reading it again.

    Only .exr records the projection. The file appears whole or not at all, and replaces any of
    that name. Missing folders are made.
    """
    path = Path(path)
    require_sky(sky)
    if path.suffix.lower() not in HDR_SUFFIXES:
        raise InputError(f"{path}: a sky needs an HDR format. Use {', '.join(HDR_SUFFIXES)}.")
    notes: tuple[str, ...] = ()
    told = sky.projection if path.suffix.lower() == ".exr" else _from_sidecar(path)
    if (told or guess_projection(sky.radiance).projection) != sky.projection:
        notes = (f"only .exr records the projection: read it with --projection {sky.projection}",)
    only_sky = {_ONLY_SKY_ATTRIBUTE: "yes"} if sky.below_horizon.fault() else {}
    write_image(path, sky.radiance, {PROJECTION_ATTRIBUTE: sky.projection} | only_sky)
    return notes


def _as_stored(path: Path, named: str | None, default: str | None, flip: bool) -> Sky:
    image = decode_image(path)
    pixels, notes = image.pixels, image.notes
    recorded = image.metadata.get(PROJECTION_ATTRIBUTE)
    if image.is_envmap_cube and cell_counts(*pixels.shape[:2]) == (6, 1):
        recorded = "cube"
        if named in (None, "cube"):
            pixels = cross_from_envmap_cube(pixels)
    if named and recorded and named != recorded:
        notes += (f"read as {named}, as asked, though its header says {recorded}",)
    # Before the sky is judged, since its black or NaN half may be on top.
    pixels = _upside_down(pixels, named or recorded) if flip else pixels

    if image.view:
        projection = projection_of_view(
            path, image.view, named or _if_it_fits(default, pixels, path)
        )
    else:
        projection = named or _unnamed_projection(path, pixels, recorded, default)
    turn_deg = turn_of_view_deg(image.view) if image.view else 0
    if turn_deg:
        notes += (f"turned by {turn_deg:.4g}°, as the -vu of its VIEW= line is not north",)
    below = BelowHorizon(absent=_ONLY_SKY_ATTRIBUTE in image.metadata)
    return degrade.rotate(Sky(pixels, projection, str(path), notes, below, copy=False), turn_deg)


def _upside_down(pixels: FloatArray, projection: str | None) -> FloatArray:
    """With its rows reversed. A vertical cross that stands upright stays so."""
    may_be_cross = projection in (None, "cube") and cell_counts(*pixels.shape[:2]) == VERTICAL_CROSS
    return (
        cube.upside_down(pixels) if may_be_cross and is_cross(pixels) else pixels[..., ::-1, :, :]
    )


def _unnamed_projection(
    path: Path, pixels: FloatArray, recorded: str | None, default: str | None
) -> str:
    told = recorded or _from_sidecar(path)
    if not told:
        guess = guess_projection(pixels)
        told = guess.projection or default
        if not told:
            raise InputError(f"{path}: {guess.refusal}")
    if default != told and _if_it_fits(default, pixels, path):
        raise InputError(
            f"{path}: looks like {told}, but --projection says {default}. Say which side is which, "
            f"as in --projection reference={told} --projection LABEL={default}."
        )
    return told


def _if_it_fits(projection: str | None, pixels: FloatArray, path: Path) -> str | None:
    if projection is None or pixels.ndim == 4:
        return None
    layout = projection_named(projection, str(path))
    return projection if layout.cylindrical or layout.has_aspect(*pixels.shape[:2]) else None


def _from_sidecar(path: Path) -> str | None:
    """The format that skylibs and the Laval sky database keep in <data format="..."/>."""
    sidecar = path.with_suffix(".meta.xml")
    if not sidecar.exists():
        return None
    try:
        data = ElementTree.parse(sidecar).find("{*}data[@format]")
    except (ElementTree.ParseError, OSError, ValueError, LookupError) as error:
        raise InputError(
            f"{sidecar}: cannot be read as XML ({error}). Repair it, or give --projection."
        ) from error
    if data is None:
        return None
    return projection_named(data.attrib["format"].strip().lower(), str(sidecar)).name
