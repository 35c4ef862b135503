"""Pick the engine for a scene, keep it loaded, and gather its picture and readings."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from iblrender.base.blas import one_blas_thread
from iblrender.base.errors import InputError
from iblrender.engines.layout import find_layout
from iblrender.engines.loading import Description, describe
from iblrender.engines.path.engine import PathEngine
from iblrender.engines.relight.engine import RelightEngine
from iblrender.engines.relight.limits import find_obstacle
from iblrender.engines.relight.tracing.traced import traced_scene
from iblrender.engines.variants import choose_variant, using
from iblrender.lighting.light import light_of
from iblrender.lighting.probes import main_shadow, through_glass
from iblrender.rendered import Later, Render
from iblrender.scene import SCORED_SCENES, SceneFile, find_scene
from iblrender.settings import DEFAULT_SPP, Settings
from iblrender.sky import Sky

_PROBED_SCENES = ("shadow", "glass")
_REDRAWS = 6  # of the probes, for a standard error good to a third of itself
_LOADED_SCENES = 8  # the five built-in ones and a few of the user's


def render(
    sky: Sky,
    scene: str | os.PathLike[str],
    *,
    engine: str | None = None,
    resolution: int | None = None,
    seed: int = 0,
    variant: str = "auto",
    spp: int = DEFAULT_SPP,
) -> Render:
    """Light a built-in scene, or a Mitsuba XML file, with a sky.

    `engine` is "relight" or "path"; the default is `relight` wherever it can serve. `variant` is
    "auto", "cuda", "llvm" or "scalar". `spp` is the path engine's samples per pixel.
    """
    return render_scene(sky, find_scene(scene), Settings(engine, variant, resolution, seed, spp))


def render_scene(sky: Sky, scene: SceneFile, settings: Settings) -> Render:
    if not isinstance(sky, Sky):
        raise InputError(f"{type(sky).__name__}: not a Sky. Use read_sky(path) or Sky(array).")
    variant = choose_variant(settings.variant)
    with using(variant), one_blas_thread():
        light = light_of(sky)
        description = describe(scene, settings.resolution)
        engine, notes = _choose_engine(description, variant, settings.engine)
        scored = scene.built_in and scene.name in SCORED_SCENES
        layout = find_layout(description, variant) if scored else None
        facts = (scene.name, engine, variant, sky.irradiance_rgb, layout)
        if engine == "relight":
            picture = Render(
                _relight_engine(description, variant).render(light, settings.seed), *facts
            )
        else:
            traced = _path_engine(description, variant).render(light, settings.spp, settings.seed)
            picture = Render(
                traced.image,
                *facts,
                half_difference=traced.half_difference,
                untrusted=traced.untrusted,
                notes=notes,
            )
    if not (scene.built_in and scene.name in _PROBED_SCENES):
        return picture
    redraws = range(1, _REDRAWS + 1) if engine == "path" else ()
    redrawn = tuple(_with_probes(picture, sky, draw) for draw in redraws)
    return replace(_with_probes(picture, sky, 0), redrawn=redrawn)


@dataclass(frozen=True)
class ScenePlan:
    name: str
    digest: str
    width: int
    height: int
    engine: str


def plan_scenes(scenes: Iterable[SceneFile], settings: Settings) -> tuple[str, list[ScenePlan]]:
    """The variant, and how each scene would be rendered, without rendering."""
    variant, plans = choose_variant(settings.variant), []
    with using(variant):
        for scene in scenes:
            found = describe(scene, settings.resolution)
            engine, _ = _choose_engine(found, variant, settings.engine)
            plans.append(ScenePlan(scene.name, found.digest, found.width, found.height, engine))
    return variant, plans


def warm_scenes(scenes: Iterable[SceneFile], settings: Settings) -> None:
    """Put in the disk cache whatever these scenes need traced."""
    variant = choose_variant(settings.variant)
    with using(variant):
        for scene in scenes:
            description = describe(scene, settings.resolution)
            if _choose_engine(description, variant, settings.engine)[0] == "relight":
                traced_scene(description)


def _choose_engine(
    description: Description, variant: str, requested: str | None
) -> tuple[str, tuple[str, ...]]:
    """The engine, and what to tell the user about the choice."""
    if requested == "path":
        return "path", ()
    obstacle = find_obstacle(description, variant)
    if obstacle is None:
        return "relight", ()
    scene = description.scene
    if requested == "relight":
        label = scene.name if scene.built_in else scene.path
        raise InputError(f"{label}: relight cannot serve, as {obstacle}. Use --engine path.")
    return "path", (f"The path engine was used, as {obstacle}.",)


@lru_cache(maxsize=_LOADED_SCENES)
def _relight_engine(description: Description, variant: str) -> RelightEngine:
    return RelightEngine(description)


@lru_cache(maxsize=_LOADED_SCENES)
def _path_engine(description: Description, variant: str) -> PathEngine:
    return PathEngine(description)


def _with_probes(picture: Render, sky: Sky, draw: int) -> Render:
    if picture.scene == "shadow":
        return replace(picture, probes=Later(partial(main_shadow, sky, draw)))
    return replace(picture, probes=Later(partial(through_glass, sky, draw)))
