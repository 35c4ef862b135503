"""Faults of the sun, once the sky's own exposure and orientation are accounted for."""

import math

import numpy as np

from iblrender.color import luminance
from iblrender.diagnosis.finding import Finding
from iblrender.diagnosis.whole_sky import Undone
from iblrender.rendered import ShadowReading
from iblrender.sky import Sky
from iblrender.sky.directions import angle_between_deg
from iblrender.sky.inspection import signs_of_trouble

_LEAST_LOSS = 0.03  # of the light
_CLIP_FIT = 0.1  # of the lost light may stay unexplained by a clip
_LEAST_SHIFT_DEG = 1.0
_LEAST_WIDENING_DEG = 1.0
_LEAST_GAIN_EV = 0.15
_LEAST_GAIN_UNDER_A_CAST_EV = 0.6  # a sun has another colour than the sky, so it gains otherwise
_GRID_SOFTNESS = 2.6  # texels: the softness that a point takes on when it straddles two
_COARSE_TEXEL_DEG = 1.0
_COARSER = 1.5


def clipping(
    candidate: Sky, on_one_grid: tuple[Sky, Sky], gain: float, aligned: bool
) -> list[Finding]:
    reference, seen = on_one_grid
    missing = 1 - seen.illumination / (gain * reference.illumination)
    ceiling = float(candidate.dome_luminance.max())
    if missing < _LEAST_LOSS or ceiling > 0.999 * gain * reference.dome_luminance.max():
        return []
    signs = " ".join(signs_of_trouble(candidate))
    flat_top = "plateau" in signs or "65,504" in signs
    if not (flat_top or (aligned and _fits_a_clip(reference, seen, gain))):
        return []
    where = (
        "at 65,504, the largest half float"
        if "65,504" in signs
        else f"at {math.log2(ceiling):.1f} EV"
    )
    return [Finding("clipped", f"sun clipped {where}: {missing:.0%} of the light is missing")]


def sun_faults(
    skies: tuple[Sky, Sky],
    shadows: tuple[ShadowReading, ShadowReading],
    undone: Undone,
    aligned: bool,
) -> list[Finding]:
    truth, seen = shadows
    if not (truth.exists or seen.exists):
        return []
    findings = []
    flux, expected = max(seen.flux, 0), max(truth.flux, 0) * undone.gain
    least_ev = _LEAST_GAIN_UNDER_A_CAST_EV if undone.colour_changed else _LEAST_GAIN_EV
    if flux < expected * 2**-least_ev:
        text = f"sun too weak: it gives {flux / expected:.0%} of the light that it should"
        findings.append(
            Finding("weak sun", text + ("" if seen.exists else ", and casts no distinct shadow"))
        )
    elif not truth.exists and flux > 2 * expected:
        text = (
            f"sun where the reference has none: it gives {seen.strength:.0%} of the light facing it"
        )
        findings.append(Finding("strong sun", text))
    elif flux > expected * 2**least_ev:
        findings.append(
            Finding(
                "strong sun",
                f"sun too strong: it gives {flux / expected:.3g}× the light that it should",
            )
        )
    if not (truth.exists and seen.exists):
        return findings

    reference_texel, texel = (_texel_deg(sky) for sky in skies)
    sizes = (
        f"it casts the shadow of a {seen.softness_deg:.1f}° disc, "
        f"the reference of {truth.softness_deg:.1f}°"
    )
    # Lamps of several colours trade weight when the channels change.
    ratio = 2 if undone.colour_changed else 1.25
    if _wider(seen, truth, texel, ratio) and not _aureole_shows(flux, expected, truth):
        findings.append(Finding("wide sun", f"sun too wide: {sizes}"))
    elif _wider(truth, seen, reference_texel, ratio) and not _aureole_shows(expected, flux, seen):
        findings.append(Finding("narrow sun", f"sun too sharp: {sizes}"))
    shift_deg = float(angle_between_deg(truth.light_direction, seen.light_direction))
    # A wide light's centre is less sure, and the horizon may cut it.
    doubt_deg = max(
        _LEAST_SHIFT_DEG, reference_texel, texel, 0.25 * max(seen.softness_deg, truth.softness_deg)
    )
    if aligned and not truth.has_rival and shift_deg > doubt_deg:
        findings.append(
            Finding("misplaced sun", f"sun misplaced: its shadow points {shift_deg:.1f}° away")
        )
    return findings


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


def _fits_a_clip(reference: Sky, seen: Sky, gain: float) -> bool:
    """Whether a cap, on luminance or on each channel, explains the loss better than a gain."""
    bright = gain * reference.dome_luminance > seen.dome_luminance.max() / 4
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


def _aureole_shows(flux: float, other_flux: float, other: ShadowReading) -> bool:
    """A dimmed sun leaves more of the shadow to the glow round it, which is wide by nature."""
    return flux < other_flux * 2**-_LEAST_GAIN_EV and flux / other_flux * other.strength < 0.1


def _texel_deg(sky: Sky) -> float:
    grid = sky.grid
    if grid.projection.cylindrical:
        return max(360 / grid.width, (90 if grid.projection.hemisphere else 180) / grid.height)
    return 90 / grid.texels_per_quadrant
