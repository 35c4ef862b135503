"""Move radiance between any two grids, keeping each texel's flux.

A plan is a sparse table of the solid angle that each source texel shares with each target
texel. Points scattered over both grids estimate it. It is then scaled until its sums are the
exact solid angles of both: one side conserves flux, the other keeps a uniform sky uniform.
"""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.sky.bands import resample_bands
from iblrender.sky.grid import Grid, grid_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    Table = csr_array[np.float32]

# Each texel is probed at the points of a Fibonacci lattice: no two share a row or a column.
_LATTICE = [((i + 0.5) / 8, (5 * i % 8 + 0.5) / 8, 1 / 8) for i in range(8)]
# Points just inside its corners find the thin overlaps, without which no table could balance.
# Their inset is well above float32's rounding, and their weight about that of such a sliver.
_CORNERS = [(across, down, 0.01) for across in (0.004, 0.996) for down in (0.004, 0.996)]
_ACROSS, _DOWN, _WEIGHTS = np.array(_LATTICE + _CORNERS, np.float32).T
# Texels probed at a time, so that the temporaries fit in the processor's cache.
_BLOCK_TEXELS = 2**13
# Balancing ends when a uniform sky stays this uniform, or after this many rounds.
_UNIFORMITY, _MAX_ROUNDS = 1e-3, 200
# Overshooting each correction spreads it further per round. It diverges at 2.
_OVERSHOOT = 1.8
# Factors run away where a sliver was missed and no balance exists; elsewhere they stay near 1.
_MAX_FACTOR = 1e3
# A cylindrical source is first reduced, exactly, to this multiple of the target's resolution.
# That bounds a plan's size, and widens a sun by under a quarter of a target texel.
_MAX_SOURCE_DETAIL = 4
_CACHED_PLANS = 8


def transport(radiance: FloatArray, source: Grid, target: Grid, turn_deg: float = 0) -> FloatArray:
    """Radiance (H, W, 3) on the target grid. Only grids that are not cylindrical can turn."""
    if source.projection.cylindrical:
        if target.projection.cylindrical:
            return resample_bands(radiance, source, target)
        rows = math.ceil(_MAX_SOURCE_DETAIL * target.texels_per_quadrant)
        height = rows if source.projection.hemisphere else 2 * rows
        if source.height > height and source.width > 4 * rows:
            reduced = grid_of(source.projection.name, height, 4 * rows)
            radiance, source = resample_bands(radiance, source, reduced), reduced
    moved: FloatArray = plan_between(source, target, turn_deg) @ radiance.reshape(-1, 3)
    return moved.reshape(*target.shape, 3)


@lru_cache(_CACHED_PLANS)
def plan_between(source: Grid, target: Grid, turn_deg: float) -> "Table":
    """The matrix from the source's radiance to the target's."""
    sky_only = source.projection.hemisphere or target.projection.hemisphere
    supply, demand = (
        np.broadcast_to(g.sky_solid_angles if sky_only else g.solid_angles, g.shape)
        .astype(np.float32)
        .ravel()
        for g in (source, target)
    )
    table = _shares(target, source, -turn_deg, sky_only)
    table = table + _shares(source, target, turn_deg, sky_only).T.tocsr()

    # Points from both grids fall in an overlap, so each stands for 1 / (their joint density).
    entries_per_row = np.diff(table.indptr)
    old, new = supply[table.indices], np.repeat(demand, entries_per_row)
    table.data *= _ratio(old, old + new) * new

    per_target, per_source = _balance(table, supply, demand)
    table.data *= np.repeat(_ratio(per_target, demand), entries_per_row)
    table.data *= per_source[table.indices]
    table.eliminate_zeros()
    return table


def _shares(start: Grid, end: Grid, turn_deg: float, sky_only: bool) -> "Table":
    """The share of each texel of `start` (rows) that falls in each texel of `end` (columns)."""
    from scipy.sparse import coo_array

    cos, sin = math.cos(math.radians(turn_deg)), math.sin(math.radians(turn_deg))
    turning = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]], np.float32)
    shape = start.height * start.width, end.height * end.width

    blocks = []
    for first in range(0, shape[0], _BLOCK_TEXELS):
        texels = np.arange(first, min(first + _BLOCK_TEXELS, shape[0]))
        row, col = np.array(np.divmod(texels, start.width), np.float32)[..., None]
        u, v = (col + _ACROSS) / start.width, (row + _DOWN) / start.height
        inside = start.projection.mask(u, v)
        u, v = u[inside], v[inside]
        directions = start.projection.directions(u, v)
        if turn_deg:
            directions = directions @ turning
        row, col = start.projection.texel_at(u, v, *start.shape)
        kept = directions[:, 1] > 0 if sky_only else slice(None)
        weights = np.broadcast_to(_WEIGHTS, inside.shape)[inside]
        starts, ends = row * start.width + col, end.index_at(directions)
        blocks.append(_tally(weights[kept], starts[kept], ends[kept]))
    shares, starts, ends = map(np.concatenate, zip(*blocks, strict=True))
    return coo_array((shares, (starts, ends)), shape=shape).tocsr()


def _tally(
    weights: FloatArray, starts: IntArray, ends: IntArray
) -> tuple[FloatArray, IntArray, IntArray]:
    """The total weight, start and end of each distinct pair of indices."""
    pairs, which = np.unique(starts.astype(np.int64) << 32 | ends, return_inverse=True)
    totals = np.bincount(which, weights).astype(np.float32)
    return totals, (pairs >> 32).astype(np.int32), pairs.astype(np.int32)


def _balance(
    table: "Table", supply: FloatArray, demand: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Factors for the rows and the columns that give the table these sums (Sinkhorn's method)."""
    columns = table.T
    per_target, per_source = np.ones_like(demand), np.ones_like(supply)
    for _ in range(_MAX_ROUNDS):
        excess = _ratio(per_target * (table @ per_source), demand)
        if np.abs(excess - 1).max() < _UNIFORMITY:
            break
        per_target = _corrected(per_target, excess)
        per_source = _corrected(per_source, _ratio(per_source * (columns @ per_target), supply))
    # The source has the last word: flux is exact, whatever error remains in uniformity.
    per_target = _ratio(demand, table @ per_source)
    return per_target, _ratio(supply, columns @ per_target)


def _corrected(factors: FloatArray, excess: FloatArray) -> FloatArray:
    power = np.exp(_OVERSHOOT * np.log(excess))  # NumPy vectorises these two, but not **.
    return np.clip(factors / power, 1 / _MAX_FACTOR, _MAX_FACTOR)


def _ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    """The quotient, or 1 for texels that take no part."""
    ratio: FloatArray = np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0)
    return ratio
