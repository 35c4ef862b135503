"""The coarse grid of directions on which a scene's response is traced.

A place on a dome is u, round the compass from 0 to 1, and v, from the zenith (0) through the
horizon (1) to the nadir (2). Cells are numbered row by row, so those of the sky come first.
"""

from functools import lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.sky.projections import PROJECTIONS

CELL_ROWS, CELL_COLUMNS = 12, 48  # of the sky; 7.5 degrees is enough for a smooth dome's shadows


def lowest_v(whole_sphere: bool) -> int:
    """How far down the light comes from: the horizon, or the nadir."""
    return 2 if whole_sphere else 1


def cell_count(whole_sphere: bool) -> int:
    return lowest_v(whole_sphere) * CELL_ROWS * CELL_COLUMNS


@lru_cache(maxsize=8)
def row_solid_angles(rows: int, columns: int, whole_sphere: bool) -> FloatArray:
    """Solid angle (sr) of one texel in each row of a dome, (rows, 1)."""
    return PROJECTIONS["latlong" if whole_sphere else "skylatlong"].solid_angles(rows, columns)


CELL_SOLID_ANGLES = np.repeat(row_solid_angles(2 * CELL_ROWS, CELL_COLUMNS, True), CELL_COLUMNS)
"""The solid angle (sr) of every cell of the whole sphere."""


def cell_of(u: FloatArray, v: FloatArray, whole_sphere: bool) -> IntArray:
    row = np.minimum((v * CELL_ROWS).astype(np.int64), lowest_v(whole_sphere) * CELL_ROWS - 1)
    return np.asarray(row * CELL_COLUMNS + (u * CELL_COLUMNS).astype(np.int64) % CELL_COLUMNS)
