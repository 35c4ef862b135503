"""Apply a protocol's metrics to one pair of lit skies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from iblrender.lighting import Light
from iblrender.metrics import Metric, UndefinedError
from iblrender.metrics.comparison import Comparison
from iblrender.metrics.metric import SKY
from iblrender.metrics.noise import measure_with_error
from iblrender.metrics.shadow import ShadowOutcome, shadow_outcome
from iblrender.rendered import Render
from iblrender.scoring.scores import Scores


@dataclass(frozen=True, eq=False)
class LitSky:
    """A sky, and what has been worked out for it so far. A reference's serves every method."""

    light: Light
    renders: dict[str, Render] = field(default_factory=dict)
    own_values: dict[str, float] = field(default_factory=dict)
    """The values of the metrics that take the reference alone."""


@dataclass(frozen=True, eq=False)
class StoredSky:
    """A reference of which there is no map, but only renders."""

    renders: dict[str, Render]


def measure(
    metrics: Sequence[Metric],
    pair: Comparison | None,
    reference: LitSky | StoredSky,
    candidate: LitSky,
) -> Scores:
    """`pair` is None where the reference has no map."""
    scores = Scores(dict.fromkeys(metric.name for metric in metrics))
    for metric in sorted(metrics, key=lambda metric: bool(metric.parts)):
        try:
            if metric.parts:
                value, error = _from_parts(metric, scores)
            else:
                value, error = _from_skies(metric, pair, reference, candidate)
            if not math.isfinite(value):
                raise UndefinedError(f"its function gave {value}")
        except UndefinedError as raised:
            scores.undefined[metric.name] = raised.undefined
            continue
        scores.by_name[metric.name] = float(value)
        if math.isfinite(error):
            scores.standard_errors[metric.name] = float(error)
        if metric.level and pair:
            scores.levels[metric.name] = float(metric.level(pair))
    return replace(scores, notes=tuple(_left_out(metrics, scores)))


def _left_out(metrics: Sequence[Metric], scores: Scores) -> Iterator[str]:
    for metric in metrics:
        for part in () if metric.name in scores.undefined else metric.parts or ():
            if why := scores.undefined.get(part):
                yield f"{metric.name} leaves out {part} where {why.reason}."


def probed_shadow(reference: LitSky, candidate: LitSky) -> ShadowOutcome | None:
    """Which of the skies cast a shadow, if one of their scenes has shadow probes."""
    if all(render.shadow is None for render in reference.renders.values()):
        return None
    return shadow_outcome(reference.light.shadow, candidate.light.shadow)


def _from_skies(
    metric: Metric, pair: Comparison | None, reference: LitSky | StoredSky, candidate: LitSky
) -> tuple[float, float]:
    """A value, and its standard error or NaN."""
    if metric.group != SKY and metric.takes in ("pixels", "renders", "probes"):
        renders = reference.renders[metric.group], candidate.renders[metric.group]
        return measure_with_error(metric, *renders)
    if pair is None or isinstance(reference, StoredSky):
        raise UndefinedError("the reference is stored renders, with no map", "reference")
    if metric.takes == "comparison":
        return metric.function(pair), math.nan
    if metric.takes == "skies":
        return metric.function(reference.light.sky, candidate.light.sky), math.nan
    if metric.takes == "reference":
        if metric.name not in reference.own_values:
            reference.own_values[metric.name] = metric.function(reference.light.sky)
        return reference.own_values[metric.name], math.nan
    return metric.function(*(side.rgb for side in pair.on_one_grid)), math.nan


def _from_parts(metric: Metric, scores: Scores) -> tuple[float, float]:
    """A part that the reference leaves undefined is left out, for every method alike."""
    missing = [scores.undefined[p] for p in metric.parts if p in scores.undefined]
    parts = [part for part in metric.parts if part not in scores.undefined]
    for each in missing:
        if each.side == "candidate" or not parts:
            raise UndefinedError(each.reason, each.side)
    value = metric.function([scores[part] for part in parts])
    shifts = [
        metric.function([scores[p] + (p == noisy) * error for p in parts]) - value
        for noisy, error in scores.standard_errors.items()
        if noisy in parts
    ]
    return value, math.hypot(*shifts) if shifts else math.nan
