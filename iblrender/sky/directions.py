"""Unit vectors in the frame of the skies: +Y up, the middle of a latlong map at -Z."""

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray


def direction_at(elevation_deg: float, azimuth_deg: float) -> FloatArray:
    """Azimuth 0 is -Z and 90 is +X.

    >>> direction_at(0, 90).round(6).tolist()
    [1.0, 0.0, -0.0]
    """
    elevation, azimuth = np.radians([elevation_deg, azimuth_deg])
    level = np.cos(elevation)
    return np.array([level * np.sin(azimuth), np.sin(elevation), -level * np.cos(azimuth)])


def angle_between_deg(a: FloatArray, b: FloatArray) -> FloatArray:
    """Along the last axis. Unlike an arc cosine, it is exact for small angles."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    across = np.linalg.norm(np.cross(a, b), axis=-1)
    return np.asarray(np.degrees(np.arctan2(across, np.sum(a * b, axis=-1))))


def frame_about(axis: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Two unit vectors across an axis. The first is level, so the frame turns with the sky."""
    level = np.array([axis[2] + 1e-12, 0.0, -axis[0]])
    level /= np.linalg.norm(level)
    return level, np.cross(axis, level)


def around(axis: FloatArray, angle: FloatArray, bearing: FloatArray) -> FloatArray:
    """The directions at an angle from an axis and a bearing round it, in radians."""
    level, other = frame_about(axis)
    outward = np.cos(bearing)[..., None] * level + np.sin(bearing)[..., None] * other
    return np.asarray(np.cos(angle)[..., None] * axis + np.sin(angle)[..., None] * outward)


def spiral_in_cap(axis: FloatArray, radius: float, count: int) -> FloatArray:
    """Directions spread evenly, by the golden angle, within `radius` radians of an axis."""
    steps = np.arange(count)
    angle = 2 * np.arcsin(np.sqrt((steps + 0.5) / count) * np.sin(radius / 2))
    return around(axis, angle, steps * np.pi * (3 - 5**0.5))


def dome_texel(directions: FloatArray, shape: tuple[int, ...]) -> tuple[IntArray, IntArray]:
    """Row and column of a dome's texel; the last row for a direction below the horizon."""
    rows, columns = shape[:2]
    x, y, z = np.moveaxis(directions, -1, 0)
    row = np.minimum(np.arctan2(np.hypot(x, z), y) * 2 / np.pi * rows, rows - 1).astype(np.intp)
    return row, ((0.5 + np.arctan2(x, -z) / (2 * np.pi)) * columns).astype(np.intp) % columns
