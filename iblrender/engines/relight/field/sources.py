"""What a link can lead to, and the radiance there under a sky.

First come several grids of the sky, for gloss. Then come tiers, each of which holds the sky's
cells, for matte light, and the matte surfels.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.sky_lookup import dome_place
from iblrender.lighting.beams import Beams
from iblrender.lighting.cell_grid import CELL_ROWS, CELL_SOLID_ANGLES, lowest_v, row_solid_angles
from iblrender.lighting.cells import cell_fluxes
from iblrender.lighting.light import Light
from iblrender.lighting.peaks import Peaks
from iblrender.sky.projections import dome_directions


@dataclass(frozen=True)
class _Grid:
    rows: int
    """From the zenith to the horizon. There are four times as many columns."""
    peak_blur: float = 0
    """The standard deviation (radians) by which its peaks are blurred; 0 if it has none."""

    @property
    def cells(self) -> int:
        """On the whole sphere."""
        return 8 * self.rows**2

    def cell(self, u: Jit, v: Jit) -> Jit:
        row, columns = dr.minimum(mi.UInt32(v * self.rows), 2 * self.rows - 1), 4 * self.rows
        return row * columns + mi.UInt32(u * columns) % columns


# For rays that leave gloss straight for the sky, and for those that scatter again on the way.
_OPEN, _SCATTERED = _Grid(48), _Grid(24)
# Gloss that faces a mirror or glass finds the peaks there by chance, and few rays would find a
# sharp sun. So they are blurred, but by far less than the gloss blurs them anyway.
_SHARP, _SOFT = _Grid(24, math.radians(3)), _Grid(12, math.radians(8))
_GRIDS = _OPEN, _SCATTERED, _SHARP, _SOFT
_SHARE_OF_BLUR = 0.45  # the most, of the surfaces' own
_SAME_PEAK = 0.04  # beams whose directions round alike, in these steps, are blurred as one

ALL_CELLS = len(CELL_SOLID_ANGLES)
*_STARTS, _FIRST_TIER = accumulate((grid.cells for grid in _GRIDS), initial=0)
_START_OF = dict(zip(_GRIDS, _STARTS, strict=True))
_DEEPEST_COUNTED = 8  # a longer path brings too little light for its length to matter


@dataclass(frozen=True)
class Tiers:
    """Where a scene cuts its paths short, a link's tier is the number of surfaces that it meets."""

    surfels: int
    max_depth: int

    @property
    def count(self) -> int:
        return max(self.max_depth - 2, 1) if self.max_depth <= _DEEPEST_COUNTED else 1

    def start(self, events: Jit) -> Jit:
        """The first source of a link's tier."""
        return _FIRST_TIER + (dr.clip(events, 1, self.count) - 1) * (ALL_CELLS + self.surfels)

    def surfel_of(self, source: IntArray) -> IntArray:
        """It is negative for the sky."""
        place = source.astype(np.intp) - _FIRST_TIER
        return np.where(place < 0, -1, place % (ALL_CELLS + self.surfels) - ALL_CELLS)

    def table(self, gloss_sky: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Rows of four for all sources; and the tiers' RGB within it, (tiers, sources, 3)."""
        table = np.zeros((_FIRST_TIER + self.count * (ALL_CELLS + self.surfels), 4), np.float32)
        table[: len(gloss_sky), :3] = gloss_sky
        return table, table[_FIRST_TIER:].reshape(self.count, -1, 4)[..., :3]


def gloss_source(direction: Jit, is_open: Jit, with_peaks: Jit, blur: Jit) -> Jit:
    """`blur` is the angle (radians) by which surfaces on the way have spread the ray."""
    u, v = dome_place(direction)
    cell = {grid: start + grid.cell(u, v) for grid, start in _START_OF.items()}
    blurred = dr.select(blur * _SHARE_OF_BLUR > _SOFT.peak_blur, cell[_SOFT], cell[_SHARP])
    return dr.select(with_peaks, blurred, dr.select(is_open, cell[_OPEN], cell[_SCATTERED]))


def gloss_sky(light: Light, strong: Peaks, beams: Beams) -> FloatArray:
    """RGB radiance of the grids, (sources, 3). `beams` are those of the `strong` peaks."""
    radiance = np.zeros((_FIRST_TIER, 3), np.float32)
    whole_sphere, peaks = light.whole_sphere, _grouped(beams)
    smooth = {rows: smooth_radiance(light, strong, rows) for rows in {g.rows for g in _GRIDS}}
    for grid, start in _START_OF.items():
        values = smooth[grid.rows]
        blurred = _blurred(*peaks, grid, whole_sphere) if grid.peak_blur else 0
        radiance[start:][: len(values)] = values + blurred
    return radiance


def smooth_radiance(light: Light, peaks: Peaks, sky_rows: int = CELL_ROWS) -> FloatArray:
    """RGB of each cell of a grid, without those peaks."""
    _, solid_angles = _cells(sky_rows, light.whole_sphere)
    return np.asarray(cell_fluxes(light.dome, peaks, sky_rows)[0] / solid_angles[:, None])


def _grouped(beams: Beams) -> tuple[FloatArray, FloatArray]:
    """The direction and the RGB flux of each group of close beams."""
    steps = np.rint(beams.directions / _SAME_PEAK).astype(np.int64)
    group = np.unique(steps @ np.array([1, 2**8, 2**16]), return_inverse=True)[1]
    towards, flux = (
        np.stack([np.bincount(group, column) for column in rows.T], axis=1).astype(np.float32)
        for rows in (beams.directions, beams.flux)
    )
    return towards / np.linalg.norm(towards, axis=1, keepdims=True), flux


def _blurred(towards: FloatArray, flux: FloatArray, grid: _Grid, whole_sphere: bool) -> FloatArray:
    """The radiance of peaks in the cells of a grid, with no loss of flux."""
    directions, solid_angles = _cells(grid.rows, whole_sphere)
    blur = np.exp(np.maximum((directions @ towards.T - 1) / np.float32(grid.peak_blur**2), -30))
    return np.asarray(blur @ (flux / (solid_angles @ blur)[:, None]))


@cache
def _cells(sky_rows: int, whole_sphere: bool) -> tuple[FloatArray, FloatArray]:
    """The direction and the solid angle of each cell of a grid."""
    rows, columns = lowest_v(whole_sphere) * sky_rows, 4 * sky_rows
    u, v = (np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / sky_rows
    solid_angles = np.repeat(row_solid_angles(rows, columns, whole_sphere), columns)
    return dome_directions(u, v[:, None]).reshape(-1, 3).astype("f4"), solid_angles.astype("f4")
