"""The mirror, matte silver and diffuse balls of the three-spheres protocol.

The mirror's picture is a sparse matrix times the map. A rough ball looks the same when it and the
light turn together about the view axis, so its picture is a convolution about that axis.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.engines.cache import load_or_compute
from iblrender.engines.spheres import materials
from iblrender.engines.spheres.frames import BALL_MAP, BALL_PICTURE
from iblrender.engines.spheres.sampling import (
    Matrix,
    angles_of,
    bilinear,
    dot,
    filter_offsets,
    matrix_of,
    pack,
    spread_points,
    texel_angles,
    towards,
    unit,
    unpack,
)
from iblrender.sky.grid import grid_of

SIDE = BALL_PICTURE[0]

_CAMERA = np.array([0.0, -16.0, 2.0])
_FOCAL_PX, _APERTURE_RADIUS = 2266.67, 0.085
# Blender's unit UV sphere, after one subdivision has shrunk it.
_SEMI_AXES = np.array([[0.9866], [0.9866], [0.9930]], np.float32)
# Blender's mask is every pixel that one of five samples hit. This coverage gives as many pixels.
_MASK_COVERAGE = 0.13

_DISTANCE = float(np.linalg.norm(_CAMERA))
_BACK = _CAMERA / _DISTANCE
_RIGHT = np.array([1.0, 0.0, 0.0])
_CAMERA_FROM_WORLD = np.array([_RIGHT, np.cross(_BACK, _RIGHT), _BACK], np.float32)

# Beyond this radius a pixel mirrors many texels and may be partly covered, so it takes more rays.
_RIM_PX, _RAYS, _RIM_RAYS = 134, 16, 128
_ROUGH = {"matte_silver": materials.matte_silver, "diffuse": materials.principled_diffuse}
# Rings about the view axis × bearings round it. The light's are as fine as the map, so spreading a
# texel over four of them blurs it as Blender's bilinear lookup does.
_LIGHT_GRID, _BALL_GRID = (129, 256), (65, 256)
_HARMONICS = 64  # the next is under 2% of the first, but within three pixels of the outline


@dataclass(frozen=True, eq=False)
class _Transport:
    mask: BoolArray
    mirror: Matrix
    """Pixels from the map's texels."""
    to_rings: Matrix
    """Flux at the nodes of the light's grid, from the map's texels."""
    lobes: FloatArray
    """For each harmonic, the rings of both rough balls from the light's rings."""
    from_rings: Matrix
    """Pixels from the nodes of a ball's grid."""


def ball_mask() -> BoolArray:
    """The pixels that are scored, (SIDE, SIDE). Every picture is black elsewhere."""
    return _transport().mask


def render_ball(radiance: FloatArray, ball: str) -> FloatArray:
    """A ball under a (128, 256, 3) latlong map: (SIDE, SIDE, 3), times each pixel's cover."""
    transport, texels = _transport(), radiance.reshape(-1, 3)
    if ball == "mirror":
        return np.asarray(transport.mirror @ texels).reshape(SIDE, SIDE, 3)
    flux = (transport.to_rings @ texels).reshape(*_LIGHT_GRID, 3).swapaxes(0, 1)
    harmonics = np.ascontiguousarray(fft.rfft(flux, axis=0)[:_HARMONICS])
    # A lobe is even in the bearing, so its harmonics are real and act on both parts alike.
    lobes = transport.lobes[list(_ROUGH).index(ball)]
    reflected = (lobes @ harmonics.view(np.float32)).view(np.complex64)
    rings = fft.irfft(reflected.swapaxes(0, 1), _BALL_GRID[1], axis=1)
    # Dropping harmonics leaves ripples, which beside a lone lamp can dip below zero.
    pixels = transport.from_rings @ np.maximum(rings, 0).reshape(-1, 3)
    return np.asarray(pixels).reshape(SIDE, SIDE, 3)


@cache
def _transport() -> _Transport:
    arrays = load_or_compute("balls", (), _trace)
    mirror, to_rings, from_rings = (unpack(n, arrays) for n in ("mirror", "to_rings", "from_rings"))
    return _Transport(arrays["mask"], mirror, to_rings, arrays["lobes"], from_rings)


def _trace() -> dict[str, np.ndarray]:
    row, column = np.divmod(np.arange(SIDE**2, dtype=np.int32), SIDE)
    centres = np.array([column + 0.5 - SIDE / 2, SIDE / 2 - 0.5 - row], np.float32)
    on_rim = np.hypot(*centres) > _RIM_PX
    near = np.hypot(*centres) < SIDE / 2
    inside, rim = np.flatnonzero(~on_rim), np.flatnonzero(on_rim & near)
    mirror = _mirror_matrix(centres, inside, _RAYS) + _mirror_matrix(centres, rim, _RIM_RAYS)
    # Away from the rim a rough ball is so smooth that the filter changes nothing.
    rough = _rough_matrix(centres, inside, 1) + _rough_matrix(centres, rim, _RIM_RAYS)
    mask = rough.sum(axis=1) > _MASK_COVERAGE
    scored = np.flatnonzero(mask)
    masking = matrix_of(np.ones(1), scored, scored, (SIDE**2, SIDE**2))
    return {
        "mask": mask.reshape(SIDE, SIDE),
        "lobes": _lobes(),
        **pack("mirror", masking @ mirror),
        **pack("from_rings", masking @ rough),
        **pack("to_rings", _to_rings()),
    }


def _hits(
    centres: FloatArray, pixels: IntArray, rays: int
) -> tuple[IntArray, FloatArray, FloatArray]:
    """For each ray that meets the ball: its pixel, the normal, and the direction to the camera."""
    across, up, area, turn = spread_points(rays, 4)
    x, y = centres[:, pixels, None] + filter_offsets(np.array([across, up]))[:, None]
    lens = _APERTURE_RADIUS * np.sqrt(area) * (rays > 1) * np.exp(2j * np.pi * turn)
    # In the camera's frame, about the origin, which is in focus.
    scale = _DISTANCE / _FOCAL_PX
    focus = np.stack([scale * x, scale * y, np.zeros_like(x)])
    eye = np.stack([lens.real, lens.imag, np.full_like(area, _DISTANCE)])[:, None]
    point, view = (_CAMERA_FROM_WORLD.T @ v.reshape(3, -1) for v in (focus, unit(eye - focus)))

    start, along = point / _SEMI_AXES, unit(view / _SEMI_AXES)
    nearest = start - dot(start, along) * along
    half_chord_squared = 1 - dot(nearest, nearest)
    hit = half_chord_squared > 0
    surface = (nearest + np.sqrt(np.abs(half_chord_squared)) * along)[:, hit]
    return np.repeat(pixels, rays)[hit], unit(surface / _SEMI_AXES), view[:, hit]


def _mirror_matrix(centres: FloatArray, pixels: IntArray, rays: int) -> Matrix:
    pixel, normal, view = _hits(centres, pixels, rays)
    n_v = dot(normal, view)
    polar, azimuth = angles_of(2 * n_v * normal - view)
    height, width = BALL_MAP
    row, column = polar / np.pi * height - 0.5, (0.5 - azimuth / (2 * np.pi)) * width - 0.5
    texel, weight = bilinear(row, column, BALL_MAP)
    return matrix_of(weight * materials.mirror(n_v) / rays, pixel, texel, (SIDE**2, height * width))


def _rough_matrix(centres: FloatArray, pixels: IntArray, rays: int) -> Matrix:
    pixel, normal, view = _hits(centres, pixels, rays)
    rings, bearings = _BALL_GRID
    incidence = np.arccos(np.minimum(dot(normal, view), 1))
    _, bearing = angles_of(_CAMERA_FROM_WORLD @ normal)
    ring = incidence / (np.pi / 2) * (rings - 1)
    node, weight = bilinear(ring, bearing / (2 * np.pi) * bearings, _BALL_GRID)
    return matrix_of(weight / rays, pixel, node, (SIDE**2, rings * bearings))


def _to_rings() -> Matrix:
    rows, columns = texel_angles(*BALL_MAP)
    polar, bearing = angles_of(_CAMERA_FROM_WORLD @ towards(rows[:, None], columns).reshape(3, -1))
    rings, bearings = _LIGHT_GRID
    ring = polar / np.pi * (rings - 1)
    node, weight = bilinear(ring, bearing / (2 * np.pi) * bearings, _LIGHT_GRID)
    solid_angles = np.repeat(grid_of("latlong", *BALL_MAP).solid_angles, BALL_MAP[1])
    texel = np.arange(len(solid_angles))
    return matrix_of(weight * solid_angles, node, texel, (rings * bearings, len(texel)))


def _lobes() -> FloatArray:
    """Shape (rough balls, harmonics, ball's rings, light's rings)."""
    incidence = np.linspace(0, np.pi / 2, _BALL_GRID[0])[:, None, None]
    # Seen from a point off the axis, the camera lies a little to the other side.
    parallax = np.arcsin(_SEMI_AXES.mean() / _DISTANCE * np.sin(incidence))
    normal, view = (towards(polar, np.zeros(1)) for polar in (incidence - parallax, -parallax))
    rings, bearings = _LIGHT_GRID
    light = towards(
        np.linspace(0, np.pi, rings)[:, None], np.arange(bearings) * 2 * np.pi / bearings
    )
    cosines = dot(normal, light), np.maximum(dot(normal, view), 0), dot(light, view)
    spectra = [fft.rfft(material(*cosines))[..., :_HARMONICS].real for material in _ROUGH.values()]
    return np.ascontiguousarray(np.moveaxis(np.array(spectra), -1, 1), np.float32)
