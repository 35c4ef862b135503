"""Skies from and to files, and how a file tells its projection."""

import os
from pathlib import Path
from xml.etree import ElementTree

from iblrender.base.errors import InputError
from iblrender.images import HDR_SUFFIXES, decode_image, write_image
from iblrender.sky import degrade
from iblrender.sky.grid import grid_of
from iblrender.sky.model import Sky
from iblrender.sky.projections import PROJECTIONS, projection_named, projections_shaped

PROJECTION_ATTRIBUTE = "iblrender:projection"


def read_sky(
    path: str | os.PathLike[str],
    projection: str | None = None,
    *,
    rotate_deg: float = 0.0,
    mirror: bool = False,
    flip: bool = False,
) -> Sky:
    """Read a sky, flip it upside down, mirror it, then turn it clockwise as seen from above.

    Its projection is the first of: `projection`, the one that iblrender recorded in an EXR,
    the one in NAME.meta.xml beside it, and the one that its shape implies.
    """
    return read_one_of_many(Path(path), projection, None, rotate_deg, mirror, flip)


def read_one_of_many(
    path: Path,
    projection: str | None,
    default: str | None,
    rotate_deg: float,
    mirror: bool,
    flip: bool = False,
) -> Sky:
    """As `read_sky`, with a `default` projection for the files that do not tell their own."""
    sky = _as_stored(path, projection, default, flip)
    if mirror:
        sky = degrade.mirror(sky)
    return degrade.rotate(sky, rotate_deg)


def write_sky(path: str | os.PathLike[str], sky: Sky) -> tuple[str, ...]:
    """Write a sky in an HDR format. Returns notes on reading it again."""
    path = Path(path)
    if path.suffix.lower() not in HDR_SUFFIXES:
        raise InputError(f"{path}: a sky needs an HDR format. Use {', '.join(HDR_SUFFIXES)}.")
    notes: tuple[str, ...] = ()
    told = sky.projection if path.suffix.lower() == ".exr" else _from_sidecar(path)
    if (told or _from_shape(*sky.grid.shape)) != sky.projection:
        notes = (f"only .exr records the projection: read it with --projection {sky.projection}",)
    write_image(path, sky.radiance, {PROJECTION_ATTRIBUTE: sky.projection})
    return notes


def _as_stored(path: Path, projection: str | None, default: str | None, flip: bool) -> Sky:
    image = decode_image(path)
    height, width = image.pixels.shape[:2]
    notes = image.notes
    recorded = image.metadata.get(PROJECTION_ATTRIBUTE)
    if projection and recorded and projection != recorded:
        notes += (f"read as {projection}, as asked, though its header says {recorded}",)
    if not projection:
        projection = recorded or _from_sidecar(path) or _from_shape(height, width) or default
        if default and default != projection:
            _refuse_if_either_fits(path, default, str(projection), (height, width))
    if projection is None:
        choices = [
            name
            for name, layout in PROJECTIONS.items()
            if layout.cylindrical or layout.has_aspect(height, width)
        ]
        raise InputError(
            f"{path}: its shape, {height}×{width}, does not tell the projection. "
            f"Give --projection (projection= in Python), one of: {', '.join(choices)}."
        )
    # Before the sky is judged: its black or NaN half may be on top.
    layout = grid_of(projection, height, width, str(path)).projection
    pixels = layout.upside_down(image.pixels) if flip else image.pixels
    return Sky(pixels, projection, str(path), notes, copy=False)


def _refuse_if_either_fits(path: Path, default: str, told: str, shape: tuple[int, int]) -> None:
    layout = projection_named(default, str(path))
    if layout.cylindrical or layout.has_aspect(*shape):
        raise InputError(
            f"{path}: looks like {told}, but --projection says {default}. Say which side is which, "
            f"as in --projection reference={told} --projection LABEL={default}."
        )


def _from_shape(height: int, width: int) -> str | None:
    fitting = projections_shaped(height, width)
    return fitting[0] if len(fitting) == 1 else None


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
