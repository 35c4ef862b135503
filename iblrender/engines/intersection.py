"""Where rays meet a scene.

A kernel tries a few simple shapes itself, several times as fast as it can call out for a search.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_

from iblrender.engines.native import Jit, dr, mi

_SIMPLE = ("Sphere", "Rectangle", "Disk", "Cylinder")
_MOST_SIMPLE = 4  # beyond so many, the search is about as fast


def is_blocked(scene: Jit, ray: Jit, active: Jit = True) -> Jit:
    """As `scene.ray_test`."""
    if shapes := few_simple_shapes(scene):
        return active & reduce(or_, (shape.ray_test(ray) for shape in shapes))
    return scene.ray_test(ray, coherent=True, active=active)


def first_hit(scene: Jit, ray: Jit, active: Jit = True, coherent: bool = False) -> Jit:
    """As `scene.ray_intersect`."""
    if not (shapes := few_simple_shapes(scene)):
        return scene.ray_intersect(ray, mi.RayFlags.All, coherent, active)
    nearest = dr.zeros(mi.SurfaceInteraction3f)
    for shape in shapes:
        found = shape.ray_intersect_preliminary(ray)
        hit = shape.compute_surface_interaction(ray, found, mi.RayFlags.All)
        hit.t, hit.shape, hit.prim_index = found.t, mi.ShapePtr(shape), found.prim_index
        nearest = dr.select(active & (hit.t < nearest.t), hit, nearest)
    nearest.initialize_sh_frame()
    nearest.wi = dr.select(nearest.is_valid(), nearest.to_local(-ray.d), -ray.d)
    return nearest


def of_bsdf(scene: Jit, hit: Jit, function: Callable[[Jit], Jit]) -> Jit:
    """`function(hit.bsdf())`. Few simple shapes need no virtual call for it."""
    if not (shapes := few_simple_shapes(scene)):
        return function(hit.bsdf())
    result = function(shapes[0].bsdf())
    for shape in shapes[1:]:
        result = dr.select(hit.shape == mi.ShapePtr(shape), function(shape.bsdf()), result)
    return result


def few_simple_shapes(scene: Jit) -> list[Jit]:
    """All of a scene's shapes, or none. On CUDA this way is unproven, and OptiX searches."""
    if mi.variant().startswith("cuda"):
        return []
    shapes: list[Jit] = scene.shapes()
    serves = len(shapes) <= _MOST_SIMPLE and all(s.class_name() in _SIMPLE for s in shapes)
    return shapes if serves else []
