"""Linear BT.709 RGB and its relatives."""

import numpy as np

from iblrender.arrays import FloatArray

LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722], np.float32)


def luminance(rgb: FloatArray) -> FloatArray:
    """BT.709 luminance of linear RGB: shape (..., 3) to (...).

    >>> round(float(luminance(np.ones(3))), 6)
    1.0
    """
    return (rgb.reshape(-1, 3) @ LUMINANCE_WEIGHTS).reshape(rgb.shape[:-1])
