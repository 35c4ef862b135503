"""How a sky, and what it lights, is shown."""

from functools import lru_cache
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray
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
    pixels: FloatArray = _fisheye_means(*dome.grid.shape, size) @ dome.scored_texels
    return pixels.reshape(size, size, 3)


@lru_cache(maxsize=2)
def _fisheye_means(rows: int, columns: int, size: int) -> Any:
    """The sparse matrix from a dome's texels to the pixels that they fall in."""
    from scipy.sparse import csr_array

    v, u = (np.indices((rows, columns)).reshape(2, -1) + 0.5) / np.array([[rows], [columns]])
    pixel = grid_of("skyangular", size).index_at(dome_directions(u, v))
    shares = (1 / np.bincount(pixel)[pixel]).astype(np.float32)
    return csr_array((shares, (pixel, np.arange(len(pixel)))), shape=(size**2, len(pixel)))


def panorama(sky: Sky, size: int) -> FloatArray:
    """All of a map as a latlong picture, (size, 2 size, 3)."""
    return resample(sky, "latlong", size).radiance
