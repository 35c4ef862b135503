"""Fisheyes and light probes: the distance from the centre gives the angle from an axis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.sky.mappings import cylinder

# The integrand along a texel's edge is smooth, so this many nodes reach rounding error.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_TINY = 1e-30


@dataclass(frozen=True)
class Lens:
    """How the radius (1 at the rim) and the angle from the axis relate."""

    looks_up: bool
    """The axis is +Y, with +Z towards the top. Otherwise it is −Z, with +Y towards the top."""
    angle: Callable[[FloatArray], FloatArray]
    radius: Callable[[FloatArray], FloatArray]


ANGULAR = Lens(False, lambda r: np.pi * r, lambda angle: angle / np.pi)
MIRROR_BALL = Lens(False, lambda r: 2 * np.arcsin(r), lambda angle: np.sin(angle / 2))
SKYANGULAR = Lens(True, lambda r: np.pi / 2 * r, lambda angle: angle / (np.pi / 2))
STEREOGRAPHIC = Lens(True, lambda r: 2 * np.arctan(r), lambda angle: np.tan(angle / 2))


def directions(lens: Lens, u: FloatArray, v: FloatArray) -> FloatArray:
    right, top = 2 * u - 1, 1 - 2 * v
    radius = np.sqrt(right * right + top * top)
    angle = lens.angle(np.minimum(radius, 1))
    scale = np.abs(np.sin(angle)) / np.maximum(radius, _TINY)
    right, top, along = scale * right, scale * top, np.cos(angle)
    return np.stack((right, along, top) if lens.looks_up else (right, top, -along), axis=-1)


def coordinates(lens: Lens, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
    right, y, z = np.moveaxis(directions, -1, 0)
    top, along = (z, y) if lens.looks_up else (y, -z)
    radius = lens.radius(np.arctan2(np.sqrt(right * right + top * top), along))
    bearing = np.arctan2(top, right)
    return (1 + radius * np.cos(bearing)) / 2, (1 - radius * np.sin(bearing)) / 2


def mask(u: FloatArray, v: FloatArray) -> BoolArray:
    return (u - 0.5) ** 2 + (v - 0.5) ** 2 <= 0.25


def texel_at(u: FloatArray, v: FloatArray, height: int, width: int) -> tuple[IntArray, IntArray]:
    return _inside_neighbour(*cylinder.texel_at(u, v, height, width), height)


def solid_angles(lens: Lens, height: int, width: int) -> FloatArray:
    # Green's theorem: a texel's solid angle is the sum of what its four edges sweep.
    edges = np.linspace(-1.0, 1.0, height + 1)
    between_rows = np.diff([_swept(lens, edges, offset) for offset in edges], axis=0)
    omega: FloatArray = between_rows + between_rows.T  # Columns are the same, by symmetry.

    centres = (np.arange(height) + 0.5) / height
    outside = ~mask(centres, centres[:, None])
    gap = np.maximum(np.abs(2 * centres - 1) - 1 / height, 0)
    row, col = np.nonzero(outside & (gap**2 + gap[:, None] ** 2 < 1))
    np.add.at(omega, _inside_neighbour(row, col, height), omega[row, col])
    omega[outside] = 0
    return omega


def _swept(lens: Lens, edges: FloatArray, offset: float) -> FloatArray:
    """Signed solid angle between the centre and each segment of a line `offset` away from it."""
    if abs(offset) < 1e-12:
        return np.zeros(len(edges) - 1)

    def cap_per_radian(radius: FloatArray) -> FloatArray:
        area: FloatArray = 2 * np.sin(lens.angle(np.minimum(radius, 1)) / 2) ** 2
        return area

    half_chord = np.sqrt(1 - offset**2)
    inner = np.clip(edges, -half_chord, half_chord)
    half_length = np.diff(inner) / 2
    along = inner[:-1, None] + half_length[:, None] * (_NODES + 1)
    squared = along**2 + offset**2
    inside = half_length * ((cap_per_radian(np.sqrt(squared)) * offset / squared) @ _WEIGHTS)
    turn_beyond_rim = np.diff(np.arctan(edges / offset) - np.arctan(inner / offset))
    swept: FloatArray = inside + cap_per_radian(np.ones(1)) * turn_beyond_rim
    return swept


def _inside_neighbour(row: IntArray, col: IntArray, size: int) -> tuple[IntArray, IntArray]:
    """Move texels whose centre lies beyond the rim to the nearest one inside.

    Files hold nothing there, so the neighbour stands for their sliver of the disc.
    """
    for _ in range(2):  # A texel that touches the disc is at most a diagonal step from inside.
        down, right = 2 * row + 1 - size, 2 * col + 1 - size
        outside = down * down + right * right > size * size
        row = row - np.sign(down) * (outside & (np.abs(down) >= np.abs(right)))
        col = col - np.sign(right) * (outside & (np.abs(down) <= np.abs(right)))
    return row, col
