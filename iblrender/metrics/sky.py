"""Metrics of the maps themselves, above the horizon."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.metrics.metric import Metric, UndefinedError, ev_between
from iblrender.sky import Sky
from iblrender.sky.directions import angle_between_deg
from iblrender.sky.resample import on_common_grid
from iblrender.sky.sun import SUN_SHARE, Cap, brightest_cap

_DISPLAY_GAMMA = 2.2
_BLOCK_TEXELS = 2**14  # at a time, so that a 16k sky needs no copy

# Several metrics of one pair ask for these in a row.
common_grid = lru_cache(maxsize=1)(on_common_grid)
cap_of = lru_cache(maxsize=2)(brightest_cap)


def ev_ratio(reference: Sky, candidate: Sky) -> float:
    reference_ev, candidate_ev = _evs(reference, candidate)
    if reference_ev <= 0:
        raise UndefinedError("the reference's EV is not above 0")
    return candidate_ev / reference_ev


def ev_diff(reference: Sky, candidate: Sky) -> float:
    reference_ev, candidate_ev = _evs(reference, candidate)
    return candidate_ev - reference_ev


def illumination_ratio(reference: Sky, candidate: Sky) -> float:
    return candidate.illumination / reference.illumination


def ldr_l1(reference: Sky, candidate: Sky) -> float:
    return _mean_distance(reference, candidate, displayed)


def hdr_l1(reference: Sky, candidate: Sky) -> float:
    return _mean_distance(reference, candidate, lambda texels: texels)


def sun_angle_deg(reference: Sky, candidate: Sky) -> float:
    a, b = _sun(reference, "reference"), _sun(candidate, "candidate")
    return float(angle_between_deg(a.direction, b.direction))


def sun_ev(reference: Sky, candidate: Sky) -> float:
    return ev_between(_sun(reference, "reference").flux, cap_of(candidate).flux, "light")


def _evs(reference: Sky, candidate: Sky) -> tuple[float, float]:
    # Asked of the skies as given: resampling leaves a constant one a range of rounding errors.
    for side, sky in ("reference", reference), ("candidate", candidate):
        if math.isnan(sky.ev):
            raise UndefinedError(f"the {side} is constant, so it has no EV")
    a, b = common_grid(reference, candidate)
    if math.isnan(a.ev + b.ev):
        raise UndefinedError("a sky is constant on the coarser grid, so it has no EV")
    return a.ev, b.ev


def _sun(sky: Sky, side: str) -> Cap:
    cap = cap_of(sky)
    if not cap.is_sun:
        raise UndefinedError(
            f"the {side} has no sun (no 2.5° cap holds {SUN_SHARE:.0%} of its light)"
        )
    return cap


def displayed(texels: FloatArray) -> FloatArray:
    return np.minimum(texels, np.float32(1)) ** np.float32(1 / _DISPLAY_GAMMA)


def _mean_distance(
    reference: Sky, candidate: Sky, view: Callable[[FloatArray], FloatArray]
) -> float:
    a, b = (sky.scored_texels for sky in common_grid(reference, candidate))
    blocks = (slice(at, at + _BLOCK_TEXELS) for at in range(0, len(a), _BLOCK_TEXELS))
    return sum(float(np.abs(view(b[at]) - view(a[at])).sum()) for at in blocks) / a.size


_RANGE = ("less range", "more range")
SKY_METRICS = (
    Metric(
        "sky.ev_ratio",
        "Dynamic range ratio (DR)",
        "ratio",
        "sky",
        ev_ratio,
        formula="c / r of EV = log2(max Y − min Y). It shifts with exposure",
        tolerance=0.01,
        ideal=1.0,
        sides=_RANGE,
    ),
    Metric(
        "sky.ev_diff",
        "Dynamic range",
        "EV",
        "sky",
        ev_diff,
        formula="c − r of the same EV",
        tolerance=0.1,
        sides=_RANGE,
    ),
    Metric(
        "sky.illumination_ratio",
        "Integrated Illumination",
        "ratio",
        "sky",
        illumination_ratio,
        formula="c / r of Σ solid angle × Y, with no cosine",
        tolerance=0.015,
        ideal=1.0,
        sides=("less light", "more light"),
    ),
    Metric(
        "sky.ldr_l1",
        "LDR L1",
        "level",
        "sky",
        ldr_l1,
        formula="Mean of abs(c − r) over texels and channels, after clip(x^(1/2.2), 0, 1)",
        tolerance=0.005,
    ),
    Metric(
        "sky.hdr_l1",
        "HDR L1",
        "radiance",
        "sky",
        hdr_l1,
        formula="The same on linear values, in the files' own unit",
        tolerance=0.02,
    ),
    Metric(
        "sky.sun_angle_deg",
        "Sun position",
        "deg",
        "sky",
        sun_angle_deg,
        formula="Angle between the two suns",
        tolerance=0.5,
    ),
    Metric(
        "sky.sun_ev",
        "Sun strength",
        "EV",
        "sky",
        sun_ev,
        formula="log2(c / r) of the flux in each sky's brightest cap of 2.5° radius",
        tolerance=0.04,
        sides=("weaker", "stronger"),
    ),
)
