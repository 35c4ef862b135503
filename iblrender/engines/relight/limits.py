"""Which scenes the relight engine is built for. Its self-check has the last word."""

import re
from functools import lru_cache

from iblrender.engines.bins import choose_bin_sizes
from iblrender.engines.caustics import LightTracer
from iblrender.engines.loading import Description, load
from iblrender.engines.materials import (
    bends_normals,
    lobes_by_side,
    materials_of,
    nested,
    specular_shapes,
)
from iblrender.engines.native import Jit, mi
from iblrender.lighting.cell_grid import lowest_v

MOST_PIXELS = 192 * 192  # tracing holds 14 kB a pixel, and the whole must stay under 2 GB
_SHALLOWEST_SPECULAR_DEPTH = 8  # specular events are not counted, which shows in shorter paths
MOST_APERTURE_BINS = 2**19  # about four pictures' worth; more would need seconds of light rays


@lru_cache(maxsize=32)
def find_obstacle(description: Description, variant: str) -> str | None:
    """Why `relight` cannot trace a scene, or None."""
    name = description.scene.name
    if variant == "scalar":
        return "the scalar variant cannot trace for relighting"
    if description.pixels * lowest_v(description.whole_sphere) > MOST_PIXELS:
        return f"{description.width}×{description.height} pixels need too much memory to relight"
    scene = load(description)
    bsdfs = {bsdf for _, of_shape in materials_of(scene) for bsdf in of_shape}
    if others := sorted({_name(bsdf) for bsdf in bsdfs if not _is_plain(bsdf)}):
        return f"{name} holds {', '.join(others)}, neither plain diffuse nor plain mirror or glass"
    has_specular = bool(specular_shapes(scene))
    if 0 <= description.max_depth < (_SHALLOWEST_SPECULAR_DEPTH if has_specular else 2):
        return f"{name} cuts its paths at a max_depth of {description.max_depth}"
    if not has_specular or description.scene.built_in:
        return None
    if LightTracer(scene, choose_bin_sizes(scene)).aperture_bins > MOST_APERTURE_BINS:
        return f"the mirrors and glass of {name} are far larger than its picture"
    return None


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
