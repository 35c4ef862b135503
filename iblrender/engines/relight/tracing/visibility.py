"""Which pixels see all of a sky cell, none of it, or a part. Only a part needs shadow rays."""

import numpy as np

from iblrender.base.arrays import BoolArray, IntArray
from iblrender.engines.intersection import is_blocked
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint
from iblrender.engines.relight.cells import direction_in_cell
from iblrender.engines.relight.receivers import DeviceReceivers

DARK, LIT, PARTIAL = 0, 1, 2
_RAYS = 4  # per pixel and cell; those of the next cell and of nearby pixels count too
_CROWD = 10  # of 25 pixels: enough for their neighbours alone to leave no gap
_STRAY_REACH = 7  # pixels: finds the shadow of something a third of a degree wide


def classify(scene: Jit, pixels: DeviceReceivers, cells: range, width: int) -> IntArray:
    """The state of every pixel, shape (cells, pixels). The cells go once round the compass."""
    lane = dr.arange(mi.UInt32, len(cells) * pixels.count)
    cell, pixel = opaque_uint(cells.start) + lane // pixels.count, lane % pixels.count
    stream = cell * pixels.count + pixel

    def cast(index: Jit, seen: Jit) -> tuple[Jit, Jit]:
        # An edge that only clips a cell does so at a corner: the first two rays take the left ones.
        at_corner = index < 2
        a = dr.select(at_corner, 0, lattice(index, 0, stream))
        b = dr.select(
            at_corner, dr.clip(mi.Float(index), 1e-3, 1 - 1e-3), lattice(index, 1, stream)
        )
        direction = direction_in_cell(cell, a, b)
        across, down = lattice(index, 2, stream), lattice(index, 3, stream)
        position, normal, weight = pixels.point(pixel, index + _RAYS * cell, across, down)
        counts = dr.max(weight) > 0
        faces = counts & (dr.dot(normal, direction) > 0)
        lit = faces & ~is_blocked(scene, mi.Ray3f(position, direction), faces)
        flag = dr.select(lit, 1, dr.select(counts, mi.UInt32(2), 0))
        return index + 1, seen | dr.select(at_corner, flag << 2, flag)

    _, seen = dr.while_loop((mi.UInt32(0), mi.UInt32(0)), lambda index, _: index < _RAYS, cast)
    flags = np.array(seen).astype(np.uint8).reshape(len(cells), -1, width)
    corners = flags >> 2
    flags = flags & 3 | corners | np.roll(corners, -1, axis=0)
    lit, dark = (
        _grow(seen, 1) | _grow(_strays(seen), _STRAY_REACH) for seen in (flags & 1, flags >> 1)
    )
    # Closing the gaps that chance left in the shadow of something thin.
    partial = ~_grow(~_grow(lit & dark, 1), 1)
    states = np.where(partial, np.uint8(PARTIAL), lit.astype(np.uint8)).reshape(len(cells), -1)
    states[:, ~pixels.moment.any(axis=(0, 1))] = DARK
    return states


def _strays(seen: np.ndarray) -> BoolArray:
    """Lone hits, far from any crowd of them: something small, which most rays near by missed."""
    near = _count_near(seen, 2)
    return np.asarray((seen > 0) & ~_grow(near >= _CROWD, 4))


def _grow(masks: np.ndarray, reach: int) -> BoolArray:
    return _count_near(masks, reach) > 0


def _count_near(masks: np.ndarray, reach: int) -> IntArray:
    """How many are set within `reach` (at most 7) pixels, in each picture of a stack."""
    counts = masks.astype(np.uint8)
    for axis in 1, 2:
        before = counts.swapaxes(1, axis)
        after = before.copy(order="K")
        for step in range(1, reach + 1):
            after[:, step:] += before[:, :-step]
            after[:, :-step] += before[:, step:]
        counts = after.swapaxes(1, axis)
    return counts
