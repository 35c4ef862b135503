"""How a sky, and what it lights, is shown."""

import numpy as np

from iblrender.arrays import FloatArray
from iblrender.color import luminance
from iblrender.sky.model import Sky
from iblrender.sky.resample import resample


def display_gain(sky: Sky) -> float:
    """The exposure at which a white surface, level or facing a low sun, is nearly white."""
    irradiance = max(float(luminance(sky.irradiance_rgb)), 0.45 * sky.illumination)
    return 0.9 * np.pi / irradiance


def thumbnail(sky: Sky, size: int) -> FloatArray:
    """A fisheye that lies like the scenes, with -Z at the top, so shadows point away from suns."""
    return resample(sky, "skyangular", size).radiance[::-1]
