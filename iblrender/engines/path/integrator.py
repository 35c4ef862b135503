"""Mitsuba's path tracer, but for the peaks that lie behind a specular event: photons bring those.

A path that scatters once or twice before its last specular events is the photons' from its first
scattering on; a longer one from its last but one. So a path looks up all photons where it first
scatters, and the bounced ones wherever it scatters again. In a path that has scattered, a last
event on one of the glossy materials that photons leave from counts as a specular one, unless
its one scattering was on such a material too.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from iblrender.engines.materials import has_delta, has_smooth
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.path.gloss import is_among
from iblrender.engines.path.photon_map import PhotonMap
from iblrender.engines.rays import opaque_uint
from iblrender.engines.scattering import choose_lobe, is_counted, is_reversible
from iblrender.engines.sky_lookup import DeviceDome

_ROULETTE_DEPTH, _MOST_SURVIVAL = 5, 0.95  # as in Mitsuba's `path`
_PHOTON_SCATTERINGS = 2  # a photon's bounce, and its landing


@dataclass(frozen=True)
class Lighting:
    smooth: DeviceDome
    """The sky without its peaks."""
    backdrop: DeviceDome | None
    """The sky as the camera sees it, unless it is hidden."""
    mirrored: DeviceDome
    """The sky as the camera sees it by way of mirrors and glass, but for binned glints."""
    bins_glints: Jit
    photons: PhotonMap
    gloss: list[Jit]
    """The rough materials from which photons go on."""


def branch_integrator(lighting: Lighting, max_depth: int, branch: int) -> Jit:
    """Renders one branch class. The three pictures sum to the whole."""
    integrator = _integrator_class(mi.variant())(mi.Properties())
    integrator.arguments = lighting, max_depth % 2**32, opaque_uint(branch)
    return integrator


@cache
def _integrator_class(variant: str) -> Any:
    class WithPhotons(mi.SamplingIntegrator):  # type: ignore[misc]
        def sample(self, scene: Jit, sampler: Jit, ray: Jit, medium: Jit, active: Jit) -> Jit:
            return _trace(scene, sampler, ray, *self.arguments), active, []

    return WithPhotons


def _trace(
    scene: Jit, sampler: Jit, ray: Jit, lighting: Lighting, depth_limit: int, branch: Jit
) -> Jit:
    context = mi.BSDFContext()
    path = {
        "sampler": sampler,
        "ray": mi.Ray3f(ray),
        "radiance": mi.Color3f(0),
        "from_photons": mi.Color3f(0),
        "weight": mi.Color3f(1),
        "share": mi.Float(1),  # of the paths that its branch class stands for
        "index": mi.Float(1),  # of refraction, relative to that at the camera
        "depth": mi.UInt32(0),
        "plan": mi.UInt32(branch),
        "alive": mi.Bool(depth_limit > 0),
        "bsdf_pdf": mi.Float(dr.inf),  # infinite after a specular event
        "turned": mi.Bool(False),  # has done more than pass straight through
        "scattered": mi.Bool(False),  # has had a diffuse or glossy event
        "served": mi.Bool(False),  # has scattered, and not just once on gloss
        "after_gloss": mi.Bool(False),  # photons bring the peaks' light on its last event
        "unserved": mi.UInt32(0),  # scatterings to go until photons could have come this way
    }

    def step(path: dict[str, Jit]) -> tuple[dict[str, Jit]]:
        sampler, depth = path["sampler"], path["depth"]
        hit = scene.ray_intersect(path["ray"])
        weight = dr.select(is_counted(path["plan"]), path["weight"] * path["share"], 0)
        radiance = path["radiance"] + weight * _sky_seen(scene, lighting, path, hit)

        # The sky, sampled for its light.
        alive = hit.is_valid() & (depth + 1 < depth_limit)
        bsdf = hit.bsdf()
        lit = alive & has_smooth(bsdf.flags()) & is_counted(path["plan"])
        light, arriving = scene.sample_emitter_direction(hit, sampler.next_2d(), True, lit)
        on_gloss = is_among(bsdf, lighting.gloss)
        after_gloss = on_gloss & path["served"] & (path["unserved"] == 0)
        smooth = lighting.smooth.radiance(light.d, lit & after_gloss & (dr.max(arriving) > 0))
        arriving = dr.select(after_gloss, smooth / light.pdf, arriving)
        choice = choose_lobe(bsdf, hit, path["plan"], sampler.next_1d())
        value, pdf, sample, factor = bsdf.eval_pdf_sample(
            context, hit, hit.to_local(light.d), choice.number, sampler.next_2d()
        )
        direct = weight * value * arriving * _power_heuristic(light.pdf, pdf)
        radiance += dr.select(lit & (light.pdf > 0), direct, 0)

        # The photons.
        longest, uniform = mi.Float(depth_limit - 1 - depth), sampler.next_1d()
        landed = lighting.photons.radiance(hit, True, longest, uniform, lit)
        landed += lighting.photons.radiance(hit, False, longest, uniform, lit & ~path["scattered"])

        # The next segment.
        onward, index = path["weight"] * factor, path["index"] * sample.eta
        chance = dr.minimum(dr.max(onward) * dr.square(index), _MOST_SURVIVAL)
        survival = dr.select(depth + 1 >= _ROULETTE_DEPTH, chance, 1)
        alive &= (dr.max(onward) * choice.share > 0) & (sampler.next_1d() < survival)
        is_delta = has_delta(sample.sampled_type)
        passes = mi.has_flag(sample.sampled_type, mi.BSDFFlags.Null)
        stops_photons = path["scattered"] & is_delta & ~is_reversible(hit, sample)
        unserved = dr.select(is_delta, path["unserved"], dr.maximum(path["unserved"], 1) - 1)
        return (
            {
                "sampler": sampler,
                "ray": hit.spawn_ray(hit.to_world(sample.wo)),
                "radiance": radiance,
                "from_photons": path["from_photons"] + weight * landed,
                "weight": onward / survival,
                "share": path["share"] * choice.share,
                "index": index,
                "depth": depth + 1,
                "plan": choice.plan,
                "alive": alive,
                "bsdf_pdf": dr.select(is_delta, dr.inf, sample.pdf),
                "turned": path["turned"] | (hit.is_valid() & ~passes),
                "scattered": path["scattered"] | ~is_delta,
                "served": path["served"] | (~is_delta & (path["scattered"] | ~on_gloss)),
                "after_gloss": after_gloss & ~is_delta,
                "unserved": dr.select(stops_photons, _PHOTON_SCATTERINGS, unserved),
            },
        )

    (path,) = dr.while_loop((path,), lambda path: path["alive"], step)
    # Under a hidden sky Mitsuba drops all that a path found, unless it turned somewhere.
    is_shown = path["turned"] | (lighting.backdrop is not None)
    return dr.select(is_shown, path["radiance"], 0) + path["from_photons"]


def _sky_seen(scene: Jit, lighting: Lighting, path: dict[str, Jit], hit: Jit) -> Jit:
    """RGB radiance where a path leaves the scene, less what other samples bring of it."""
    sky, direction, escaped = scene.environment(), path["ray"].d, ~hit.is_valid()
    towards = dr.zeros(mi.DirectionSample3f)
    towards.d = direction
    sky_pdf = sky.pdf_direction(hit, towards, escaped)
    after_specular = dr.isinf(path["bsdf_pdf"]) & (path["unserved"] == 0)
    leaves_peaks = escaped & (after_specular | path["after_gloss"])
    smooth = lighting.smooth.radiance(direction, leaves_peaks)
    seen = dr.select(leaves_peaks, smooth, sky.eval(hit, escaped))
    seen *= _power_heuristic(path["bsdf_pdf"], sky_pdf)

    mirrored = escaped & path["turned"] & ~path["scattered"]
    glint = lighting.photons.glint(direction, mirrored & lighting.bins_glints)
    seen = dr.select(mirrored, lighting.mirrored.radiance(direction, mirrored) + glint, seen)
    if lighting.backdrop:
        straight = escaped & ~path["turned"]
        seen = dr.select(straight, lighting.backdrop.radiance(direction, straight), seen)
    return dr.select(escaped, seen, 0)


def _power_heuristic(used_pdf: Jit, other_pdf: Jit) -> Jit:
    return dr.select(used_pdf > 0, 1 / (1 + dr.square(other_pdf / used_pdf)), 0)
