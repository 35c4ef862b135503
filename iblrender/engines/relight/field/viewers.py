"""Where the rays that find glossy light begin: at surfels or, in a small picture, in pixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.base.progress import track
from iblrender.engines.materials import has_delta, is_glossy
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    MAX_SPECULAR_EVENTS,
    lattice,
    opaque_uint,
    ray_through,
    scramble,
    to_floats,
    to_uints,
    uniform,
)
from iblrender.engines.relight.field.interpolation import POINTS_PER_SURFEL
from iblrender.engines.relight.field.lobes import gloss_colour, matte_albedo, scatter

TRIAL_RAYS = 128  # for each viewer, to learn how many it needs
_FEWEST_RAYS = 1024
_DRAWS = 8
_LANES = 2**19


class Rays:
    """The same number, a power of two, from each of some surfels or pixels."""

    def __init__(self, owners: IntArray, each: int) -> None:
        lane, bits = dr.arange(mi.UInt32, len(owners) * each), opaque_uint(each.bit_length() - 1)
        self.owners, self.index = owners, lane - (lane >> bits << bits)
        self.owner = dr.gather(mi.UInt32, to_uints(np.append(owners, 0)), lane >> bits)
        # Each point of a surfel takes an aligned run of the lattice, which is itself well spread.
        self.point = self.owner * POINTS_PER_SURFEL + (self.index * POINTS_PER_SURFEL >> bits)
        self.stream = scramble(self.owner)

    def square(self, first_dimension: int) -> Jit:
        return mi.Point2f(*(lattice(self.index, first_dimension + i, self.stream) for i in (0, 1)))


def batches(owners: IntArray, each: int, name: str, kind: str) -> Iterator[Rays]:
    step = _LANES // each
    for at in track(range(0, len(owners), step), f"Tracing {name} (once): {kind} light"):
        yield Rays(owners[at : at + step], each)


@dataclass
class Leaving:
    """Rays that a surface scatters. Lambertian light is left out of their RGB weights."""

    ray: Jit
    weight: Jit
    is_gloss: Jit
    """Whether gloss is most of what scattered them."""
    scale: Jit
    """From a weight to what is stored for it."""


class Viewers(Protocol):
    scene: Jit
    count: int
    most_rays: int
    """For one that reflects all light."""
    all_rays: int

    def leave(self, rays: Rays) -> Leaving: ...


def rays_needed(viewers: Viewers, name: str) -> IntArray:
    """For each viewer, a power of two: a coat that reflects little needs few."""
    trials = batches(np.arange(viewers.count), TRIAL_RAYS, name, "glossy")
    weights = (np.array(dr.max(dr.abs(viewers.leave(rays).weight))) for rays in trials)
    strengths = np.concatenate([each.reshape(-1, TRIAL_RAYS).mean(axis=1) for each in weights])
    wanted = strengths * min(viewers.most_rays, viewers.all_rays / (strengths.sum() + 1))
    wanted = wanted.clip(_FEWEST_RAYS, viewers.most_rays)
    return np.asarray(2 ** np.rint(np.log2(wanted)), np.intp)


class SurfelViewers:
    """What they store is divided by `gloss_colour`."""

    most_rays, all_rays = 2**13, 2**26  # fewer than for pixels, as a picture blends several

    def __init__(self, scene: Jit, points: FloatArray) -> None:
        """`points` are as in `Pool.glossy`, (surfels, points, 9)."""
        self.scene, self.count = scene, len(points)
        self.positions, self.origins = to_floats(points[..., :3]), to_floats(points[..., 6:])

    def leave(self, rays: Rays) -> Leaving:
        origin = dr.gather(mi.Point3f, self.origins, rays.point)
        towards = dr.normalize(dr.gather(mi.Point3f, self.positions, rays.point) - origin)
        hit = self.scene.ray_intersect(mi.Ray3f(origin, towards), mi.RayFlags.All, True)
        bsdf, valid = hit.bsdf(), hit.is_valid()
        colour = gloss_colour(bsdf, hit, matte_albedo(bsdf, hit, valid), valid)
        left, _ = _scattered(hit, rays, mi.UInt32(0))
        left.scale = dr.select(colour > 0, 1 / colour, 0)
        return left


class PixelViewers:
    """They see gloss through mirrors and glass too."""

    most_rays, all_rays = 2**15, 2**27

    def __init__(self, scene: Jit, pixels: IntArray) -> None:
        self.scene, self.count, self.pixels = scene, len(pixels), to_uints(np.append(pixels, 0))

    def leave(self, rays: Rays) -> Leaving:
        def step(_: Jit, events: Jit, before: Leaving) -> tuple[Jit, Jit, Leaving]:
            hit = self.scene.ray_intersect(before.ray, mi.RayFlags.All, True)
            left, mirrored = _scattered(hit, rays, events)
            ended = mirrored & (events >= MAX_SPECULAR_EVENTS)
            left.weight = dr.select(ended, 0, before.weight * left.weight)
            return mirrored & (dr.max(left.weight) > 0), events + 1, left

        ray = ray_through(
            self.scene, dr.gather(mi.UInt32, self.pixels, rays.owner), *rays.square(4)
        )
        start = Leaving(mi.Ray3f(ray), mi.Color3f(1), mi.Bool(False), mi.Color3f(1))
        state = mi.Bool(True), mi.UInt32(0), start
        left: Leaving = dr.while_loop(state, lambda goes_on, *_: goes_on, step)[-1]
        return left


def _scattered(hit: Jit, rays: Rays, events: Jit) -> tuple[Leaving, Jit]:
    """And whether the event was specular.

    A plastic sends most rays to its Lambertian part, which is left out here. So several are drawn
    across its lobes, and one is kept by its weight.
    """
    bsdf, valid = hit.bsdf(), hit.is_valid()
    shift = lattice(rays.index, 2, ~rays.stream + events)
    is_matte = (bsdf.flags() & int(mi.BSDFFlags.DiffuseReflection)) != 0
    draws = dr.select(is_matte & is_glossy(bsdf.flags()), mi.UInt32(_DRAWS), 1)
    bits = scramble(scramble(~rays.stream + events) + rays.index)

    def draw(number: Jit, total: Jit, *kept: Jit) -> tuple[Jit, ...]:
        lobe = (mi.Float(number) + shift) / mi.Float(draws)
        scattered = scatter(bsdf, hit, mi.BSDFContext(), lobe, rays.square(0), valid)
        mirrored = valid & (scattered.spread == 0) & has_delta(bsdf.flags())
        weight = scattered.weight - scattered.matte_weight
        weight = dr.select(mirrored | is_glossy(bsdf.flags()), weight, 0)
        size = dr.sum(dr.abs(weight))
        drawn = scattered.local_direction, weight / size, scattered.matte_share < 0.5, mirrored
        replaces = uniform(bits + number) * (total + size) < size
        chosen = (dr.select(replaces, new, old) for new, old in zip(drawn, kept, strict=True))
        return number + 1, total + size, *chosen

    nothing = mi.Vector3f(0, 0, 1), mi.Color3f(0), mi.Bool(False), mi.Bool(False)
    _, total, way, weight, is_gloss, mirrored = dr.while_loop(
        (mi.UInt32(0), mi.Float(0), *nothing), lambda number, *_: number < draws, draw
    )
    ray = hit.spawn_ray(hit.to_world(way))
    return Leaving(ray, weight * total / mi.Float(draws), is_gloss, mi.Color3f(1)), mirrored
