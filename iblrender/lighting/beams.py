"""Parallel beams that stand for a sky's peaks, or for whole cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.base.color import luminance
from iblrender.lighting.cell_grid import CELL_COLUMNS, CELL_ROWS, cell_of
from iblrender.lighting.peaks import Peaks
from iblrender.lighting.sampling import draw
from iblrender.sky.projections import dome_directions

BEAM_COUNT = 4096


@dataclass(frozen=True, eq=False)
class Beams:
    """Neighbours in the list are close in the sky."""

    directions: FloatArray
    """Unit vectors towards the light, (beams, 3)."""
    flux: FloatArray
    """RGB, (beams, 3)."""
    cell: IntArray
    """The sky cell of each beam, in rising order."""

    @cached_property
    def by_cell(self) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
        """The cells that hold beams, and for each: its first beam and number of beams, (cells, 2);
        their sum of direction × RGB flux, (cells, 3, 3); and their flux, (cells, 3)."""
        counts = np.bincount(self.cell)
        (cells,) = counts.nonzero()
        first = self.cell.searchsorted(cells)
        directions, flux = (np.ascontiguousarray(rows.T) for rows in (self.directions, self.flux))
        moment = np.add.reduceat(directions[:, None] * flux, first, axis=2).transpose(2, 0, 1)
        extent = np.array([first, counts[cells]]).T
        return cells, extent, moment.copy(), np.add.reduceat(flux, first, axis=1).T


def draw_beams(peaks: Peaks, seed: int) -> Beams:
    """Beams of about equal luminous flux that sum to the peaks. There are none without peaks."""
    if not peaks:
        nothing = np.zeros((0, 3), np.float32)
        return Beams(nothing, nothing, np.zeros(0, np.intp))
    luminous = luminance(peaks.flux)
    drawn = draw(luminous, peaks.places, peaks.shape, BEAM_COUNT, seed, peaks.whole_sphere)
    cell = cell_of(drawn.u, drawn.v, peaks.whole_sphere)
    order = np.argsort(cell << 32 | _morton_code(drawn.u, drawn.v))
    colours = (peaks.flux / luminous[:, None]).take(drawn.texel[order], axis=0)
    amounts = drawn.flux[order]
    # Luminance is exact already; this makes the colour so too.
    correction = peaks.flux.sum(axis=0) / np.maximum(amounts @ colours, np.finfo(float).tiny)
    flux = (colours.T * amounts * correction[:, None]).T.astype(np.float32, order="C")
    return Beams(drawn.directions.take(order, axis=0), flux, cell[order])


def cell_beams(per_side: int, cells: int) -> Beams:
    """Unit flux spread evenly over each of the first cells. `per_side` is a power of two."""
    index = np.arange(per_side**2)
    # In Morton order, as beams must be.
    bits = range(per_side.bit_length())
    x, y = (sum((index >> 2 * bit + axis & 1) << bit for bit in bits) for axis in (0, 1))
    row, column = np.divmod(np.arange(cells)[:, None], CELL_COLUMNS)
    v = (row + (y + 0.5) / per_side) / CELL_ROWS
    directions = dome_directions((column + (x + 0.5) / per_side) / CELL_COLUMNS, v)
    flux = np.sin(v * np.pi / 2)
    flux /= flux.sum(axis=1, keepdims=True)
    return Beams(
        directions.reshape(-1, 3).astype(np.float32),
        np.repeat(flux.reshape(-1, 1), 3, axis=1).astype(np.float32),
        np.repeat(np.arange(cells), per_side**2),
    )


def _morton_code(u: FloatArray, v: FloatArray) -> IntArray:
    # The dome is four times as wide as it is high.
    bits = np.minimum(np.array([u * 2**16, v * 2**14]), 2**16 - 1).astype(np.int32)
    for shift, mask in (8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555):
        bits = (bits | bits << shift) & mask
    return np.asarray(bits[0].astype(np.int64) << 1 | bits[1])
