"""How deep, how soft and which way shadows fall."""

import math
from typing import Literal

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.probes.shadow import SHADOW_STRENGTH
from iblrender.metrics import pixels
from iblrender.metrics.metric import Metric, UndefinedError
from iblrender.metrics.presence import is_lost, require_kept
from iblrender.metrics.sphere import picture_metric
from iblrender.rendered import Render, ShadowReading
from iblrender.sky.directions import angle_between_deg

ShadowOutcome = Literal["both", "neither", "missed", "spurious"]

DIRECTION = "shadow.direction_deg"
DEPTH_SIDES = ("shallower", "deeper")
# Below this RMS a matte is the engines' own error, and no measure to divide by.
_FAINTEST_MATTE = 0.005


def shadow_outcome(reference: ShadowReading, candidate: ShadowReading) -> ShadowOutcome:
    """Which of two skies cast a distinct shadow."""
    if is_lost(reference.strength, candidate.strength, SHADOW_STRENGTH):
        return "missed"
    if is_lost(candidate.strength, reference.strength, SHADOW_STRENGTH):
        return "spurious"
    return "both" if reference.exists else "neither"


def _matte_rmse(reference: Render, candidate: Render) -> float:
    ground = reference.layout.on_ground & reference.layout.scored
    a, b = reference.matte[ground], candidate.matte[ground]
    size = pixels.rms(a)
    if reference.half_difference is not None:
        # Noise is no part of the shadow.
        noise = reference.matte_of(reference.image + reference.half_difference)[ground] - a
        size = max(size**2 - pixels.rms(noise) ** 2, 0) ** 0.5
    if size < _FAINTEST_MATTE:
        raise UndefinedError("the reference casts no shadow within the picture", "reference")
    return pixels.rms(b - a) / size


def _shadow(render: Render) -> ShadowReading:
    assert render.shadow is not None
    return render.shadow


def _distinct_shadows(reference: Render, candidate: Render) -> tuple[ShadowReading, ShadowReading]:
    a, b = _shadow(reference), _shadow(candidate)
    if not a.exists:
        spurious = " (the candidate's is spurious)" * (shadow_outcome(a, b) == "spurious")
        raise UndefinedError(f"the reference casts no distinct shadow{spurious}", "reference")
    if a.has_rival:
        raise UndefinedError("the reference casts two shadows of like strength", "reference")
    missed = "missed shadow: the candidate casts no distinct shadow"
    require_kept(a.strength, b.strength, SHADOW_STRENGTH, missed)
    return a, b


def _depth_ev(reference: Render, candidate: Render) -> float:
    return _shadow(candidate).depth_ev - _shadow(reference).depth_ev


def _facing_depth_ev(reference: Render, candidate: Render) -> float:
    return _shadow(candidate).facing_depth_ev - _shadow(reference).facing_depth_ev


def _direction_deg(reference: Render, candidate: Render) -> float:
    a, b = (reading.casts for reading in _distinct_shadows(reference, candidate))
    angles = np.array([[angle_between_deg(x.direction, y.direction) for y in b] for x in a])
    shares = [np.array([cast.share for cast in casts]) for casts in (a, b)]
    return _earth_movers_distance(angles, *shares)


def _softness_deg(reference: Render, candidate: Render) -> float:
    a, b = (
        sum(cast.share * cast.softness_deg for cast in reading.casts)
        for reading in _distinct_shadows(reference, candidate)
    )
    return b - a


def _earth_movers_distance(costs: FloatArray, supply: FloatArray, demand: FloatArray) -> float:
    """The least mean cost of carrying one set of shares onto another.

    >>> half = np.array([0.5, 0.5])
    >>> round(_earth_movers_distance(np.array([[1.0, 60], [60, 3]]), half, half), 6)
    2.0
    """
    if 1 in costs.shape:  # there is only one way to do it
        return float(supply @ costs @ demand)
    from scipy.optimize import linprog  # slow to import, and most skies cast one shadow

    rows, columns = np.indices(costs.shape).reshape(2, 1, -1)
    sums = np.vstack([rows == np.c_[: len(supply)], columns == np.c_[: len(demand)]])
    # The last sum follows from the others, but for a rounding that could rule out every answer.
    solved = linprog(costs.ravel(), A_eq=sums[:-1], b_eq=np.r_[supply, demand][:-1])
    return math.nan if solved.fun is None else float(solved.fun)


SHADOW_METRICS = (
    Metric(
        "shadow.rmse",
        _matte_rmse,
        takes="renders",
        title="Shadow on the ground",
        unit="relative",
        formula="RMS of c − r over the ground's matte, divided by the RMS of r. "
        "Matte = 1 − (light with the ball) / (light without)",
        tolerance=0.05,
        unranked="it charges a moved shadow twice and a deleted one once",
    ),
    Metric(
        "shadow.depth_ev",
        _depth_ev,
        takes="probes",
        title="Depth on the ground",
        unit="EV",
        formula="c − r of −log2(1 − matte) on level ground, each at its own deepest point",
        short="Depth",
        caption="depth {} EV",
        limit=0.1,
        tolerance=0.04,
        sides=DEPTH_SIDES,
    ),
    Metric(
        "shadow.facing_depth_ev",
        _facing_depth_ev,
        takes="probes",
        title="Depth facing the light",
        unit="EV",
        formula="The same on a catcher that faces each sky's main light",
        limit=0.1,
        tolerance=0.04,
        sides=DEPTH_SIDES,
    ),
    Metric(
        DIRECTION,
        _direction_deg,
        takes="probes",
        title="Direction",
        unit="deg",
        formula="Angle between the light directions that the shadows imply, each shadow weighed "
        "by its light",
        limit=1.0,
        since=2,
        tolerance=0.5,
    ),
    Metric(
        "shadow.softness_deg",
        _softness_deg,
        takes="probes",
        title="Softness",
        unit="deg",
        formula="c − r of the diameter of the uniform disc whose shadow has the same 25–75% edge",
        tolerance=0.5,
        sides=("sharper", "softer"),
        since=2,
    ),
    picture_metric("shadow"),
)
