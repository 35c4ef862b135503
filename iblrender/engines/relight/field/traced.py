"""The surfels of a scene and their links: all that is traced once, and its form on disk."""

import math
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.cache import load_or_trace
from iblrender.engines.loading import Description, load
from iblrender.engines.native import mi
from iblrender.engines.relight.field.arrivals import Arrivals, trace_arrivals
from iblrender.engines.relight.field.interpolation import Surfels, features_of, place_surfels
from iblrender.engines.relight.field.open_sky import trace_open_sky
from iblrender.engines.relight.field.pool import draw_pool
from iblrender.engines.relight.field.refinement import grown
from iblrender.engines.relight.field.sources import Tiers
from iblrender.engines.relight.field.transfer import Gatherer
from iblrender.engines.relight.field.viewers import (
    PixelViewers,
    SurfelViewers,
    Viewers,
    rays_needed,
)
from iblrender.engines.relight.links import Links
from iblrender.engines.relight.stored import flattened, rebuilt
from iblrender.lighting.cell_grid import cell_count

_SURFELS_PER_SIDE_PIXEL, _SURFEL_RANGE = 32, (2048, 24576)  # of matte light
_MOST_GLOSS_SURFELS = 24576
_MOST_GLOSS_PIXELS = 16384  # that get links of their own
# A glossy surfel is split while its share of the picture, times its radius, is above this over the
# number of matte surfels.
_GLOSS_TOLERANCE = 3e-4
_CAMERA_RAYS_PER_SURFEL, _POOL_POINTS_PER_SURFEL = 160, 32
_NEGLIGIBLE, _MOST_BOUNCES = 0.002, 100  # the share of the light that further bounces would add


@dataclass(frozen=True, eq=False)
class Gloss:
    surfels: Surfels | None
    pixels: IntArray
    """In a small picture, those that show gloss. They then take the place of surfels."""
    links: Links
    arrivals: Arrivals | None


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
    open_sky, links = trace_open_sky(scene, points, cells, name), gatherer.matte(points)
    gloss = None
    if len(pool.glossy):
        pixels, owners = np.flatnonzero(grown(pool.shows_gloss)), None
        viewers: Viewers = PixelViewers(scene, pixels)
        if len(pixels) > _MOST_GLOSS_PIXELS:
            tolerance = _GLOSS_TOLERANCE * camera_rays / count
            owners, samples = surfels_for(pool.glossy, _MOST_GLOSS_SURFELS, tolerance)
            viewers, pixels = SurfelViewers(scene, samples), pixels[:0]
        rays = rays_needed(viewers, name)
        arrivals = trace_arrivals(viewers, float(rays.mean()), gatherer.most_events, name)
        gloss = Gloss(owners, pixels, _compact(gatherer.gloss(viewers, rays)), arrivals)
    bounces = np.array(_count_bounces(links, gatherer.tiers))
    return TracedField(pool.sphere, surfels, points, open_sky, _compact(links), bounces, gloss)


def _compact(links: Links) -> Links:
    small = Links(links.pixel, links.source.astype(np.uint32), links.weight.astype(np.float16))
    return small.in_runs()


def _count_bounces(links: Links, tiers: Tiers) -> int:
    """How many it takes for the light of evenly lit surfaces to die away."""
    surfels, most = tiers.surfels, _MOST_BOUNCES if tiers.max_depth < 0 else tiers.max_depth - 2
    if tiers.count > 1:
        return most
    between = (source := tiers.surfel_of(links.source)) >= 0
    receiver, source = links.pixel[between], source[between]
    weight = links.weight[between].max(axis=1, initial=0)
    light: np.ndarray = np.ones(surfels)
    for bounces in range(most):
        light = np.bincount(receiver, weight * light[source], surfels)
        if bounces > 1 and light.mean() < _NEGLIGIBLE:
            return bounces
    return most
