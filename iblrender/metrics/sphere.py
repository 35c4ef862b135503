"""Metrics of shading, which suit any scene, and the headline that sums them up."""

from collections.abc import Sequence

import numpy as np

from iblrender.base.arrays import BoolArray
from iblrender.metrics import pixels
from iblrender.metrics.metric import Metric
from iblrender.rendered import Render

LIGHT_SIDES = ("darker", "brighter")
HEADLINE = "lighting.rms_ev"


def headline_metric(scenes: Sequence[str]) -> Metric:
    return Metric(
        HEADLINE,
        lambda errors: pixels.rms(np.array(errors)),
        takes="parts",
        parts=tuple(picture_metric(scene).name for scene in scenes),
        title="Lighting error",
        short="Lighting",
        unit="EV",
        formula="RMS of the scored scenes' rms_ev",
        tolerance=0.02,
        since=2,
    )


def picture_metric(scene: str) -> Metric:
    return Metric(
        f"{scene}.rms_ev",
        pixels.rms_ev,
        title="Whole picture",
        unit="EV",
        formula="RMS of log2((c + ε) / (r + ε)) over pixels and channels; ε is 1% of r's mean, "
        "or 16% of c's if that is less",
        tolerance=0.02,
        since=2,
    )


def shading_metrics(scene: str, since: int = 1) -> tuple[Metric, ...]:
    return (
        Metric(
            f"{scene}.illumination_ev",
            pixels.illumination_ev,
            mask=_on_object,
            title="Amount of light",
            short="Light",
            unit="EV",
            formula="log2(c / r) of the mean luminance",
            tolerance=0.02,
            limit=0.05,
            sides=LIGHT_SIDES,
            caption="light {} EV",
            since=since,
        ),
        Metric(
            f"{scene}.nrmse",
            pixels.nrmse,
            mask=_on_object,
            title="Shading",
            unit="relative",
            formula="RMS of c − r over pixels and channels, divided by r's mean",
            tolerance=0.015,
            limit=0.05,
            since=since,
        ),
        Metric(
            f"{scene}.si_nrmse",
            pixels.si_nrmse,
            mask=_on_object,
            title="Shading, exposure aside",
            unit="relative",
            formula="The same after c is scaled by Σcr / Σc²",
            tolerance=0.015,
            since=since,
        ),
        Metric(
            f"{scene}.rgb_angle_deg",
            pixels.rgb_angle_deg,
            mask=_on_object,
            title="Colour of the light",
            unit="deg",
            formula="Mean angle between the RGB vectors c and r, where each is over 1% of its mean",
            tolerance=0.3,
            since=since,
        ),
        picture_metric(scene),
    )


def _on_object(render: Render) -> BoolArray:
    return render.layout.on_object
