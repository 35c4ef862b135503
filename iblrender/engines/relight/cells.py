"""The coarse grid of sky directions on which a scene's response is traced."""

from functools import cache, lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.sky_lookup import dome_direction, dome_place
from iblrender.lighting.light import CELL_COLUMNS, CELL_ROWS, CELLS, Beams, Light
from iblrender.lighting.sampling import spread_across, spread_down
from iblrender.sky.projections import dome_directions, dome_solid_angles

CELL_SOLID_ANGLES = np.repeat(dome_solid_angles(CELL_ROWS, CELL_COLUMNS), CELL_COLUMNS)
_QUANTILES = (np.arange(32) + 0.5) / 32  # of a texel's filter, or of a cell


@lru_cache(maxsize=1)  # a sky lights several scenes in a row
def cell_fluxes(light: Light) -> FloatArray:
    """What to multiply each cell's response by, (2, cells, 3): for the smooth part and the peaks.

    A cell's response is its mean. Summing the sky over cells would hold it constant across each,
    so the sky is summed against a sloping reconstruction that has the same means.
    """
    rows, columns, _ = light.dome.shape
    down, across = _reconstruction(rows, columns)
    weighted, _ = cell_weights(rows, columns)
    bands = (weighted @ light.dome.reshape(rows, -1)).reshape(CELL_ROWS, columns, 3)
    whole = across.T @ bands
    row, column = np.divmod(light.peak_places, columns)
    spread = (down[row][:, :, None] * light.peak_flux[:, None].astype(np.float32)).reshape(
        -1, CELL_ROWS * 3
    )
    peaks = (spread.T @ across[column]).reshape(CELL_ROWS, 3, CELL_COLUMNS).transpose(0, 2, 1)
    return np.stack([whole - peaks, peaks]).reshape(2, CELLS, 3)


def cell_weights(rows: int, columns: int) -> tuple[FloatArray, FloatArray]:
    """For one channel of a dome, `down @ dome @ across` is the flux of each cell."""
    down, across = _reconstruction(rows, columns)
    return (down * dome_solid_angles(rows, columns)).T.astype(np.float32), across


def cell_beams(per_side: int) -> Beams:
    """Unit flux from each cell, spread evenly over it. `per_side` is a power of two."""
    index = np.arange(per_side**2)
    # In Morton order, as beams must be.
    bits = range(per_side.bit_length())
    x, y = (sum((index >> 2 * bit + axis & 1) << bit for bit in bits) for axis in (0, 1))
    row, column = np.divmod(np.arange(CELLS)[:, None], CELL_COLUMNS)
    v = (row + (y + 0.5) / per_side) / CELL_ROWS
    directions = dome_directions((column + (x + 0.5) / per_side) / CELL_COLUMNS, v)
    flux = np.sin(v * np.pi / 2)
    flux /= flux.sum(axis=1, keepdims=True)
    return Beams(
        directions.reshape(-1, 3).astype(np.float32),
        np.repeat(flux.reshape(-1, 1), 3, axis=1).astype(np.float32),
        np.repeat(np.arange(CELLS), per_side**2),
    )


def direction_in_cell(cell: Jit, across: Jit, down: Jit) -> Jit:
    u = (mi.Float(cell % CELL_COLUMNS) + across) / CELL_COLUMNS
    return dome_direction(u, (mi.Float(cell // CELL_COLUMNS) + down) / CELL_ROWS)


def cell_towards(direction: Jit) -> Jit:
    u, v = dome_place(direction)
    row = dr.minimum(mi.UInt32(v * CELL_ROWS), CELL_ROWS - 1)
    return row * CELL_COLUMNS + mi.UInt32(u * CELL_COLUMNS) % CELL_COLUMNS


@lru_cache(maxsize=8)
def _reconstruction(rows: int, columns: int) -> tuple[FloatArray, FloatArray]:
    """Each cell row's and cell column's function, averaged over each texel's filter."""
    v, weight = spread_down(np.arange(rows)[:, None], _QUANTILES, rows)
    down = np.average(_row_hats(v), 1, np.broadcast_to(weight[..., None], (*v.shape, CELL_ROWS)))
    across = _column_hats(spread_across(np.arange(columns)[:, None], _QUANTILES, columns)).mean(1)
    unmix_rows, unmix_columns = _hats_from_means()
    return (down @ unmix_rows).astype(np.float32), (across @ unmix_columns).astype(np.float32)


@cache
def _hats_from_means() -> tuple[FloatArray, FloatArray]:
    v = (np.arange(CELL_ROWS)[:, None] + _QUANTILES) / CELL_ROWS
    weight = np.sin(v * np.pi / 2)[..., None]
    row_means = np.sum(_row_hats(v) * weight, axis=1) / weight.sum(axis=1)
    u = (np.arange(CELL_COLUMNS)[:, None] + _QUANTILES) / CELL_COLUMNS
    return np.linalg.inv(row_means), np.linalg.inv(_column_hats(u).mean(axis=1))


def _row_hats(v: FloatArray) -> FloatArray:
    """Linear between the centres of the cell rows, and on past the first and last."""
    place = (v * CELL_ROWS - 0.5)[..., None]
    above = np.clip(np.floor(place), 0, CELL_ROWS - 2)
    rows = np.arange(CELL_ROWS)
    return np.asarray((rows == above) * (above + 1 - place) + (rows == above + 1) * (place - above))


def _column_hats(u: FloatArray) -> FloatArray:
    offset = (u[..., None] * CELL_COLUMNS - 0.5 - np.arange(CELL_COLUMNS)) % CELL_COLUMNS
    return np.asarray(np.maximum(1 - np.minimum(offset, CELL_COLUMNS - offset), 0))
