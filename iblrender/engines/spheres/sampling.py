"""Well-spread samples, Blender's pixel filter, and linear interpolation as a sparse matrix."""

import numpy as np
from scipy.sparse import coo_array, csc_array

from iblrender.base.arrays import FloatArray, IntArray

_FILTER_RADIUS_PX = 1.5
_BLACKMAN_HARRIS = (0.35875, 0.48829, 0.14128, 0.01168)
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19)

Matrix = csc_array  # times three channels, a quarter quicker than by rows


def spread_points(count: int, dimensions: int) -> FloatArray:
    """Hammersley points in the unit cube, (dimensions, count). Each axis has the same values."""
    index = np.arange(count)
    orders = [index]
    for base in _PRIMES[: dimensions - 1]:
        digits = base ** np.arange(count.bit_length())
        orders.append((index[:, None] // digits % base / digits).sum(axis=1).argsort().argsort())
    return ((np.array(orders) + 0.5) / count).astype(np.float32)


def filter_offsets(uniform: FloatArray) -> FloatArray:
    """Offsets (pixels) along one axis, distributed as the pixel filter, from numbers in 0..1."""
    phase = np.linspace(-np.pi, np.pi, 513)
    waves = sum(weight * np.sin(k * phase) / k for k, weight in enumerate(_BLACKMAN_HARRIS) if k)
    cumulative = 0.5 + (phase + waves / _BLACKMAN_HARRIS[0]) / (2 * np.pi)
    return np.interp(uniform, cumulative, phase / np.pi * _FILTER_RADIUS_PX).astype(np.float32)


def dot(a: FloatArray, b: FloatArray) -> FloatArray:
    """Vectors lie along the first axis, here and in all of this package."""
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


def unit(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / np.sqrt(dot(vectors, vectors)))


def towards(polar: FloatArray, azimuth: FloatArray) -> FloatArray:
    """Unit vectors, (3, ...), at an angle from +Z and an angle from +X towards +Y, in radians."""
    level = np.sin(polar)
    axes = np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.cos(polar))
    return np.stack(axes, dtype=np.float32)


def angles_of(directions: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The inverse of `towards`."""
    x, y, z = directions
    return np.arctan2(np.sqrt(x * x + y * y), z), np.arctan2(y, x)


def texel_angles(height: int, width: int) -> tuple[FloatArray, FloatArray]:
    """Polar angle of each row of a latlong map, and azimuth of each column."""
    rows, columns = ((np.arange(count) + 0.5) / count for count in (height, width))
    return np.pi * rows, 2 * np.pi * (0.5 - columns)


def bilinear(
    row: FloatArray, column: FloatArray, shape: tuple[int, int]
) -> tuple[IntArray, FloatArray]:
    """Flat indices and weights, each (4, N), of the nodes round N places on a grid.

    Rows are clamped and columns wrap.
    """
    rows, columns = shape
    row = np.clip(row, 0, rows - 1)
    top, left = np.minimum(np.floor(row), rows - 2), np.floor(column)
    down, across = row - top, column - left
    step = np.arange(2, dtype=np.int32)[:, None]
    index = ((top.astype(np.int32) + step) * columns)[:, None] + (
        left.astype(np.int32) + step
    ) % columns
    weight = np.stack([1 - down, down])[:, None] * np.stack([1 - across, across])
    return index.reshape(4, -1), weight.reshape(4, -1).astype(np.float32)


def matrix_of(
    weight: FloatArray, row: IntArray, column: IntArray, shape: tuple[int, int]
) -> Matrix:
    """A sparse matrix from entries that broadcast together. Those in one place are added."""
    weights, rows, columns = (part.ravel() for part in np.broadcast_arrays(weight, row, column))
    places = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return coo_array((weights.astype(np.float32, copy=False), places), shape=shape).tocsc()


def pack(name: str, matrix: Matrix) -> dict[str, np.ndarray]:
    """A sparse matrix as plain arrays, for the disk cache."""
    parts = ("data", "indices", "indptr", "shape")
    return {f"{name}_{part}": np.asarray(getattr(matrix, part)) for part in parts}


def unpack(name: str, arrays: dict[str, np.ndarray]) -> Matrix:
    parts = arrays[f"{name}_data"], arrays[f"{name}_indices"], arrays[f"{name}_indptr"]
    return csc_array(parts, shape=tuple(arrays[f"{name}_shape"]))
