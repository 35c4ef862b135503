"""Sky cells and their directions, from inside a kernel."""

from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.sky_lookup import dome_direction, dome_place
from iblrender.lighting.cell_grid import CELL_COLUMNS, CELL_ROWS


def direction_in_cell(cell: Jit, across: Jit, down: Jit) -> Jit:
    u = (mi.Float(cell % CELL_COLUMNS) + across) / CELL_COLUMNS
    return dome_direction(u, (mi.Float(cell // CELL_COLUMNS) + down) / CELL_ROWS)


def cell_towards(direction: Jit) -> Jit:
    """The cell of the whole sphere that holds a direction."""
    u, v = dome_place(direction)
    row = dr.minimum(mi.UInt32(v * CELL_ROWS), 2 * CELL_ROWS - 1)
    return row * CELL_COLUMNS + mi.UInt32(u * CELL_COLUMNS) % CELL_COLUMNS
