"""Which scenes surfels are built for. The self-check has the last word."""

import math

import numpy as np

from iblrender.engines.materials import is_glossy
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import ray_through, uniform
from iblrender.engines.relight.field.lobes import facing_normal
from iblrender.engines.relight.interior import ENCLOSED

_RAYS = 2**14
_BOUNCES = 3
# A highlight must keep this share of its peak so far from it, as that of an `alpha` of 0.035 does.
_LEAST_FALL, _FALL_ANGLE = 0.1, math.radians(6)
_FEWEST_POLISHED = 0.002  # of the picture


def find_view_obstacle(scene: Jit) -> str | None:
    """What, in the camera's view, surfels cannot hold: as the end of a sentence about the scene."""
    if scene.sensors()[0].needs_aperture_sample():
        return "has depth of field"
    lane = dr.arange(mi.UInt32, _RAYS)
    width, height = scene.sensors()[0].film().size()
    numbers = [uniform(lane * 16 + each) for each in range(2 + 2 * _BOUNCES)]
    hit = scene.ray_intersect(
        ray_through(scene, mi.UInt32(0), numbers[0] * width, numbers[1] * height)
    )
    seen, polished = hit.is_valid(), _is_polished(hit)
    within = seen
    for bounce in range(1, _BOUNCES + 1):
        local = mi.warp.square_to_cosine_hemisphere(mi.Point2f(*numbers[2 * bounce :][:2]))
        hit = scene.ray_intersect(
            hit.spawn_ray(mi.Frame3f(facing_normal(hit)).to_world(local)), within
        )
        within = within & hit.is_valid()
    dr.eval(seen, polished, within)
    if np.sum(np.array(within)) > ENCLOSED * np.sum(np.array(seen)):
        return "is enclosed"
    if np.mean(np.array(polished)) > _FEWEST_POLISHED:
        return "has gloss that is nearly a mirror"
    return None


def _is_polished(hit: Jit) -> Jit:
    """Whether the highlight, seen head on, is too narrow in either direction."""
    head_on, bsdf = mi.SurfaceInteraction3f(hit), hit.bsdf()
    head_on.wi = mi.Vector3f(0, 0, dr.sign(hit.wi.z))
    aside, up = math.sin(_FALL_ANGLE), math.cos(_FALL_ANGLE) * head_on.wi.z
    peak, *beside = (
        dr.sum(bsdf.eval(mi.BSDFContext(), head_on, way))
        for way in (head_on.wi, mi.Vector3f(aside, 0, up), mi.Vector3f(0, aside, up))
    )
    return hit.is_valid() & is_glossy(bsdf.flags()) & (dr.minimum(*beside) < _LEAST_FALL * peak)
