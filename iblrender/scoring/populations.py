"""Unpaired sets: each sky is measured alone, and each method's skies against the reference's."""

import math
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting import Light
from iblrender.metrics import Declaration, Undefined
from iblrender.metrics.comparison import Texels
from iblrender.metrics.perceptual import clip_iqa
from iblrender.scoring.overview import Aggregate, MethodOverview, Overview
from iblrender.scoring.scores import REFERENCE, Row, Scores
from iblrender.scoring.setup import GridName
from iblrender.scoring.statistics import average, number
from iblrender.sky.grid import grid_of

_QUANTITIES = {
    "sky.ev": ("Dynamic range", "EV", "log2(max Y − min Y), on one grid for all skies"),
    "sky.illumination": ("Integrated Illumination", "flux", "Σ solid angle × Y"),
    "sky.sun_share": ("Sun's share", "ratio", "The part of that light in the brightest 2.5° cap"),
    "shadow.depth_ev": ("Shadow depth", "EV", "−log2(1 − matte) at its deepest, on the ground"),
    "shadow.softness_deg": ("Shadow softness", "deg", "Diameter of the disc of like penumbra"),
    "sky.clip_iqa": ("Perceived quality", "score", "CLIP-IQA (ResNet-50)"),
}
_REASONS = {"sky.ev": "the sky is constant", "shadow.softness_deg": "it casts no distinct shadow"}


def quantities(perceptual: bool) -> dict[str, Declaration]:
    """What `characterise` measures."""
    return {
        name: Declaration(title=title, unit=unit, formula=formula)
        for name, (title, unit, formula) in _QUANTITIES.items()
        if perceptual or name != "sky.clip_iqa"
    }


def characterise(light: Light, grid: GridName, weights: str | None) -> Scores:
    """The quantities of a sky that has no ground truth, with its EV taken on `grid`."""
    texels, shadow = Texels(light.sky, light.whole_sphere), light.shadow
    values = {
        "sky.ev": math.nan if math.isnan(texels.ev) else texels.on(grid_of(*grid)).ev,
        "sky.illumination": texels.illumination,
        "sky.sun_share": light.cap.share,
        "shadow.depth_ev": shadow.depth_ev,
        "shadow.softness_deg": shadow.softness_deg if shadow.exists else math.nan,
    }
    if weights:
        values["sky.clip_iqa"] = clip_iqa(weights, light.sky)
    undefined = {
        name: Undefined(reason, "candidate")
        for name, reason in _REASONS.items()
        if math.isnan(values[name])
    }
    by_name = {name: number(value) for name, value in values.items()}
    return Scores(by_name, undefined, notes=light.sky.notes)


def with_matched_exposure(rows: Sequence[Row]) -> tuple[Row, ...]:
    """One gain for each method, which brings the median of its median luminances to the truth's."""
    medians: dict[str, list[float]] = {}
    for row in rows:
        if row.measured.median_luminance:
            medians.setdefault(row.method, []).append(row.measured.median_luminance)
    levels = {method: float(np.median(values)) for method, values in medians.items()}

    def matched(row: Row) -> Row:
        if row.method not in levels or REFERENCE not in levels or row.scores is None:
            return row
        gain = levels[REFERENCE] / levels[row.method]
        by_name = row.scores.by_name | {
            "sky.ev": number(row.value("sky.ev") + math.log2(gain)),
            "sky.illumination": row.value("sky.illumination") * gain,
        }
        level = gain * (row.scores.median_luminance or 0)  # so that doing it again changes nothing
        return replace(row, scores=replace(row.scores, by_name=by_name, median_luminance=level))

    return tuple(map(matched, rows))


def summarise_populations(blank: Overview, rows: Sequence[Row], methods: Sequence[str]) -> Overview:
    """Fill in the methods of an overview that has its protocol and its quantities."""
    from scipy.stats import wasserstein_distance  # slow to import

    def population(method: str, name: str) -> FloatArray:
        values = np.array([row.value(name) for row in rows if row.method == method])
        return np.asarray(values[np.isfinite(values)])

    def aggregate(method: str, name: str) -> Aggregate:
        truth, own = population(REFERENCE, name), population(method, name)
        comparable = len(truth) and len(own)
        return Aggregate(
            count=len(own),
            mean=number(average(own)),
            median=number(average(own, "median")),
            ratio_of_means=number(average(own) / average(truth)) if average(truth) > 0 else None,
            wasserstein=float(wasserstein_distance(truth, own)) if comparable else None,
        )

    entries = {}
    for method in methods:
        scored = [row.scores is not None for row in rows if row.method == method]
        aggregates = {name: aggregate(method, name) for name in blank.metrics}
        entries[method] = MethodOverview(
            scored=sum(scored),
            failed=len(scored) - sum(scored),
            with_shadow=aggregates["shadow.softness_deg"].count,
            metrics=aggregates,
        )
    return msgspec.structs.replace(blank, methods=entries)
