"""How much light a glass ball of unit radius sends down, and how well it focuses."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.probes.lighting import ProbeLighting
from iblrender.rendered import GlassReading
from iblrender.sky.directions import around, dome_texel, frame_about

REFRACTIVE_INDEX = 1.5
DISC_RADIUS, DISC_DISTANCE = 0.05, 1.4  # the waist of the ball's focus, in radii

_CHORDS = 6  # a ray that has crossed the ball this often carries under 0.1% of the light
_ELEVATIONS = np.radians(np.linspace(0, 90, 91))
# Rings round the main light, narrow where the focus takes most of its light from.
_RING_EDGES = np.pi * np.linspace(0, 1, 97) ** 2.5
_RING_ANGLES = (_RING_EDGES[:-1] + _RING_EDGES[1:]) / 2
_RING_AREAS = -2 * np.pi * np.diff(np.cos(_RING_EDGES))
_LOOKUPS_PER_RING = 64


def read_glass(lighting: ProbeLighting, main_light: FloatArray) -> GlassReading:
    elevations = np.arcsin(lighting.directions[:, 1].clip(0, 1))
    downward = lighting.flux @ np.interp(elevations, _ELEVATIONS, _downward_share())
    without_ball = lighting.received(main_light).sum(dtype=np.float64)
    return GlassReading(
        transmitted_flux=float(np.pi * downward * lighting.illumination),
        focus_gain=float(_light_on_disc(lighting, main_light) / without_ball),
    )


def _light_on_disc(lighting: ProbeLighting, axis: FloatArray) -> float:
    response = _disc_response()
    chord = np.linalg.norm(lighting.directions[lighting.peaks] - axis, axis=1)
    off_axis = 2 * np.arcsin(np.minimum(chord / 2, 1))
    peaks = lighting.flux[lighting.peaks] @ np.interp(off_axis, _RING_ANGLES, response)

    # Too few of the shared directions lie as near the axis as the focus looks.
    lookups = (np.column_stack([*frame_about(axis), axis]) @ _ring_lookups()).T
    texels = dome_texel(lookups, lighting.smooth_luminance.shape)
    seen = lighting.smooth_luminance[texels] * (lookups[:, 1] > 0)
    rings = seen.reshape(len(response), -1).mean(axis=1, dtype=np.float64)
    return float(peaks + rings @ (response * _RING_AREAS) / lighting.illumination)


@cache
def _ring_lookups() -> FloatArray:
    """Directions on each ring round +Z, (3, rings × lookups)."""
    steps = np.arange(_LOOKUPS_PER_RING) + 0.618 * np.arange(len(_RING_ANGLES))[:, None]
    bearings = steps * (2 * np.pi / _LOOKUPS_PER_RING)
    directions = around(np.array([0.0, 0.0, 1.0]), _RING_ANGLES[:, None], bearings)
    return np.ascontiguousarray(directions.reshape(-1, 3).T)


def _exits(offset: FloatArray) -> Iterator[tuple[FloatArray, FloatArray]]:
    """For rays that miss the centre by `offset`: each way out, as (weight, deflection).

    The first is the reflection off the outside. A deflection is towards the centre.
    """
    outer, inner = np.arcsin(offset), np.arcsin(offset / REFRACTIVE_INDEX)
    s_polarised = np.sin(outer - inner) / np.sin(outer + inner)
    p_polarised = np.tan(outer - inner) / np.tan(outer + inner)
    reflectance = (s_polarised**2 + p_polarised**2) / 2
    yield reflectance, 2 * outer - np.pi
    for reflections in range(_CHORDS):
        weight = (1 - reflectance) ** 2 * reflectance**reflections
        yield weight, 2 * (outer - inner) + reflections * (np.pi - 2 * inner)


@cache
def _downward_share() -> FloatArray:
    """The share of a beam that passes through and then goes down, at each of `_ELEVATIONS`."""
    offset = np.sqrt((np.arange(1024) + 0.5) / 1024)
    share = np.zeros(len(_ELEVATIONS))
    for weight, deflection in list(_exits(offset))[1:]:
        # The rays leave on a cone round the beam, which the horizon cuts.
        cut = np.tan(_ELEVATIONS)[:, None] * np.cos(deflection) / np.abs(np.sin(deflection))
        share += np.mean(weight * np.arccos(np.clip(-cut, -1, 1)) / np.pi, axis=1)
    return share


@cache
def _disc_response() -> FloatArray:
    """Irradiance of the disc per unit of flux from each ring, by tracing back from the disc."""
    count = 2**17
    steps = np.arange(count)
    # By symmetry the rays may all start on one radius. They fill the cone that holds the ball.
    start = np.zeros((count, 3))
    start[:, 0], start[:, 2] = DISC_RADIUS * np.sqrt(steps * 0.7548776662 % 1), -DISC_DISTANCE
    cone = np.arcsin(1 / DISC_DISTANCE) + 2 * DISC_RADIUS / DISC_DISTANCE
    angle = np.arcsin(np.sin(cone) * np.sqrt((steps + 0.5) / count))
    rays = around(np.array([0.0, 0.0, 1.0]), angle, 2 * np.pi * (steps * 0.5698402910 % 1))

    closest = start - np.sum(start * rays, axis=1, keepdims=True) * rays
    offset = np.linalg.norm(closest, axis=1)
    hits = offset < 1
    inward = -closest[hits, 2] / offset[hits]

    def tally(off_axis: FloatArray, weight: FloatArray | None = None) -> FloatArray:
        ring = np.searchsorted(_RING_EDGES[1:-1], off_axis)
        return np.asarray(
            np.bincount(ring, weight, len(_RING_AREAS)) * np.pi * np.sin(cone) ** 2 / count
        )

    gathered = tally(angle[~hits])
    for weight, deflection in _exits(offset[hits]):
        along_axis = rays[hits, 2] * np.cos(deflection) + inward * np.sin(deflection)
        gathered += tally(np.arccos(np.clip(along_axis, -1, 1)), weight)
    past_the_ball = np.pi * np.diff(np.sin(np.clip(_RING_EDGES, cone, np.pi / 2)) ** 2)
    return np.asarray((gathered + past_the_ball) / _RING_AREAS)
