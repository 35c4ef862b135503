"""Faults of the whole map: orientation, encoding, channels and exposure.

They are read from small copies by medians, so that nothing done to the sun can sway them.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray
from iblrender.base.color import luminance
from iblrender.scoring.diagnosis.finding import Finding
from iblrender.sky import Sky
from iblrender.sky.resample import dome_of_size

_ROWS, _COLUMNS = 16, 128
_ALIGNED = 0.9  # correlation of the two skies' patterns that shows they are one sky
_CLEARLY_BETTER = 0.35  # an explanation must leave at most this share of the mismatch
_LEAST_TURN_DEG = 1.0
_LEAST_GAMMA = 1.3
_GAMMA_FIT = 0.9
_LEAST_CAST_EV = 0.07
_LEAST_EXPOSURE_EV = 0.07
_SAME_SKY_EV = 0.1  # the most that the ratio of two versions of one sky scatters
_FEWEST_BLOCKS = 64


@dataclass(frozen=True)
class Undone:
    gain: float = 1.0
    """The candidate's exposure over the reference's."""
    colour_changed: bool = False
    same_sky: bool = True
    """Whether the two match but for that, cloud for cloud."""


def dead_channels(reference: Sky, candidate: Sky) -> list[Finding]:
    """They would mislead every other test."""
    return [
        Finding("dead channel", f"the {side}'s {channel} channel is all black")
        for side, sky, other in (
            ("reference", reference, candidate),
            ("candidate", candidate, reference),
        )
        for channel, own, theirs in zip(
            ("red", "green", "blue"), sky.irradiance_rgb, other.irradiance_rgb, strict=True
        )
        if own == 0 < theirs
    ]


def whole_sky_faults(reference: Sky, candidate: Sky) -> tuple[list[Finding], Undone]:
    truth = _small(reference)
    findings, seen = _orientation(truth, _small(candidate))
    # Blocks at the candidate's ceiling may be clipped, and say nothing of the rest.
    usable = (truth.min(axis=-1) > 0) & (seen.min(axis=-1) > 0)
    usable &= _below_ceiling(seen, candidate)
    if np.count_nonzero(usable) < _FEWEST_BLOCKS:
        return findings, Undone()
    a, b = np.log2(truth[usable]), np.log2(seen[usable])

    if gamma := _gamma(a, b):
        return [*findings, gamma], Undone()
    if swapped := _swapped(a, b):
        findings.append(swapped)
        b = b[:, ::-1]
    gains_ev = np.median(b - a, axis=0)
    scatter_ev = float(np.median(np.abs(b - a - gains_ev)))
    tints = (b - a) - (b - a)[:, 1:2]
    tint_scatter_ev = float(np.median(np.abs(tints - np.median(tints, axis=0))[:, ::2]))
    cast = np.ptp(gains_ev) > max(_LEAST_CAST_EV, 2 * tint_scatter_ev)
    if cast:
        red, blue = 2 ** (gains_ev[::2] - gains_ev[1])
        findings.append(
            Finding("cast", f"colour cast: against green, red is ×{red:.2f} and blue ×{blue:.2f}")
        )
    exposure_ev = float(np.median(np.log2(luminance(2**b) / luminance(2**a))))
    # Under a cast, only what all three channels share is exposure.
    shared_ev = max(gains_ev.min(), -gains_ev.max())
    is_off = shared_ev > max(_LEAST_EXPOSURE_EV, scatter_ev)
    light_ev = np.log2(candidate.illumination / reference.illumination)
    if is_off and scatter_ev > _SAME_SKY_EV and light_ev / exposure_ev < 0.5:
        # Another sky, whose light as a whole does not follow its level: that is weather.
        side = "bright" if exposure_ev > 0 else "dark"
        text = f"sky too {side}: away from the sun it is ×{2**exposure_ev:.3g}"
        return [*findings, Finding("sky level", text)], Undone(1.0, bool(cast or swapped), False)
    if is_off:
        findings.append(
            Finding(
                "exposure",
                f"exposure off by {exposure_ev:+.2f} EV: the whole sky is ×{2**exposure_ev:.3g}",
                f"--exposure LABEL={-exposure_ev:.2f}",
            )
        )
    return findings, Undone(2**exposure_ev, bool(cast or swapped), scatter_ev <= _SAME_SKY_EV)


@lru_cache(maxsize=2)  # a reference meets several candidates
def _small(sky: Sky) -> FloatArray:
    return dome_of_size(sky, _ROWS, _COLUMNS).radiance.astype(np.float64)


def _below_ceiling(seen: FloatArray, candidate: Sky) -> BoolArray:
    ceiling = float(candidate.dome_luminance.max())
    for share in 0.5, 0.9, 0.999:
        below = luminance(seen) < share * ceiling
        if np.count_nonzero(below) >= 2 * _FEWEST_BLOCKS:
            return below
    return np.ones(seen.shape[:2], bool)  # a constant sky has no ceiling


def _orientation(truth: FloatArray, seen: FloatArray) -> tuple[list[Finding], FloatArray]:
    """The finding, if any, and the candidate put back as the reference lies."""
    pattern = _pattern(truth)
    straight, flipped = (_correlations(pattern, _pattern(view)) for view in (seen, seen[:, ::-1]))
    mirrored = 1 - flipped.max() < _CLEARLY_BETTER * (1 - straight.max()) - 1e-4
    scores = flipped if mirrored else straight
    degrees = (float(scores.argmax()) / len(scores) * 360 + 180) % 360 - 180
    turned = abs(degrees) >= _LEAST_TURN_DEG
    explains = (
        scores.max() > _ALIGNED and 1 - scores.max() < _CLEARLY_BETTER * (1 - straight[0]) - 1e-4
    )
    if not (explains and (mirrored or turned)):
        return [], seen

    evidence = (
        f"undone, its pattern correlates {scores.max():.2f} with the reference's, "
        f"not {straight[0]:.2f}"
    )
    undo = f"--rotate LABEL={-degrees:.1f}" if turned else ""
    if mirrored:
        what = (
            f"sky mirrored, about the line {-degrees / 2 % 180:.0f}° round from −Z"
            if turned
            else "sky mirrored"
        )
        finding = Finding("mirrored", f"{what}: {evidence}", f"--mirror LABEL {undo}".strip())
    else:
        finding = Finding("turned", f"sky turned by {degrees:.1f}°: {evidence}", undo)
    view = seen[:, ::-1] if mirrored else seen
    whole, part = divmod(-degrees / 360 * _COLUMNS, 1)
    shifted = np.roll(view, int(whole), axis=1)
    return [finding], (1 - part) * shifted + part * np.roll(shifted, 1, axis=1)


def _pattern(small: FloatArray) -> FloatArray:
    """How the log of the light varies round each row, with the sun and black corners tamed."""
    values = small.sum(axis=-1)
    low, high = np.quantile(values, [0.02, 0.95])
    levels = np.log(np.clip(values, max(low, 1e-6 * high, 1e-38), max(high, 1e-38)))
    return np.asarray(levels - levels.mean(axis=1, keepdims=True))


def _correlations(pattern: FloatArray, other: FloatArray) -> FloatArray:
    """For each clockwise turn that might have made `other`, in steps of a tenth of a degree."""
    scale = np.sqrt(np.sum(pattern**2) * np.sum(other**2))
    if scale < 1e-6:  # a sky that is the same all round has no orientation
        return np.zeros(3600)
    spectrum = np.sum(np.fft.rfft(other) * np.fft.rfft(pattern).conj(), axis=0)
    spectrum[-1] /= 2
    return np.asarray(np.fft.irfft(spectrum, 3600) * 3600 / _COLUMNS / scale)


def _gamma(a: FloatArray, b: FloatArray) -> Finding | None:
    """Logs of a gamma-encoded sky lie on a line whose slope is not 1."""
    x, y = a[:, 1], b[:, 1]
    if min(x.std(), y.std()) < 0.02:
        return None
    # The sun's blocks would pull the line.
    middle = (x < np.quantile(x, 0.95)) & (y < np.quantile(y, 0.95))
    x, y = x[middle], y[middle]
    if len(x) < _FEWEST_BLOCKS / 2 or min(x.std(), y.std()) < 0.02:
        return None
    gamma = float(x.std() / y.std())
    # A real encoding changes the colours by the same power. Clipping and blur do not.
    colours = [np.median(np.abs(logs[:, 0] - logs[:, 2])) for logs in (a, b)]
    colours_agree = abs(colours[1] * gamma - colours[0]) <= abs(colours[1] - colours[0]) + 1e-3
    if (
        max(gamma, 1 / gamma) < _LEAST_GAMMA
        or np.corrcoef(x, y)[0, 1] < _GAMMA_FIT
        or not colours_agree
    ):
        return None
    what = "gamma-encoded" if gamma > 1 else "gamma-decoded once too often"
    return Finding(
        "gamma", f"{what}: its values follow the reference's to the power {1 / gamma:.2f}"
    )


def _swapped(a: FloatArray, b: FloatArray) -> Finding | None:
    def mismatch(logs: FloatArray) -> float:
        return float(np.mean(np.ptp(logs - a, axis=1)))

    before, after = mismatch(b), mismatch(b[:, ::-1])
    # In a sky of nearly one colour, a cast can do much the same.
    after_a_cast = mismatch(b - np.median(b - a, axis=0))
    if before < _LEAST_CAST_EV or after > min(_CLEARLY_BETTER * before, after_a_cast + 1e-4):
        return None
    evidence = f"read as BGR, its colours are {after:.2f} EV from the reference's, not {before:.2f}"
    return Finding("swapped", f"red and blue swapped: {evidence}")
