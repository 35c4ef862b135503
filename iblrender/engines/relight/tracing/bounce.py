"""One bounce of light: what receivers get from patches, and from the sky by way of glass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.progress import track
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import Landing, follow, lattice, opaque_uint
from iblrender.engines.relight.cells import cell_towards
from iblrender.engines.relight.receivers import DeviceReceivers, Points, Receivers, surface_point
from iblrender.engines.relight.tracing.patches import Patches
from iblrender.lighting.cell_grid import CELL_SOLID_ANGLES

_POOL_RAYS = 2**20
_POOL_GENERATIONS = 3
_RECEIVERS_PER_KERNEL = 512
# Stored points lie on the same lattice as the rays, so each needs a whole spread of directions.
_RAYS_PER_POINT = 8


def landing_points(scene: Jit, pixels: DeviceReceivers) -> tuple[Points, float]:
    """Where light that reaches the pixels, and the light before that, last bounced.

    With them comes the scene's enclosure: the share of paths from its pixels' surfaces that meet
    two more surfaces before the sky.
    """
    generations = []
    sources, rays = pixels, max(1, _POOL_RAYS // pixels.count)
    for generation in range(_POOL_GENERATIONS):
        lane = dr.arange(mi.UInt32, sources.count * rays)
        landing, weight = _bounce(scene, sources, lane // rays, lane % rays, generation + 1)
        # The albedo alone: what glass takes on the way is the bounce's part, not the patch's.
        lossless = Landing(landing.hit, dr.select(dr.max(weight) > 0, mi.Color3f(1), 0), None, None)
        points = Points.of(lossless)
        generations.append(points[points.weight.any(axis=1)])
        if not len(generations[-1].weight):
            break
        sources, rays = DeviceReceivers(Receivers.of(generations[-1][:, None])), 1
    pool = Points(*map(np.concatenate, zip(*(vars(g).values() for g in generations), strict=True)))
    started = max(1, _POOL_RAYS // pixels.count) * pixels.moment.any(axis=(0, 1)).sum()
    return pool, len(generations[1].weight) / started if len(generations) > 1 else 0.0


@dataclass(frozen=True, eq=False)
class Gathered:
    """Radiance of a run of receivers per unit of each source, (3, receivers, sources)."""

    rows: slice
    from_cells: FloatArray
    """Per unit flux of each sky cell, by way of mirrors and glass."""
    from_patches: FloatArray
    """Per unit radiance of each patch."""
    from_interior: FloatArray
    """The part of that which comes straight from the interior's bins; empty without one."""


def gather_bounce(
    scene: Jit,
    receivers: DeviceReceivers,
    patches: Patches | None,
    cells: int,
    rays: int,
    label: str = "",
) -> Iterator[Gathered]:
    patch_count, interior = (len(patches.receivers), patches.interior) if patches else (0, None)
    columns = cells + patch_count * (2 if interior else 1)
    starts = range(0, receivers.count, _RECEIVERS_PER_KERNEL)
    for start in track(starts, label) if label else starts:
        count = min(_RECEIVERS_PER_KERNEL, receivers.count - start)
        lane = dr.arange(mi.UInt32, count * rays)
        row = lane // rays
        landing, weight = _bounce(scene, receivers, row + opaque_uint(start), lane % rays, 0)
        column = cell_towards(landing.sky_direction)
        counts = landing.escaped & (landing.events > 0) & (column < cells)
        if patches:
            position, normal, albedo = surface_point(landing)
            on_patch = dr.max(albedo) > 0
            column = dr.select(on_patch, cells + patches.find(position, normal, on_patch), column)
            counts |= on_patch
            if interior:
                inside = interior.importance(position, normal, on_patch & (landing.events == 0)) > 0
                column += dr.select(inside, mi.UInt32(patch_count), 0)
        sums = [dr.zeros(mi.Float, count * columns) for _ in range(3)]
        for total, channel in zip(sums, weight, strict=True):
            dr.scatter_add(
                total, channel / rays, row * columns + column, counts, dr.ReduceMode.Direct
            )
        dr.eval(sums)
        gathered = np.stack([np.array(total).reshape(count, columns) for total in sums])
        from_cells = gathered[..., :cells] / CELL_SOLID_ANGLES[:cells].astype(np.float32)
        from_patches, from_interior = np.split(gathered[..., cells:], [patch_count], axis=2)
        if interior:
            from_patches += from_interior
        yield Gathered(slice(start, start + count), from_cells, from_patches, from_interior)


def _bounce(
    scene: Jit, receivers: DeviceReceivers, receiver: Jit, index: Jit, salt: int
) -> tuple[Landing, Jit]:
    stream = receiver + (opaque_uint(salt + 1) << 24)
    u, v, across, down = (lattice(index, axis, stream) for axis in range(4))
    position, normal, weight = receivers.point(receiver, index // _RAYS_PER_POINT, across, down)
    sine, cosine = dr.sincos(dr.two_pi * v)
    local = mi.Vector3f(dr.sqrt(u) * cosine, dr.sqrt(u) * sine, dr.sqrt(1 - u))
    ray = mi.Ray3f(position, mi.Frame3f(normal).to_world(local))
    choice = lattice(index, 3, ~stream)
    landing = follow(scene, ray, choice, active=dr.max(weight) > 0)
    return landing, weight * landing.weight
