"""Metrics of the maps themselves."""

import math

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.metrics.comparison import Comparison
from iblrender.metrics.metric import Metric, UndefinedError, ev_between
from iblrender.metrics.presence import require_kept
from iblrender.sky.directions import angle_between_deg
from iblrender.sky.sun import SUN_SHARE, Cap

_DISPLAY_GAMMA = 2.2
_BLOCK_TEXELS = 2**14  # at a time, so that a 16k sky needs no copy
_NO_SUN = f"has no sun (no 2.5° cap holds {SUN_SHARE:.0%} of its light)"


def displayed(texels: FloatArray) -> FloatArray:
    return np.minimum(texels, np.float32(1)) ** np.float32(1 / _DISPLAY_GAMMA)


def _ev_ratio(pair: Comparison) -> float:
    if _reference_ev(pair) <= 0:
        raise UndefinedError("the reference's EV is not above 0", "reference")
    return _candidate_ev(pair) / _reference_ev(pair)


def _ev_diff(pair: Comparison) -> float:
    return -_reference_ev(pair) + _candidate_ev(pair)


def _reference_ev(pair: Comparison) -> float:
    if math.isnan(ev := pair.as_given[0].ev):
        raise UndefinedError("the reference is constant, so it has no EV", "reference")
    return ev


def _candidate_ev(pair: Comparison) -> float:
    # Asked of the sky as given too: resampling leaves a constant one a range of rounding errors.
    if math.isnan(pair.as_given[1].ev + pair.candidate_ev):
        raise UndefinedError("the candidate is constant, so it has no EV")
    return pair.candidate_ev


def _illumination_ratio(pair: Comparison) -> float:
    reference, candidate = pair.as_given
    return candidate.illumination / reference.illumination


def _ldr_l1(pair: Comparison) -> float:
    blocks = _blocks(pair)
    total = sum(float(np.abs(displayed(b) - displayed(a)).sum()) for a, b in blocks)
    return total / pair.as_given[0].rgb.size


def _hdr_l1(pair: Comparison) -> float:
    return sum(float(np.abs(b - a).sum()) for a, b in _blocks(pair)) / pair.as_given[0].rgb.size


def _blocks(pair: Comparison) -> list[tuple[FloatArray, FloatArray]]:
    a, b = (side.rgb for side in pair.on_one_grid)
    starts = range(0, len(a), _BLOCK_TEXELS)
    return [(a[at : at + _BLOCK_TEXELS], b[at : at + _BLOCK_TEXELS]) for at in starts]


def _mean_luminance(pair: Comparison) -> float:
    reference = pair.as_given[0]
    return reference.illumination / (2 * math.pi * (1 + reference.whole_sphere))


def _sun_angle_deg(pair: Comparison) -> float:
    truth, seen = _reference_sun(pair), pair.candidate.cap
    require_kept(truth.share, seen.share, SUN_SHARE, f"the candidate {_NO_SUN}")
    return float(angle_between_deg(truth.direction, seen.direction))


def _sun_ev(pair: Comparison) -> float:
    return ev_between(_reference_sun(pair).flux, pair.candidate.cap.flux, "light")


def _reference_sun(pair: Comparison) -> Cap:
    if not pair.reference.cap.is_sun:
        raise UndefinedError(f"the reference {_NO_SUN}", "reference")
    return pair.reference.cap


_RANGE = ("less range", "more range")
SKY_METRICS = (
    Metric(
        "sky.ev_ratio",
        _ev_ratio,
        takes="comparison",
        level=_reference_ev,
        title="Dynamic range ratio (DR)",
        short="DR",
        unit="ratio",
        formula="c / r of EV = log2(max Y − min Y), on r's grid. It shifts with exposure",
        ideal=1.0,
        sides=_RANGE,
        since=2,
    ),
    Metric(
        "sky.ev_diff",
        _ev_diff,
        takes="comparison",
        title="Dynamic range",
        unit="EV",
        formula="c − r of the same EV",
        tolerance=0.1,
        sides=_RANGE,
        since=2,
    ),
    Metric(
        "sky.illumination_ratio",
        _illumination_ratio,
        takes="comparison",
        level=lambda pair: pair.as_given[0].illumination,
        title="Integrated Illumination",
        short="Illumination",
        unit="ratio",
        formula="c / r of Σ solid angle × Y, with no cosine",
        tolerance=0.015,
        ideal=1.0,
        sides=("less light", "more light"),
        caption="light ×{}",
    ),
    Metric(
        "sky.ldr_l1",
        _ldr_l1,
        takes="comparison",
        title="LDR L1",
        unit="level",
        formula="Mean of abs(c − r) over r's texels and channels, after clip(x^(1/2.2), 0, 1)",
        tolerance=0.005,
        since=2,
    ),
    Metric(
        "sky.hdr_l1",
        _hdr_l1,
        takes="comparison",
        level=_mean_luminance,
        title="HDR L1",
        unit="radiance",
        formula="The same on linear values, in the files' own unit",
        tolerance=0.02,
        since=2,
    ),
    Metric(
        "sky.sun_angle_deg",
        _sun_angle_deg,
        takes="comparison",
        title="Sun position",
        unit="deg",
        formula="Angle between the two suns",
        tolerance=0.5,
    ),
    Metric(
        "sky.sun_ev",
        _sun_ev,
        takes="comparison",
        title="Sun strength",
        unit="EV",
        formula="log2(c / r) of the flux in each sky's brightest cap of 2.5° radius",
        tolerance=0.04,
        sides=("weaker", "stronger"),
    ),
)
