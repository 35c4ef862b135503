"""Blender 3's materials. Each takes cosines between the normal n, the light l and the view v.

Those that are not perfect mirrors return the BRDF (1/sr) times n·l.
"""

import numpy as np

from iblrender.base.arrays import FloatArray

_BASE_COLOUR = 0.8
_MIRROR_INDEX = 1.2896
_SILVER_ROUGHNESS = 0.3271
_DIFFUSE_ROUGHNESS, _COAT_REFLECTANCE, _COAT_INDEX = 0.364, 0.04, 1.5
_OREN_NAYAR_SIGMA = 0.5
_TINY = 1e-6  # keeps a cosine that divides away from zero


def mirror(n_v: FloatArray) -> FloatArray:
    """The share of light that the mirror ball reflects."""
    return _tinted_fresnel(n_v, _BASE_COLOUR, _MIRROR_INDEX)


def matte_silver(n_l: FloatArray, n_v: FloatArray, l_v: FloatArray) -> FloatArray:
    return _BASE_COLOUR * _ggx(n_l, n_v, l_v, _SILVER_ROUGHNESS)


def principled_diffuse(n_l: FloatArray, n_v: FloatArray, l_v: FloatArray) -> FloatArray:
    """Burley's diffuse lobe with its retro-reflection, under a rough dielectric coat."""
    lit = np.maximum(n_l, 0)
    grazing_light, grazing_view = (1 - lit) ** 5, (1 - n_v) ** 5
    retro = _DIFFUSE_ROUGHNESS * (1 + l_v)
    body = (1 - grazing_light / 2) * (1 - grazing_view / 2) + retro * (
        grazing_light + grazing_view + grazing_light * grazing_view * (retro - 1)
    )
    coat = _tinted_fresnel(_half_angle_cosine(l_v), _COAT_REFLECTANCE, _COAT_INDEX)
    sheen = coat * _ggx(n_l, n_v, l_v, _DIFFUSE_ROUGHNESS)
    return np.asarray(_BASE_COLOUR / np.pi * body * lit + sheen)


def oren_nayar(n_l: FloatArray, n_v: FloatArray, l_v: FloatArray) -> FloatArray:
    """White, in Fujii's form."""
    backward = l_v - n_l * n_v
    # The larger of the two is the quotient where `backward` is positive, else `backward` itself.
    backward = np.maximum(backward, backward / np.maximum(np.maximum(n_l, n_v), _TINY))
    scale = 1 / (np.pi + _OREN_NAYAR_SIGMA * (3 * np.pi - 4) / 6)
    return np.asarray((scale + scale * _OREN_NAYAR_SIGMA * backward) * np.maximum(n_l, 0))


def _half_angle_cosine(l_v: FloatArray) -> FloatArray:
    return np.sqrt(np.maximum((1 + l_v) / 2, _TINY**2))


def _ggx(n_l: FloatArray, n_v: FloatArray, l_v: FloatArray, roughness: float) -> FloatArray:
    """With separable Smith masking, and a Fresnel factor of 1."""
    alpha2 = roughness**4
    lit = np.maximum(n_l, 0)
    n_h = np.minimum((lit + n_v) / (2 * _half_angle_cosine(l_v)), 1)
    facets = alpha2 / (np.pi * (1 + (alpha2 - 1) * n_h**2) ** 2)
    to_light, to_view = (c + np.sqrt(alpha2 + (1 - alpha2) * c**2) for c in (lit, n_v))
    return np.asarray(facets * lit / (to_light * to_view))


def _tinted_fresnel(cosine: FloatArray, head_on: float, index: float) -> FloatArray:
    """A dielectric's reflectance, stretched to run from `head_on` to 1."""
    inside = np.sqrt(index**2 - 1 + cosine**2)
    perpendicular = (cosine - inside) / (cosine + inside)
    parallel = (index**2 * cosine - inside) / (index**2 * cosine + inside)
    least = ((index - 1) / (index + 1)) ** 2
    rise = ((perpendicular**2 + parallel**2) / 2 - least) / (1 - least)
    return np.asarray(head_on + (1 - head_on) * rise)
