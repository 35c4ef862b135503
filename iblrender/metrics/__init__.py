"""Every metric, declared once. Tables, files, checks and docs read these declarations."""

from collections.abc import Iterable

from iblrender.metrics.glass import GLASS_METRICS
from iblrender.metrics.metric import Declaration, Metric, UndefinedError
from iblrender.metrics.panels import PANEL_METRICS
from iblrender.metrics.perceptual import perceptual_metrics
from iblrender.metrics.shadow import SHADOW_METRICS
from iblrender.metrics.sky import SKY_METRICS
from iblrender.metrics.sphere import picture_metric, shading_metrics
from iblrender.scene import Scene

__all__ = [
    "PROTOCOL_VERSION",
    "Declaration",
    "Metric",
    "UndefinedError",
    "metrics_for",
    "quantities_for",
]

PROTOCOL_VERSION = 1
"""Raised by any change to a scene or a metric that shifts users' numbers."""

_SCENE_METRICS = {
    "sphere": shading_metrics("sphere"),
    "panels": PANEL_METRICS,
    "shadow": SHADOW_METRICS,
    "glass": GLASS_METRICS,
}


def metrics_for(scenes: Iterable[Scene], weights: str | None = None) -> tuple[Metric, ...]:
    """With `weights`, the perceptual metrics too."""
    metrics = [*SKY_METRICS, *(perceptual_metrics(weights) if weights else ())]
    for scene in scenes:
        own = _SCENE_METRICS.get(scene.name) if scene.built_in else shading_metrics(scene.name)
        if own is not None:
            metrics += [*own, picture_metric(scene.name)]
    return tuple(metrics)


def quantities_for(weights: str | None) -> dict[str, Declaration]:
    """What an unpaired run measures of each sky."""
    quantities = [
        ("sky.ev", "Dynamic range", "EV", "log2(max Y − min Y), on the coarsest sky's grid"),
        ("sky.illumination", "Integrated Illumination", "flux", "Σ solid angle × Y"),
        ("sky.sun_share", "Sun's share", "ratio", "Of that, the part in the brightest 2.5° cap"),
        ("shadow.depth_ev", "Shadow depth", "EV", "−log2(1 − matte) at its deepest, on the ground"),
        ("shadow.softness_deg", "Shadow softness", "deg", "Diameter of the disc of like penumbra"),
    ]
    if weights:
        quantities.append(("sky.clip_iqa", "Perceived quality", "score", "CLIP-IQA (ResNet-50)"))
    keys = ("title", "unit", "formula")
    return {name: dict(zip(keys, rest, strict=True)) for name, *rest in quantities}
