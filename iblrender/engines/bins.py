"""Small bins on surfaces and in the sky, where light rays and camera rays meet.

Light that came through glass lands in a bin; a camera ray that ends in the same bin sees it. So a
caustic shows through the glass as well as beside it, and nothing depends on the kind of sensor.
"""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import Landing
from iblrender.engines.survey import survey

_BINS_PER_PIXEL = 3  # along a side: blurs a caustic's edge by less than a pixel's own filter
_SKY_BIN_AT_128_PIXELS = np.radians(1.0)  # a quarter of a pixel in the glass ball's reflection
# A small curved mirror needs wider bins, or few of a pixel's samples would find its bright glint.
# The flattest one in view decides, as wide bins would blur the sun there.
_SKY_BINS_PER_PIXEL, _WIDEST_SKY_BIN = 2.5, np.radians(10.0)
_FEWEST_MIRRORED = 0.01  # of the pixels: the rim of a glass ball does not count
_GRID_OFFSET = 0.381966  # keeps planes at round coordinates off the borders between bins
_AXIS_BITS = 20
_SIDE_AXIS = (0.48, 0.8, 0.36)  # tells the two faces of a thin wall apart
_SKY_KIND, _WIDE_KIND = 2, 4
WIDENING = 7  # from a fine bin to a wide one


@dataclass(frozen=True)
class BinSizes:
    surface: float
    sky: float


def choose_bin_sizes(scene: Jit) -> BinSizes:
    """Sizes that follow the width of a typical pixel."""
    width, height = scene.sensors()[0].film().size()
    seen = survey(scene)
    sky = _SKY_BIN_AT_128_PIXELS * 128 / max(width, height)
    if seen.mirrored_share > _FEWEST_MIRRORED:
        sky = max(sky, min(seen.least_mirrored_angle / _SKY_BINS_PER_PIXEL, _WIDEST_SKY_BIN))
    return BinSizes(seen.typical_width / _BINS_PER_PIXEL, sky)


def surface_key(point: Jit, normal: Jit, size: float, wide: bool = False) -> tuple[Jit, Jit]:
    """The cube that a point lies in, and whether it is within the grid's reach."""
    side = dr.select(dr.dot(normal, mi.Vector3f(_SIDE_AXIS)) > 0, mi.UInt64(1), mi.UInt64(0))
    return _pack(point / (size * WIDENING**wide), side + _WIDE_KIND * wide)


def count_fine(keys: IntArray) -> int:
    """How many keys are not of wide bins. In sorted keys, those come first."""
    return int(np.count_nonzero(keys < np.uint64(_WIDE_KIND << 3 * _AXIS_BITS)))


def sky_bin(direction: Jit, size: float) -> Jit:
    """The key of a direction's bin. Each spans size² sr, and none crosses the horizon."""
    stretch = dr.sqrt(2 / (1 + dr.abs(direction.y))) / size  # Lambert's equal-area map of a half
    place = mi.Point3f(direction.x * stretch, 0, direction.z * stretch)
    return _pack(place, dr.select(direction.y > 0, mi.UInt64(_SKY_KIND), _SKY_KIND + 1))[0]


def camera_key(landing: Landing, sizes: BinSizes) -> tuple[Jit, Jit]:
    """The bin that a camera path sees, and what a unit of `Deposit` there adds to the pixel."""
    normal, albedo = landing.lambertian()
    on_surface, in_reach = surface_key(landing.hit.p, normal, sizes.surface)
    area = surface_area(landing.hit.p, mi.Vector3f(landing.hit.n), sizes.surface)
    in_sky = sky_bin(landing.sky_direction, sizes.sky)
    glints = dr.select(landing.events > 0, mi.Color3f(1), 0)
    response = dr.select(landing.escaped, glints, dr.select(in_reach, albedo / (dr.pi * area), 0))
    return dr.select(landing.escaped, in_sky, on_surface), landing.weight * response


def wide_camera_key(landing: Landing, sizes: BinSizes, across: Jit, down: Jit) -> tuple[Jit, Jit]:
    """As `camera_key`, on surfaces alone. Uniform numbers move it about, to hide the grid."""
    hit, size = landing.hit, sizes.surface * WIDENING
    normal, albedo = landing.lambertian()
    point = hit.p + mi.Frame3f(hit.n).to_world(mi.Vector3f(across - 0.5, down - 0.5, 0)) * size
    key, in_reach = surface_key(point, normal, sizes.surface, wide=True)
    response = landing.weight * albedo / (dr.pi * surface_area(point, mi.Vector3f(hit.n), size))
    return key, dr.select(in_reach & ~landing.escaped, response, 0)


def surface_area(point: Jit, normal: Jit, size: float) -> Jit:
    """Area of the tangent plane inside the cube of a point, over that of the cube's face."""
    place = point / size + _GRID_OFFSET
    area = plane_area(dr.dot(place - dr.floor(place) - 0.5, normal), normal)
    return dr.maximum(area, 1e-3 / dr.max(dr.abs(normal)))


def plane_area(distance: Jit, normal: Jit) -> Jit:
    """Area inside a unit cube of a plane at this distance from its centre."""
    from_centre = mi.Float64(distance)
    tilt = dr.abs(normal)
    steep, shallow = dr.max(tilt), dr.min(tilt)
    # Over the cube's face the plane's height is a sum of two uniform variables.
    a = dr.maximum(mi.Float64(dr.sum(tilt) - steep - shallow), 1e-5)
    b = dr.maximum(mi.Float64(shallow), 1e-5)

    def share_below(height: Jit) -> Jit:
        corners = [(1, a + b), (-1, a - b), (-1, b - a), (1, -a - b)]
        ramps = [sign * dr.square(dr.maximum(height + reach / 2, 0)) for sign, reach in corners]
        return sum(ramps) / (2 * a * b)

    half = mi.Float64(steep) / 2
    inside = share_below(from_centre + half) - share_below(from_centre - half)
    return mi.Float(inside) / steep


def _pack(place: Jit, kind: Jit) -> tuple[Jit, Jit]:
    reach = 2 ** (_AXIS_BITS - 1)
    key = kind
    for coordinate in place:
        whole = mi.UInt32(mi.Int32(dr.floor(coordinate + _GRID_OFFSET)) + reach)
        key = (key << _AXIS_BITS) | mi.UInt64(whole & (2 * reach - 1))
    return key, dr.max(dr.abs(place)) < reach - 1
