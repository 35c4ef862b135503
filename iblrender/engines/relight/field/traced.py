"""The surfels of a scene and their links: all that is traced once, and its form on disk."""

import math
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.cache import load_or_trace
from iblrender.engines.loading import Description, load
from iblrender.engines.native import mi
from iblrender.engines.relight.field.interpolation import Surfels, features_of, place_surfels
from iblrender.engines.relight.field.pool import draw_pool
from iblrender.engines.relight.field.sources import FIRST_SURFEL
from iblrender.engines.relight.field.transfer import Gatherer
from iblrender.engines.relight.links import Links
from iblrender.engines.relight.stored import flattened, rebuilt
from iblrender.lighting.cell_grid import cell_count

_SURFELS_PER_SIDE_PIXEL, _SURFEL_RANGE = 32, (2048, 24576)  # of matte light
_MOST_GLOSS_SURFELS = 24576
# A glossy surfel is split while its share of the picture, times its radius, is above this over the
# number of matte surfels. At 128 pixels a ball gets about 4,000 and a knot 17,000.
_GLOSS_TOLERANCE = 6e-4
_GLOSS_RAYS_PER_MATTE_SURFEL, _GLOSS_RAY_RANGE = 8192, (1024, 16384)  # shared out among the glossy
_CAMERA_RAYS_PER_SURFEL, _POOL_POINTS_PER_SURFEL = 160, 32
_NEGLIGIBLE, _MOST_BOUNCES = 0.002, 100  # the share of the light that further bounces would add


@dataclass(frozen=True, eq=False)
class Gloss:
    surfels: Surfels
    links: Links


@dataclass(frozen=True, eq=False)
class TracedField:
    sphere: FloatArray
    """The centre and radius of the scene's busy part."""
    surfels: Surfels
    """The surfels of matte light. Each holds the irradiance over π."""
    points: FloatArray
    """Positions and normals, (surfels, points, 6)."""
    open_sky: FloatArray
    """From the radiance of the cells in plain sight, (surfels, cells)."""
    links: Links
    bounces: FloatArray
    """How often the links are to be applied: one number."""
    gloss: Gloss | None


def traced_field(description: Description) -> TracedField:
    arrays = load_or_trace(description, "field", lambda: flattened(_trace(description)))
    traced: TracedField = rebuilt(TracedField, arrays)
    return traced


def _trace(description: Description) -> TracedField:
    scene = load(description)
    count = int(np.clip(_SURFELS_PER_SIDE_PIXEL * math.sqrt(description.pixels), *_SURFEL_RANGE))
    camera_rays = count * _CAMERA_RAYS_PER_SURFEL
    pool = draw_pool(scene, camera_rays, count * _POOL_POINTS_PER_SURFEL)

    def surfels_for(rows: FloatArray, most: int, tolerance: float) -> tuple[Surfels, FloatArray]:
        place, way = (mi.Vector3f(np.ascontiguousarray(rows[:, at : at + 3].T)) for at in (0, 3))
        features = np.array(mi.ArrayXf(*features_of(place, way, pool.sphere)))
        surfels, points = place_surfels(features, most, tolerance)
        return surfels, rows[points]

    surfels, points = surfels_for(pool.matte, count, 0)
    cells = cell_count(description.whole_sphere)
    name, max_depth = description.scene.name, description.max_depth
    gatherer = Gatherer(scene, pool.sphere, surfels, max_depth, cells, name)
    open_sky, links = gatherer.matte(points)
    gloss = None
    if len(pool.glossy):
        tolerance = _GLOSS_TOLERANCE * camera_rays / count
        gloss_surfels, gloss_points = surfels_for(pool.glossy, _MOST_GLOSS_SURFELS, tolerance)
        rays = 2 ** round(math.log2(_GLOSS_RAYS_PER_MATTE_SURFEL * count / len(gloss_surfels)))
        rays = int(np.clip(rays, *_GLOSS_RAY_RANGE))
        gloss = Gloss(gloss_surfels, _compact(gatherer.gloss(gloss_points, rays)))
    most = _MOST_BOUNCES if max_depth < 0 else max_depth - 2
    bounces = np.array(_count_bounces(links, len(surfels), most))
    return TracedField(pool.sphere, surfels, points, open_sky, _compact(links), bounces, gloss)


def _compact(links: Links) -> Links:
    small = Links(links.pixel, links.source.astype(np.uint16), links.weight.astype(np.float16))
    return small.in_runs()


def _count_bounces(links: Links, surfels: int, most: int) -> int:
    """How many it takes for the light of evenly lit surfaces to die away."""
    between = links.source >= FIRST_SURFEL
    receiver, source = links.pixel[between], links.source[between] - FIRST_SURFEL
    weight = links.weight[between].max(axis=1, initial=0)
    light: np.ndarray = np.ones(surfels)
    for bounces in range(most):
        light = np.bincount(receiver, weight * light[source], surfels)
        if bounces and light.mean() < _NEGLIGIBLE:
            return bounces
    return most
