"""Stratified directions drawn from texels in proportion to their light."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.lighting.cell_grid import lowest_v
from iblrender.sky.projections import dome_directions

TOP_ROW_SCALE = 12 / 13
"""The bilinear filter holds an end row up to its pole, which gives it 13/12 of its flux."""

_GOLDEN_RATIO = (1 + 5**0.5) / 2
_BLOCK = 16  # texels of a row that are summed as one
_BELOW_1 = 1 - 2.0**-53


@dataclass(frozen=True, eq=False)
class Draw:
    texel: IntArray
    """Which of the given texels each direction came from."""
    u: FloatArray
    v: FloatArray
    """Place on the dome: u round the compass, and v down from the zenith, 1 at the horizon."""
    flux: FloatArray
    """Luminous flux of each direction. It sums to that of the texels."""

    @property
    def directions(self) -> FloatArray:
        return dome_directions(self.u.astype(np.float32), self.v.astype(np.float32))


def draw(
    flux: FloatArray,
    places: IntArray | None,
    shape: tuple[int, ...],
    count: int,
    seed: int,
    whole_sphere: bool = False,
) -> Draw:
    """Draw from the texels at the sorted flat `places` of a dome (None: from all of them).

    A texel spreads as under the bilinear filter that lights the scenes.
    """
    rows, columns = shape[:2]
    # A running sum over every texel of a dome would cost more than all the rest.
    blocks = flux.reshape(-1, math.gcd(columns, _BLOCK) if places is None else 1)
    cumulative = np.zeros(len(blocks) + 1)
    np.cumsum(blocks @ np.ones(blocks.shape[1], blocks.dtype), dtype=float, out=cumulative[1:])
    row_starts = np.arange(rows + 1) * (columns // blocks.shape[1])
    if places is not None:
        row_starts = np.searchsorted(places, row_starts)
    row_edges = cumulative[row_starts]

    shift_down, shift_across = _shifts(seed)
    steps = np.arange(count)
    row, within_row = _invert(row_edges, (steps + shift_down) / count * cumulative[-1])
    across = _fraction(steps * _GOLDEN_RATIO + shift_across)
    start, end = row_edges[row], row_edges[row + 1]
    texel, within = _invert(cumulative, np.minimum(start + across * (end - start), end * _BELOW_1))
    if blocks.shape[1] > 1:
        place, within = _invert_each(blocks.take(texel, axis=0), within)
        texel = texel * blocks.shape[1] + place
    column = (texel if places is None else places[texel]) - row * columns

    v, weight = spread_down(row, within_row, rows, whole_sphere)
    u = spread_across(column, within, columns)
    return Draw(texel, u, v, weight * (cumulative[-1] / weight.sum()))


def spread_across(column: IntArray, uniform: FloatArray, columns: int) -> FloatArray:
    """Where the filter puts a texel's light, as u, for a uniform number."""
    return _fraction((column + 0.5 + _tent(uniform)) / columns)


def spread_down(
    row: IntArray, uniform: FloatArray, rows: int, whole_sphere: bool
) -> tuple[FloatArray, FloatArray]:
    """Where the filter puts a texel's light, as v, and a weight that averages 1."""
    last, per_row = row == rows - 1, lowest_v(whole_sphere) / rows
    # A sky's last row spreads half as far, so that no light comes from below the horizon.
    reach = np.where(last & (not whole_sphere), 0.5, 1.0)
    v = np.abs(row + 0.5 + reach * _tent(uniform)) * per_row
    v = np.minimum(v, 4 - v)  # what passes a pole comes back
    # The filter spreads radiance, and the same radiance is more flux further from the pole.
    weight = np.divide(_off_axis(v), _off_axis((row + 0.5) * per_row), dtype=float)
    return v, weight * np.where((row == 0) | (last & whole_sphere), TOP_ROW_SCALE, 1)


@lru_cache(maxsize=8)
def _shifts(seed: int) -> tuple[float, ...]:
    return tuple(np.random.default_rng(seed).random(2))


def _invert(edges: FloatArray, targets: FloatArray) -> tuple[IntArray, FloatArray]:
    """The interval that each target falls in, and how far along it."""
    index = np.searchsorted(edges, targets, side="right") - 1
    return index, (targets - edges[index]) / (edges[index + 1] - edges[index])


def _invert_each(weights: FloatArray, shares: FloatArray) -> tuple[IntArray, FloatArray]:
    """For each row of weights, the one at which a share of their sum is reached, and how far in."""
    count, size = weights.shape
    edges = np.tri(size + 1, size, -1) @ weights.T.astype(float)
    targets = np.minimum(shares, _BELOW_1) * edges[-1]
    index = (edges[1:-1] <= targets).sum(axis=0, dtype=np.uint8).astype(np.intp)
    start, end = (edges.take((index + step) * count + np.arange(count)) for step in (0, 1))
    return index, (targets - start) / (end - start)


def _off_axis(v: FloatArray) -> FloatArray:
    """The sine of the zenith angle, in float32, which is many times as fast."""
    return np.sin(np.minimum(v, 2 - v) * (np.pi / 2), dtype=np.float32)


def _fraction(values: FloatArray) -> FloatArray:
    return values - np.floor(values)  # much faster than % 1


def _tent(uniform: FloatArray) -> FloatArray:
    """Map [0, 1] to the triangular distribution on [-1, 1]."""
    centred = 2 * uniform - 1
    spread: FloatArray = np.sign(centred) * (1 - np.sqrt(1 - np.abs(centred)))
    return spread
