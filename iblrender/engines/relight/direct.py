"""Light that beams bring straight to receivers: exact where no shadow falls, traced at edges."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.relight.shadow_rays import Budget, Lanes, ShadowRays
from iblrender.engines.relight.tracing.visibility import LIT, PARTIAL
from iblrender.lighting.beams import Beams

# A pixel's rays to a light come in runs, and it gets more only if those of the first disagree.
_RUN_SHARE, _MOST_RUNS = 0.15, 8  # a run has this share of the rays for all of a pixel's light
_LIGHTS_PER_LANE = 24  # their bits fit in a float32
_PACKET, _PARTS = 16, 32  # lanes that a processor runs as one, and parts that its cores share out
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

    def __getitem__(self, chosen: slice | IntArray) -> "Lights":
        names = ("cell", "beam_range", "moment", "flux")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})


def direct_light(
    caster: ShadowRays, lights: Lights, states: IntArray, other: FloatArray, rays: float, seed: int
) -> Callable[[], FloatArray]:
    """Start the shadow rays. The function that is returned gives the radiance, (3, receivers).

    `states` is each receiver's view of each cell, and `other` about the R + G + B of all its other
    light. Rays go where their noise would show most. A light gets `rays` of them from a receiver
    that has no other.
    """
    lights = lights[np.argsort(lights.flux.sum(axis=1))]
    states, moment = states[lights.cell], caster.receivers.moment
    radiance = _unshadowed(lights, (states == LIT).astype(np.float32), moment)
    edge = _edge_receivers(states == PARTIAL)
    if not len(edge):
        return lambda: radiance
    partial = (states.take(edge, axis=1) == PARTIAL).astype(np.float32)
    moment = moment.take(edge, axis=2)
    unshadowed = _unshadowed(lights, partial, moment)

    expected, half_lit = other + radiance.sum(axis=0), np.maximum(unshadowed.sum(axis=0), 0) / 2
    scale = np.maximum(expected[edge] + half_lit, (expected.sum() + half_lit.sum()) / len(expected))
    unit = max(float(scale.max()), _TINY)  # keeps the squares within float32
    strengths = lights.moment.sum(axis=2) / np.float32(3 * np.pi * unit)
    per_run = 2 ** round(math.log2(_RUN_SHARE * rays))
    counts = rays, _MOST_RUNS * per_run, per_run
    budget = Budget.of(lights.beams, strengths, lights.beam_range, counts, seed)
    lanes = _lanes(edge, partial, moment.sum(axis=1) / np.maximum(scale / unit, _TINY))
    first_run = caster.start(budget, lanes)

    def finish() -> FloatArray:
        sums, unsure = first_run()
        _add_further_runs(sums, caster, budget, replace(lanes, lights=unsure))
        radiance[:, edge] += _corrected(sums.reshape(8, -1, len(edge)).sum(axis=1), unshadowed)
        return radiance

    return finish


def each_light_alone(caster: ShadowRays, lights: Lights, states: IntArray, rays: int) -> FloatArray:
    """Radiance, (3, receivers, lights). `states` has a row per light; `rays` is a power of two."""
    moment = lights.moment / np.float32(np.pi)
    radiance = np.stack([moment[..., c] @ caster.receivers.moment[:, c] for c in range(3)])
    light, receiver = np.nonzero(states == PARTIAL)
    strengths, seed = np.ones((len(moment), 3)), int(lights.cell[0])
    budget = Budget.of(lights.beams, strengths, lights.beam_range, (rays, rays, rays), seed)
    sums, _ = caster.start(budget, Lanes(receiver, light, np.ones_like(light), np.ones(3)))()
    corrected = _corrected(sums, radiance[:, light, receiver])
    radiance *= states == LIT
    radiance[:, light, receiver] = corrected
    return radiance.swapaxes(1, 2)


def _unshadowed(lights: Lights, reached: FloatArray, moment: FloatArray) -> FloatArray:
    """Radiance, (3, receivers), from the lights that reach each receiver."""
    per_light = lights.moment.reshape(-1, 9).T / np.float32(np.pi)
    arriving = np.dot(per_light, reached).reshape(3, 3, -1)
    return np.asarray(np.einsum("acr,acr->cr", arriving, moment))


def _edge_receivers(partial: BoolArray) -> IntArray:
    """Those that see a part of some light, by which of the last, and strongest, lights they are."""
    edge = np.flatnonzero(partial.any(axis=0))
    work = np.zeros(partial.shape[1], np.uint8)
    for row in partial[-8:]:
        work = work >> 1 | row.view(np.uint8) << 7
    return edge[_balanced_order(work[edge])]


def _lanes(receivers: IntArray, partial: FloatArray, need: FloatArray) -> Lanes:
    """A lane for each receiver, and more where the lights are many."""
    starts, bits = range(0, len(partial), _LIGHTS_PER_LANE), 2 ** np.arange(_LIGHTS_PER_LANE)
    groups = (partial[start : start + _LIGHTS_PER_LANE] for start in starts)
    lights: np.ndarray = np.concatenate(
        [bits[: len(rows)].astype(np.float32) @ rows for rows in groups]
    )
    first_light = np.repeat(starts, len(receivers))
    return Lanes(np.tile(receivers, len(starts)), first_light, lights, np.tile(need, len(starts)))


def _add_further_runs(sums: FloatArray, caster: ShadowRays, budget: Budget, lanes: Lanes) -> None:
    (unsure,) = np.nonzero(lanes.lights)
    if len(unsure):
        run = np.arange(1, _MOST_RUNS).repeat(len(unsure))
        further = replace(lanes[np.tile(unsure, _MOST_RUNS - 1)], run=run)
        more, _ = caster.start(budget, further)()
        sums[:, unsure] += more.reshape(8, -1, len(unsure)).sum(axis=1)


def _balanced_order(work: IntArray) -> IntArray:
    """An order of lanes in which a packet's are alike, and each part of the list has equal work."""
    order = np.argsort(work, kind="stable")
    dealt = order[: len(order) - len(order) % (_PARTS * _PACKET)]
    dealt[:] = dealt.reshape(-1, _PARTS, _PACKET).swapaxes(0, 1).flatten()
    return order


def _corrected(sums: FloatArray, unshadowed: FloatArray) -> FloatArray:
    """Take out the rays' known error on unshadowed light, in so far as they were unshadowed."""
    lit_share = sums[6] / np.maximum(sums[7], np.finfo(np.float32).tiny)
    return np.asarray(sums[:3] + lit_share * (unshadowed - sums[3:6]))
