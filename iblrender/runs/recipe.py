"""Everything, beside the files, that a run's numbers depend on."""

from dataclasses import asdict, dataclass
from typing import Any

from iblrender import __version__
from iblrender.catalogue import SceneFile
from iblrender.engines import ScenePlan
from iblrender.metrics import PROTOCOL_VERSION
from iblrender.metrics.networks import backbones
from iblrender.runs.sources import Reading
from iblrender.settings import Settings


@dataclass(frozen=True)
class Recipe:
    scenes: tuple[SceneFile, ...]
    settings: Settings
    match_resolution: bool = False
    match_exposure: bool = False
    unpaired: bool = False
    weights: str | None = None
    """Of the perceptual metrics, if they are wanted."""
    common_grid: tuple[str, int, int] | None = None
    """Of an unpaired run: the coarsest among its sets."""


def describe_recipe(recipe: Recipe, plans: list[ScenePlan]) -> dict[str, Any]:
    """As stored with a run. Results are reused only where this is the same."""
    engines = sorted({plan.engine for plan in plans}, reverse=True)
    return {
        "protocol_version": PROTOCOL_VERSION,
        "iblrender": __version__,
        "scenes": [asdict(plan) for plan in plans],
        "engine": "+".join(engines),
        "variant": recipe.settings.variant,
        "resolution": recipe.settings.resolution,
        "seed": recipe.settings.seed,
        "spp": recipe.settings.spp if "path" in engines else None,
        "match_resolution": recipe.match_resolution,
        "match_exposure": recipe.match_exposure,
        "unpaired": recipe.unpaired,
        "common_grid": recipe.common_grid,
        "backbones": backbones(recipe.weights) if recipe.weights else None,
    }


def protocol_string(settings: dict[str, Any], readings: dict[str, Reading]) -> str:
    """What to quote in a paper, such as `iblrender-1/relight/128`."""
    sides = sorted({max(scene["width"], scene["height"]) for scene in settings["scenes"]})
    parts = [f"iblrender-{settings['protocol_version']}"]
    if settings["unpaired"]:
        parts.append("unpaired")
    elif sides:
        parts += [settings["engine"], "+".join(map(str, sides))]
    parts += [f"match-{what}" for what in ("resolution", "exposure") if settings[f"match_{what}"]]
    parts += [f"{name}{how.exposure_ev:+g}EV" for name, how in readings.items() if how.exposure_ev]
    return "/".join(parts)
