"""Which scenes the relight engine is built for. Its self-check has the last word."""

import re
from functools import lru_cache

from iblrender.engines.aiming import Targets
from iblrender.engines.bins import choose_bin_sizes
from iblrender.engines.loading import Description, load
from iblrender.engines.materials import (
    bends_normals,
    is_specular,
    lobes_by_side,
    materials_of,
    nested,
    specular_shapes,
    transmits,
)
from iblrender.engines.native import Jit, mi
from iblrender.engines.relight.field.limits import find_view_obstacle
from iblrender.lighting.cell_grid import lowest_v

MOST_PIXELS = 192 * 192  # for a matrix: tracing holds 14 kB a pixel, and must stay under 2 GB
_SHALLOWEST_SPECULAR_DEPTH = 8  # specular events are not counted, which shows in shorter paths
MOST_APERTURE_BINS = 2**19  # about four pictures' worth; more would need seconds of light rays
_APERTURE_BINS_PER_PIXEL = 16  # for a larger picture, which gets more of those rays
_GLOSSY = {"RoughConductor", "SmoothPlastic", "RoughPlastic", "Principled"}


@lru_cache(maxsize=32)
def needs_surfels(description: Description, variant: str) -> bool:
    """Whether a scene is too large or too glossy for a matrix from sky cells to pixels."""
    if description.pixels * lowest_v(description.whole_sphere) > MOST_PIXELS:
        return True
    return not all(map(_is_plain, _bsdfs(load(description))))


@lru_cache(maxsize=32)
def find_obstacle(description: Description, variant: str) -> str | None:
    """Why `relight` cannot trace a scene, or None."""
    name = description.scene.name
    if variant == "scalar":
        return "the scalar variant cannot trace for relighting"
    scene = load(description)
    if others := {_name(b) for b in _bsdfs(scene) if not (_is_plain(b) or _is_glossy(b))}:
        return f"{name} holds {', '.join(sorted(others))}, which relight is not built for"
    specular = specular_shapes(scene)
    if 0 <= description.max_depth < (_SHALLOWEST_SPECULAR_DEPTH if specular else 2):
        return f"{name} cuts its paths at a max_depth of {description.max_depth}"
    if description.scene.built_in:
        return None
    if needs_surfels(description, variant) and (cause := find_view_obstacle(scene)):
        return f"{name} is large or glossy, and {cause}"
    # A clear coat reflects too little light to need many rays.
    clear = [each for each in specular if any(is_specular(bsdf.flags()) for bsdf in each[1])]
    most_bins = max(MOST_APERTURE_BINS, _APERTURE_BINS_PER_PIXEL * description.pixels)
    if clear and Targets(scene, clear).area > most_bins * choose_bin_sizes(scene).surface ** 2:
        return f"the mirrors and glass of {name} are far larger than its picture"
    return None


def _bsdfs(scene: Jit) -> set[Jit]:
    return {bsdf for _, of_shape in materials_of(scene) for bsdf in of_shape}


def _is_glossy(bsdf: Jit) -> bool:
    """Whether a material is opaque, and rough, coated or Lambertian on each side."""
    classes = {part.class_name() for part in nested(bsdf)} - {"TwoSidedBRDF", "SmoothDiffuse"}
    return classes <= _GLOSSY and not transmits(bsdf.flags())


def _is_plain(bsdf: Jit) -> bool:
    """Whether a material is Lambertian, a mirror or solid glass, on every side that it has."""
    if bends_normals(bsdf):
        return False
    diffuse, mirror = int(mi.BSDFFlags.DiffuseReflection), int(mi.BSDFFlags.DeltaReflection)
    glass = [mirror, int(mi.BSDFFlags.DeltaTransmission)]
    sides = lobes_by_side(bsdf)
    if {lobe for side in sides for lobe in side} == {diffuse}:
        return True
    return all(side in ([], [mirror], glass) for side in sides)


def _name(bsdf: Jit) -> str:
    """The names of a material and its parts, as in `twosided(roughconductor)`."""
    names = (part.class_name().lower() for part in nested(bsdf))
    outer, *inner = (re.sub("^smooth|b[rs]df$", "", name) for name in names)
    return f"{outer}({', '.join(dict.fromkeys(inner))})" if inner else outer
