"""Rows of latitude and columns of azimuth. `span` is the zenith angle of the bottom edge."""

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray


def directions(span: float, u: FloatArray, v: FloatArray) -> FloatArray:
    azimuth, zenith = 2 * np.pi * (u - 0.5), span * v
    level = np.sin(zenith)
    x, y, z = level * np.sin(azimuth), np.cos(zenith), -level * np.cos(azimuth)
    return np.stack(np.broadcast_arrays(x, y, z), axis=-1)


def coordinates(span: float, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
    x, y, z = np.moveaxis(directions, -1, 0)
    return 0.5 + np.arctan2(x, -z) / (2 * np.pi), np.arctan2(np.sqrt(x * x + z * z), y) / span


def mask(u: FloatArray, v: FloatArray) -> BoolArray:
    return np.broadcast_to(True, np.broadcast_shapes(u.shape, v.shape))


def solid_angles(span: float, height: int, width: int) -> FloatArray:
    # Exact band areas: the midpoint rule does not sum to the whole.
    cos_edges = np.cos(np.linspace(0.0, span, height + 1))
    return -np.diff(cos_edges)[:, None] * (2 * np.pi / width)


def texel_at(u: FloatArray, v: FloatArray, height: int, width: int) -> tuple[IntArray, IntArray]:
    row, col = (v * height).astype(np.int32), (u * width).astype(np.int32)
    return np.clip(row, 0, height - 1), np.clip(col, 0, width - 1)
