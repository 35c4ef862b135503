"""The level of a sky, whatever its sun does."""

import numpy as np

from iblrender.base.errors import InputError
from iblrender.sky.model import Sky

_BANDS = 128  # of equal solid angle; every texel of a row in each


def median_luminance(sky: Sky) -> float:
    """Over solid angle above the horizon."""
    texels = sky.dome_luminance
    heights = (np.arange(_BANDS) + 0.5) / _BANDS
    median = float(np.median(texels[(np.arccos(heights) * 2 / np.pi * len(texels)).astype(int)]))
    if median == 0:
        raise InputError(
            f"{sky.name}: over half of it is black, so its exposure cannot be matched."
        )
    return median
