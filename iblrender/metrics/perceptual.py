"""LPIPS and CLIP-IQA: how a sky looks on a display. They need the `perceptual` extra."""

from functools import partial

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.metrics import networks
from iblrender.metrics.metric import Metric
from iblrender.metrics.sky import displayed
from iblrender.sky import Sky
from iblrender.sky.resample import resample

# Both scores change with the size of the picture, so every sky is shown as the same fisheye.
VIEW = ("skyangular", 256)


def perceptual_metrics(weights: str) -> tuple[Metric, ...]:
    """`weights` is networks.HUB, or a folder."""
    return (
        Metric(
            "sky.lpips",
            partial(_lpips, weights),
            takes="skies",
            title="Perceived difference",
            unit="score",
            formula="LPIPS (VGG16) of clip(x^(1/2.2), 0, 1), as 256×256 skyangular pictures",
            tolerance=0.005,
            short="LPIPS",
            since=2,
        ),
        Metric(
            "sky.clip_iqa",
            lambda _, candidate: clip_iqa(weights, candidate),
            takes="skies",
            title="Perceived quality",
            unit="score",
            formula='CLIP-IQA (ResNet-50; "Good photo." against "Bad photo.") of that picture of c',
            tolerance=0.01,
            ideal=1.0,
            short="CLIP-IQA",
        ),
        Metric(
            "sky.reference_clip_iqa",
            lambda reference: clip_iqa(weights, reference),
            takes="reference",
            title="The truth's perceived quality",
            unit="score",
            formula="The same for r",
            tolerance=0.01,
            ideal=1.0,
            unranked="it is the same for every method",
        ),
    )


def clip_iqa(weights: str, sky: Sky) -> float:
    return networks.clip_iqa(weights, _picture(sky))


def _lpips(weights: str, reference: Sky, candidate: Sky) -> float:
    return networks.lpips(weights, _picture(reference), _picture(candidate))


def _picture(sky: Sky) -> FloatArray:
    return np.asarray(displayed(resample(sky, *VIEW).radiance))
