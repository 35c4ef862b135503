"""How a sky, and what it lights, is shown."""

from functools import lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.base.color import luminance
from iblrender.sky.grid import grid_of
from iblrender.sky.model import Sky
from iblrender.sky.projections import dome_directions
from iblrender.sky.resample import dome_of_size, resample


def display_gain(sky: Sky) -> float:
    """The exposure at which a white surface, level or facing a low sun, is nearly white."""
    irradiance = max(float(luminance(sky.irradiance_rgb)), 0.45 * sky.illumination)
    return 0.9 * np.pi / irradiance


def thumbnail(sky: Sky, size: int) -> FloatArray:
    """A fisheye, (size, size, 3), as a `skyangular` file holds it: seen from below, +Z on top."""
    # Each pixel is the mean of the texels of a finer dome that fall in it. Unlike `resample`, that
    # needs no plan, which would take as long as the rest of a comparison.
    dome = dome_of_size(sky, size)
    pixel, weight = _fisheye_pixels(*dome.grid.shape, size)
    sums = [np.bincount(pixel, channel, size**2) for channel in dome.scored_texels.T]
    return np.asarray(np.stack(sums, axis=1) * weight, np.float32).reshape(size, size, 3)


@lru_cache(maxsize=2)
def _fisheye_pixels(rows: int, columns: int, size: int) -> tuple[IntArray, FloatArray]:
    """The pixel that each texel of a dome falls in; and 1 / the texels in each pixel, (N, 1)."""
    v, u = (np.indices((rows, columns)).reshape(2, -1) + 0.5) / np.array([[rows], [columns]])
    pixel = grid_of("skyangular", size).index_at(dome_directions(u, v))
    return pixel, 1 / np.maximum(np.bincount(pixel, minlength=size**2), 1)[:, None]


def panorama(sky: Sky, size: int) -> FloatArray:
    """All of a map as a latlong picture, (size, 2 size, 3)."""
    return resample(sky, "latlong", size).radiance
