"""The rays that leave gloss and meet gloss again, in the order of the cell that mirrors them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.materials import is_glossy
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import scramble, to_uints, uniform
from iblrender.engines.relight.cells import cell_towards
from iblrender.engines.relight.field.lobes import mirror_direction, scatter
from iblrender.engines.relight.field.pool import chosen_rows, step_back
from iblrender.engines.relight.field.sources import ALL_CELLS
from iblrender.engines.relight.field.viewers import TRIAL_RAYS, Rays, Viewers, batches

_MOST_ARRIVALS = 2**23
_FAINT = 0.5  # a ray of less weight goes on only now and then, and counts for more if it does
_ORIGIN, _WAY, _CELL, _SPREAD = slice(4), slice(4, 10), 10, 11  # the columns of a ray


@dataclass(frozen=True, eq=False)
class Arrivals:
    origins: FloatArray
    """Rows of a position just before the gloss, and the surfel or pixel that the ray is from."""
    ways: FloatArray
    """Rows of eight halves: a direction, and an RGB weight."""
    counts: IntArray
    """Of the rays in each cell."""
    facts: FloatArray
    """What a weight of 1 stands for, and the median angle by which the gloss spreads a ray."""


def trace_arrivals(viewers: Viewers, rays: float, most_events: int, name: str) -> Arrivals | None:
    """From up to about so many rays for each viewer."""

    def trace(each: int) -> list[FloatArray]:
        return [
            rows
            for batch in batches(np.arange(viewers.count), each, name, "mirrored")
            for rows in _arriving(viewers, batch, most_events)
        ]

    if not (tried := sum(map(len, trace(TRIAL_RAYS)))):
        return None
    fitting = 2 ** int(np.log2(min(TRIAL_RAYS * _MOST_ARRIVALS / tried, 1.5 * rays)))
    each = max(fitting, TRIAL_RAYS)
    found = np.concatenate(trace(each))
    cells = found[:, _CELL].astype(np.uint16)
    order = np.argsort(cells, kind="stable")
    return Arrivals(
        found[:, _ORIGIN].take(order, axis=0),
        np.pad(found[:, _WAY].astype(np.float16), ((0, 0), (0, 2))).take(order, axis=0),
        np.bincount(cells, minlength=ALL_CELLS),
        np.array([1 / each, np.median(found[:, _SPREAD])]),
    )


def _arriving(viewers: Viewers, rays: Rays, most_events: int) -> Iterator[FloatArray]:
    """The rows of each bounce."""
    left = viewers.leave(rays)
    ray, weight, scale, owner = left.ray, left.weight, left.scale, rays.owner
    bits, square = scramble(rays.stream + rays.index), rays.square(2)
    for _ in range(most_events):
        chance = dr.minimum(dr.max(dr.abs(weight)) / _FAINT, 1)
        hit = viewers.scene.ray_intersect(ray, uniform(bits) < chance)
        weight, bsdf, valid = weight / chance, hit.bsdf(), hit.is_valid()
        scattered = scatter(bsdf, hit, mi.BSDFContext(), uniform(bits + 1), square, valid)
        onward, mirror = hit.to_world(scattered.local_direction), mirror_direction(hit)
        cell, spread = mi.Float(cell_towards(mirror)), dr.norm(onward - mirror)
        columns = [*step_back(hit), mi.Float(owner), *ray.d, *(weight * scale), cell, spread]
        shines = valid & is_glossy(bsdf.flags())

        weight = weight * scattered.weight
        goes_on = valid & (uniform(bits + 2) >= scattered.matte_share)
        goes_on &= dr.max(dr.abs(weight)) > 0
        state: tuple[Jit, ...] = hit.spawn_ray(onward), weight, scale, owner, scramble(bits + 3)
        dr.eval(columns, shines, goes_on, state)
        yield chosen_rows(shines, columns)
        # A list of one would become a constant of a new kernel.
        if len(remaining := np.flatnonzero(np.array(goes_on))) < 2:
            return
        places = to_uints(remaining)
        ray, weight, scale, owner, bits = (dr.gather(type(each), each, places) for each in state)
        square = mi.Point2f(uniform(~bits), uniform(~bits + 1))
