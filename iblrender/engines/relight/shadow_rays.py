"""Shadow rays from receivers to runs of beams."""

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.intersection import is_blocked
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint, scramble, to_uints
from iblrender.engines.relight.receivers import DeviceReceivers
from iblrender.engines.replay import replayed

_SPARE_LANES = 2  # keep a list of one from becoming a constant of a new kernel


class ShadowRays:
    def __init__(self, scene: Jit, receivers: DeviceReceivers) -> None:
        self.scene, self.receivers = scene, receivers
        self._replayed = replayed(self._cast, scene, receivers)

    def sums(self, beams: DeviceBeams, seed: int, *lanes: IntArray | int) -> FloatArray:
        """Over each lane's rays: lit RGB, unshadowed RGB, and the sizes of the two, (8, lanes).

        A lane is a first beam, a number of beams, a receiver, a first ray and a number of rays.
        """
        table = np.zeros((len(lanes), np.size(lanes[0]) + _SPARE_LANES), np.uint32)
        for row, column in zip(table, lanes, strict=True):
            row[:-_SPARE_LANES] = column
        sums = self._replayed(beams, opaque_uint(seed), *map(to_uints, table))
        return np.stack([np.asarray(row)[:-_SPARE_LANES] for row in sums])

    def _cast(self, beams: DeviceBeams, seed: Jit, *lanes: Jit) -> Jit:
        first_beam, beam_count, receiver, first_ray, rays = lanes
        stream = scramble(scramble(scramble(seed) + first_beam) + receiver)

        def cast_one(number: Jit, sums: Jit) -> tuple[Jit, Jit]:
            # Any aligned run of a receiver's points is well spread, so each light takes its own.
            index = (first_ray + number) ^ (stream >> 24)
            beam = first_beam + mi.UInt32(lattice(index, 2, stream) * mi.Float(beam_count))
            direction, flux = beams.at(beam)
            across, down = lattice(index, 0, stream), lattice(index, 1, stream)
            position, normal, weight = self.receivers.point(receiver, index, across, down)

            cosine = dr.dot(normal, direction)
            signed = weight * flux * cosine
            size = dr.abs(dr.sum(signed))
            faces = (cosine > 0) & (size > 0)
            lit = faces & ~is_blocked(self.scene, mi.Ray3f(position, direction), faces)
            added = *dr.select(lit, signed, 0), *signed, dr.select(lit, size, 0), size
            return number + 1, sums + mi.ArrayXf(*added)

        state = mi.UInt32(0), mi.ArrayXf(*[0.0] * 8)
        _, sums = dr.while_loop(state, lambda number, _: number < rays, cast_one, mode="symbolic")
        dr.eval(sums)
        return sums
