"""The coarse grid of sky directions on which a scene's response is traced."""

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.sky.projections import dome_solid_angles

CELL_ROWS, CELL_COLUMNS = 12, 48  # 7.5 degree cells: enough for the shadows of a smooth dome
CELLS = CELL_ROWS * CELL_COLUMNS
CELL_SOLID_ANGLES = np.repeat(dome_solid_angles(CELL_ROWS, CELL_COLUMNS), CELL_COLUMNS)


def cell_of(u: FloatArray, v: FloatArray) -> IntArray:
    """The cell at each place: u round the compass, v from the zenith (0) to the horizon (1)."""
    row = np.minimum((v * CELL_ROWS).astype(np.int64), CELL_ROWS - 1)
    return np.asarray(row * CELL_COLUMNS + (u * CELL_COLUMNS).astype(np.int64) % CELL_COLUMNS)
