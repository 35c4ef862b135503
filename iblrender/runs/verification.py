"""Hold `relight` to `path` on a run's own skies."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from iblrender.base.color import luminance
from iblrender.base.progress import track
from iblrender.engines import render_scene
from iblrender.lighting import Light
from iblrender.rendered import image_error
from iblrender.runs.sources import Source
from iblrender.runs.workers import Workers
from iblrender.scene import Scene
from iblrender.scoring.plan import Plan
from iblrender.settings import Settings

_SPP = 512  # about 0.4% of noise, which is measured and taken out


def verify_run(
    plan: Plan, sources: Iterable[Source], count: int, workers: Workers
) -> dict[str, Any]:
    """On `count` of the skies, chosen by the run's seed."""
    skies = list(dict.fromkeys(sources))
    chosen = np.random.default_rng(plan.settings.seed).permutation(len(skies))[:count].tolist()
    plans = zip(plan.scenes, plan.scene_plans, strict=True)
    relit = [scene for scene, how in plans if how.engine == "relight"]
    checks = [
        check
        for number in track(chosen, "Verifying")
        for check in workers.call(_verify_sky, skies[number], relit, plan.settings)
    ]
    largest = max(checks, key=lambda check: check["beyond_noise"], default=None)
    return {"skies": len(chosen), "largest": largest, "checks": checks}


def _verify_sky(source: Source, scenes: list[Scene], settings: Settings) -> list[dict[str, Any]]:
    lights = [Light(source.read(), settings.whole_sphere)]
    slow = replace(settings, engine="path", spp=max(settings.spp, _SPP))
    checks = []
    for scene in scenes:
        (relit,), (traced,) = (render_scene(lights, scene, how) for how in (settings, slow))
        error = image_error(relit.image, traced.image)
        means = [float(luminance(render.image).mean()) for render in (relit, traced)]
        checks.append(
            {
                "file": str(source.path),
                "scene": scene.name,
                "image_error": error,
                "path_noise": traced.noise,
                "beyond_noise": math.sqrt(max(error**2 - traced.noise**2, 0)),
                "mean_ratio": means[0] / means[1] if means[1] else None,
            }
        )
    return checks
