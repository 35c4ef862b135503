"""Hold `relight` to `path` on a run's own skies."""

import math
from dataclasses import replace
from typing import Any

from iblrender.base.color import luminance
from iblrender.rendered import image_error
from iblrender.runs.recipe import Recipe
from iblrender.runs.sources import Source
from iblrender.scoring import light

_SPP = 512  # about 0.4% of noise, which is measured and taken out


def verify_sky(task: tuple[Recipe, Source]) -> list[dict[str, Any]]:
    recipe, source = task
    sky = source.read()
    renders = light(sky, recipe.scenes, recipe.settings).renders
    relit = [scene for scene, render in renders.items() if render.engine == "relight"]
    settings = replace(recipe.settings, engine="path", spp=max(recipe.settings.spp, _SPP))
    checks = []
    for scene, traced in light(sky, relit, settings).renders.items():
        error = image_error(renders[scene].image, traced.image)
        means = [float(luminance(render.image).mean()) for render in (renders[scene], traced)]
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
