"""Hold `relight` to stock Mitsuba on a run's own skies."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from iblrender.base.color import luminance
from iblrender.base.progress import track
from iblrender.engines import render_scene, stock_render
from iblrender.lighting import Light
from iblrender.rendered import image_error
from iblrender.runs.sources import Source
from iblrender.runs.workers import Workers
from iblrender.scene import Scene
from iblrender.scoring.plan import Plan
from iblrender.settings import Settings
from iblrender.sky.resample import resample

_SPP = 512  # about 0.4% of noise, which is measured and taken out
# Stock Mitsuba finds a sun behind glass only if it is wide: in so few rows, any is.
_BLURRED_ROWS, _SMOOTHED_ROWS = 8, 64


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
    sky = source.read()
    light = Light(sky, settings.whole_sphere)
    slow = replace(settings, spp=max(settings.spp, _SPP))
    checks = []
    for scene in scenes:
        used, stock = light, stock_render(light, scene, slow)
        if stock.untrusted:
            blurred = resample(resample(sky, "latlong", _BLURRED_ROWS), "latlong", _SMOOTHED_ROWS)
            used = Light(blurred, settings.whole_sphere)
            stock = stock_render(used, scene, slow)
        (relit,) = render_scene([used], scene, settings)
        assert stock.half_difference is not None
        ours, theirs, half = (
            image[stock.layout.scored]
            for image in (relit.image, stock.image, stock.half_difference)
        )
        # Against our own picture: against a noisy one, the error would not be noise plus the rest.
        error, noise = image_error(theirs, ours), image_error(ours + half, ours)
        means = [float(luminance(pixels).mean()) for pixels in (ours, theirs)]
        checks.append(
            {
                "file": str(source.path),
                "scene": scene.name,
                "blurred": used is not light,
                "image_error": error,
                "path_noise": noise,
                "beyond_noise": math.sqrt(max(error**2 - noise**2, 0)),
                "mean_ratio": means[0] / means[1] if means[1] else None,
            }
        )
    return checks
