"""Which pixels see all of a sky cell, none of it, or a part. Only a part needs shadow rays."""

import numpy as np

from iblrender.arrays import BoolArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint
from iblrender.engines.relight.cells import direction_in_cell
from iblrender.engines.relight.receivers import DeviceReceivers

DARK, LIT, PARTIAL = 0, 1, 2
_RAYS = 4  # per pixel and cell; a pixel's neighbours lend it theirs


def classify(scene: Jit, pixels: DeviceReceivers, cells: range, width: int) -> IntArray:
    """The state of every pixel, shape (cells, pixels)."""
    lane = dr.arange(mi.UInt32, len(cells) * pixels.count)
    cell, pixel = opaque_uint(cells.start) + lane // pixels.count, lane % pixels.count
    stream = cell * pixels.count + pixel

    def cast(index: Jit, seen: Jit) -> tuple[Jit, Jit]:
        # An edge that only clips a cell shows at its border, so the rays lean there.
        a, b = (
            dr.clip(lattice(index, axis, stream) * 1.6 - 0.3, 1e-3, 1 - 1e-3) for axis in (0, 1)
        )
        direction = direction_in_cell(cell, a, b)
        across, down = lattice(index, 2, stream), lattice(index, 3, stream)
        position, normal, weight = pixels.point(pixel, index + _RAYS * cell, across, down)
        counts = dr.max(weight) > 0
        faces = counts & (dr.dot(normal, direction) > 0)
        lit = faces & ~scene.ray_test(mi.Ray3f(position, direction), coherent=True, active=faces)
        return index + 1, seen | dr.select(lit, 1, dr.select(counts, mi.UInt32(2), 0))

    _, seen = dr.while_loop((mi.UInt32(0), mi.UInt32(0)), lambda index, _: index < _RAYS, cast)
    flags = np.array(seen).astype(np.uint8).reshape(len(cells), -1, width)
    lit, dark = (_grow(flags & bit > 0) for bit in (1, 2))
    # Closing the gaps that chance left in the shadow of something thin.
    partial = ~_grow(~_grow(lit & dark))
    states = np.where(partial, np.uint8(PARTIAL), lit.astype(np.uint8)).reshape(len(cells), -1)
    states[:, ~pixels.moment.any(axis=(1, 2))] = DARK
    return states


def _grow(masks: BoolArray) -> BoolArray:
    """By one pixel, in each picture of a stack."""
    tall = masks.copy()
    tall[:, 1:] |= masks[:, :-1]
    tall[:, :-1] |= masks[:, 1:]
    wide = tall.copy()
    wide[:, :, 1:] |= tall[:, :, :-1]
    wide[:, :, :-1] |= tall[:, :, 1:]
    return wide
