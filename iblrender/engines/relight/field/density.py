"""The irradiance of photons, from nested grids: fine where they crowd, and coarse where few land.

Each cell keeps a part of its light and hands the rest to its eight children, so none is lost.
Every grid is interpolated, so that no cell shows, even through a lens.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.bins import plane_area
from iblrender.engines.hashed import HashedKeys, hashed, padded
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import to_floats

_AXIS_BITS = 20
_GRID_OFFSET = 0.381966  # of the coarsest cell: keeps planes at round coordinates off its borders
# A cell hands on none of its light with the first number of photons, and all with the second.
_SPLIT_PHOTONS = 80, 1600
_LEAST_AREA = 0.05
_PARTING_COSINE = 0.3  # a cell lights only surfaces that face about as its photons' did


@dataclass(frozen=True)
class Grids:
    centre: tuple[float, float, float]
    coarsest: float
    """The side of a cell of level 0. Each further level halves it."""
    levels: int
    smoothness: float = 1
    """Multiplies the number of photons at which a cell hands on its light."""

    def place(self, position: Jit) -> Jit:
        """In cells of level 0, and positive within the grids' reach."""
        middle = 2 ** (_AXIS_BITS - self.levels)
        return (position - mi.Point3f(self.centre)) / self.coarsest + (middle + _GRID_OFFSET)

    def reaches(self, place: Jit) -> Jit:
        return (dr.min(place) > 1) & (dr.max(place) < 2 ** (_AXIS_BITS - self.levels + 1) - 1)


def summed_landings(
    grids: Grids, position: Jit, normal: Jit, flux: Jit
) -> tuple[IntArray, FloatArray]:
    """The finest cells that photons with flux land in, and sums over those, (11, cells).

    The sums are of flux; of normal and offset, times strength; of strength; and of its square. The
    offset is from the centre of the cell of level 0, in such cells.
    """
    place = grids.place(position)
    x, y, z = (_spread(mi.UInt32(each * 2 ** (grids.levels - 1))) for each in place)
    code = dr.select(grids.reaches(place) & (dr.max(flux) > 0), x | y << 1 | z << 2, 0)
    strength = dr.sum(flux)
    rows = [*flux, *(normal * strength), *((place - dr.floor(place) - 0.5) * strength), strength]
    dr.eval(code, rows)
    codes = np.asarray(code)
    kept = np.flatnonzero(codes)
    order = kept[np.argsort(codes[kept])]
    is_first = np.diff(codes := codes[order], prepend=np.uint64(0)) > 0
    cell = np.zeros(dr.width(code), np.intp)  # 0 for a photon that is left out
    cell[order] = np.cumsum(is_first)
    sums = np.empty((len(rows) + 1, int(is_first.sum())), np.float32)
    for total, row in zip(sums, rows, strict=False):
        total[:] = np.bincount(cell, np.asarray(row))[1:]
    # In units of the greatest, so that the squares stay within float32.
    unit = sums[-2].max(initial=np.finfo(np.float32).tiny)
    sums[3:-1] /= unit
    sums[-1] = np.bincount(cell, np.square(np.asarray(strength) / unit, dtype=float))[1:]
    return codes[is_first], sums


class Density:
    def __init__(self, grids: Grids, codes: IntArray, landings: FloatArray) -> None:
        """`codes` and `landings` are from `summed_landings`."""
        self.grids = grids
        keys, rows = _cells(codes, landings, grids)
        hashes = hashed(keys)
        order = np.argsort(hashes)
        self._keys, self._rows = HashedKeys(hashes[order]), to_floats(padded(rows[order]))

    def irradiance(
        self, position: Jit, normal: Jit, levels: range, active: Jit
    ) -> tuple[Jit, Jit, Jit]:
        """RGB from some levels; whether finer ones hold light near by; and RGB from the first
        level, had it kept all its light."""
        place = self.grids.place(position)

        def add_level(goes_on: Jit, level: Jit, total: Jit, whole: Jit) -> tuple[Jit, ...]:
            kept, everything = self._of_level(place, normal, level)
            whole = dr.select(level == levels.start, everything, whole)
            return dr.sum(everything) > dr.sum(kept), level + 1, total + kept, whole

        start = mi.UInt32(levels.start)
        state = active & self.grids.reaches(place), start, mi.Color3f(0), mi.Color3f(0)
        goes_on, _, total, whole = dr.while_loop(
            state, lambda goes_on, level, *_: goes_on & (level < levels.stop), add_level
        )
        return total, goes_on, whole

    def _of_level(self, place: Jit, normal: Jit, level: Jit) -> tuple[Jit, Jit]:
        """The RGB irradiance that a level keeps, and that with what it hands on."""
        cells_per_unit = mi.Float(mi.UInt32(1) << level)
        place = place * cells_per_unit - 0.5
        corner = dr.floor(place)
        within = place - corner
        bits = [[_spread(mi.UInt32(each) + step) for step in (0, 1)] for each in corner]
        kept, everything, area = mi.Color3f(0), mi.Color3f(0), mi.Float(0)
        for x, y, z in product((0, 1), repeat=3):
            offset = within - mi.Vector3f(x, y, z)
            weight = dr.prod(1 - dr.abs(offset))
            area += weight * plane_area(dr.dot(offset, normal), normal)
            code = bits[0][x] | bits[1][y] << 1 | bits[2][z] << 2
            slot, found = self._keys.find(code << 4 | mi.UInt64(level), mi.Bool(True))
            row = dr.gather(mi.ArrayXf, self._rows, slot, found, shape=(8, dr.width(slot)))
            facing = dr.dot(normal, mi.Vector3f(row[3], row[4], row[5])) / _PARTING_COSINE
            flux = mi.Color3f(row[0], row[1], row[2]) * weight * dr.clip(facing, 0, 1)
            kept, everything = kept + flux * row[6], everything + flux
        scale = dr.square(cells_per_unit / self.grids.coarsest) / dr.maximum(area, 0.1)
        return kept * scale, everything * scale


def _cells(codes: IntArray, sums: FloatArray, grids: Grids) -> tuple[IntArray, FloatArray]:
    """The key of each cell that light reaches; and its RGB flux, mean normal, the share of the
    flux that it keeps, and a zero."""
    if not len(codes):
        return codes, np.zeros((0, 8), np.float32)
    tiers = [(codes, sums, np.ones(len(codes), np.intp))]
    for _ in range(grids.levels - 1):
        codes = codes >> np.uint64(3)
        first = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
        children = np.diff(first, append=len(codes))
        codes, sums = codes[first], np.add.reduceat(sums, first, axis=1)
        tiers.append((codes, sums, children))

    keys, rows, arriving = [], [], np.ones(len(codes), np.float32)
    fewest, most = (math.log(each * grids.smoothness) for each in _SPLIT_PHOTONS)
    for level, (codes, sums, children) in enumerate(reversed(tiers)):
        lit = np.flatnonzero(arriving)
        sums, share = sums[:, lit], arriving[lit]
        normals, offsets = np.split(sums[3:9] / np.maximum(sums[9], 1e-30), 2)
        # As if each cell lay squarely in its surface. Light would be lost if those that the surface
        # only clips kept more of theirs, as they count for less in a look-up.
        area = _rough_area((offsets + 0.5) * 2**level % 1 - 0.5, normals)
        photons = np.square(sums[9]) / np.maximum(sums[10], 1e-30) / area
        handed = np.clip((np.log(photons + 1e-9) - fewest) / (most - fewest), 0, 1)
        handed *= level < grids.levels - 1
        keys.append(codes[lit] << np.uint64(4) | np.uint64(level))
        rows.append(np.vstack([sums[:3] * share, normals, 1 - handed, np.zeros_like(share)]).T)
        arriving[lit] *= handed
        arriving = np.repeat(arriving, children)
    return np.concatenate(keys), np.concatenate(rows)


def _rough_area(offsets: FloatArray, normals: FloatArray) -> FloatArray:
    """About `plane_area`, for planes through these offsets from the centre, both (3, cells)."""
    normals = normals / np.maximum(np.linalg.norm(normals, axis=0), 1e-6)
    steep = np.maximum(np.abs(normals).max(axis=0), 0.5)
    rest = np.sqrt(np.maximum(1 - np.square(steep), 1e-4))
    inside = (steep / 2 - np.abs(np.sum(offsets * normals, axis=0))) / rest + 0.5
    return np.asarray(inside.clip(_LEAST_AREA, 1) / steep)


def _spread(whole: Jit) -> Jit:
    """With two zeros after each bit, for a Morton code."""
    bits = mi.UInt64(whole)
    for shift, mask in (
        (32, 0x001F00000000FFFF),
        (16, 0x001F0000FF0000FF),
        (8, 0x100F00F00F00F00F),
        (4, 0x10C30C30C30C30C3),
        (2, 0x1249249249249249),
    ):
        bits = (bits | bits << shift) & mi.UInt64(mask)
    return bits
