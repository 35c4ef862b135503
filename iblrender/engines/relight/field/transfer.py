"""Links: what each surfel gets from the sky's cells and from the other surfels.

A ray from a surfel goes on through mirrors, glass and gloss. It ends in the sky, or on the
Lambertian part of a surface, whose light is that of the surfel there.
"""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    MAX_SPECULAR_EVENTS,
    scramble,
    to_floats,
    to_rows,
    uniform,
)
from iblrender.engines.relight.cells import cell_towards
from iblrender.engines.relight.field.interpolation import Surfels, features_of
from iblrender.engines.relight.field.lobes import facing_normal, scatter
from iblrender.engines.relight.field.sources import (
    ALL_CELLS,
    Tiers,
    gloss_source,
)
from iblrender.engines.relight.field.viewers import Rays, Viewers, batches
from iblrender.engines.relight.kd_tree import DeviceKdTree
from iblrender.engines.relight.links import Links, joined, merged

_MATTE_RAYS = 1024
_MATTE_LINKS, _GLOSS_LINKS = 256, 8192  # the most for a surfel


class Gatherer:
    def __init__(
        self, scene: Jit, sphere: FloatArray, matte: Surfels, max_depth: int, cells: int, name: str
    ) -> None:
        """Light comes from the first `cells` of the sphere."""
        self.scene, self.sphere, self.tree = scene, sphere, DeviceKdTree(matte.tree)
        self.most_events = MAX_SPECULAR_EVENTS if max_depth < 0 else max_depth - 2
        self.cells, self.name, self.tiers = cells, name, Tiers(len(matte), max_depth)

    def matte(self, points: FloatArray) -> Links:
        """The light that has met a surface on its way to each surfel, as irradiance over π.

        `points` are as in `Pool.matte`, (surfels, points, 6).
        """
        positions, normals = to_floats(points[..., :3]), to_floats(points[..., 3:])

        def trace(rays: Rays) -> Links:
            frame = mi.Frame3f(dr.gather(mi.Vector3f, normals, rays.point))
            direction = frame.to_world(_cosine_direction(rays.square(0)))
            ray = mi.Ray3f(dr.gather(mi.Point3f, positions, rays.point), direction)
            path = self._follow(ray, mi.Color3f(1 / _MATTE_RAYS), rays)
            source, weight = self._source(path), dr.select(path.events == 0, 0, path.weight)
            return _links(rays, source, weight).thinned(_MATTE_LINKS)

        surfels = np.arange(len(points))
        return joined([trace(rays) for rays in batches(surfels, _MATTE_RAYS, self.name, "matte")])

    def gloss(self, viewers: Viewers, counts: IntArray) -> Links:
        """What each viewer's gloss reflects, by so many rays, but for its `Highlights`."""

        def trace(rays: Rays) -> Links:
            left = viewers.leave(rays)
            path = self._follow(left.ray, left.weight * left.scale, rays)
            # Elsewhere the strong peaks come by shadow rays or photons.
            finds_peaks = left.is_gloss & path.mirrored
            in_sky = gloss_source(path.ray.d, path.events == 0, finds_peaks, dr.sqrt(path.spread))
            source = dr.select(path.landed, self._source(path), in_sky)
            weight = path.weight * dr.opaque(mi.Float, len(rays.owners) / dr.width(source))
            return _links(rays, source, weight).thinned(_GLOSS_LINKS)

        return joined(
            [
                trace(rays)
                for count in np.unique(counts).tolist()
                for rays in batches(np.flatnonzero(counts == count), count, self.name, "glossy")
            ]
        )

    def _follow(self, ray: Jit, weight: Jit, rays: Rays) -> "_Path":
        """Until each ray lands on a surfel, or leaves for the sky."""

        def step(path: _Path) -> tuple[_Path]:
            hit = self.scene.ray_intersect(path.ray)
            valid = hit.is_valid()
            bits = scramble(scramble(rays.stream + path.events) + rays.index)
            lobe, ending, u, v = (uniform(bits + each) for each in range(4))
            square = dr.select(path.events == 0, rays.square(2), mi.Point2f(u, v))
            scattered = scatter(hit.bsdf(), hit, mi.BSDFContext(), lobe, square, valid)
            factor = dr.select(path.events < self.most_events, scattered.weight, 0)
            weight = path.weight * dr.select(valid, factor, 1)
            landed = ending < scattered.matte_share
            onward = hit.spawn_ray(hit.to_world(scattered.local_direction))
            return (
                _Path(
                    valid & ~landed & (dr.max(dr.abs(weight)) > 0),
                    dr.select(valid, onward, path.ray),
                    weight,
                    path.events + dr.select(valid, mi.UInt32(1), 0),
                    path.spread + scattered.spread,
                    dr.select(valid, scattered.spread == 0, path.mirrored),
                    landed,
                    facing_normal(hit),
                ),
            )

        alive, unmet = dr.max(dr.abs(weight)) > 0, (mi.Bool(False), mi.Bool(False), mi.Vector3f(0))
        start = _Path(alive, ray, weight, mi.UInt32(0), mi.Float(0), *unmet)
        path: _Path = dr.while_loop((start,), lambda path: path.alive, step)[0]
        path.weight = dr.select(
            path.landed | (cell_towards(path.ray.d) < self.cells), path.weight, 0
        )
        return path

    def _source(self, path: "_Path") -> Jit:
        """A surfel, or a cell of the sky without its peaks, in the path's tier."""
        surfel = self.tree.find(features_of(path.ray.o, path.normal, self.sphere), path.landed)
        place = dr.select(path.landed, ALL_CELLS + surfel, cell_towards(path.ray.d))
        return self.tiers.start(path.events) + place


@dataclass
class _Path:
    alive: Jit
    ray: Jit
    weight: Jit
    events: Jit
    spread: Jit
    """The sum of its events' own."""
    mirrored: Jit
    """Whether the last event was specular."""
    landed: Jit
    normal: Jit


def _cosine_direction(square: Jit) -> Jit:
    """By polar coordinates, which keep a lattice's wrap round the compass."""
    sine, cosine = dr.sincos(dr.two_pi * square.y)
    return mi.Vector3f(dr.sqrt(square.x) * cosine, dr.sqrt(square.x) * sine, dr.sqrt(1 - square.x))


def _links(rays: Rays, source: Jit, weight: Jit) -> Links:
    dr.eval(source, weight)
    keys = np.array(source).reshape(len(rays.owners), -1)
    return merged(rays.owners, keys, to_rows(weight), None)
