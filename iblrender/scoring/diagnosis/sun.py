"""Faults of the sun, once the sky's own exposure and orientation are accounted for."""

import math

import numpy as np

from iblrender.base.color import luminance
from iblrender.metrics.comparison import Comparison
from iblrender.metrics.shadow import shadow_outcome
from iblrender.rendered import ShadowReading
from iblrender.scoring.diagnosis.finding import Finding
from iblrender.scoring.diagnosis.whole_sky import GlobalFit
from iblrender.sky import Sky
from iblrender.sky.directions import angle_between_deg
from iblrender.sky.resample import dome_of_size

_LEAST_LOSS = 0.03  # of the light
_CLIP_FIT = 0.1  # of the lost light may stay unexplained by a clip
_WITNESSES = 3
_LEAST_SHIFT_DEG = 1.0
_LEAST_WIDENING_DEG = 1.0
_LEAST_GAIN_EV = 0.15
_LEAST_GAIN_UNDER_A_CAST_EV = 0.6  # a sun has another colour than the sky, so it gains otherwise
_GLOW_SHARE = 0.15
_GRID_SOFTNESS = 2.6  # texels: the softness that a point takes on when it straddles two
_COARSE_TEXEL_DEG = 1.0
_COARSER = 1.5


def clipping(pair: Comparison, fit: GlobalFit) -> list[Finding]:
    reference, candidate = pair.reference.sky, pair.candidate.sky
    missing = 1 - candidate.illumination / (fit.gain * reference.illumination)
    ceiling = float(candidate.dome_luminance.max())
    if missing < _LEAST_LOSS or ceiling > 0.999 * fit.gain * reference.dome_luminance.max():
        return []
    flat_top = candidate.has_plateau or candidate.is_clipped_at_half_max
    if not (flat_top or (fit.aligned and fit.same_sky and _fits_a_clip(pair, fit.gain))):
        return []
    where = f"at {math.log2(ceiling):.1f} EV"
    if candidate.is_clipped_at_half_max:
        where = "at 65,504, the largest half float"
    return [Finding("clipped", f"sun clipped {where}: {missing:.0%} of the light is missing")]


def moved_sun(pair: Comparison, fit: GlobalFit) -> list[Finding]:
    """The same sun in another place. It leaves its glow behind, which would pass for a wide sun."""
    truth, seen = pair.reference.cap, pair.candidate.cap
    if not (truth.is_sun and seen.is_sun) or fit.colour_changed:
        return []
    shift_deg = float(angle_between_deg(truth.direction, seen.direction))
    if abs(_cap_ev(pair, fit)) >= _LEAST_GAIN_EV or shift_deg <= _least_shift_deg(pair):
        return []
    return [Finding("misplaced sun", f"sun misplaced: it stands {shift_deg:.1f}° away")]


def sun_faults(pair: Comparison, fit: GlobalFit) -> list[Finding]:
    truth, seen = pair.reference.shadow, pair.candidate.shadow
    findings = _strength(pair, fit) if truth.exists or seen.exists else []
    if not (truth.exists and seen.exists):
        return findings

    # A sun of another strength leaves more or less of the shadow to its glow, which is wide by
    # nature. It has another width as well only if that glow has changed.
    glow = (seen.flux - pair.candidate.cap.flux) / fit.gain - (truth.flux - pair.reference.cap.flux)
    if not findings or abs(glow) > _GLOW_SHARE * truth.flux:
        findings += _width(pair, fit)
    shift_deg = float(angle_between_deg(truth.light_direction, seen.light_direction))
    # A wide light's centre is less sure, and the horizon may cut it.
    doubt_deg = max(_least_shift_deg(pair), 0.25 * max(seen.softness_deg, truth.softness_deg))
    if fit.aligned and not truth.has_rival and shift_deg > doubt_deg:
        text = f"sun misplaced: its shadow points {shift_deg:.1f}° away"
        findings.append(Finding("misplaced sun", text))
    return findings


def _least_shift_deg(pair: Comparison) -> float:
    return max(_LEAST_SHIFT_DEG, _texel_deg(pair.reference.sky), _texel_deg(pair.candidate.sky))


def _cap_ev(pair: Comparison, fit: GlobalFit) -> float:
    """`sky.sun_ev`, less the exposure that has been named."""
    return math.log2(pair.candidate.cap.flux / (pair.reference.cap.flux * fit.gain))


def _strength(pair: Comparison, fit: GlobalFit) -> list[Finding]:
    truth, seen = pair.reference.shadow, pair.candidate.shadow
    outcome = shadow_outcome(truth, seen)
    flux, expected = max(seen.flux, 0), max(truth.flux, 0) * fit.gain
    least_ev = _LEAST_GAIN_UNDER_A_CAST_EV if fit.colour_changed else _LEAST_GAIN_EV
    if outcome == "spurious" and flux > 2 * expected:
        text = f"a sun where the reference has none: it gives {seen.strength:.0%} of the light"
        return [Finding("strong sun", text)]
    # The shadow's light holds the sun's glow too. Where there is a sun, its own flux must agree.
    has_sun, cap_ev = pair.reference.cap.is_sun, _cap_ev(pair, fit)
    beside = ", beyond the exposure" * (fit.gain != 1)
    if flux < expected * 2**-least_ev and not (has_sun and cap_ev > -least_ev):
        text = f"sun too weak: it gives {flux / expected:.0%} of the light that it should{beside}"
        lost = ", and casts no distinct shadow" * (outcome == "missed")
        return [Finding("weak sun", text + lost)]
    if flux > expected * 2**least_ev > 0 and not (has_sun and cap_ev < least_ev):
        text = f"sun too strong: it gives {flux / expected:.3g}× the light that it should{beside}"
        return [Finding("strong sun", text)]
    return []


def _width(pair: Comparison, fit: GlobalFit) -> list[Finding]:
    truth, seen = pair.reference.shadow, pair.candidate.shadow
    sizes = (
        f"it casts the shadow of a {seen.softness_deg:.1f}° disc, "
        f"the reference of {truth.softness_deg:.1f}°"
    )
    # Lamps of several colours trade weight when the channels change.
    ratio = 2 if fit.colour_changed else 1.25
    if _wider(seen, truth, _texel_deg(pair.candidate.sky), ratio):
        return [Finding("wide sun", f"sun too wide: {sizes}")]
    if _wider(truth, seen, _texel_deg(pair.reference.sky), ratio):
        return [Finding("narrow sun", f"sun too sharp: {sizes}")]
    return []


def coarse_grid(reference: Sky, candidate: Sky) -> list[Finding]:
    texels = {"reference": _texel_deg(reference), "candidate": _texel_deg(candidate)}
    side = max(texels, key=lambda side: texels[side])
    if texels[side] < max(_COARSE_TEXEL_DEG, _COARSER * min(texels.values())):
        return []
    text = (
        f"coarse grid: the {side}'s texels are {texels[side]:.1f}° wide, against "
        f"{min(texels.values()):.2f}°, which softens shadows whatever the sun"
    )
    return [Finding("coarse grid", text, "--match-resolution")]


def _fits_a_clip(pair: Comparison, gain: float) -> bool:
    """Whether a cap, on luminance or on each channel, explains the loss better than a gain."""
    skies = pair.reference.sky, pair.candidate.sky
    rows, columns = min(sky.dome.shape[:2] for sky in skies)
    reference, seen = (dome_of_size(sky, rows, columns) for sky in skies)
    ceiling, expected = seen.dome_luminance.max(), gain * reference.dome_luminance
    bright = expected > ceiling / 4
    # A sun in one texel is the same dimmed or clipped. The texels just under the ceiling tell.
    under = np.flatnonzero((expected < ceiling) & (expected > ceiling / 1024))
    under = under[np.argsort(expected.flat[under])[-_WITNESSES:]]
    if seen.dome_luminance.flat[under].sum() < (1 - _CLIP_FIT) * expected.flat[under].sum():
        return False
    truth, actual = gain * reference.dome[bright], luminance(seen.dome[bright])
    original = luminance(truth)
    capped = [
        np.minimum(original, actual.max()),
        luminance(np.minimum(truth, seen.dome[bright].max())),
    ]
    misfit = min(np.abs(guess - actual).sum() for guess in capped)
    scaled_misfit = np.abs(original * (actual.sum() / original.sum()) - actual).sum()
    # Any faint light explains nearly all of a sun's loss, so what is left of it must fit too.
    allowed = _CLIP_FIT * min((original - actual).sum(), 2 * actual.sum())
    return bool(misfit < allowed and misfit <= scaled_misfit)


def _wider(shadow: ShadowReading, other: ShadowReading, texel_deg: float, ratio: float) -> bool:
    explained = other.softness_deg + _GRID_SOFTNESS * texel_deg
    return shadow.softness_deg > max(explained, ratio * other.softness_deg) + _LEAST_WIDENING_DEG


def _texel_deg(sky: Sky) -> float:
    grid = sky.grid
    if grid.projection.cylindrical:
        return max(360 / grid.width, (90 if grid.projection.hemisphere else 180) / grid.height)
    return 90 / grid.texels_per_quadrant
