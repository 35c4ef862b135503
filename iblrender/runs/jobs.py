"""The work that is handed out: one reference and its candidates. It runs in any process."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.blas import one_blas_thread
from iblrender.base.errors import InputError
from iblrender.lighting import Light
from iblrender.runs.recipe import Recipe
from iblrender.runs.sources import Source
from iblrender.scene import find_scene
from iblrender.scoring import Lit, characterise, diagnose, facts_of, light, score
from iblrender.settings import DEFAULT_RESOLUTION
from iblrender.sky import Sky
from iblrender.sky.degrade import expose
from iblrender.sky.display import display_gain, thumbnail
from iblrender.sky.exposure import median_luminance
from iblrender.sky.inspection import signs_of_trouble
from iblrender.sky.resample import on_common_grid, resample

Pictures = dict[str, FloatArray]
"""By `reference/NAME` or `candidate/NAME`; NAME is sky, matte, edge or scene/SCENE.
Also `exposure`, the gain that shows them all."""


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    reference: Source | None
    candidates: dict[int, Source]
    """By any number, which comes back with the outcome."""
    pictured: bool = False


@dataclass(frozen=True)
class Outcome:
    """A record to store, or else why there is none."""

    record: dict[str, Any] | None = None
    failure: str | None = None
    pictures: Pictures = field(default_factory=dict)


def run_job(job: Job) -> dict[int, Outcome]:
    outcomes = {}
    with one_blas_thread():
        try:
            reference = None if job.reference is None else _Reference(job.reference.read(), job)
        except InputError as error:
            return dict.fromkeys(job.candidates, Outcome(failure=str(error)))
        for key, source in job.candidates.items():
            try:
                candidate = source.read()
                if reference and job.recipe.match_exposure:
                    gain = median_luminance(reference.sky) / median_luminance(candidate)
                    candidate = Light(expose(candidate, float(np.log2(gain)))).sky
            except InputError as error:
                outcomes[key] = Outcome(failure=str(error))
            else:
                outcomes[key] = reference.judge(candidate) if reference else _alone(candidate, job)
    job.recipe.require_unchanged()
    return outcomes


def grid_rank(sky: Sky) -> tuple[int, str, int, int]:
    """Its number of texels above the horizon, by which grids sort, and then the grid."""
    return len(sky.scored_texels), sky.projection, *sky.grid.shape


class _Reference:
    """Rendered once for all methods; with matched resolution, once for each of their grids."""

    def __init__(self, sky: Sky, job: Job) -> None:
        self.sky, self.recipe, self.pictured = sky, job.recipe, job.pictured
        stage = [find_scene("stage")] if job.pictured else []
        self.scenes = tuple(dict.fromkeys([*job.recipe.scenes, *stage]))
        self.notes = [*sky.notes, *signs_of_trouble(sky)]
        self.lit: dict[object, Lit] = {}

    def judge(self, candidate: Sky) -> Outcome:
        truth, settings = self.sky, self.recipe.settings
        if self.recipe.match_resolution:
            truth, candidate = on_common_grid(truth, candidate)
        if truth.grid not in self.lit:
            self.lit[truth.grid] = light(truth, self.scenes, settings)
        sides = {
            "reference": self.lit[truth.grid],
            "candidate": light(candidate, self.scenes, settings),
        }
        scores = score(sides["reference"], sides["candidate"], self.recipe.weights)
        notes = [f"Reference: {note}." for note in self.notes]
        notes += [f"Candidate: {note}." for note in candidate.notes]
        record = {
            **scores.record(),
            "facts": facts_of(*sides.values()),
            "findings": [asdict(finding) for finding in diagnose(truth, candidate)],
            "notes": [*notes, *scores.notes],
        }
        return Outcome(record, pictures=_pictures(sides, self.recipe) if self.pictured else {})


def _alone(sky: Sky, job: Job) -> Outcome:
    recipe = job.recipe
    assert recipe.common_grid is not None
    coarse = resample(sky, *recipe.common_grid)
    values, reasons = characterise(
        coarse if recipe.match_resolution else sky, coarse, recipe.weights
    )
    try:
        facts: dict[str, Any] = (
            {"median_luminance": median_luminance(sky)} if recipe.match_exposure else {}
        )
    except InputError as error:
        return Outcome(failure=str(error))
    return Outcome(
        {
            "values": values,
            "reasons": reasons,
            "facts": facts | {"grid": grid_rank(sky)},
            "notes": list(sky.notes),
        }
    )


def _pictures(sides: dict[str, Lit], recipe: Recipe) -> Pictures:
    pictures = {"exposure": np.array(display_gain(sides["reference"].sky))}
    for side, lit in sides.items():
        pictures[f"{side}/sky"] = thumbnail(
            lit.sky, recipe.settings.resolution or DEFAULT_RESOLUTION
        )
        for render in lit.renders.values():
            pictures[f"{side}/scene/{render.scene}"] = render.image
            if render.shadow is not None:
                pictures[f"{side}/matte"] = render.matte.astype(np.float32)
                pictures[f"{side}/edge"] = render.shadow.edge
    return pictures
