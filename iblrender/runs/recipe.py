"""Everything, beside the files, that a run's numbers depend on."""

from dataclasses import asdict, dataclass
from typing import Any

from iblrender import __version__
from iblrender.base.errors import InputError
from iblrender.engines import ScenePlan, library_versions, plan_scenes
from iblrender.metrics import PROTOCOL_VERSION
from iblrender.metrics.networks import backbones
from iblrender.runs.sources import Reading
from iblrender.scene import Scene
from iblrender.settings import Settings


@dataclass(frozen=True)
class Recipe:
    scenes: tuple[Scene, ...]
    settings: Settings
    match_resolution: bool = False
    match_exposure: bool = False
    unpaired: bool = False
    weights: str | None = None
    """Of the perceptual metrics, if they are wanted."""
    common_grid: tuple[str, int, int] | None = None
    """Of an unpaired run: the coarsest among its skies."""
    digests: tuple[str, ...] = ()
    """Of the scenes' files, when the run began."""
    version: str = __version__

    def require_unchanged(self) -> None:
        """In the process that renders: results must not be stored under what they are not."""
        if self.version != __version__:
            raise InputError(
                f"A worker has iblrender {__version__}, not {self.version}. "
                "Install one version everywhere."
            )
        for scene, digest in zip(self.scenes, self.digests, strict=False):
            if plan_scenes([scene], self.settings)[1][0].digest != digest:
                raise InputError(f"{scene.path}: has changed since the run began. Compare again.")


def describe_recipe(recipe: Recipe, plans: list[ScenePlan]) -> dict[str, Any]:
    """As stored with a run. Results are reused only where this is the same."""
    engines = sorted({plan.engine for plan in plans}, reverse=True)
    return {
        "protocol_version": PROTOCOL_VERSION,
        "iblrender": __version__,
        "mitsuba": library_versions()["mitsuba"],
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
        parts += ["unpaired", "{}-{}x{}".format(*settings["common_grid"])]
    elif sides:
        parts += [settings["engine"], "+".join(map(str, sides))]
    parts += [f"match-{what}" for what in ("resolution", "exposure") if settings[f"match_{what}"]]
    for name, how in readings.items():
        if changes := how.changes():
            parts.append(name + changes)
    return "/".join(parts)
