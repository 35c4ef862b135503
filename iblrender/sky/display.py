"""How a sky, and what it lights, is shown."""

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
    """A fisheye that lies like the scenes, with -Z at the top, so shadows point away from suns."""
    # Each pixel is the mean of the texels of a finer dome that fall in it. Unlike `resample`, that
    # needs no plan, which would take as long as the rest of a comparison.
    dome = dome_of_size(sky, size)
    v, u = (np.indices(dome.grid.shape).reshape(2, -1) + 0.5) / np.array(dome.grid.shape)[:, None]
    pixel = grid_of("skyangular", size).index_at(dome_directions(u, v))
    sums = [np.bincount(pixel, channel, size**2) for channel in dome.scored_texels.T]
    means = np.stack(sums, axis=1) / np.maximum(np.bincount(pixel, minlength=size**2), 1)[:, None]
    return means.reshape(size, size, 3)[::-1].astype(np.float32)


def panorama(sky: Sky, size: int) -> FloatArray:
    """All of a map as a latlong picture, (size, 2 size, 3)."""
    return resample(sky, "latlong", size).radiance
