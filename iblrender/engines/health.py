"""Whether a variant works, found by rendering a scene whose answer is known."""

from pathlib import Path

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.engines.gpu.trial import find_gpu_problem
from iblrender.engines.rendering import render
from iblrender.engines.variants import find_problem
from iblrender.sky import Sky

_SCENE = Path(__file__).with_suffix(".xml")
_ALBEDO = 0.5
_SKY_RADIANCE = np.array([0.3, 0.4, 0.6])
_SUN_IRRADIANCE = np.array([3.0, 2.5, 2.0])  # on open ground
_SPP = 256
_TOLERANCE = 0.03  # of a patch's radiance, or of open ground's if that is more; LLVM is within 1%

# Pixels of the scene's picture, and how many times each gets the sky's light and the sun's.
_PATCHES = {
    "open ground": (np.s_[8:24, 1:6], 1, 1),
    "a shadow": (np.s_[8:24, 10:14], 1, 0),
    "a mirrored sun": (np.s_[8:24, 18:22], 1, 2),
    "a black ball": (np.s_[27:29, 27:29], 0, 0),
}


def try_variant(variant: str) -> str | None:
    """What is wrong with a variant, with the remedy; None if it renders correctly."""
    if variant == "cuda":
        return find_gpu_problem(afresh=True)
    if problem := find_problem(variant):
        return problem
    wrong = find_wrong_picture(variant)
    return wrong and f"{wrong}; use another --variant"


def find_wrong_picture(variant: str) -> str | None:
    """Which engine renders which patch of the known picture wrongly; None if all are right."""
    is_scalar = variant == "scalar"
    for engine in ("path",) if is_scalar else ("path", "relight"):
        try:
            image = render(_sunny_sky(), _SCENE, engine=engine, variant=variant, spp=_SPP).image
        except InputError as refusal:
            return f"its {engine} engine refuses a scene that it should serve ({refusal})"
        for patch, (pixels, skies, suns) in _PATCHES.items():
            if is_scalar and suns > 1:
                continue  # it has no light tracer, so a mirrored sun is specks
            found, known = image[pixels].mean(axis=(0, 1)), _ground_radiance(skies, suns)
            error = np.max(np.abs(found - known) / np.maximum(known, _ground_radiance(1, 1)))
            if not error < _TOLERANCE:
                return f"its {engine} engine renders {patch} {error:.0%} off the known value"
    return None


def _ground_radiance(skies: int, suns: int) -> FloatArray:
    return np.asarray(_ALBEDO * (skies * _SKY_RADIANCE + suns * _SUN_IRRADIANCE / np.pi))


def _sunny_sky() -> Sky:
    """A uniform sky, with a sun in the four texels around 45° of elevation towards +X."""
    sun = np.zeros((128, 256, 3))
    sun[31:33, 191:193] = 1
    return Sky(_SKY_RADIANCE + sun * _SUN_IRRADIANCE / Sky(sun).irradiance_rgb)
