"""What a link can lead to, and the radiance there under a sky.

First come the sky's cells, for matte light. Then several grids of the sky, for gloss. The matte
surfels are last.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray, averaging_matrix
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.sky_lookup import dome_place
from iblrender.lighting.beams import Beams
from iblrender.lighting.cell_grid import CELL_SOLID_ANGLES, lowest_v, row_solid_angles
from iblrender.lighting.light import Light
from iblrender.sky.projections import dome_directions


@dataclass(frozen=True)
class _Grid:
    rows: int
    """From the zenith to the horizon. There are four times as many columns."""
    peak_blur: float = 0
    """The standard deviation (radians) by which its peaks are blurred; 0 if it has none."""


# Gloss that mirrors another shiny surface finds the peaks there by chance, and few rays would find
# a sharp sun. So they are blurred, but by far less than those surfaces blur them anyway.
_GRIDS = (
    _Grid(24),
    _Grid(24, math.radians(3)),
    _Grid(12, math.radians(5.5)),
    _Grid(12, math.radians(11)),
)
_SHARE_OF_BLUR = 0.45  # the most, of the surfaces' own
_SAME_PEAK = 0.04  # beams whose directions round alike, in these steps, are blurred as one

ALL_CELLS = len(CELL_SOLID_ANGLES)
*_STARTS, FIRST_SURFEL = accumulate((8 * grid.rows**2 for grid in _GRIDS), initial=ALL_CELLS)


def gloss_source(direction: Jit, with_peaks: Jit, blur: Jit) -> Jit:
    """`blur` is the angle (radians) by which surfaces on the way have spread the ray."""
    u, v = dome_place(direction)
    source = mi.UInt32(0)
    for number, (grid, start) in enumerate(zip(_GRIDS, _STARTS, strict=True)):
        row = dr.minimum(mi.UInt32(v * grid.rows), 2 * grid.rows - 1)
        cell = row * (4 * grid.rows) + mi.UInt32(u * (4 * grid.rows)) % (4 * grid.rows)
        serves = with_peaks & (grid.peak_blur * (number > 1) <= _SHARE_OF_BLUR * blur)
        source = dr.select(serves | (number == 0), start + cell, source)
    return source


def holds_peaks(source: IntArray) -> BoolArray:
    return np.asarray((source >= _STARTS[1]) & (source < FIRST_SURFEL))


def sky_sources(light: Light, beams: Beams, for_gloss: bool) -> FloatArray:
    """RGB radiance of the sources before the surfels, (sources, 3)."""
    radiance = np.zeros((FIRST_SURFEL, 3), np.float32)
    cells = light.cells[0]
    radiance[: len(cells)] = cells / CELL_SOLID_ANGLES[: len(cells), None]
    if not for_gloss:
        return radiance
    whole_sphere, peaks = light.whole_sphere, _grouped(beams)
    smooth = light.peaks.removed_from(light.dome)
    for grid, start in zip(_GRIDS, _STARTS, strict=True):
        smooth = _means(smooth, grid.rows, whole_sphere)
        values = radiance[start:][: smooth.size // 3]
        values += smooth.reshape(-1, 3)
        if grid.peak_blur:
            values += _blurred(*peaks, grid, whole_sphere)
    return radiance


def _means(dome: FloatArray, sky_rows: int, whole_sphere: bool) -> FloatArray:
    """The dome with so many rows above the horizon."""
    rows, columns, _ = dome.shape
    down = averaging_matrix(lowest_v(whole_sphere) * sky_rows, rows)
    down *= row_solid_angles(rows, columns, whole_sphere).T
    bands = (down / down.sum(axis=1, keepdims=True)) @ dome.reshape(rows, -1)
    return np.asarray(averaging_matrix(4 * sky_rows, columns) @ bands.reshape(-1, columns, 3))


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
