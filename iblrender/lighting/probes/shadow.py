"""Depth, direction and softness of the shadow that a ball casts on a bowl of probes.

From every probe the ball subtends the same cap, so a probe is named by the direction in which it
sees the ball, and the light that it loses is the light from inside that cap.
"""

import math

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.probes.caps import BALL_RADIUS, area_above_horizon, ring_area, ring_flux
from iblrender.lighting.probes.edge import edge_profile, measure_edge
from iblrender.lighting.probes.lighting import ProbeLighting
from iblrender.lighting.probes.search import search
from iblrender.rendered import CastShadow, ShadowReading

SHADOW_STRENGTH = 0.25  # real skies gave 36% or more, or else 19% or less
FAINT_STRENGTH = SHADOW_STRENGTH / 2  # still measured, to be set beside one just over the line
RIVAL_STRENGTH = 0.8
DEEPEST_EV = 16.0  # a sky that is all sun would cast an infinitely deep shadow

_NEAR_RING = (BALL_RADIUS, math.radians(25.0))  # the sky that a shadow must stand out from
# A further shadow fades in between these shares of the main one's light. Below lie bright clouds.
_FADE_IN = (0.15, 0.3)
_MOST_SHADOWS = 4
_MEAN_SHIFTS = 12
_UP = np.array([0.0, 1.0, 0.0])


def read_shadow(lighting: ProbeLighting) -> ShadowReading:
    found = search(lighting, *_NEAR_RING)
    probes = found.probes
    excess = found.in_cap - found.in_ring * _cap_over_ring(probes[:, 1])

    main = _centre_of_light(lighting, probes[excess.argmax()])
    flux = _excess_flux(lighting, main)
    strength = flux / float(lighting.received(main).sum())
    casts = _casts(lighting, main, probes, excess) if strength >= FAINT_STRENGTH else ()
    exists, softness_deg = strength >= SHADOW_STRENGTH, float("nan")
    if exists:
        main, softness_deg = casts[0].direction, casts[0].softness_deg
    else:
        # The faint bumps of a dull sky trade places at the least change; its brightest side stays.
        main = _centre_of_light(lighting, probes[found.in_cap.argmax()])
    elsewhere = probes @ main < math.cos(2 * BALL_RADIUS)

    deepest = probes[found.in_cap_on_ground.argmax()]
    return ShadowReading(
        light_direction=main,
        depth_ev=max(_depth_ev(lighting, probe, _UP) for probe in (main, deepest)),
        facing_depth_ev=_depth_ev(lighting, main, main),
        softness_deg=softness_deg,
        strength=strength,
        flux=flux * lighting.illumination,
        edge=edge_profile(lighting, main),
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
        untried &= probes @ tried < math.cos(BALL_RADIUS)
        if not untried.any():
            break
        start = np.where(untried, excess, 0).argmax()
        untried[start], tried = False, _centre_of_light(lighting, probes[start])
        share = _excess_flux(lighting, tried) / _excess_flux(lighting, main)
        if share > _FADE_IN[0] and (np.array(centres) @ tried).max() < math.cos(BALL_RADIUS):
            centres.append(tried)
            weights.append(share * float(np.interp(share, _FADE_IN, (0, 1))))
    edges = (measure_edge(lighting, centre) for centre in centres)
    return tuple(
        CastShadow(direction, weight / sum(weights), softness_deg)
        for (direction, softness_deg), weight in zip(edges, weights, strict=True)
    )


def _excess_flux(lighting: ProbeLighting, probe: FloatArray) -> float:
    """The share of the sky's light that the ball hides from a probe, beyond the surrounding sky."""
    cosines = lighting.cosines(probe)
    hidden = lighting.flux @ (cosines * (cosines > math.cos(BALL_RADIUS)))
    return float(hidden - ring_flux(lighting, probe, _NEAR_RING) * _cap_over_ring(probe[1]))


def matte_at(
    lighting: ProbeLighting, ball: FloatArray, normal: FloatArray, radius: float = BALL_RADIUS
) -> float:
    """The share of its light that a probe loses to a ball seen in the direction `ball`."""
    received = lighting.received(normal).astype(np.float64)
    return float(received @ (lighting.cosines(ball) > math.cos(radius)) / received.sum())


def _depth_ev(lighting: ProbeLighting, ball: FloatArray, normal: FloatArray) -> float:
    return -math.log2(max(1 - matte_at(lighting, ball, normal), 2**-DEEPEST_EV))


def _centre_of_light(lighting: ProbeLighting, probe: FloatArray) -> FloatArray:
    """Move a probe until the light that it loses is centred behind the ball."""
    for _ in range(_MEAN_SHIFTS):
        lost = lighting.flux * (lighting.cosines(probe) > math.cos(BALL_RADIUS))
        lean = lost @ lighting.directions
        length = math.hypot(*lean)
        if not length or np.array_equal(lean / length, probe):
            break
        probe = lean / length
    return probe.astype(np.float64) / math.hypot(*probe)


def _cap_over_ring(height: FloatArray) -> FloatArray:
    """The sky's area behind the ball over that in the ring round it; `height` is the ball's y."""
    return area_above_horizon(height, BALL_RADIUS) / ring_area(height, _NEAR_RING)
