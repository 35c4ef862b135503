"""Caps and rings of directions round a probe's ball: their light, and their area of sky."""

import math

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.probes.lighting import ProbeLighting

BALL_RADIUS = math.radians(15.0)

Ring = tuple[float, float]
"""Its inner and outer angle from the middle, in radians."""


def ring_flux(lighting: ProbeLighting, middle: FloatArray, ring: Ring) -> float:
    cosines = lighting.cosines(middle)
    return float(lighting.flux @ ((cosines <= math.cos(ring[0])) & (cosines > math.cos(ring[1]))))


def ring_area(height: FloatArray, ring: Ring) -> FloatArray:
    """Solid angle of the part of a ring that is sky; `height` is the y of its middle."""
    return area_above_horizon(height, ring[1]) - area_above_horizon(height, ring[0])


def area_above_horizon(height: FloatArray, radius: float) -> FloatArray:
    """Solid angle of the part of a cap that is sky; `height` is the y of its centre.

    >>> bool(np.isclose(area_above_horizon(np.array(0.0), 0.3), np.pi * (1 - np.cos(0.3))))
    True
    """
    height, reach = np.asarray(height, np.float64), math.sin(radius)
    area = np.where(height > 0, 2 * math.pi * (1 - math.cos(radius)), 0.0)
    cut = np.abs(height) < reach
    if cut.any():
        # Gauss-Bonnet on the region bounded by the cap's rim and the horizon.
        height = height[cut]
        slope = height / np.sqrt(1 - height**2)
        rim = np.arccos((-slope / math.tan(radius)).clip(-1, 1))
        area[cut] = 2 * (math.pi - np.arccos(height / reach) - rim * math.cos(radius))
    return area
