"""Depth, direction and softness of the shadow that a ball casts on a bowl of probes.

From every probe the ball subtends the same cap, so a probe is named by the direction in which it
sees the ball, and the light that it loses is the light from inside that cap.
"""

from functools import cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.probes.lighting import ProbeLighting
from iblrender.rendered import CastShadow, ShadowReading
from iblrender.sky.directions import around, frame_about, spiral_in_cap

BALL_RADIUS = np.radians(15.0)
SHADOW_STRENGTH = 0.25  # real skies gave 36% or more, or else 19% or less
FAINT_STRENGTH = SHADOW_STRENGTH / 2  # still measured, to be set beside one just over the line
RIVAL_STRENGTH = 0.8
DEEPEST_EV = 16.0  # a sky that is all sun would cast an infinitely deep shadow

_SEARCH_PROBES = 400  # 7 degrees apart, so every light lies well inside some probe's cap
_NEAR_RING = (BALL_RADIUS, np.radians(25.0))
_FAR_RING = (np.radians(35.0), np.radians(50.0))  # the near ring would read 40 degrees as 16
_BEARINGS = np.arange(8) * 2 * np.pi / 8  # of the lines of probes that cross the edge
_LINE_STEP = np.radians(0.02)  # a tenth of the true sun's 25-75% edge
_LINE = np.arange(0, np.radians(40.0), _LINE_STEP)
# A further shadow fades in between these shares of the main one's light. Below lie bright clouds.
_FADE_IN = (0.15, 0.3)
_MOST_SHADOWS = 4
_TRIMMED = 0.2  # of a shadow's depth at either end: there lie the sun's glow and the clouds
_RECENTRINGS = 3
_MEAN_SHIFTS = 12
_WIDEST_DISC_DEG = 30.0  # a light wider than the ball leaves no full shadow to measure from


def read_shadow(lighting: ProbeLighting) -> ShadowReading:
    probes = _search_probes(lighting)
    cosines = probes @ lighting.directions.T
    behind_ball = (cosines > np.float32(np.cos(BALL_RADIUS))).astype(np.float32)
    blocked = behind_ball @ lighting.flux
    in_ring = (cosines > np.float32(np.cos(_NEAR_RING[1]))) @ lighting.flux - blocked
    excess = blocked - in_ring * _cap_over_ring(probes[:, 1], _NEAR_RING)

    main = _centre_of_light(lighting, probes[excess.argmax()])
    strength = _strength(lighting, main)
    flux = _excess_flux(lighting, main) * lighting.illumination
    casts = _casts(lighting, main, probes, excess) if strength >= FAINT_STRENGTH else ()
    exists, softness_deg = strength >= SHADOW_STRENGTH, float("nan")
    if exists:
        main, softness_deg = casts[0].direction, casts[0].softness_deg
    else:
        # The faint bumps of a dull sky trade places at the least change; its brightest side stays.
        main = _centre_of_light(lighting, probes[blocked.argmax()])
    elsewhere = probes @ main < np.cos(2 * BALL_RADIUS)

    up = np.array([0.0, 1.0, 0.0])
    deepest = probes[(behind_ball @ (lighting.flux * lighting.directions[:, 1])).argmax()]
    return ShadowReading(
        light_direction=main,
        depth_ev=max(_depth_ev(lighting, probe, up) for probe in (main, deepest)),
        facing_depth_ev=_depth_ev(lighting, main, main),
        softness_deg=softness_deg,
        strength=strength,
        flux=float(flux),
        edge=_edge(lighting, main),
        exists=exists,
        has_rival=bool(excess[elsewhere].max() >= RIVAL_STRENGTH * excess.max()),
        casts=casts,
    )


def _casts(
    lighting: ProbeLighting, main: FloatArray, probes: FloatArray, excess: FloatArray
) -> tuple[CastShadow, ...]:
    """Each shadow of weight, from the main one on. `excess` is what each probe loses to a peak."""
    centres, weights = [main], [1.0]
    untried = excess > _FADE_IN[0] * excess.max()
    tried = main
    while len(centres) < _MOST_SHADOWS:
        untried &= probes @ tried < np.cos(BALL_RADIUS)
        if not untried.any():
            break
        start = np.where(untried, excess, 0).argmax()
        untried[start], tried = False, _centre_of_light(lighting, probes[start])
        share = _excess_flux(lighting, tried) / _excess_flux(lighting, main)
        if share > _FADE_IN[0] and (np.array(centres) @ tried).max() < np.cos(BALL_RADIUS):
            centres.append(tried)
            weights.append(share * float(np.interp(share, _FADE_IN, (0, 1))))
    edges = (_measure_edge(lighting, centre) for centre in centres)
    return tuple(
        CastShadow(direction, weight / sum(weights), softness_deg)
        for (direction, softness_deg), weight in zip(edges, weights, strict=True)
    )


def _excess_flux(lighting: ProbeLighting, probe: FloatArray) -> float:
    """The share of the sky's light that the ball hides from a probe, beyond the surrounding sky."""
    return _strength(lighting, probe) * float(_received(lighting, probe).sum())


def matte_at(
    lighting: ProbeLighting, ball: FloatArray, normal: FloatArray, radius: float = BALL_RADIUS
) -> float:
    """The share of its light that a probe loses to a ball seen in the direction `ball`."""
    received = _received(lighting, normal)
    lost = received[lighting.directions @ ball > np.cos(radius)].sum()
    return float(lost / received.sum())


def _received(lighting: ProbeLighting, normal: FloatArray) -> FloatArray:
    return np.asarray(lighting.flux * np.maximum(lighting.directions @ normal, 0.0), np.float64)


def _depth_ev(lighting: ProbeLighting, ball: FloatArray, normal: FloatArray) -> float:
    return float(-np.log2(max(1 - matte_at(lighting, ball, normal), 2**-DEEPEST_EV)))


def _strength(lighting: ProbeLighting, probe: FloatArray) -> float:
    surrounding = _ring_flux(lighting, probe, _NEAR_RING) * _cap_over_ring(probe[1], _NEAR_RING)
    return float(matte_at(lighting, probe, probe) - surrounding / _received(lighting, probe).sum())


def _search_probes(lighting: ProbeLighting) -> FloatArray:
    """A Fibonacci spiral over the dome. It starts where the light leans, to turn with the sky."""
    lean = lighting.flux @ lighting.directions
    steps = np.arange(_SEARCH_PROBES)
    bearing = np.arctan2(lean[0], lean[2]) + steps * np.pi * (3 - 5**0.5)
    height = (steps + 0.5) / _SEARCH_PROBES
    reach = np.sqrt(1 - height**2)
    return np.stack([reach * np.sin(bearing), height, reach * np.cos(bearing)], 1, dtype=np.float32)


def _centre_of_light(lighting: ProbeLighting, probe: FloatArray) -> FloatArray:
    """Move a probe until the light that it loses is centred behind the ball."""
    for _ in range(_MEAN_SHIFTS):
        lost = lighting.flux * (lighting.directions @ probe > np.float32(np.cos(BALL_RADIUS)))
        if not lost.any():
            break
        probe = lost @ lighting.directions
        probe /= np.linalg.norm(probe)
    return probe.astype(np.float64) / np.linalg.norm(probe.astype(np.float64))


def _edge(lighting: ProbeLighting, centre: FloatArray) -> FloatArray:
    lost = _lost_along_lines(lighting.directions, lighting.flux, centre, _BEARINGS).mean(axis=0)
    return np.stack([np.degrees(_LINE), lost / _received(lighting, centre).sum()], axis=1)[::5]


def _measure_edge(lighting: ProbeLighting, centre: FloatArray) -> tuple[FloatArray, float]:
    """The mean centre of the shadow's contours, and the disc that has its 25-75% edge."""
    for _ in range(_RECENTRINGS):
        profiles = _excess_profiles(lighting, centre)
        # One contour alone would jump from one of two close suns to the other as they trade light.
        depth = profiles / np.maximum(profiles[:, :1], 1e-30)
        reach = np.clip((depth - _TRIMMED) / (1 - 2 * _TRIMMED), 0, 1).sum(axis=1) * _LINE_STEP
        shift = 2 * np.mean(reach * np.exp(1j * _BEARINGS))
        centre = around(centre, np.array(abs(shift)), np.array(np.angle(shift)))
    widths, diameters_deg = _disc_table()
    return centre, float(np.interp(_edge_width(profiles), widths, diameters_deg))


def _excess_profiles(lighting: ProbeLighting, centre: FloatArray) -> FloatArray:
    background = _ring_flux(lighting, centre, _FAR_RING) / _ring_area(centre[1], _FAR_RING)
    rise = np.stack(frame_about(centre))[:, 1] @ np.stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
    heights = np.cos(_LINE) * centre[1] + np.sin(_LINE) * rise[:, None]
    near = lighting.directions @ centre > np.cos(_LINE[-1] + BALL_RADIUS)
    lost = _lost_along_lines(lighting.directions[near], lighting.flux[near], centre, _BEARINGS)
    return lost - background * _area_above_horizon(heights, BALL_RADIUS)


def _lost_along_lines(
    directions: FloatArray, flux: FloatArray, centre: FloatArray, bearings: FloatArray
) -> FloatArray:
    """Flux lost by every probe on lines out from `centre`, shape (lines, probes).

    A direction is behind the ball for one stretch of a line, so sums of stretches give them all.
    """
    outward = around(centre, np.full(len(bearings), np.pi / 2), bearings).astype(np.float32)
    ahead, along = directions @ centre.astype(np.float32), outward @ directions.T
    nearest = np.arctan2(along, ahead)
    reach = np.arccos(np.minimum(np.float32(np.cos(BALL_RADIUS)) / np.hypot(along, ahead), 1))
    slots = len(_LINE) + 1
    line_starts = slots * np.arange(len(bearings))[:, None]
    weights = np.broadcast_to(flux, along.shape).ravel()

    def tally(angle: FloatArray) -> FloatArray:
        slot = np.clip(np.ceil(angle / np.float32(_LINE_STEP)), 0, slots - 1).astype(np.intp)
        return np.asarray(np.bincount((slot + line_starts).ravel(), weights, slots * len(bearings)))

    changes = (tally(nearest - reach) - tally(nearest + reach)).reshape(-1, slots)
    return np.cumsum(changes, axis=1)[:, :-1]


def _crossings(profiles: FloatArray, level: float) -> FloatArray:
    """The angle at which each profile first falls below a share of its value at the centre."""
    above = profiles - level * profiles[:, :1]
    above[:, -1] = np.minimum(above[:, -1], -1e-12)  # a line that never falls ends there
    after = np.maximum((above < 0).argmax(axis=1), 1)
    lines = np.arange(len(profiles))
    high, low = above[lines, after - 1], above[lines, after]
    within = np.clip(high / np.maximum(high - low, 1e-30), 0, 1)
    return np.asarray((after - 1 + within) * _LINE_STEP)


def _edge_width(profiles: FloatArray) -> float:
    return float(np.mean(_crossings(profiles, 0.25) - _crossings(profiles, 0.75)))


@cache
def _disc_table() -> tuple[FloatArray, FloatArray]:
    """The edge widths of uniform discs, and their diameters."""
    diameters_deg = np.linspace(0.0, _WIDEST_DISC_DEG, 7)  # the width is all but linear in it
    axis = np.array([0.0, 0.0, 1.0])
    widths = [0.0]
    for radius in np.radians(diameters_deg[1:] / 2):
        disc = spiral_in_cap(axis, radius, 16384).astype(np.float32)
        widths.append(_edge_width(_lost_along_lines(disc, np.ones(len(disc)), axis, np.zeros(1))))
    return np.array(widths), diameters_deg


def _ring_flux(lighting: ProbeLighting, probe: FloatArray, ring: tuple[float, float]) -> float:
    cosines = lighting.directions @ probe
    return float(lighting.flux[(cosines <= np.cos(ring[0])) & (cosines > np.cos(ring[1]))].sum())


def _ring_area(height: FloatArray, ring: tuple[float, float]) -> FloatArray:
    return _area_above_horizon(height, ring[1]) - _area_above_horizon(height, ring[0])


def _cap_over_ring(height: FloatArray, ring: tuple[float, float]) -> FloatArray:
    return _area_above_horizon(height, BALL_RADIUS) / _ring_area(height, ring)


def _area_above_horizon(height: FloatArray, radius: float) -> FloatArray:
    """Solid angle of the part of a cap that is sky; `height` is the y of its centre.

    >>> bool(np.isclose(_area_above_horizon(np.array(0.0), 0.3), np.pi * (1 - np.cos(0.3))))
    True
    """
    height = np.clip(height, -np.sin(radius), np.sin(radius))
    slope = height / np.sqrt(1 - height**2)
    # Gauss-Bonnet on the region bounded by the cap's rim and the horizon.
    corner = np.arccos(np.clip(height / np.sin(radius), -1, 1))
    rim = np.arccos(np.clip(-slope / np.tan(radius), -1, 1))
    return np.asarray(2 * (np.pi - corner - rim * np.cos(radius)))
