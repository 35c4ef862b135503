"""A sky's flux in each cell of the grid that scenes are traced on."""

from functools import cache, lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.cell_grid import CELL_ROWS, row_solid_angles
from iblrender.lighting.peaks import Peaks
from iblrender.lighting.sampling import spread_across, spread_down

_QUANTILES = (np.arange(32) + 0.5) / 32  # of a texel's filter, or of a cell


def cell_fluxes(dome: FloatArray, peaks: Peaks, sky_rows: int = CELL_ROWS) -> FloatArray:
    """RGB flux of each sky cell, (2, cells, 3): of the smooth part, then of the peaks.

    A cell's response is its mean. Summing the sky over cells would hold it constant across each,
    so the sky is summed against a sloping reconstruction that has the same means. The grid has
    `sky_rows` above the horizon, and four times as many columns.
    """
    rows, columns, _ = dome.shape
    down, across = _reconstruction(rows, columns, peaks.whole_sphere, sky_rows)
    weighted, _ = cell_weights(rows, columns, peaks.whole_sphere, sky_rows)
    bands = (weighted @ dome.reshape(rows, -1)).reshape(-1, columns, 3)
    whole = bands.transpose(0, 2, 1).reshape(-1, columns) @ across
    row, column = np.divmod(peaks.places, columns)
    spread = down.take(row, axis=0)[:, :, None] * peaks.flux[:, None].astype(np.float32)
    sharp = spread.reshape(len(row), len(whole)).T @ across.take(column, axis=0)
    both = np.stack([whole - sharp, sharp]).reshape(2, -1, 3, 4 * sky_rows)
    return both.swapaxes(2, 3).reshape(2, -1, 3)


@lru_cache(maxsize=16)
def cell_weights(
    rows: int, columns: int, whole_sphere: bool = False, sky_rows: int = CELL_ROWS
) -> tuple[FloatArray, FloatArray]:
    """For one channel of a dome, `down @ dome @ across` is the flux of each cell."""
    down, across = _reconstruction(rows, columns, whole_sphere, sky_rows)
    return (down * row_solid_angles(rows, columns, whole_sphere)).T.astype(np.float32), across


@lru_cache(maxsize=16)
def _reconstruction(
    rows: int, columns: int, whole_sphere: bool, sky_rows: int
) -> tuple[FloatArray, FloatArray]:
    """Each cell row's and cell column's function, averaged over each texel's filter."""
    unmix_rows, unmix_columns = _hats_from_means(sky_rows)
    v, weight = spread_down(np.arange(rows)[:, None], _QUANTILES, rows, whole_sphere)
    functions = _row_hats(np.minimum(v, 2 - v), sky_rows) @ unmix_rows
    if whole_sphere:
        # The lower half mirrors the upper. No slope crosses the horizon, where a ground cuts it.
        below = (v > 1)[..., None]
        functions = np.concatenate([functions * ~below, functions[..., ::-1] * below], axis=-1)
    down = np.sum(functions * weight[..., None], axis=1) / weight.sum(axis=1, keepdims=True)
    u = spread_across(np.arange(columns)[:, None], _QUANTILES, columns)
    across = _mean_column_hats(u, 4 * sky_rows)
    return down.astype(np.float32), (across @ unmix_columns).astype(np.float32)


@cache
def _hats_from_means(sky_rows: int) -> tuple[FloatArray, FloatArray]:
    v = (np.arange(sky_rows)[:, None] + _QUANTILES) / sky_rows
    weight = np.sin(v * np.pi / 2)[..., None]
    row_means = np.sum(_row_hats(v, sky_rows) * weight, axis=1) / weight.sum(axis=1)
    columns = 4 * sky_rows
    u = (np.arange(columns)[:, None] + _QUANTILES) / columns
    return np.linalg.inv(row_means), np.linalg.inv(_mean_column_hats(u, columns))


def _row_hats(v: FloatArray, sky_rows: int) -> FloatArray:
    """Linear between the centres of the cell rows, and on past the first and last."""
    place = (v * sky_rows - 0.5)[..., None]
    above = np.clip(np.floor(place), 0, sky_rows - 2)
    rows = np.arange(sky_rows)
    return np.asarray((rows == above) * (above + 1 - place) + (rows == above + 1) * (place - above))


def _mean_column_hats(u: FloatArray, columns: int) -> FloatArray:
    """Linear between the centres of the cell columns, and averaged over each row of `u`."""
    left, share = np.divmod(u * columns - 0.5, 1)
    rows, means = np.arange(len(u))[:, None], np.zeros((len(u), columns))
    for step, weight in enumerate((1 - share, share)):
        np.add.at(means, (rows, (left.astype(np.intp) + step) % columns), weight / u.shape[1])
    return means
