"""What each surfel gets from the sky's cells and from the other surfels.

A ray from a surfel goes on through mirrors, glass and gloss. It ends in the sky, or on the
Lambertian part of a surface, whose light is that of the surfel there.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.progress import track
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    MAX_SPECULAR_EVENTS,
    lattice,
    opaque_uint,
    scramble,
    to_floats,
    to_rows,
    uniform,
)
from iblrender.engines.relight.cells import cell_towards
from iblrender.engines.relight.field.interpolation import POINTS_PER_SURFEL, Surfels, features_of
from iblrender.engines.relight.field.lobes import facing_normal, gloss_colour, matte_albedo, scatter
from iblrender.engines.relight.field.sources import (
    ALL_CELLS,
    FIRST_SURFEL,
    gloss_source,
    holds_peaks,
)
from iblrender.engines.relight.kd_tree import DeviceKdTree
from iblrender.engines.relight.links import Links, joined, merged
from iblrender.lighting.beams import cell_beams
from iblrender.lighting.cell_grid import CELL_SOLID_ANGLES

_MATTE_RAYS, _FEWEST_GLOSS_RAYS = 1024, 512
_MATTE_LINKS, _GLOSS_LINKS = 256, 1536  # the most for a surfel
_MIRRORING_SHARE, _MIRRORING_FACTOR = 0.02, 8  # of a surfel's rays; and how many more it then casts
_LANES = 2**19


@dataclass(frozen=True)
class _Rays:
    surfel: Jit
    index: Jit
    point: Jit
    stream: Jit

    def square(self, first_dimension: int) -> Jit:
        return mi.Point2f(*(lattice(self.index, first_dimension + i, self.stream) for i in (0, 1)))


class Gatherer:
    def __init__(
        self, scene: Jit, sphere: FloatArray, matte: Surfels, max_depth: int, cells: int, name: str
    ) -> None:
        """Light comes from the first `cells` of the sphere."""
        self.scene, self.sphere, self.tree = scene, sphere, DeviceKdTree(matte.tree)
        self.most_events = MAX_SPECULAR_EVENTS if max_depth < 0 else max_depth - 2
        self.cells, self.name = cells, name

    def matte(self, points: FloatArray) -> tuple[FloatArray, Links]:
        """Mean radiance about the normal, at points given as in `Pool.matte`, (surfels, points, 6).

        The matrix, (surfels, cells), gives that from the radiance of the cells in plain sight.
        """
        positions, normals = to_floats(points[..., :3]), to_floats(points[..., 3:])
        beams = cell_beams(4, self.cells)
        moments = (beams.directions * beams.flux).reshape(self.cells, -1, 3).sum(axis=1)
        moments *= CELL_SOLID_ANGLES[: self.cells, None] / np.pi
        rows = []

        def trace(rays: _Rays, surfels: np.ndarray) -> Links:
            frame = mi.Frame3f(dr.gather(mi.Vector3f, normals, rays.point))
            direction = frame.to_world(_cosine_direction(rays.square(0)))
            ray = mi.Ray3f(dr.gather(mi.Point3f, positions, rays.point), direction)
            source, weight, is_open = self._follow(ray, mi.Color3f(1), rays, None)
            weight = dr.select(is_open, 0, weight / _MATTE_RAYS)
            tally = cell_towards(direction) * 2 + dr.select(is_open, mi.UInt32(1), 0)
            tally += rays.surfel * 2 * ALL_CELLS
            dr.eval(source, weight, tally)
            counts = np.bincount(np.array(tally), minlength=len(surfels) * 2 * ALL_CELLS)
            shares = counts.reshape(len(surfels), -1, 2)[:, : self.cells] / _MATTE_RAYS
            exact = np.maximum(points[surfels, :, 3:] @ moments.T, 0).mean(axis=1)
            rows.append(_open_sky(shares, exact))
            return _links(surfels, source, weight).thinned(_MATTE_LINKS)

        links = self._in_runs(trace, len(points), _MATTE_RAYS, "matte")
        return np.concatenate(rows), links

    def gloss(self, points: FloatArray, count: int) -> Links:
        """Glossy radiance over `gloss_colour`, at points as in `Pool.glossy`, (surfels, points, 9).

        A surfel that mirrors a shiny surface casts `count` rays, a power of two, to find the
        highlights there. The others need fewer.
        """
        first = self._gloss(points, max(count // _MIRRORING_FACTOR, _FEWEST_GLOSS_RAYS))
        sizes = np.abs(first.weight).sum(axis=1)
        total, mirrored = (
            np.bincount(first.pixel, each, len(points))
            for each in (sizes, sizes * holds_peaks(first.source))
        )
        mirrors = mirrored > _MIRRORING_SHARE * total
        again, kept = self._gloss(points[mirrors], count), ~mirrors[first.pixel]
        renumbered = np.flatnonzero(mirrors).astype(np.uint32)[again.pixel]
        return joined(
            [
                Links(first.pixel[kept], first.source[kept], first.weight[kept]),
                Links(renumbered, again.source, again.weight),
            ]
        )

    def _gloss(self, points: FloatArray, count: int) -> Links:
        positions, origins = to_floats(points[..., :3]), to_floats(points[..., 6:])

        def trace(rays: _Rays, surfels: np.ndarray) -> Links:
            origin = dr.gather(mi.Point3f, origins, rays.point)
            towards = dr.normalize(dr.gather(mi.Point3f, positions, rays.point) - origin)
            hit = self.scene.ray_intersect(mi.Ray3f(origin, towards), mi.RayFlags.All, True)
            bsdf, valid = hit.bsdf(), hit.is_valid()
            colour = gloss_colour(bsdf, hit, matte_albedo(bsdf, hit, valid), valid)
            lobe = lattice(rays.index, 2, ~rays.stream)
            scattered = scatter(bsdf, hit, mi.BSDFContext(), lobe, rays.square(0), valid)
            weight = dr.select(colour > 0, (scattered.weight - scattered.matte_weight) / colour, 0)
            ray = hit.spawn_ray(hit.to_world(scattered.local_direction))
            source, weight, _ = self._follow(ray, weight / count, rays, scattered.matte_share < 0.5)
            dr.eval(source, weight)
            return _links(surfels, source, weight).thinned(_GLOSS_LINKS)

        return self._in_runs(trace, len(points), count, "glossy")

    def _in_runs(
        self, trace: Callable[[_Rays, np.ndarray], Links], surfels: int, rays: int, kind: str
    ) -> Links:
        parts, step = [], _LANES // rays
        for start in track(range(0, surfels, step), f"Tracing {self.name} (once): {kind} light"):
            chosen = np.arange(start, min(start + step, surfels))
            lane = dr.arange(mi.UInt32, len(chosen) * rays)
            surfel, index = lane // rays + opaque_uint(start), lane % rays
            # Each point takes an aligned run of the lattice, which is itself well spread.
            point = surfel * POINTS_PER_SURFEL + index // (rays // POINTS_PER_SURFEL)
            parts.append(trace(_Rays(lane // rays, index, point, scramble(surfel)), chosen))
        return joined(parts)

    def _follow(self, ray: Jit, weight: Jit, rays: _Rays, is_gloss: Jit) -> tuple[Jit, Jit, Jit]:
        """The source that each ray ends on, its weight, and whether it met nothing at all.

        The peaks in plain sight are left to the shadow rays. Behind mirrors, glass and gloss they
        count only for a ray that `is_gloss`: a matte surface gets that light from photons. A
        matte surfel passes None.
        """

        def step(
            alive: Jit, ray: Jit, weight: Jit, events: Jit, spread: Jit, landed: Jit, normal: Jit
        ) -> tuple[Jit, ...]:
            hit = self.scene.ray_intersect(ray)
            valid = hit.is_valid()
            bits = scramble(scramble(rays.stream + events) + rays.index)
            lobe, ending, u, v = (uniform(bits + each) for each in range(4))
            square = dr.select(events == 0, rays.square(2), mi.Point2f(u, v))
            scattered = scatter(hit.bsdf(), hit, mi.BSDFContext(), lobe, square, valid)
            factor = dr.select(events < self.most_events, scattered.weight, 0)
            weight = weight * dr.select(valid, factor, 1)
            landed = ending < scattered.matte_share
            onward = hit.spawn_ray(hit.to_world(scattered.local_direction))
            return (
                valid & ~landed & (dr.max(dr.abs(weight)) > 0),
                dr.select(valid, onward, ray),
                weight,
                events + dr.select(valid, mi.UInt32(1), 0),
                spread + scattered.spread,
                landed,
                facing_normal(hit),
            )

        alive = dr.max(dr.abs(weight)) > 0
        state = alive, ray, weight, mi.UInt32(0), mi.Float(0), mi.Bool(False), mi.Vector3f(0)
        _, ray, weight, events, spread, landed, normal = dr.while_loop(
            state, lambda alive, *_: alive, step
        )
        surfel = self.tree.find(features_of(ray.o, normal, self.sphere), landed)
        cell = cell_towards(ray.d)
        in_sky = cell
        if is_gloss is not None:
            in_sky = gloss_source(ray.d, is_gloss & (events > 0), dr.sqrt(spread))
        weight = dr.select(landed | (cell < self.cells), weight, 0)
        return dr.select(landed, FIRST_SURFEL + surfel, in_sky), weight, events == 0


def _cosine_direction(square: Jit) -> Jit:
    """By polar coordinates, which keep a lattice's wrap round the compass."""
    sine, cosine = dr.sincos(dr.two_pi * square.y)
    return mi.Vector3f(dr.sqrt(square.x) * cosine, dr.sqrt(square.x) * sine, dr.sqrt(1 - square.x))


def _open_sky(shares: FloatArray, exact: FloatArray) -> FloatArray:
    """From the shares of rays in each cell that were blocked and open, (surfels, cells, 2).

    Their known error on an unblocked sky is taken out, in so far as they were open.
    """
    cast, opened = shares.sum(axis=2), shares[..., 1]
    openness = opened.sum(axis=1, keepdims=True) / np.maximum(cast.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(opened + openness * (exact - cast), np.float16)


def _links(surfels: np.ndarray, source: Jit, weight: Jit) -> Links:
    return merged(surfels, np.array(source).reshape(len(surfels), -1), to_rows(weight), None)
