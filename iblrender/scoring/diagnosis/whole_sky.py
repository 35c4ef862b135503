"""Faults of the whole map: orientation, encoding, channels and exposure.

They are read from small copies by medians, so that nothing done to the sun can sway them. Each is
named only if undoing it removes most of the difference between the two maps.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray
from iblrender.base.color import luminance
from iblrender.scoring.diagnosis.finding import Finding
from iblrender.scoring.diagnosis.orientation import likely_turn
from iblrender.sky import BlackSkyError, Sky
from iblrender.sky.degrade import flip
from iblrender.sky.resample import dome_of_size

_ROWS, _COLUMNS = 16, 128
_TRIED_ROWS = 128
_LEFT_OVER = 0.5  # the share of the difference that undoing a cause may leave
_LEAST_GAMMA = 1.3
_LEAST_CAST_EV = 0.07
_LEAST_EXPOSURE_EV = 0.07
_SAME_SKY_EV = 0.1  # the most that the ratio of two versions of one sky scatters
_FEWEST_BLOCKS = 64


@dataclass(frozen=True)
class GlobalFit:
    """What the named faults of the whole map account for."""

    gain: float = 1.0
    """The candidate's exposure over the reference's."""
    colour_changed: bool = False
    same_sky: bool = True
    """Whether the two match but for those faults, cloud for cloud."""
    aligned: bool = True
    """Whether the candidate lies as the reference does."""
    linear: bool = True


@dataclass(frozen=True, eq=False)
class _Logs:
    """log2 of the blocks that both skies light, each (blocks, 3)."""

    truth: FloatArray
    seen: FloatArray

    @cached_property
    def gains_ev(self) -> FloatArray:
        """The gain of each channel, in EV."""
        return np.asarray(np.median(self.seen - self.truth, axis=0))

    def misfit_ev(self, gains_ev: FloatArray | float = 0.0) -> float:
        """The difference that is left once the candidate is divided by some gains."""
        return float(np.mean(np.abs(self.seen - gains_ev - self.truth)))

    @cached_property
    def scatter_ev(self) -> float:
        """The difference that no gain removes."""
        return self.misfit_ev(self.gains_ev)

    @cached_property
    def gamma(self) -> float:
        """The power that gives the candidate's contrast to the reference."""
        truth, seen = (np.ptp(np.quantile(x[:, 1], [0.1, 0.9])) for x in (self.truth, self.seen))
        return float(truth / seen) if min(truth, seen) > 0.05 else 1.0

    @cached_property
    def gamma_misfit_ev(self) -> float:
        """The difference that is left by that power and one gain."""
        decoded = _Logs(self.truth, self.gamma * self.seen)
        # A power under 1 shrinks the candidate's own detail, which explains nothing.
        return decoded.misfit_ev(decoded.gains_ev[1]) / min(self.gamma, 1)

    @property
    def least_misfit_ev(self) -> float:
        swapped = _Logs(self.truth, self.seen[:, ::-1])
        return min(self.scatter_ev, swapped.scatter_ev, self.gamma_misfit_ev)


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


def whole_sky_faults(reference: Sky, candidate: Sky) -> tuple[list[Finding], GlobalFit]:
    truth, seen = _small(reference), _small(candidate)
    findings: list[Finding] = []
    if (logs := _logs(truth, seen, candidate)) is None:
        return findings, GlobalFit()

    turn = likely_turn(truth, seen)
    if turn and (undone := _if_better(_logs(truth, turn.undone, candidate), logs)):
        findings, logs = [turn.finding], undone
    elif logs.scatter_ev > _SAME_SKY_EV and (
        undone := _if_better(_upright(truth, seen, candidate), logs)
    ):
        text = (
            f"upside down: flipped, it lies {undone.scatter_ev:.2f} EV from the reference, "
            f"not {logs.scatter_ev:.2f}"
        )
        # Its sun is under the horizon, so nothing can be said of that.
        return [Finding("upside down", text, "--flip LABEL")], GlobalFit(linear=False)

    values, fit = _faults_of_values(logs, candidate.illumination / reference.illumination)
    return findings + values, replace(fit, aligned=not findings)


def _faults_of_values(logs: _Logs, light_ratio: float) -> tuple[list[Finding], GlobalFit]:
    findings = []
    gamma = logs.gamma
    if max(gamma, 1 / gamma) >= _LEAST_GAMMA and _explains(logs.gamma_misfit_ev, logs.scatter_ev):
        what = "gamma-encoded" if gamma > 1 else "gamma-decoded once too often"
        text = f"{what}: its values follow the reference's to the power {1 / gamma:.2f}"
        return [Finding("gamma", text)], GlobalFit(linear=False)

    swapped = _Logs(logs.truth, logs.seen[:, ::-1])
    before, after = (each.misfit_ev(each.gains_ev[1]) for each in (logs, swapped))
    # In a sky of nearly one colour, a cast can do much the same.
    if before > _LEAST_CAST_EV / 3 and _explains(after, before) and after <= logs.scatter_ev + 1e-4:
        evidence = f"read as BGR, it lies {after:.2f} EV from the reference, not {before:.2f}"
        findings.append(Finding("swapped", f"red and blue swapped: {evidence}"))
        logs, before = swapped, after

    gains_ev = logs.gains_ev
    if cast := np.ptp(gains_ev) > _LEAST_CAST_EV and _explains(logs.scatter_ev, before):
        red, blue = 2 ** (gains_ev[::2] - gains_ev[1])
        text = f"colour cast: against green, red is ×{red:.2f} and blue ×{blue:.2f}"
        findings.append(Finding("cast", text))

    exposure_ev = float(np.median(np.log2(luminance(2**logs.seen) / luminance(2**logs.truth))))
    same_sky = float(np.median(np.abs(logs.seen - gains_ev - logs.truth))) <= _SAME_SKY_EV
    fit = GlobalFit(2**exposure_ev if cast else 1.0, bool(findings), same_sky)
    # Under a cast, only what all three channels share is exposure.
    shared_ev = max(gains_ev.min(), -gains_ev.max())
    explained = cast or _explains(logs.misfit_ev(exposure_ev), logs.misfit_ev())
    if shared_ev <= _LEAST_EXPOSURE_EV or not explained:
        return findings, fit
    light_ev = float(np.log2(light_ratio))
    if not (same_sky or _explains(abs(light_ev - exposure_ev), abs(light_ev))):
        # Another sky, whose light as a whole does not follow its level: that is weather.
        side = "bright" if exposure_ev > 0 else "dark"
        text = f"sky too {side}: away from the sun it is ×{2**exposure_ev:.3g}"
        return [*findings, Finding("sky level", text)], replace(fit, gain=1.0)
    text = f"exposure off by {exposure_ev:+.2f} EV: the whole sky is ×{2**exposure_ev:.3g}"
    findings.append(Finding("exposure", text, f"--exposure LABEL={-exposure_ev:.2f}"))
    return findings, replace(fit, gain=2**exposure_ev)


def _explains(left_over: float, difference: float) -> bool:
    return left_over < _LEFT_OVER * difference


def _if_better(undone: _Logs | None, logs: _Logs) -> _Logs | None:
    return undone if undone and _explains(undone.least_misfit_ev, logs.least_misfit_ev) else None


def _upright(truth: FloatArray, seen: FloatArray, candidate: Sky) -> _Logs | None:
    """The candidate flipped, if that could be the right way up."""
    grid = candidate.grid
    # Every few texels of a large panorama will do. Most candidates that are tried are upright.
    step = math.gcd(*grid.shape, max(grid.height // _TRIED_ROWS, 1)) ** grid.projection.cylindrical
    sample = candidate.radiance[step // 2 :: step, step // 2 :: step]
    try:
        flipped = flip(Sky(sample, candidate.projection))
    except BlackSkyError:
        return None
    small = _small(flipped)
    logs = _logs(truth, small, flipped)
    # Plain ground can lie nearer a sky than another sky does, but it is darker than its own.
    is_sky = np.median(small) > np.median(seen) or (logs and logs.scatter_ev < 2 * _SAME_SKY_EV)
    return logs if is_sky else None


def _small(sky: Sky) -> FloatArray:
    return dome_of_size(sky, _ROWS, _COLUMNS).radiance.astype(np.float64)


def _logs(truth: FloatArray, seen: FloatArray, candidate: Sky) -> _Logs | None:
    usable = (truth.min(axis=-1) > 0) & (seen.min(axis=-1) > 0) & _below_ceiling(seen, candidate)
    if np.count_nonzero(usable) < _FEWEST_BLOCKS:
        return None
    return _Logs(np.log2(truth[usable]), np.log2(seen[usable]))


def _below_ceiling(seen: FloatArray, candidate: Sky) -> BoolArray:
    """Blocks at the candidate's ceiling may be clipped, and say nothing of the rest."""
    ceiling = float(candidate.dome_luminance.max())
    for share in 0.5, 0.9, 0.999:
        below = luminance(seen) < share * ceiling
        if np.count_nonzero(below) >= 2 * _FEWEST_BLOCKS:
            return below
    return np.ones(seen.shape[:2], bool)  # a constant sky has no ceiling
