"""The one place where engines meet metrics."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iblrender.base.blas import one_blas_thread
from iblrender.engines import render_scene
from iblrender.lighting import Light
from iblrender.metrics import UndefinedError, metrics_for
from iblrender.metrics.networks import HUB
from iblrender.metrics.noise import measure_with_error
from iblrender.metrics.perceptual import clip_iqa
from iblrender.metrics.shadow import shadow_outcome
from iblrender.metrics.sky import cap_of, common_grid
from iblrender.rendered import Render
from iblrender.scene import SCORED_SCENES, Scene, find_scenes
from iblrender.scoring.diagnosis import Finding, find_faults
from iblrender.settings import DEFAULT_SPP, Settings
from iblrender.sky import Sky


@dataclass(frozen=True, eq=False)
class Scores(Mapping[str, float]):
    """Metric name to value, which is NaN where it has no meaning."""

    by_name: dict[str, float]
    standard_errors: dict[str, float]
    """Of each defined metric that the path engine rendered."""
    reasons: dict[str, str]
    """Why each NaN is one."""
    shadow: str | None
    """Which skies cast a shadow: "both", "neither", "missed" or "spurious"."""
    notes: tuple[str, ...]

    def __getitem__(self, name: str) -> float:
        return self.by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def record(self) -> dict[str, Any]:
        """As a run stores it."""
        return {
            "values": {name: None if math.isnan(value) else value for name, value in self.items()},
            "standard_errors": self.standard_errors,
            "reasons": self.reasons,
            "shadow": self.shadow,
        }


@dataclass(frozen=True, eq=False)
class Lit:
    """A sky with every scene rendered under it."""

    sky: Sky
    renders: dict[Scene, Render]


def compare(
    reference: Sky,
    candidate: Sky,
    *,
    scenes: Iterable[str | os.PathLike[str]] = SCORED_SCENES,
    engine: str | None = None,
    resolution: int | None = None,
    seed: int = 0,
    variant: str = "auto",
    spp: int = DEFAULT_SPP,
    perceptual: bool = False,
    weights: str | os.PathLike[str] | None = None,
) -> Scores:
    """Light the scenes with both skies and measure the difference: candidate minus reference.

    `perceptual` adds LPIPS and CLIP-IQA, with `weights` from a folder if one is named. The other
    keywords are those of `render`.
    """
    found, settings = find_scenes(scenes), Settings(engine, variant, resolution, seed, spp)
    with one_blas_thread():
        sides = light(reference, found, settings), light(candidate, found, settings)
        return score(*sides, weights_source(perceptual, weights))


def weights_source(perceptual: bool, folder: str | os.PathLike[str] | None) -> str | None:
    """Where the perceptual metrics' weights come from; None if they are not wanted."""
    return str(Path(folder).absolute()) if folder else HUB if perceptual else None


def light(sky: Sky, scenes: Iterable[Scene], settings: Settings) -> Lit:
    lights = [Light(sky)]
    return Lit(sky, {scene: render_scene(lights, scene, settings)[0] for scene in scenes})


def score(reference: Lit, candidate: Lit, weights: str | None = None) -> Scores:
    pairs = {s.name: (render, candidate.renders[s]) for s, render in reference.renders.items()}
    values, errors, reasons = {}, {}, {}
    for metric in metrics_for(reference.renders, weights):
        try:
            if metric.source == "sky":
                value, error = metric.function(reference.sky, candidate.sky), math.nan
            else:
                value, error = measure_with_error(metric, *pairs[metric.group])
        except UndefinedError as undefined:
            value, error, reasons[metric.name] = math.nan, math.nan, str(undefined)
        values[metric.name] = float(value)
        if not math.isnan(error):
            errors[metric.name] = error
    shadow = shadow_outcome(*pairs["shadow"]) if "shadow" in pairs else None
    return Scores(values, errors, reasons, shadow, _notes(reference, candidate))


def diagnose(reference: Sky, candidate: Sky) -> list[Finding]:
    """The likely causes of the difference between two skies."""
    shadows = Light(reference).shadow, Light(candidate).shadow
    return find_faults(
        (reference, candidate),
        common_grid(reference, candidate),
        shadows,
        (cap_of(reference), cap_of(candidate)),
    )


def facts_of(reference: Lit, candidate: Lit) -> dict[str, Any]:
    """What summaries need beside the scores."""
    skies, cap = (reference.sky, candidate.sky), cap_of(reference.sky)
    return {
        "ev": [None if math.isnan(sky.ev) else sky.ev for sky in common_grid(*skies)],
        "illumination": [sky.illumination for sky in skies],
        "sun_elevation_deg": math.degrees(math.asin(cap.direction[1])) if cap.is_sun else None,
    }


def characterise(
    sky: Sky, coarse: Sky, weights: str | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """The quantities of a sky that has no ground truth, and why any is undefined.

    `coarse` is the sky on the grid that EVs are compared on.
    """
    shadow = Light(sky).shadow
    values = {
        "sky.ev": coarse.ev,
        "sky.illumination": sky.illumination,
        "sky.sun_share": cap_of(sky).share,
        "shadow.depth_ev": shadow.depth_ev,
        "shadow.softness_deg": shadow.softness_deg,
    }
    if weights:
        values["sky.clip_iqa"] = clip_iqa(weights, sky)
    causes = {"sky.ev": "the sky is constant", "shadow.softness_deg": "it casts no distinct shadow"}
    reasons = {name: cause for name, cause in causes.items() if math.isnan(values[name])}
    return values | dict.fromkeys(reasons), reasons


def _notes(reference: Lit, candidate: Lit) -> tuple[str, ...]:
    notes = [note for render in reference.renders.values() for note in render.notes]
    skies = reference.sky, candidate.sky
    grids = [f"{s.projection} {s.radiance.shape[0]}×{s.radiance.shape[1]}" for s in skies]
    # A panorama and its upper half differ in nothing that is scored.
    same_dome = (
        all(s.grid.projection.cylindrical for s in skies)
        and skies[0].dome.shape == skies[1].dome.shape
    )
    if grids[0] != grids[1] and not same_dome:
        notes.append(f"The grids differ ({' and '.join(grids)}), so EV and L1 use the coarser one.")
    return tuple(notes)
