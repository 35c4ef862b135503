"""Any opaque material as a Lambertian part and a glossy rest, told apart by evaluating its BSDF."""

import math
from dataclasses import dataclass

from iblrender.engines.materials import has_delta, has_smooth, is_glossy
from iblrender.engines.native import Jit, dr, mi

# Light from this far off the normal, behind the viewer, misses the highlight. A clear coat lets
# through as much of it as it does on average.
_MATTE_ANGLE = math.radians(60)
_LEAST_CHANNEL = 0.05  # of a gloss's strongest, so that its colour can be divided by


def facing_normal(hit: Jit) -> Jit:
    return mi.Vector3f(dr.mulsign(hit.sh_frame.n, hit.wi.z))


def mirror_direction(hit: Jit) -> Jit:
    return hit.to_world(mi.reflect(hit.wi))


def matte_albedo(bsdf: Jit, hit: Jit, active: Jit) -> Jit:
    """RGB albedo of the Lambertian part."""
    active = active & ((bsdf.flags() & int(mi.BSDFFlags.DiffuseReflection)) != 0)
    back = dr.normalize(mi.Vector2f(hit.wi.x + 1e-9, hit.wi.y)) * math.sin(_MATTE_ANGLE)
    towards = mi.Vector3f(back.x, back.y, dr.mulsign(math.cos(_MATTE_ANGLE), hit.wi.z))
    value = bsdf.eval(mi.BSDFContext(), hit, towards, active)
    return dr.select(active, value * (math.pi / math.cos(_MATTE_ANGLE)), 0)


def gloss_colour(bsdf: Jit, hit: Jit, albedo: Jit, active: Jit) -> Jit:
    """About the RGB albedo of the glossy rest. Surfels hold its light divided by this, so that
    a texture stays sharp."""
    active = active & is_glossy(bsdf.flags())
    # Seen head on. At a rim the estimate would fall to nothing, and the quotient make a halo.
    head_on = mi.SurfaceInteraction3f(hit)
    head_on.wi = mi.Vector3f(0, 0, dr.sign(hit.wi.z))
    value, pdf = bsdf.eval_pdf(mi.BSDFContext(), head_on, head_on.wi, active)
    colour = dr.abs(value - albedo * dr.inv_pi) / pdf
    return dr.select(active & (pdf > 0), colour + _LEAST_CHANNEL * dr.max(colour), 0)


@dataclass(frozen=True)
class Scattering:
    """A direction drawn from a BSDF."""

    local_direction: Jit
    weight: Jit
    """RGB."""
    matte_weight: Jit
    """What the Lambertian part alone would make that weight."""
    spread: Jit
    """The variance (square radians) of a Gaussian lobe that peaks at its density; 0 if specular."""

    @property
    def matte_share(self) -> Jit:
        total = dr.sum(self.weight)
        return dr.select(total > 0, dr.minimum(dr.sum(self.matte_weight) / total, 1), 0)


def scatter(bsdf: Jit, hit: Jit, context: Jit, lobe: Jit, square: Jit, active: Jit) -> Scattering:
    """`lobe` is a uniform number, and `square` a pair of them."""
    sample, weight = bsdf.sample(context, hit, lobe, square, active)
    is_smooth = active & has_smooth(bsdf.flags()) & ~has_delta(sample.sampled_type)
    is_smooth &= (sample.pdf > 0) & (sample.wo.z * hit.wi.z > 0)
    inverse = dr.select(is_smooth, 1 / sample.pdf, 0)
    matte = matte_albedo(bsdf, hit, is_smooth) * dr.abs(sample.wo.z) * dr.inv_pi * inverse
    return Scattering(sample.wo, dr.select(active, weight, 0), matte, inverse * dr.inv_two_pi)
