"""Change a sky's grid, keeping its flux."""

import math

from iblrender.sky.grid import grid_of
from iblrender.sky.model import Sky, require_sky
from iblrender.sky.projections import projection_named
from iblrender.sky.transport import transport


def resample(sky: Sky, projection: str, height: int, width: int | None = None) -> Sky:
    """The sky on another grid. `width` defaults to the projection's own aspect.

    A hemisphere drops what lies below the horizon; from a hemisphere, that part is black.
    """
    require_sky(sky)
    target = grid_of(projection, height, width, sky.name)
    if target == sky.grid:
        return sky
    return sky.with_radiance(transport(sky.radiance, sky.grid, target), projection)


def dome_of_size(sky: Sky, rows: int, columns: int | None = None) -> Sky:
    """As a skylatlong map, by way of the dome that lights scenes where that spares work."""
    target = grid_of("skylatlong", rows, columns, sky.name)
    dome = grid_of("skylatlong", *sky.dome.shape[:2])
    nested = dome.height % target.height == dome.width % target.width == 0
    if sky.grid.projection.cylindrical and (target == sky.grid or not nested):
        return resample(sky, "skylatlong", rows, columns)
    return sky.with_radiance(transport(sky.dome, dome, target), "skylatlong")


def matching_height(sky: Sky, projection: str) -> int:
    """The height at which `projection` has about as many texels above the horizon as the sky."""
    if projection == sky.projection:
        return sky.grid.height
    layout = projection_named(projection, sky.name)
    texels = sky.grid.projection.sky_share * sky.grid.height * sky.grid.width
    height = math.sqrt(texels / layout.sky_share * layout.aspect[0] / layout.aspect[1])
    # At multiples of this, the horizon falls between two rows.
    step = 1 if layout.hemisphere else 2 * layout.aspect[0]
    return step * max(1, round(height / step))
