"""Light the array of spheres with a map.

Most light goes through matrices that were traced once. The first bounce of the brightest sources
does not: their shadows are found for each pixel.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.base.blas import one_blas_thread
from iblrender.engines.cache import load_or_compute
from iblrender.engines.spheres.array_geometry import (
    CAMERA,
    CENTRES,
    FOCAL_PX,
    RADIUS,
    SIDE,
    Points,
    distance_to_ground,
    share_past_sphere,
)
from iblrender.engines.spheres.array_light import ArrayLight, Source, array_light
from iblrender.engines.spheres.array_transport import SYMMETRIES, bearings_by_symmetry, trace
from iblrender.engines.spheres.materials import oren_nayar
from iblrender.engines.spheres.sampling import (
    Matrix,
    dot,
    filter_offsets,
    spread_points,
    unpack,
)

_PIXEL_VARIANCE = float(filter_offsets(spread_points(1024, 1)).var())
_EDGE_SIGMAS = 3.5  # beyond this, under 0.2% of a source is shadowed
_LONGEST_SHADOW = 0.4  # from a corner sphere to the far corner of the picture
_WIDEST_PIXEL = 0.0015  # the standard deviation of a footprint on a steep surface
_LEAST_COSINE = 0.2  # bounds the footprint of a pixel on a sphere's outline


@dataclass(frozen=True, eq=False)
class _Transport:
    direct: FloatArray
    """Radiance of each node per unit flux from each direction of the grid: its first bounce."""
    bounced: FloatArray
    """The same for the later bounces."""
    from_nodes: Matrix
    """Pixels from each node under each symmetry."""
    from_fragments: Matrix
    """Pixels from fragments, each the part of one surface that one pixel sees."""
    position: FloatArray
    surface: IntArray
    normal: FloatArray
    view: FloatArray
    n_v: FloatArray


def render_array(radiance: FloatArray) -> FloatArray:
    """The picture, (256, 256, 3), under a latlong map of the whole sphere, (H, W, 3)."""
    with one_blas_thread():
        return _render(_transport(), array_light(radiance))


def _render(transport: _Transport, light: ArrayLight) -> FloatArray:
    bearings = bearings_by_symmetry()
    smooth, whole = (
        flux[:, bearings].reshape(-1, SYMMETRIES * 3) for flux in (light.smooth_flux, light.flux)
    )
    nodes = transport.direct @ smooth + transport.bounced @ whole
    pixels = transport.from_nodes @ nodes.reshape(-1, 3)
    if light.sources:
        lit = np.array([_lit_by(source, transport) for source in light.sources])
        pixels += transport.from_fragments @ (lit.T @ [source.flux for source in light.sources])
    return np.asarray(pixels).reshape(SIDE, SIDE, 3)


@cache
def _transport() -> _Transport:
    arrays = load_or_compute("array", (), trace)
    points = Points(arrays["position"], arrays["surface"])
    return _Transport(
        arrays["direct"],
        arrays["bounced"],
        unpack("from_nodes", arrays),
        unpack("from_fragments", arrays),
        points.position,
        points.surface,
        points.normal,
        points.view,
        np.abs(dot(points.normal, points.view)),
    )


def _lit_by(source: Source, fragments: _Transport) -> FloatArray:
    """Each fragment's radiance per unit flux that comes straight from a source."""
    light, position = source.direction, fragments.position
    radiance = oren_nayar(light @ fragments.normal, fragments.n_v, light @ fragments.view)
    if light[2] < 0:
        radiance *= np.isinf(distance_to_ground(position, light))

    # Coordinates across the light, in which each sphere's shadow is a disc.
    across = np.linalg.svd(light[None])[2][1:]
    x, y = across @ position
    reach = RADIUS + _EDGE_SIGMAS * math.hypot(
        _LONGEST_SHADOW * source.variance**0.5, _WIDEST_PIXEL
    )
    for sphere, centre in enumerate(CENTRES.T):
        centre_x, centre_y = across @ centre
        near = np.flatnonzero((x - centre_x) ** 2 + (y - centre_y) ** 2 < reach**2)
        near = near[fragments.surface[near] != sphere]
        towards_centre = centre[:, None] - position.take(near, axis=1)
        along = light @ towards_centre
        outward = towards_centre - along * light[:, None]
        miss = np.sqrt(dot(outward, outward)) + 1e-9
        variance = source.variance * along**2 + _footprint(fragments, near, outward / miss)
        radiance[near] *= np.where(along > 0, share_past_sphere(miss, variance), 1)
    return radiance


def _footprint(fragments: _Transport, chosen: IntArray, axis: FloatArray) -> FloatArray:
    """The variance, along an axis, of the places on a surface that a pixel's filter covers."""
    normal, view = (vectors.take(chosen, axis=1) for vectors in (fragments.normal, fragments.view))
    slope = dot(axis, view) / np.maximum(fragments.n_v[chosen], _LEAST_COSINE)
    per_step = axis - slope * normal
    pixel_size = (CAMERA[2] - fragments.position[2, chosen]) / FOCAL_PX
    return np.asarray(_PIXEL_VARIANCE * pixel_size**2 * dot(per_step, per_step))
