"""How deep, how soft and which way shadows fall."""

from iblrender.metrics import pixels
from iblrender.metrics.metric import Metric, UndefinedError
from iblrender.rendered import Render, ShadowReading
from iblrender.sky.directions import angle_between_deg

_DEPTH_SIDES = ("shallower", "deeper")
# Below this RMS a matte is the engines' own error, and no measure to divide by.
_FAINTEST_MATTE = 0.005


def shadow_outcome(reference: Render, candidate: Render) -> str:
    """Which skies cast a shadow: "both", "neither", "missed" or "spurious"."""
    outcomes = [["neither", "spurious"], ["missed", "both"]]
    return outcomes[_shadow(reference).exists][_shadow(candidate).exists]


def _matte_rmse(reference: Render, candidate: Render) -> float:
    assert reference.layout is not None
    ground = reference.layout.on_ground & reference.layout.scored
    a, b = reference.matte[ground], candidate.matte[ground]
    size = pixels.rms(a)
    if reference.half_difference is not None:
        # Noise is no part of the shadow.
        noise = reference.matte_of(reference.image + reference.half_difference)[ground] - a
        size = max(size**2 - pixels.rms(noise) ** 2, 0) ** 0.5
    if size < _FAINTEST_MATTE:
        raise UndefinedError("the reference casts no shadow within the picture")
    return pixels.rms(b - a) / size


def _shadow(render: Render) -> ShadowReading:
    assert render.shadow is not None
    return render.shadow


def _main_shadows(reference: Render, candidate: Render) -> tuple[ShadowReading, ShadowReading]:
    a, b = _shadow(reference), _shadow(candidate)
    if not a.exists:
        spurious = " (the candidate's is spurious)" if b.exists else ""
        raise UndefinedError(f"the reference casts no distinct shadow{spurious}")
    if a.has_rival:
        raise UndefinedError("the reference casts two shadows of like strength")
    if not b.exists:
        raise UndefinedError("missed shadow: the candidate casts no distinct shadow")
    return a, b


def _depth_ev(reference: Render, candidate: Render) -> float:
    return _shadow(candidate).depth_ev - _shadow(reference).depth_ev


def _facing_depth_ev(reference: Render, candidate: Render) -> float:
    return _shadow(candidate).facing_depth_ev - _shadow(reference).facing_depth_ev


def _direction_deg(reference: Render, candidate: Render) -> float:
    a, b = _main_shadows(reference, candidate)
    return float(angle_between_deg(a.light_direction, b.light_direction))


def _softness_deg(reference: Render, candidate: Render) -> float:
    a, b = _main_shadows(reference, candidate)
    return b.softness_deg - a.softness_deg


SHADOW_METRICS = (
    Metric(
        "shadow.rmse",
        "Shadow on the ground",
        "relative",
        "picture",
        _matte_rmse,
        formula="RMS of c − r over the ground's matte, divided by the RMS of r. "
        "Matte = 1 − (light with the ball) / (light without)",
        tolerance=0.05,
        unranked="it charges a moved shadow twice and a deleted one once",
    ),
    Metric(
        "shadow.depth_ev",
        "Depth on the ground",
        "EV",
        "probes",
        _depth_ev,
        formula="c − r of −log2(1 − matte) on level ground, each at its own deepest point",
        tolerance=0.04,
        sides=_DEPTH_SIDES,
    ),
    Metric(
        "shadow.facing_depth_ev",
        "Depth facing the light",
        "EV",
        "probes",
        _facing_depth_ev,
        formula="The same on a catcher that faces each sky's main light",
        tolerance=0.04,
        sides=_DEPTH_SIDES,
    ),
    Metric(
        "shadow.direction_deg",
        "Direction",
        "deg",
        "probes",
        _direction_deg,
        formula="Angle between the light directions that the two main shadows imply",
        tolerance=0.5,
    ),
    Metric(
        "shadow.softness_deg",
        "Softness",
        "deg",
        "probes",
        _softness_deg,
        formula="c − r of the diameter of the uniform disc whose shadow has the same 25–75% edge",
        tolerance=0.5,
        sides=("sharper", "softer"),
    ),
)
