"""The rough materials whose reflection of the peaks is left to photons.

A path that has scattered finds a sharp sun's highlight only by chance, and then as a firefly.
"""

from collections.abc import Sequence

import numpy as np

from iblrender.engines.aiming import bounding_sphere
from iblrender.engines.materials import bends_normals, is_glossy, materials_of, transmits
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.survey import survey

# In pictures' areas. Photons would lie too thinly on more, such as a ground.
_LARGEST_AREA = 2.0
_MOST_MATERIALS = 64  # each costs a comparison wherever a path scatters


def small_glossy_materials(scene: Jit) -> list[Jit]:
    """The opaque, glossy BSDFs with no bumps that only small shapes have.

    Light that passes through a rough surface lands close by, where bins would misplace it.
    """
    glossy = [
        (shape, bsdf)
        for shape, bsdfs in materials_of(scene)
        for bsdf in bsdfs
        if is_glossy(bsdf.flags()) and not (transmits(bsdf.flags()) or bends_normals(bsdf))
    ]
    if not glossy:
        return []
    pixels = dr.prod(scene.sensors()[0].film().size())
    largest = _LARGEST_AREA * pixels * survey(scene).typical_width ** 2
    on_large = {bsdf for shape, bsdf in glossy if np.pi * bounding_sphere(shape)[3] ** 2 > largest}
    return list(dict.fromkeys(bsdf for _, bsdf in glossy if bsdf not in on_large))[:_MOST_MATERIALS]


def is_among(bsdf: Jit, materials: Sequence[Jit]) -> Jit:
    return dr.any([mi.Bool(False), *(bsdf == mi.BSDFPtr(each) for each in materials)])
