"""Light that beams bring straight to receivers: exact where no shadow falls, traced at edges."""

from dataclasses import dataclass, replace

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint, scramble, to_uints
from iblrender.engines.relight.receivers import DeviceReceivers
from iblrender.engines.relight.tracing.visibility import LIT, PARTIAL
from iblrender.lighting.beams import Beams

BUNDLE = 4  # rays to one receiver from one light that travel together
_SUMS = 8  # lit RGB, unshadowed RGB, and the sizes of the two


@dataclass(frozen=True, eq=False)
class Lights:
    """Beams, in groups that each lie in one cell."""

    beams: DeviceBeams
    cell: IntArray
    beam_range: IntArray
    """Each light's first beam, and its number of beams."""
    moment: FloatArray
    """Sum of direction × RGB flux, (lights, 3, 3)."""
    flux: FloatArray

    @staticmethod
    def of(beams: Beams) -> "Lights":
        first = np.flatnonzero(np.diff(beams.cell, prepend=-1))
        moment = np.add.reduceat(beams.directions[:, :, None] * beams.flux[:, None], first)
        beam_range = np.stack([first, np.diff(first, append=len(beams.cell))], axis=1)
        flux = np.add.reduceat(beams.flux, first)
        return Lights(DeviceBeams(beams), beams.cell[first], beam_range, moment, flux)

    def __getitem__(self, chosen: slice) -> "Lights":
        names = ("cell", "beam_range", "moment", "flux")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})


class DirectLight:
    """Starts the rays when it is made. `rays` are powers of two, one for each light."""

    def __init__(
        self,
        scene: Jit,
        receivers: DeviceReceivers,
        lights: Lights,
        states: IntArray,
        rays: IntArray,
        seed: int,
        apart: bool = False,
    ) -> None:
        self.moment, self.lights, self.states = receivers.moment, lights, states
        self.partial = states == PARTIAL
        light, receiver = np.divmod(np.flatnonzero(self.partial), receivers.count)
        on_edge = self.partial.any(axis=0)
        self.edge = np.flatnonzero(on_edge)
        slot = np.arange(len(light)) if apart else (np.cumsum(on_edge) - 1)[receiver]
        self.slots = len(light) if apart else len(self.edge)
        # The spare rows, here and below, keep a list of one from becoming a constant of the kernel.
        self.sums = dr.zeros(mi.Float if apart else mi.Float64, _SUMS * (self.slots + 1))
        if not len(light):
            return
        bundles = rays[light] // BUNDLE
        pair_of_bundle = np.repeat(np.arange(len(light), dtype=np.uint32), bundles)
        pairs = np.stack([receiver, light, np.cumsum(bundles) - bundles, slot], axis=1)
        per_light = np.column_stack([lights.beam_range, rays, rays])
        tables = (to_uints(np.concatenate([t, t[:2]])) for t in (pair_of_bundle, pairs, per_light))
        lane = dr.arange(mi.UInt32, len(pair_of_bundle) * BUNDLE)
        slots, values = _cast(
            scene, receivers, lights.beams, lane, tuple(tables), opaque_uint(seed)
        )
        dr.scatter_add(self.sums, (mi.ArrayXf if apart else mi.ArrayXd)(*values), slots)
        dr.eval(self.sums)

    def together(self) -> FloatArray:
        """Radiance under all the lights, (3, receivers)."""

        def unshadowed(reached: np.ndarray, moment: FloatArray) -> FloatArray:
            arriving = np.dot(self.lights.moment.reshape(-1, 9).T, reached.astype(np.float32))
            return np.asarray((arriving.reshape(3, 3, -1) * moment).sum(axis=0))

        radiance = unshadowed(self.states == LIT, self.moment)
        at_edges = unshadowed(self.partial[:, self.edge], self.moment[..., self.edge])
        radiance[:, self.edge] += self._corrected(at_edges)
        return radiance / np.float32(np.pi)

    def apart(self) -> FloatArray:
        """Radiance under each light alone, (3, lights, receivers)."""
        radiance = np.stack([self.lights.moment[..., c] @ self.moment[:, c] for c in range(3)])
        radiance[:, self.partial] = self._corrected(radiance[:, self.partial])
        radiance *= (self.partial | (self.states == LIT)) / np.float32(np.pi)
        return radiance

    def _corrected(self, unshadowed: FloatArray) -> FloatArray:
        """Take out the rays' known error on unshadowed light, in so far as they were unshadowed."""
        sums = np.array(self.sums).reshape(-1, _SUMS)[: self.slots].T.astype(np.float32, order="C")
        lit_share = sums[6] / np.maximum(sums[7], np.finfo(np.float32).tiny)
        return np.asarray(sums[:3] + lit_share * (unshadowed - sums[3:6]))


def _cast(
    scene: Jit,
    receivers: DeviceReceivers,
    beams: DeviceBeams,
    lane: Jit,
    tables: tuple[Jit, ...],
    seed: Jit,
) -> tuple[Jit, list[Jit]]:
    """One shadow ray: the slot that it adds to, and what it adds."""
    pair_of_bundle, pairs, per_light = tables
    pair = dr.gather(mi.UInt32, pair_of_bundle, lane // BUNDLE)
    receiver, light, first_bundle, slot = dr.gather(mi.Vector4u, pairs, pair)
    first_beam, beam_count, rays, _ = dr.gather(mi.Vector4u, per_light, light)
    index = lane - first_bundle * BUNDLE
    stream = scramble(scramble(seed) + light) + receiver

    beam = first_beam + mi.UInt32(lattice(index, 2, stream) * mi.Float(beam_count))
    direction, flux = beams.at(beam)
    across, down = lattice(index, 0, stream), lattice(index, 1, stream)
    # Any aligned run of a receiver's points is well spread, so each light takes its own.
    position, normal, weight = receivers.point(receiver, index + rays * stream, across, down)

    cosine = dr.dot(normal, direction)
    signed = weight * flux * (cosine * mi.Float(beam_count) / mi.Float(rays))
    size = dr.abs(dr.sum(signed))
    faces = (cosine > 0) & (size > 0)
    lit = faces & ~scene.ray_test(mi.Ray3f(position, direction), coherent=True, active=faces)
    return slot, [*dr.select(lit, signed, 0), *signed, dr.select(lit, size, 0), size]
