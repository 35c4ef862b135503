"""The highlights that gloss mirrors: those of strong peaks, on another glossy surface.

Of the traced rays that lead there, a sky takes up the few that are mirrored to near its peaks,
with the real BSDF and a shadow ray.
"""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.intersection import first_hit, is_blocked
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint, to_floats, to_halves, to_uints, uniform
from iblrender.engines.relight.field.arrivals import Arrivals
from iblrender.engines.relight.field.lobes import facing_normal, matte_albedo
from iblrender.engines.relight.field.sources import ALL_CELLS
from iblrender.lighting.beams import Beams, cell_beams

# All of a cell's rays are taken up if they would find this radiance, per unit of illumination.
_BRIGHT = 0.3
_CELL_RADIUS = np.radians(4.0)  # by which a cell widens the lobes of its rays
_CELL_DIRECTIONS = cell_beams(1, ALL_CELLS).directions


class Highlights:
    def __init__(self, scene: Jit, arrivals: Arrivals, owners: int) -> None:
        self.scene, self.owners, self.counts = scene, owners, arrivals.counts
        self.origins, self.ways = to_floats(arrivals.origins), to_halves(arrivals.ways)
        self.unit, spread = arrivals.facts.tolist()
        self.width = spread**2 + _CELL_RADIUS**2

    def radiance(
        self, beams: Beams, on_device: DeviceBeams, illumination: float, seed: int
    ) -> FloatArray:
        """RGB for each surfel or pixel, (owners, 3)."""
        taken = np.ceil(self.counts * self._shares(beams, illumination)).astype(np.intp)
        first_ray, first_lane = (np.cumsum(each) - each for each in (self.counts, taken))
        table = np.column_stack([first_ray, self.counts, first_lane, taken])
        # Idle lanes, in a cell past the last, keep a short list from needing a new kernel.
        table, cells = np.pad(table, ((0, 1), (0, 0))), np.arange(ALL_CELLS + 1).repeat([*taken, 2])
        sums = self._lit(on_device, to_uints(table), opaque_uint(seed), to_uints(cells))
        return np.asarray(sums).reshape(3, -1).T

    def _shares(self, beams: Beams, illumination: float) -> FloatArray:
        """Of each cell's rays. Their long tail lets no kind of gloss go unseen."""
        _, _, moment, flux = beams.by_cell
        towards = moment.sum(axis=2)
        towards /= np.maximum(np.linalg.norm(towards, axis=1, keepdims=True), 1e-37)
        squared_chords = 2 - 2 * _CELL_DIRECTIONS @ towards.T
        lobes = self.width / np.pi / np.square(self.width + squared_chords)
        return np.asarray(np.minimum(lobes @ (flux.mean(axis=1) / illumination) / _BRIGHT, 1))

    def _lit(self, beams: DeviceBeams, table: Jit, seed: Jit, cells: Jit) -> Jit:
        lane = dr.arange(mi.UInt32, dr.width(cells))
        first_ray, count, first_lane, taken = dr.gather(mi.Vector4u, table, cells)
        active = lane - first_lane < taken
        stride = mi.Float(count) / mi.Float(taken)
        step = mi.UInt32((mi.Float(lane - first_lane) + uniform(lane + seed)) * stride)
        chosen = first_ray + dr.minimum(step, count - 1)
        *origin, owner = dr.gather(mi.Vector4f, self.origins, chosen, active)
        halves = dr.gather(mi.ArrayXf16, self.ways, chosen, active, shape=(8, dr.width(lane)))
        way = [mi.Float(each) for each in halves]

        ray = mi.Ray3f(mi.Point3f(*origin), dr.normalize(mi.Vector3f(*way[:3])))
        hit = first_hit(self.scene, ray, active)
        direction, flux = beams.at(mi.UInt32(lattice(lane, 0, seed) * beams.count))
        cosine = dr.dot(facing_normal(hit), direction)
        bsdf, active = hit.bsdf(), active & hit.is_valid() & (cosine > 0)
        value = bsdf.eval(mi.BSDFContext(), hit, hit.to_local(direction), active)
        value -= matte_albedo(bsdf, hit, active) * cosine * dr.inv_pi
        active &= ~is_blocked(self.scene, hit.spawn_ray(direction), active)

        radiance = value * flux * mi.Color3f(*way[3:6]) * (stride * beams.count * self.unit)
        sums = dr.zeros(mi.Float64, 3 * self.owners)
        for channel in range(3):
            place = mi.UInt32(owner) + channel * self.owners
            dr.scatter_add(sums, mi.Float64(radiance[channel]), place, active)
        dr.eval(sums)
        return sums
