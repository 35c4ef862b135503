"""A path tracer that leaves out what the light tracer brings: peaks reached by specular paths."""

from functools import cache
from typing import Any

from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import is_lambertian, is_specular
from iblrender.engines.sky_lookup import DeviceDome

_ROULETTE_DEPTH = 5  # as in Mitsuba's `path`


def caustic_free_integrator(smooth: DeviceDome, max_depth: int) -> Jit:
    integrator = _integrator_class(mi.variant())(mi.Properties())
    integrator.smooth, integrator.depth_limit = smooth, max_depth % 2**32
    return integrator


@cache
def _integrator_class(variant: str) -> Any:
    class CausticFree(mi.SamplingIntegrator):  # type: ignore[misc]
        def sample(self, scene: Jit, sampler: Jit, ray: Jit, medium: Jit, active: Jit) -> Jit:
            return _trace(scene, sampler, ray, self.smooth, self.depth_limit), active, []

    return CausticFree


def _trace(scene: Jit, sampler: Jit, ray: Jit, smooth: DeviceDome, depth_limit: int) -> Jit:
    context = mi.BSDFContext()
    path = {
        "sampler": sampler,
        "ray": mi.Ray3f(ray),
        "radiance": mi.Color3f(0),
        "weight": mi.Color3f(1),
        "depth": mi.UInt32(0),
        "alive": mi.Bool(True),
        "bsdf_pdf": mi.Float(dr.inf),  # infinite where sampling the sky could not have found it
        "after_specular": mi.Bool(False),
        "scattered": mi.Bool(False),  # has met a surface that is not specular
        "light_traced": mi.Bool(True),  # the first such surface, if any, is Lambertian
    }

    def step(path: dict[str, Jit]) -> tuple[dict[str, Jit]]:
        sampler, ray, weight = path["sampler"], path["ray"], path["weight"]
        hit = scene.ray_intersect(ray)
        escaped = ~hit.is_valid()

        # The sky, found by following the material.
        sky = scene.environment()
        towards = dr.zeros(mi.DirectionSample3f)
        towards.d = ray.d
        sky_pdf = sky.pdf_direction(hit, towards, escaped)
        whole = sky.eval(hit, escaped) * _power_heuristic(path["bsdf_pdf"], sky_pdf)
        leaves_peaks = escaped & path["after_specular"] & path["light_traced"]
        seen = dr.select(leaves_peaks, smooth.radiance(ray.d, leaves_peaks), whole)
        # What the camera sees of the sky itself is drawn apart.
        radiance = path["radiance"] + dr.select(path["depth"] > 0, weight * seen, 0)

        # The sky, sampled for its light.
        alive = ~escaped & (path["depth"] + 1 < depth_limit)
        bsdf = hit.bsdf(ray)
        flags = bsdf.flags()
        lit = alive & mi.has_flag(flags, mi.BSDFFlags.Smooth)
        light, arriving = scene.sample_emitter_direction(hit, sampler.next_2d(), True, lit)
        value, pdf, sample, factor = bsdf.eval_pdf_sample(
            context, hit, hit.to_local(light.d), sampler.next_1d(), sampler.next_2d(), alive
        )
        direct = weight * value * arriving * _power_heuristic(light.pdf, pdf)
        radiance += dr.select(lit & (light.pdf > 0), direct, 0)

        # The next segment.
        weight = weight * factor
        survival = dr.select(path["depth"] >= _ROULETTE_DEPTH, dr.clip(dr.max(weight), 0, 0.95), 1)
        alive &= (dr.max(weight) > 0) & (sampler.next_1d() < survival)
        specular = is_specular(flags)
        first_scatter = ~path["scattered"] & ~specular
        is_delta = mi.has_flag(sample.sampled_type, mi.BSDFFlags.Delta)
        onward = {
            "sampler": sampler,
            "ray": hit.spawn_ray(hit.to_world(sample.wo)),
            "radiance": radiance,
            "weight": weight / survival,
            "depth": path["depth"] + 1,
            "alive": alive,
            "bsdf_pdf": dr.select(is_delta, dr.inf, sample.pdf),
            "after_specular": specular,
            "scattered": path["scattered"] | ~specular,
            "light_traced": dr.select(first_scatter, is_lambertian(flags), path["light_traced"]),
        }
        return (onward,)

    return dr.while_loop((path,), lambda path: path["alive"], step)[0]["radiance"]


def _power_heuristic(used_pdf: Jit, other_pdf: Jit) -> Jit:
    return dr.select(used_pdf > 0, 1 / (1 + dr.square(other_pdf / used_pdf)), 0)
