"""Take the path engine's noise out of a metric, and say how uncertain the rest is."""

from dataclasses import replace

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.metrics.metric import Metric, UndefinedError
from iblrender.rendered import Render

_REPLICAS = 24  # a standard error good to 15%
_CLEANING_DOUBT = 0.1  # of what is taken out: quadrature is exact only for a plain RMS
NOISIEST_RENDER = 0.15  # image error; far above any render that is converging


def measure_with_error(metric: Metric, reference: Render, candidate: Render) -> tuple[float, float]:
    """A metric's value and its standard error, which is NaN for an engine that reports none."""
    if metric.source == "picture":
        _require_trust(reference, candidate)
    value = metric.function(reference, candidate)
    if reference.half_difference is None:
        return value, float("nan")
    if metric.source == "probes":
        return value, _spread_of_redraws(metric, reference, candidate, value)

    # Pixels are independent, so adding the noise again with random signs mimics other renders.
    rng = np.random.default_rng(0)
    replicas = np.empty(_REPLICAS)
    for number in range(_REPLICAS):
        signs = rng.choice(np.array([-1, 1], np.float32), (*reference.image.shape[:2], 1))
        replicas[number] = metric.function(_noisier(reference, signs), _noisier(candidate, signs))
    if metric.sides is not None:
        return value, float(replicas.std(ddof=1))
    # Noise adds to an unsigned error in quadrature, and a replica has that noise twice.
    square = max(2 * value**2 - float(np.mean(replicas**2)), 0.0)
    cleaned = square**0.5
    spread = (square + float(np.std(replicas**2, ddof=1))) ** 0.5 - cleaned
    return cleaned, float(np.hypot(spread, _CLEANING_DOUBT * (value - cleaned)))


def _require_trust(*renders: Render) -> None:
    for render in renders:
        if render.untrusted:
            raise UndefinedError(f"too noisy to trust: {render.untrusted}")
        if render.noise > NOISIEST_RENDER:
            raise UndefinedError(f"too noisy to trust: {render.noise:.0%} of noise; raise --spp")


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
