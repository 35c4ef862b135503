"""Take the path engine's noise out of a metric, and say how uncertain the rest is."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.metrics.metric import Metric, Side, UndefinedError
from iblrender.rendered import Render

_REPLICAS = 24  # a standard error good to 15%
_CLEANING_DOUBT = 0.1  # of what is taken out: quadrature is exact only for a plain RMS
NOISIEST_RENDER = 0.15  # image error; far above any render that is converging


def measure_with_error(metric: Metric, reference: Render, candidate: Render) -> tuple[float, float]:
    """A metric's value and its standard error, which is NaN for an engine that reports none."""
    if metric.takes != "probes":
        _require_trust(reference, "reference")
        _require_trust(candidate, "candidate")
    function = _of_renders(metric, reference)
    value = function(reference, candidate)
    if reference.half_difference is None:
        return value, float("nan")
    if metric.takes == "probes":
        return value, _spread_of_redraws(metric, reference, candidate, value)

    # Pixels are independent, so adding the noise again with random signs mimics other renders.
    rng = np.random.default_rng(0)
    replicas = np.empty(_REPLICAS)
    for number in range(_REPLICAS):
        signs = rng.choice(np.array([-1, 1], np.float32), (*reference.image.shape[:2], 1))
        replicas[number] = function(_noisier(reference, signs), _noisier(candidate, signs))
    if metric.sides is not None or metric.ideal != 0 or value < 0:
        return value, float(replicas.std(ddof=1))
    # Noise adds to an unsigned error in quadrature, and a replica has that noise twice.
    square = max(2 * value**2 - float(np.mean(replicas**2)), 0.0)
    cleaned = square**0.5
    spread = (square + float(np.std(replicas**2, ddof=1))) ** 0.5 - cleaned
    return cleaned, float(np.hypot(spread, _CLEANING_DOUBT * (value - cleaned)))


def _of_renders(metric: Metric, reference: Render) -> Callable[[Render, Render], float]:
    if metric.takes != "pixels":
        return metric.function
    mask = np.asarray(metric.mask(reference) if metric.mask else reference.layout.scored)
    if mask.shape != reference.image.shape[:2] or mask.dtype != bool:
        raise InputError(
            f"{metric.name}: its mask is {mask.shape} {mask.dtype}. "
            f"Return booleans of the picture's shape, {reference.image.shape[:2]}."
        )
    chosen = np.flatnonzero(mask)
    if not len(chosen):
        raise UndefinedError("its mask holds no pixel", "reference")

    def pixels_of(render: Render) -> FloatArray:
        return render.image.reshape(-1, 3).take(chosen, axis=0).astype(np.float64)

    return lambda a, b: metric.function(pixels_of(a), pixels_of(b))


def _require_trust(render: Render, side: Side) -> None:
    if render.untrusted:
        raise UndefinedError(f"too noisy to trust: {render.untrusted}", side)
    if render.noise > NOISIEST_RENDER:
        raise UndefinedError(f"too noisy to trust: {render.noise:.0%} of noise; raise --spp", side)


def _spread_of_redraws(metric: Metric, reference: Render, candidate: Render, value: float) -> float:
    values = [value]
    for pair in zip(reference.redrawn, candidate.redrawn, strict=True):
        try:
            values.append(metric.function(*pair))
        except UndefinedError:
            continue  # a shadow at the very edge of existing
    return float(np.std(values, ddof=1)) if len(values) > 1 else float("nan")


def _noisier(render: Render, signs: FloatArray) -> Render:
    assert render.half_difference is not None
    # The result is one half or the other, so it is never negative but for rounding.
    image = np.maximum(render.image + signs * render.half_difference, 0)
    return replace(render, image=image, half_difference=np.float32(2**0.5) * render.half_difference)
