"""Camera rays at full size: the surfels' light, the peaks by the real BSDF, and the sky itself."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.intersection import is_blocked
from iblrender.engines.loading import Description
from iblrender.engines.materials import has_delta, has_smooth, specular_shapes
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    MAX_SPECULAR_EVENTS,
    lattice,
    opaque_uint,
    ray_through,
    scramble,
    to_uints,
)
from iblrender.engines.relight.cells import cell_towards
from iblrender.engines.relight.field.interpolation import features_of
from iblrender.engines.relight.field.lobes import (
    facing_normal,
    gloss_colour,
    matte_albedo,
    mirror_direction,
)
from iblrender.engines.relight.field.solving import Solution
from iblrender.engines.scattering import choose_lobe, is_counted
from iblrender.engines.sky_lookup import DeviceDome

_TILE = 2**19  # camera rays
# The sky is drawn so far (radians) below the horizon, where a wide ground would leave a black line.
_HORIZON_GAP = 0.004
# The columns of what a camera ray adds up.
_RADIANCE, _CORRECTION, _LIT_SIZE, _SIZE, _NEAR_PEAK = slice(3), slice(3, 6), 6, 7, 8
_COLUMNS = 9


@dataclass(frozen=True, eq=False)
class Lighting:
    """One sky, on the device."""

    solution: Solution
    dome: DeviceDome
    beams: DeviceBeams
    shadow_rays: Jit
    """For each camera ray."""
    moment: list[Jit]
    """For each channel, the beams' sum of direction × flux."""
    near_peaks: Jit
    """1 for each cell of the sphere that holds a sharp peak or borders on one, else 0."""
    seed: Jit


@dataclass(frozen=True, eq=False)
class Shaded:
    radiance: FloatArray
    """(3, pixels)."""
    glints: np.ndarray
    """Whether a ray went on from a mirror or glass to the sky near a sharp peak."""


class Shader:
    def __init__(self, scene: Jit, description: Description, sphere: FloatArray) -> None:
        self.scene, self.description, self.sphere = scene, description, sphere
        self.has_specular = bool(specular_shapes(scene))

    def shade(self, lighting: Lighting, pixels: IntArray, samples: IntArray, run: int) -> Shaded:
        """The means of so many rays for each pixel: multiples of `run`, and powers of two.

        Pixels are numbered through one picture for each branch class, in the order of the classes.
        """
        runs = samples // run
        starts = np.cumsum(runs) - runs
        table = (
            np.column_stack([pixels, starts, samples, samples]).astype(np.uint32).repeat(runs, 0)
        )
        table[:, 1] = (np.arange(len(table)) - table[:, 1]) * run
        step = _TILE // run
        tiles = [
            self._tile(lighting, table[at : at + step], run) for at in range(0, len(table), step)
        ]
        sums = np.concatenate(tiles, axis=1)
        if len(table) > len(pixels):
            sums = np.add.reduceat(sums, starts, axis=1)
        # Take out the shadow rays' known error on matte light, in so far as they were unshadowed.
        lit_share = sums[_LIT_SIZE] / np.maximum(sums[_SIZE], np.finfo(np.float32).tiny)
        radiance = (sums[_RADIANCE] + lit_share * sums[_CORRECTION]) / samples.astype(np.float32)
        return Shaded(radiance, sums[_NEAR_PEAK] > 0)

    def _tile(self, lighting: Lighting, table: IntArray, run: int) -> FloatArray:
        """The sums over each run of rays, (columns, runs).

        A row of the table holds a run's pixel, its first ray, that pixel's number of rays, and a
        spare.
        """
        # A spare run keeps a list of one from becoming a constant of a new kernel.
        table = np.concatenate([table, table[-1:]])
        lane, bits = dr.arange(mi.UInt32, len(table) * run), opaque_uint(run.bit_length() - 1)
        number, start, samples, _ = dr.gather(mi.Vector4u, to_uints(table), lane >> bits)
        index = start + lane - (lane >> bits << bits)
        branch, pixel = number // self.description.pixels, number % self.description.pixels
        # A lattice that is centred in the pixel gives an even slope of light no noise.
        across, down = (_centred_lattice(index, axis, samples) for axis in range(2))
        ray = ray_through(self.scene, pixel, across, down)
        sums = self._follow(lighting, ray, branch, index, scramble(lighting.seed) + number)
        dr.eval(sums)
        return np.stack([np.asarray(dr.block_sum(column, run))[:-1] for column in sums])

    def _follow(self, lighting: Lighting, ray: Jit, branch: Jit, index: Jit, stream: Jit) -> Jit:
        """On through mirrors, glass and clear coats, adding the light of all that it meets."""
        depth = self.description.max_depth
        most_hits = MAX_SPECULAR_EVENTS if depth < 0 else depth - 1
        only_delta = mi.BSDFContext()
        only_delta.type_mask = int(mi.BSDFFlags.Delta)

        def step(ray: Jit, weight: Jit, events: Jit, plan: Jit, sums: Jit) -> tuple[Jit, ...]:
            hit = self.scene.ray_intersect(ray, mi.RayFlags.All, coherent=True)
            bsdf, valid = hit.bsdf(), hit.is_valid() & (events < most_hits)
            lit = valid & has_smooth(bsdf.flags()) & is_counted(plan)
            added = _if(lit, lambda: self._surface(lighting, hit, weight, index, stream))
            escaped = ~hit.is_valid() & is_counted(plan)
            if self.description.hides_sky:
                escaped &= events > 0
            added += _if(escaped, lambda: _sky(lighting, ray.d, weight, events > 0))
            if not self.has_specular:
                return ray, mi.Color3f(0), events, plan, added

            goes_on = valid & has_delta(bsdf.flags())
            choice = choose_lobe(bsdf, hit, plan, lattice(index, 3, scramble(stream) + events))
            sample, factor = bsdf.sample(only_delta, hit, choice.number, mi.Point2f(0.5), goes_on)
            weight = dr.select(goes_on, weight * factor * choice.share, 0)
            onward = hit.spawn_ray(hit.to_world(sample.wo))
            return onward, weight, events + 1, choice.plan, sums + added

        state = mi.Ray3f(ray), mi.Color3f(1), mi.UInt32(0), branch, _nothing()
        return dr.while_loop(state, lambda _, weight, *__: dr.max(weight) > 0, step)[-1]

    def _surface(self, lighting: Lighting, hit: Jit, weight: Jit, index: Jit, stream: Jit) -> Jit:
        bsdf, normal, solution = hit.bsdf(), facing_normal(hit), lighting.solution
        albedo = matte_albedo(bsdf, hit, mi.Bool(True))
        features = features_of(hit.p, normal, self.sphere)
        *matte, near_caustics = solution.matte.at(features, dr.max(albedo) > 0)
        arriving = mi.Color3f(*matte)
        if solution.caustics:
            levels, near = solution.fine_levels, near_caustics > 0
            arriving += solution.caustics.irradiance(hit.p, normal, levels, near)[0] * dr.inv_pi
        radiance = albedo * arriving
        if solution.gloss:
            colour = gloss_colour(bsdf, hit, albedo, mi.Bool(True))
            features = features_of(hit.p, mirror_direction(hit), self.sphere)
            radiance += colour * mi.Color3f(solution.gloss.at(features, dr.max(colour) > 0).xyz)

        direct, sampled, lit_size, size = self._peaks(lighting, hit, normal, index, stream)
        exact = mi.Color3f(*(dr.dot(normal, moment) for moment in lighting.moment))
        reflectance = weight * albedo * dr.inv_pi
        sizes = (dr.sum(reflectance) * each for each in (lit_size, size))
        radiance = weight * (dr.maximum(radiance, 0) + direct)
        return mi.ArrayXf(*radiance, *(reflectance * (exact - sampled)), *sizes, 0)

    def _peaks(
        self, lighting: Lighting, hit: Jit, normal: Jit, index: Jit, stream: Jit
    ) -> tuple[Jit, ...]:
        """By shadow rays: the radiance that the peaks give, and their unshadowed signed irradiance.
        Then the size of that irradiance's lit part, and of all of it."""
        beams, shift = lighting.beams, lattice(index, 2, stream)
        rays = lighting.shadow_rays
        stride = beams.count / mi.Float(rays)

        def cast(number: Jit, direct: Jit, sampled: Jit, lit_size: Jit, size: Jit) -> Jit:
            beam = mi.UInt32((mi.Float(number) + shift) * stride)
            direction, flux = beams.at(dr.minimum(beam, beams.count - 1))
            flux *= stride
            cosine = dr.dot(normal, direction)
            lit = cosine > 0
            lit &= ~is_blocked(self.scene, hit.spawn_ray(direction), lit)
            value = hit.bsdf().eval(mi.BSDFContext(), hit, hit.to_local(direction), lit)
            added = dr.abs(cosine) * dr.sum(flux)
            return (
                number + 1,
                direct + dr.select(lit, value * flux, 0),
                sampled + flux * cosine,
                lit_size + dr.select(lit, added, 0),
                size + added,
            )

        state = mi.UInt32(0), mi.Color3f(0), mi.Color3f(0), mi.Float(0), mi.Float(0)
        _, *sums = dr.while_loop(state, lambda number, *_: number < rays, cast, mode="symbolic")
        return tuple(sums)


def _sky(lighting: Lighting, direction: Jit, weight: Jit, is_mirrored: Jit) -> Jit:
    seen, sums = mi.Vector3f(direction), _nothing()
    if lighting.dome.lowest_v == 1:
        seen.y = dr.select(~is_mirrored & (seen.y > -_HORIZON_GAP), dr.abs(seen.y), seen.y)
    sums[0], sums[1], sums[2] = weight * lighting.dome.radiance(seen)
    sums[_NEAR_PEAK] = dr.gather(
        mi.Float, lighting.near_peaks, cell_towards(direction), is_mirrored
    )
    return sums


def _centred_lattice(index: Jit, axis: int, samples: Jit) -> Jit:
    unshifted = lattice(index, axis, mi.UInt32(0)) - lattice(mi.UInt32(0), axis, mi.UInt32(0))
    place = unshifted + 0.5 / mi.Float(samples)
    return place - dr.floor(place)


def _nothing() -> Jit:
    return mi.ArrayXf(*[0.0] * _COLUMNS)


def _if(condition: Jit, sums: Jit) -> Jit:
    """Lanes side by side skip the work if none of them needs it."""
    return dr.if_stmt((), condition, sums, _nothing, mode="symbolic")
