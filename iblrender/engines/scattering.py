"""One scattering event on any material, as camera paths and photons both take it."""

from dataclasses import dataclass

from iblrender.engines.materials import has_delta, is_specular
from iblrender.engines.native import Jit, dr, mi

# A ray's plan begins as its branch class (see `BRANCHES`), and counts its forced events down.
_FIRST_LOBE, _OTHER_THEN_FIRST, _OTHER_TWICE, _OTHER_ONCE, _FREE = range(5)
_SNELL_TOLERANCE = 1e-4  # well above rounding, and well below any bump that could be seen


@dataclass(frozen=True)
class Choice:
    number: Jit
    """For the BSDF to choose its lobe by."""
    share: Jit
    """The share of all uniform numbers that it stands for."""
    plan: Jit
    """For the next event."""


def choose_lobe(bsdf: Jit, hit: Jit, plan: Jit, uniform: Jit) -> Choice:
    """Confine a uniform number to the part of [0, 1) that a ray's branch class stands for.

    The parts of the three classes make up the whole, however a material uses the number.
    """
    splits = is_specular(bsdf.flags()) & (plan != _FREE)
    first_lobe = bsdf.sample(mi.BSDFContext(), hit, 0.0, mi.Point2f(0.5), splits)[0]
    border = dr.clip(first_lobe.pdf, 0, 1)
    start = dr.select(splits & (plan != _FIRST_LOBE), border, 0)
    end = dr.select(splits & (plan == _FIRST_LOBE), border, 1)
    onward = dr.select(splits & (plan == _OTHER_THEN_FIRST), _FIRST_LOBE, mi.UInt32(_FREE))
    onward = dr.select(splits & (plan == _OTHER_TWICE), _OTHER_ONCE, onward)
    share = dr.select(splits | is_counted(plan), end - start, 0)
    return Choice(dr.lerp(start, end, uniform), share, onward)


def is_counted(plan: Jit) -> Jit:
    """A ray that ends before its forced first lobe belongs to the last class alone."""
    return plan >= _OTHER_TWICE


def is_reversible(hit: Jit, sample: Jit) -> Jit:
    """Whether an event is specular and follows Snell's law about the shading normal.

    A bump or normal map bends it otherwise, and then a photon cannot know its weight.
    """
    along_surface = mi.Vector2f(
        hit.wi.x + sample.wo.x * sample.eta, hit.wi.y + sample.wo.y * sample.eta
    )
    return has_delta(sample.sampled_type) & (dr.norm(along_surface) < _SNELL_TOLERANCE)
