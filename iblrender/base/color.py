"""Linear BT.709 RGB and its relatives."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from iblrender.base.arrays import FloatArray

LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722], np.float32)
BT709_CHROMATICITIES = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, 0.3127, 0.3290)
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def luminance(rgb: FloatArray) -> FloatArray:
    """BT.709 luminance of linear RGB: shape (..., 3) to (...).

    >>> round(float(luminance(np.ones(3))), 6)
    1.0
    """
    return (rgb.reshape(-1, 3) @ LUMINANCE_WEIGHTS).reshape(rgb.shape[:-1])


def srgb_encode(linear: FloatArray) -> FloatArray:
    """The sRGB code values, 0 to 1, of linear values. What lies outside 0 to 1 is clipped.

    >>> srgb_encode(np.array([-1.0, 0.18, 7.0])).round(4).tolist()
    [0.0, 0.4614, 1.0]
    """
    shown = np.clip(linear, 0.0, 1.0)
    return np.where(shown <= 0.0031308, 12.92 * shown, 1.055 * shown ** (1 / 2.4) - 0.055)


def shown(radiance: FloatArray, gain: float) -> NDArray[np.uint8]:
    """8-bit sRGB at an exposure."""
    return np.round(255 * srgb_encode(radiance * gain)).astype(np.uint8)


def srgb_decode(encoded: FloatArray) -> FloatArray:
    """The linear values of sRGB code values, 0 to 1 (IEC 61966-2-1).

    >>> srgb_decode(np.array([0.0, 0.5, 1.0])).round(4).tolist()
    [0.0, 0.214, 1.0]
    """
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def xyz_from_primaries(chromaticities: Sequence[float]) -> FloatArray:
    """The matrix from RGB to CIE XYZ, for the x and y of red, green, blue and white in turn.

    >>> xyz_from_primaries(BT709_CHROMATICITIES)[1].round(4).tolist()
    [0.2126, 0.7152, 0.0722]
    """
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    primaries, white = xyz[:, :3], xyz[:, 3] / y[3]
    matrix: FloatArray = primaries * np.linalg.solve(primaries, white)
    return matrix


XYZ_FROM_RGB = xyz_from_primaries(BT709_CHROMATICITIES)
"""CIE XYZ = XYZ_FROM_RGB @ linear BT.709 RGB, with D65 white at Y = 1."""


def bt709_from_primaries(chromaticities: Sequence[float]) -> FloatArray:
    """The matrix from another RGB to BT.709, adapted (Bradford) so that white stays white.

    Plain CIE XYZ states colours, not colours under some white, and is not adapted.
    """
    to_xyz = xyz_from_primaries(chromaticities)
    if not np.allclose(to_xyz, np.eye(3), atol=1e-3):
        white, d65 = to_xyz.sum(axis=1), XYZ_FROM_RGB.sum(axis=1)
        gains = (_BRADFORD @ d65) / (_BRADFORD @ white)
        to_xyz = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD @ to_xyz)
    return np.linalg.solve(XYZ_FROM_RGB, to_xyz)
