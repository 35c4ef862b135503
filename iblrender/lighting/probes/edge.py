"""The edge of a ball's shadow, read along lines of probes that run out from its centre."""

from functools import cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.probes.caps import BALL_RADIUS, area_above_horizon, ring_area, ring_flux
from iblrender.lighting.probes.lighting import ProbeLighting
from iblrender.sky.directions import frame_about, spiral_in_cap

_FAR_RING = (np.radians(35.0), np.radians(50.0))  # a nearer ring would read 40 degrees as 16
_BEARINGS = np.arange(8) * 2 * np.pi / 8  # of the lines; the second half opposes the first
_OUTWARD = np.stack([np.cos(_BEARINGS), np.sin(_BEARINGS)], axis=1)
_STEP = np.radians(0.02)  # between probes: a tenth of the true sun's 25-75% edge
_LINE = np.arange(0, np.radians(40.0), _STEP)
_COS_SIN = np.stack([np.cos(_LINE), np.sin(_LINE)])
_TRIMMED = 0.2  # of a shadow's depth at either end: there lie the sun's glow and the clouds
_RECENTRINGS = 3
_WIDEST_DISC_DEG = 30.0  # a light wider than the ball leaves no full shadow to measure from


def edge_profile(lighting: ProbeLighting, centre: FloatArray) -> FloatArray:
    """Rows of angle from the centre (degrees), and the share of a facing probe's light lost."""
    lost = _lost_along_lines(lighting.directions, lighting.flux, centre, _outward(centre))
    share = lost[:, ::5].mean(axis=0) / lighting.received(centre).sum(dtype=np.float64)
    return np.stack([np.degrees(_LINE[::5]), share], axis=1)


def measure_edge(lighting: ProbeLighting, centre: FloatArray) -> tuple[FloatArray, float]:
    """The mean centre of the shadow's contours, and its softness.

    That is the diameter, in degrees, of the uniform disc whose 25-75% edge is as wide.
    """
    for _ in range(_RECENTRINGS):
        outward = _outward(centre)
        profiles = _beyond_background(lighting, centre, outward)
        # One contour alone would jump from one of two close suns to the other as they trade light.
        depth = profiles * (1 / np.maximum(profiles[:, :1], 1e-30))
        kept = depth.clip(_TRIMMED, 1 - _TRIMMED).sum(axis=1) - _TRIMMED * len(_LINE)
        reach = kept / (1 - 2 * _TRIMMED) * _STEP
        shift = 2 * reach @ outward / len(outward)
        angle = np.linalg.norm(shift)
        centre = np.cos(angle) * centre + np.sinc(angle / np.pi) * shift
    widths, diameters_deg = _disc_table()
    return centre, float(np.interp(_edge_width(profiles), widths, diameters_deg))


def _outward(centre: FloatArray) -> FloatArray:
    """The direction in which each line leaves the centre, (lines, 3)."""
    return np.asarray(_OUTWARD @ np.array(frame_about(centre)))


def _beyond_background(
    lighting: ProbeLighting, centre: FloatArray, outward: FloatArray
) -> FloatArray:
    """Flux lost by each probe, less what it would lose to the surrounding sky alone."""
    background = ring_flux(lighting, centre, _FAR_RING) / ring_area(centre[1], _FAR_RING)
    heights = np.column_stack([np.full(len(outward), centre[1]), outward[:, 1]]) @ _COS_SIN
    lost = _lost_along_lines(lighting.directions, lighting.flux, centre, outward)
    lost -= background * area_above_horizon(heights, BALL_RADIUS)
    return lost


def _lost_along_lines(
    directions: FloatArray, flux: FloatArray, centre: FloatArray, outward: FloatArray
) -> FloatArray:
    """Flux lost by every probe of every line, (lines, probes).

    A direction is behind the ball for one stretch of a great circle, so sums of stretches give
    all the probes of a line and of its opposite.
    """
    circles, last = len(outward) // 2, len(_LINE) - 1
    axes = np.vstack([centre, outward[:circles]]).astype(np.float32)
    (near,) = (directions @ axes[0] > np.float32(np.cos(_LINE[-1] + BALL_RADIUS))).nonzero()
    cosines = axes @ directions.T.take(near, axis=1)
    ahead, along = cosines[0], cosines[1:]
    nearest = np.arctan2(along, ahead)
    in_plane = np.sqrt(along * along + ahead * ahead)
    reach = np.arccos(np.minimum(np.float32(np.cos(BALL_RADIUS)) / in_plane, 1))

    slots = 2 * len(_LINE)
    middles = last + slots * np.arange(circles, dtype=np.float32)[:, None]
    weights = np.tile(flux[near].astype(np.float64), circles)

    def tally(angle: FloatArray) -> FloatArray:
        slot = np.ceil(angle / np.float32(_STEP)).clip(-last, last + 1) + middles
        return np.asarray(np.bincount(slot.astype(np.intp).ravel(), weights, slots * circles))

    lost = (tally(nearest - reach) - tally(nearest + reach)).reshape(circles, slots).cumsum(axis=1)
    return np.concatenate([lost[:, last:-1], lost[:, last::-1]])


def _crossings(profiles: FloatArray, level: float) -> FloatArray:
    """The angle at which each profile first falls below a share of its value at the centre."""
    above = profiles - level * profiles[:, :1]
    above[:, -1] = np.minimum(above[:, -1], -1e-12)  # a line that never falls ends there
    after = np.maximum((above < 0).argmax(axis=1), 1)
    lines = np.arange(len(profiles))
    high, low = above[lines, after - 1], above[lines, after]
    within = (high / np.maximum(high - low, 1e-30)).clip(0, 1)
    return np.asarray((after - 1 + within) * _STEP)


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
        lost = _lost_along_lines(disc, np.ones(len(disc)), axis, _outward(axis)[::4])
        widths.append(_edge_width(lost[:1]))
    return np.array(widths), diameters_deg
