"""Metrics of shading: on the sphere's own pixels, or over a whole picture."""

from collections.abc import Callable

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray
from iblrender.metrics import pixels
from iblrender.metrics.metric import Metric
from iblrender.rendered import Layout, Render

LIGHT_SIDES = ("darker", "brighter")


def over(
    function: Callable[[FloatArray, FloatArray], float],
    mask: Callable[[Layout], BoolArray] = lambda layout: layout.on_object,
) -> Callable[[Render, Render], float]:
    """A function of pixels, applied to those of a mask; in a user's scene, to all."""

    def measure(reference: Render, candidate: Render) -> float:
        a, b = (render.image.reshape(-1, 3) for render in (reference, candidate))
        if reference.layout is not None:
            a, b = (np.compress(mask(reference.layout).ravel(), side, axis=0) for side in (a, b))
        return function(a.astype(np.float64), b.astype(np.float64))

    return measure


def picture_metric(scene: str) -> Metric:
    return Metric(
        f"{scene}.rms_ev",
        "Whole picture",
        "EV",
        "picture",
        over(pixels.rms_ev, lambda layout: layout.scored),
        formula="RMS of log2((c + ε) / (r + ε)) over pixels and channels; ε is 1% of r's mean",
        tolerance=0.02,
    )


def shading_metrics(scene: str) -> tuple[Metric, ...]:
    return (
        Metric(
            f"{scene}.illumination_ev",
            "Amount of light",
            "EV",
            "picture",
            over(pixels.illumination_ev),
            formula="log2(c / r) of the mean luminance",
            tolerance=0.02,
            sides=LIGHT_SIDES,
        ),
        Metric(
            f"{scene}.nrmse",
            "Shading",
            "relative",
            "picture",
            over(pixels.nrmse),
            formula="RMS of c − r over pixels and channels, divided by r's mean",
            tolerance=0.015,
        ),
        Metric(
            f"{scene}.si_nrmse",
            "Shading, exposure aside",
            "relative",
            "picture",
            over(pixels.si_nrmse),
            formula="The same after c is scaled by Σcr / Σc²",
            tolerance=0.015,
        ),
        Metric(
            f"{scene}.rgb_angle_deg",
            "Colour of the light",
            "deg",
            "picture",
            over(pixels.rgb_angle_deg),
            formula="Mean angle between the RGB vectors c and r, where each is over 1% of its mean",
            tolerance=0.3,
        ),
    )
