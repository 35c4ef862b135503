"""Light that beams bring straight to receivers: exact where no shadow falls, traced at edges."""

from dataclasses import dataclass

import numpy as np

from iblrender.arrays import FloatArray, IntArray
from iblrender.engines.caustics import DeviceBeams
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import lattice, opaque_uint, scramble, to_uints
from iblrender.engines.relight.receivers import DeviceReceivers
from iblrender.engines.relight.visibility import LIT, PARTIAL
from iblrender.sky.light import Beams

BUNDLE = 8  # rays to one receiver from one light that travel together, as one CPU vector


@dataclass(frozen=True, eq=False)
class Lights:
    """Beams, in groups that each lie in one cell."""

    beams: DeviceBeams
    cell: IntArray
    first: IntArray
    count: IntArray
    moment: FloatArray
    """Sum of direction × RGB flux, (lights, 3, 3)."""
    flux: FloatArray

    @staticmethod
    def of(beams: Beams) -> "Lights":
        cell, first, count = np.unique(beams.cell, return_index=True, return_counts=True)
        moment = np.add.reduceat(beams.directions[:, :, None] * beams.flux[:, None], first)
        flux = np.add.reduceat(beams.flux, first)
        return Lights(DeviceBeams(beams), cell, first, count, moment, flux)

    def __getitem__(self, chosen: slice) -> "Lights":
        parts = (self.cell, self.first, self.count, self.moment, self.flux)
        return Lights(self.beams, *(part[chosen] for part in parts))  # type: ignore[arg-type]


def light_together(
    scene: Jit,
    receivers: DeviceReceivers,
    lights: Lights,
    states: IntArray,
    rays: IntArray,
    seed: int,
) -> FloatArray:
    """Radiance under all the lights, (receivers, 3). `rays` are powers of two, per light."""
    sums = _trace(scene, receivers, lights, states, rays, seed, apart=False)

    def unshadowed(state: int) -> FloatArray:
        arriving = (states == state).T.astype(np.float32) @ lights.moment.reshape(-1, 9)
        product = arriving.reshape(-1, 3, 3) * receivers.moment
        return np.asarray(product[:, 0] + product[:, 1] + product[:, 2])

    return (unshadowed(LIT) + _corrected(np.array(sums), unshadowed(PARTIAL))) / np.float32(np.pi)


def light_apart(
    scene: Jit, receivers: DeviceReceivers, lights: Lights, states: IntArray, rays: int
) -> FloatArray:
    """Radiance under each light alone, (lights, receivers, 3)."""
    budget = np.full(len(states), rays)
    sums = _trace(scene, receivers, lights, states, budget, int(lights.cell[0]), apart=True)
    channels = [lights.moment[..., c] @ receivers.moment[..., c].T for c in range(3)]
    radiance = np.stack(channels, axis=-1)
    partial = states == PARTIAL
    radiance[partial] = _corrected(np.array(sums), radiance[partial])
    radiance[~partial & (states != LIT)] = 0
    return radiance / np.float32(np.pi)


def _corrected(sums: FloatArray, unshadowed: FloatArray) -> FloatArray:
    """Take out the rays' known error on unshadowed light, in so far as they were unshadowed."""
    sums = sums.reshape(-1, 8)[: len(unshadowed)]
    lit, signed = sums[:, :3], sums[:, 3:6]
    lit_share = sums[:, 6] / np.maximum(sums[:, 7], np.finfo(np.float32).tiny)
    return np.asarray(lit + lit_share[:, None] * (unshadowed - signed))


def _trace(
    scene: Jit,
    receivers: DeviceReceivers,
    lights: Lights,
    states: IntArray,
    rays: IntArray,
    seed: int,
    apart: bool,
) -> Jit:
    """Sums for `_corrected`: of each receiver, or if `apart` of each partial pair."""
    light, receiver = np.divmod(np.flatnonzero(states == PARTIAL), receivers.count)
    sums = dr.zeros(mi.Float, 8 * (max(len(light), 1) if apart else receivers.count))
    if not len(light):
        return sums
    bundles = rays[light] // BUNDLE
    pair = np.repeat(np.arange(len(light), dtype=np.uint32), bundles)
    pairs = np.stack([receiver, light, np.cumsum(bundles) - bundles, rays[light]], axis=1)
    beam_ranges = np.stack([lights.first, lights.count], axis=1)
    # The spare rows keep a list of one from turning into a constant of the kernel.
    tables = [to_uints(np.concatenate([table, table[:2]])) for table in (pair, pairs, beam_ranges)]
    lane = dr.arange(mi.UInt32, len(pair) * BUNDLE)
    _cast(scene, receivers, lights.beams, lane, *tables, opaque_uint(seed), sums, apart)
    dr.eval(sums)
    return sums


def _cast(
    scene: Jit,
    receivers: DeviceReceivers,
    beams: DeviceBeams,
    lane: Jit,
    pair_of_bundle: Jit,
    pairs: Jit,
    beam_ranges: Jit,
    seed: Jit,
    sums: Jit,
    apart: bool,
) -> None:
    pair = dr.gather(mi.UInt32, pair_of_bundle, lane // BUNDLE)
    receiver, light, first_bundle, rays = dr.gather(mi.Vector4u, pairs, pair)
    first_beam, beam_count = dr.gather(mi.Vector2u, beam_ranges, light)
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
    values = mi.ArrayXf(*dr.select(lit, signed, 0), *signed, dr.select(lit, size, 0), size)
    dr.scatter_add(sums, values, pair if apart else receiver)
