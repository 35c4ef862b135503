"""Light that beams bring straight to receivers: exact where no shadow falls, traced at edges."""

import math
from dataclasses import dataclass, replace

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.relight.shadow_rays import ShadowRays
from iblrender.engines.relight.tracing.visibility import LIT, PARTIAL
from iblrender.lighting.beams import Beams

_RAYS_POWER = 0.8  # the best split of rays, where an edge's error falls as their number to the 3/4
_FEWEST_RAYS, _MOST_RAYS = 2, 256
# A pixel gets the rest of its rays only if its first ones disagree: most lie beside the edge.
_FIRST_SHARE = 0.3  # of the rays for all of a pixel's light
_PACKET, _PARTS = 16, 32  # lanes that a processor runs as one, and parts that its cores share out
_GRAZING = 0.15  # the least cosine that rays are shared out by, as it varies within a pixel
_TINY = 1e-30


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
        return Lights(DeviceBeams.of(beams), *beams.by_cell)

    def __getitem__(self, chosen: slice) -> "Lights":
        names = ("cell", "beam_range", "moment", "flux")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})


@dataclass(frozen=True, eq=False)
class DirectLight:
    """The light that some lights bring to some receivers.

    A pair is a light and a receiver that sees only a part of it, and so needs shadow rays.
    """

    rays: ShadowRays
    lights: Lights
    states: IntArray
    """Each receiver's view of each light, (lights, receivers)."""
    seed: int

    def added_to(self, other: FloatArray, rays: float) -> FloatArray:
        """The radiance `other` plus that under all the lights, both (3, receivers).

        Rays go where their noise would show most against that sum. A pair gets `rays` of them if
        its light is all that its receiver has.
        """
        radiance = other + self._unshadowed(self.states == LIT, self.rays.receivers.moment)
        partial = self.states == PARTIAL
        edge = np.flatnonzero(partial.any(axis=0))
        if not len(edge):
            return radiance
        partial, moment = partial.take(edge, axis=1), self.rays.receivers.moment.take(edge, axis=2)
        unshadowed = self._unshadowed(partial, moment)

        half_lit = np.maximum(unshadowed.sum(axis=0), 0) / 2
        mean = (radiance.sum() + half_lit.sum()) / radiance.shape[1]
        scale = np.maximum(radiance.take(edge, axis=1).sum(axis=0) + half_lit, mean)
        pairs = np.flatnonzero(partial)
        bits = _ray_bits(self._shares(moment, scale).take(pairs), rays)
        order = _balanced_order(bits)
        light, slot = _unravelled(pairs[order], len(edge))

        most, first = np.left_shift(1, bits[order], dtype=np.int32), _FIRST_SHARE * rays
        sums = self._trace(light, edge[slot], most, 2 ** round(math.log2(first)))
        by_receiver = np.array([np.bincount(slot, row, len(edge)) for row in sums], float)
        radiance[:, edge] += _corrected(by_receiver, unshadowed)
        return radiance

    def apart(self, rays: int) -> FloatArray:
        """Radiance under each light alone, (3, lights, receivers). `rays` is a power of two."""
        moment = self.lights.moment / np.float32(np.pi)
        radiance = np.stack([moment[..., c] @ self.rays.receivers.moment[:, c] for c in range(3)])
        flat, pairs = radiance.reshape(3, -1), np.flatnonzero(self.states == PARTIAL)
        light, receiver = _unravelled(pairs, self.rays.receivers.count)
        sums = self._trace(light, receiver, np.full(len(pairs), rays), rays)
        corrected = _corrected(sums, flat.take(pairs, axis=1))
        radiance *= self.states == LIT
        flat[:, pairs] = corrected
        return radiance

    def _unshadowed(self, reached: BoolArray, moment: FloatArray) -> FloatArray:
        """Radiance, (3, receivers), from the lights that reach each receiver."""
        per_light = self.lights.moment.reshape(-1, 9).T / np.float32(np.pi)
        arriving = np.dot(per_light, reached.astype(np.float32)).reshape(3, 3, -1)
        return np.asarray(np.einsum("acr,acr->cr", arriving, moment))

    def _shares(self, moment: FloatArray, scale: FloatArray) -> FloatArray:
        """About what each light gives each receiver, over that one's `scale`."""
        unit = max(float(scale.max()), _TINY)  # keeps the squares within float32
        lights = self.lights.moment.sum(axis=2) / np.float32(3 * np.pi * unit)
        receivers = moment.sum(axis=1) / np.maximum(scale / unit, _TINY)
        head_on = np.outer(np.linalg.norm(lights, axis=1), np.linalg.norm(receivers, axis=0))
        return np.asarray(np.maximum(np.abs(lights @ receivers), _GRAZING * head_on))

    def _trace(self, light: IntArray, receiver: IntArray, rays: IntArray, first: int) -> FloatArray:
        """Each pair's estimates of the radiances that `ShadowRays` sums, (8, pairs).

        A pair gets more than the `first` of its `rays` only if some were lit and some were not.
        """
        used = np.minimum(rays, first)
        sums = self._launch(light, receiver, 0, used)
        lit_size, size = sums[6:]
        (unsure,) = np.nonzero((rays > used) & (lit_size > 0) & (lit_size < size))
        if len(unsure):
            lanes = rays[unsure] // first - 1
            starts, pair = np.cumsum(lanes) - lanes, np.repeat(unsure, lanes)
            first_ray = (np.arange(len(pair)) - np.repeat(starts, lanes) + 1) * first
            more = self._launch(light[pair], receiver[pair], first_ray, first)
            sums[:, unsure] += np.add.reduceat(more, starts, axis=1)
            used[unsure] = rays[unsure]
        beams = self.lights.beam_range[:, 1].astype(np.float32)
        sums *= (beams / np.float32(np.pi))[light] / used.astype(np.float32)
        return sums

    def _launch(self, light: IntArray, *others: IntArray | int) -> FloatArray:
        """The sums for lanes of light, receiver, first ray and number of rays."""
        first_beam, beam_count = self.lights.beam_range.T
        lanes = first_beam.take(light), beam_count.take(light), *others
        return self.rays.sums(self.lights.beams, self.seed, *lanes)


def _ray_bits(shares: FloatArray, rays_for_all: float) -> IntArray:
    """log2 of the rays for pairs that give these shares of their receivers' light."""
    bits = np.log2(np.maximum(shares, _TINY)) * _RAYS_POWER + math.log2(rays_for_all)
    return np.rint(bits).clip(math.log2(_FEWEST_RAYS), math.log2(_MOST_RAYS)).astype(np.uint8)


def _balanced_order(work: IntArray) -> IntArray:
    """An order of lanes in which a packet's are alike, and each part of the list has equal work."""
    order = np.argsort(work, kind="stable")
    dealt = order[: len(order) - len(order) % (_PARTS * _PACKET)]
    dealt[:] = dealt.reshape(-1, _PARTS, _PACKET).swapaxes(0, 1).flatten()
    return order


def _unravelled(places: IntArray, columns: int) -> tuple[IntArray, IntArray]:
    rows = places // columns  # several times as fast as divmod
    return rows, places - rows * columns


def _corrected(sums: FloatArray, unshadowed: FloatArray) -> FloatArray:
    """Take out the rays' known error on unshadowed light, in so far as they were unshadowed."""
    lit_share = sums[6] / np.maximum(sums[7], np.finfo(np.float32).tiny)
    return np.asarray(sums[:3] + lit_share * (unshadowed - sums[3:6]))
