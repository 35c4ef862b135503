"""A cube unfolded into a vertical cross, three faces wide and four high."""

from collections.abc import Sequence

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray
from iblrender.sky.mappings import cylinder

# For +X, −X, +Y, −Y, +Z and −Z: the face's row and column in the cross, then the directions of
# its image's right, of its image's down, and of its centre.
_PLACES = np.array([(1, 2), (1, 0), (0, 1), (2, 1), (3, 1), (1, 1)], np.int8)
_FRAMES = np.array(
    [
        [(0, 0, 1), (0, -1, 0), (1, 0, 0)],
        [(0, 0, -1), (0, -1, 0), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, -1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ],
    np.float32,
)
_FACE_AT = np.full((4, 3), -1)
_FACE_AT[_PLACES[:, 0], _PLACES[:, 1]] = range(6)
# Keeps a direction on a cube's edge within its own face, even after rounding to float32.
_FACE_LIMIT = 1 - 2e-6


def directions(u: FloatArray, v: FloatArray) -> FloatArray:
    u, v = np.broadcast_arrays(u, v)
    row, col = cylinder.texel_at(u, v, 4, 3)
    right, down = 2 * (3 * u - col) - 1, 2 * (4 * v - row) - 1
    local = np.stack([right, down, np.ones_like(right)], axis=-1)
    local /= np.sqrt(1 + right * right + down * down)[..., None]
    world: FloatArray = np.einsum("...i,...ij->...j", local, _FRAMES[_FACE_AT[row, col]])
    return world


def coordinates(directions: FloatArray) -> tuple[FloatArray, FloatArray]:
    axis = np.abs(directions).argmax(axis=-1)
    face = 2 * axis + (np.take_along_axis(directions, axis[..., None], -1)[..., 0] < 0)
    right, down, out = np.einsum("...ij,...j->i...", _FRAMES[face], directions)
    right, down = (np.clip(side / out, -_FACE_LIMIT, _FACE_LIMIT) for side in (right, down))
    return (_PLACES[face, 1] + (right + 1) / 2) / 3, (_PLACES[face, 0] + (down + 1) / 2) / 4


def mask(u: FloatArray, v: FloatArray) -> BoolArray:
    inside: BoolArray = (_FACE_AT >= 0)[cylinder.texel_at(u, v, 4, 3)]
    return inside


def solid_angles(height: int, width: int) -> FloatArray:
    x = np.linspace(-1.0, 1.0, height // 4 + 1)
    y = x[:, None]
    from_centre = np.arctan2(x * y, np.sqrt(1 + x * x + y * y))
    face: FloatArray = np.diff(np.diff(from_centre, axis=0), axis=1)
    return np.kron((_FACE_AT >= 0).astype(np.float64), face)


def upside_down(cross: FloatArray) -> FloatArray:
    """The image with +Y and −Y swapped. Its cross stays upright."""
    return np.roll(cross[::-1], -(len(cross) // 4), axis=0)


def cross_of(faces: Sequence[FloatArray]) -> FloatArray:
    """The cross of six (N, N, 3) faces: right, left, up, down, front (−Z) and back.

    Each is a picture taken from inside. The four sides stand upright; up and down join the front.
    """
    right, left, up, down, front, back = faces
    size = len(front)
    cross = np.zeros((4, size, 3, size, 3), np.float32)
    # In the cross the back hangs below the floor, so it is upside down.
    for (row, col), face in zip(
        _PLACES, (right, left, up, down, back[::-1, ::-1], front), strict=True
    ):
        cross[row, :, col] = face
    return cross.reshape(4 * size, 3 * size, 3)
