"""LPIPS and CLIP-IQA: how a sky looks on a display. They need the `perceptual` extra."""

from functools import lru_cache, partial

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.metrics import networks
from iblrender.metrics.metric import Metric
from iblrender.metrics.sky import common_grid, displayed
from iblrender.sky import Sky
from iblrender.sky.resample import resample

# Both scores change with the size of the picture, so every sky is shown as the same fisheye.
VIEW = ("skyangular", 256)


def perceptual_metrics(weights: str) -> tuple[Metric, ...]:
    """`weights` is networks.HUB, or a folder."""
    return (
        Metric(
            "sky.lpips",
            "Perceived difference",
            "score",
            "sky",
            partial(_lpips, weights),
            formula="LPIPS (VGG16) of clip(x^(1/2.2), 0, 1), as 256×256 skyangular pictures",
            tolerance=0.005,
        ),
        Metric(
            "sky.clip_iqa",
            "Perceived quality",
            "score",
            "sky",
            lambda _, candidate: clip_iqa(weights, candidate),
            formula='CLIP-IQA (ResNet-50; "Good photo." against "Bad photo.") of that picture of c',
            tolerance=0.01,
            ideal=1.0,
        ),
        Metric(
            "sky.reference_clip_iqa",
            "The truth's perceived quality",
            "score",
            "sky",
            lambda reference, _: clip_iqa(weights, reference),
            formula="The same for r",
            tolerance=0.01,
            ideal=1.0,
            unranked="it is the same for every method",
        ),
    )


@lru_cache(maxsize=2)  # a reference meets several candidates
def clip_iqa(weights: str, sky: Sky) -> float:
    return networks.clip_iqa(weights, _picture(sky))


def _lpips(weights: str, reference: Sky, candidate: Sky) -> float:
    return networks.lpips(weights, *map(_picture, common_grid(reference, candidate)))


def _picture(sky: Sky) -> FloatArray:
    return np.asarray(displayed(resample(sky, *VIEW).radiance))
