"""Shadow rays from receivers to lights, as many for each as its share of the light calls for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.intersection import is_blocked
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint, scramble, to_floats, to_uints
from iblrender.engines.relight.receivers import DeviceReceivers
from iblrender.engines.replay import replayed
from iblrender.lighting.cell_grid import cell_count

_RAYS_POWER = 0.9  # of a light's share: the split of rays that leaves the least error
_GRAZING = 0.15  # the least cosine that rays are shared out by, as it varies within a pixel
_SPARE_LANES = 2  # keep a list of one from becoming a constant of a new kernel


@dataclass(eq=False)
class Budget:
    """Some lights, and the rays that are to be spent on them."""

    beams: DeviceBeams
    lights: Jit
    """Rows of eight: a light's strength as a vector, its first beam and its number of beams."""
    rays: Jit
    """For a light that is all that a receiver has; the most for any; and those of one run."""
    seed: Jit

    @staticmethod
    def of(
        beams: DeviceBeams,
        strengths: FloatArray,
        beam_ranges: IntArray,
        rays: tuple[float, int, int],
        seed: int,
    ) -> "Budget":
        lights = np.zeros((cell_count(whole_sphere=True), 8), np.float32)
        lights[: len(strengths), :5] = np.hstack([strengths, beam_ranges])
        return Budget(beams, to_floats(lights), to_floats(np.array([*rays, 0])), opaque_uint(seed))


@dataclass(frozen=True, eq=False)
class Lanes:
    """Each is a receiver and some lights, of which it sees only a part."""

    receiver: IntArray
    first_light: IntArray
    lights: IntArray
    """A bit for each light from the first on. The highest is taken first."""
    need: FloatArray
    """(3, lanes). Times a light's strength, it gives that light's share in the receiver's."""
    run: IntArray | int = 0

    def __getitem__(self, chosen: IntArray) -> "Lanes":
        need = self.need.take(chosen, axis=1)
        return Lanes(self.receiver[chosen], self.first_light[chosen], self.lights[chosen], need)


class ShadowRays:
    def __init__(self, scene: Jit, receivers: DeviceReceivers) -> None:
        self.scene, self.receivers = scene, receivers
        self._replayed = replayed(self._cast, scene, receivers)

    def start(self, budget: Budget, lanes: Lanes) -> Callable[[], tuple[FloatArray, IntArray]]:
        """Cast one run of rays. The function that is returned waits for them.

        It gives the lit RGB radiance, the unshadowed, and the sizes of the two, (8, lanes); and the
        bits of the lights whose first rays disagreed. Those need their further runs added.
        """
        count = len(lanes.receiver)
        whole = lanes.receiver, lanes.first_light, lanes.lights, lanes.run
        table = np.zeros((len(whole), count + _SPARE_LANES), np.uint32)
        need = np.zeros((3, count + _SPARE_LANES), np.float32)
        for row, column in zip((*table, *need), (*whole, *lanes.need), strict=True):
            row[:count] = column
        sums, unsure = self._replayed(budget, *map(to_uints, table), *map(to_floats, need))
        return lambda: (np.stack([np.asarray(s)[:count] for s in sums]), np.asarray(unsure)[:count])

    def _cast(self, budget: Budget, *lanes: Jit) -> tuple[Jit, Jit]:
        receiver, first_light, lights, run, *need = lanes
        for_all, most, per_run, _ = dr.gather(mi.Vector4f, budget.rays, dr.zeros_like(run))

        def add_light(left: Jit, total: Jit, unsure: Jit) -> tuple[Jit, Jit, Jit]:
            place = 31 - dr.lzcnt(left)
            row = dr.gather(
                mi.ArrayXf, budget.lights, first_light + place, shape=(8, dr.width(run))
            )
            wanted = _rays_wanted(mi.Vector3f(row[0], row[1], row[2]), mi.Vector3f(*need), for_all)
            wanted, start = dr.minimum(wanted, most), mi.Float(run) * per_run
            cast = dr.clip(wanted - start, 0, per_run)
            sums = self._sum_rays(budget, receiver, *map(mi.UInt32, (row[3], row[4], start, cast)))

            # Most pixels lie beside the edge, and their first rays all agree.
            goes_on = (wanted > cast) & (sums[6] > 0) & (sums[6] < sums[7])
            weight = row[4] * dr.inv_pi / dr.select(goes_on | (run > 0), wanted, cast)
            bit = mi.UInt32(1) << place
            return left ^ bit, total + sums * weight, unsure | dr.select(goes_on, bit, 0)

        state = mi.UInt32(lights), _nothing(), mi.UInt32(0)
        _, total, unsure = dr.while_loop(
            state, lambda left, *_: left != 0, add_light, mode="symbolic"
        )
        dr.eval(total, unsure)
        return total, unsure

    def _sum_rays(
        self, budget: Budget, receiver: Jit, first_beam: Jit, beams: Jit, first_ray: Jit, rays: Jit
    ) -> Jit:
        stream = scramble(scramble(scramble(budget.seed) + first_beam) + receiver)

        def cast_one(number: Jit, sums: Jit) -> tuple[Jit, Jit]:
            # Any aligned run of a receiver's points is well spread, so each light takes its own.
            index = (first_ray + number) ^ (stream >> 24)
            beam = first_beam + mi.UInt32(lattice(index, 2, stream) * mi.Float(beams))
            direction, flux = budget.beams.at(beam)
            across, down = lattice(index, 0, stream), lattice(index, 1, stream)
            position, normal, weight = self.receivers.point(receiver, index, across, down)

            cosine = dr.dot(normal, direction)
            signed = weight * flux * cosine
            size = dr.abs(dr.sum(signed))
            faces = (cosine > 0) & (size > 0)
            lit = faces & ~is_blocked(self.scene, mi.Ray3f(position, direction), faces)
            added = *dr.select(lit, signed, 0), *signed, dr.select(lit, size, 0), size
            return number + 1, sums + mi.ArrayXf(*added)

        state = mi.UInt32(0), _nothing()
        return dr.while_loop(state, lambda number, _: number < rays, cast_one, mode="symbolic")[1]


def _rays_wanted(strength: Jit, need: Jit, for_all: Jit) -> Jit:
    """A power of two, and at least two."""
    share = dr.maximum(dr.abs_dot(strength, need), _GRAZING * dr.norm(strength) * dr.norm(need))
    bits = dr.log2(dr.maximum(share, 1e-30)) * _RAYS_POWER + dr.log2(for_all)
    return mi.Float(mi.UInt32(1) << mi.UInt32(dr.clip(dr.round(bits), 1, 30)))


def _nothing() -> Jit:
    return mi.ArrayXf(*[0.0] * 8)
