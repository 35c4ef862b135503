"""Pick the engine for a scene, keep it loaded, and gather its picture and readings."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from iblrender.base.arrays import FloatArray
from iblrender.base.blas import one_blas_thread
from iblrender.base.errors import InputError
from iblrender.engines.halves import sampler_for
from iblrender.engines.layout import LayoutTracer
from iblrender.engines.loading import Description, describe, load
from iblrender.engines.materials import specular_shapes
from iblrender.engines.path.engine import PathEngine
from iblrender.engines.relight.engine import RelightEngine
from iblrender.engines.relight.field.engine import FieldEngine
from iblrender.engines.relight.field.traced import traced_field
from iblrender.engines.relight.limits import find_obstacle, needs_surfels
from iblrender.engines.relight.self_check import SelfCheck, check_scene, checked_view
from iblrender.engines.relight.tracing.traced import traced_scene
from iblrender.engines.spheres import rendering as spheres
from iblrender.engines.stock import StockTracer
from iblrender.engines.variants import choose_variant, llvm_remedy, using
from iblrender.lighting import Light
from iblrender.rendered import Render
from iblrender.scene import Scene, find_scene, with_material
from iblrender.settings import ANALYTIC, DEFAULT_RESOLUTION, DEFAULT_SPP, Settings
from iblrender.sky import Sky

# A run with more scenes than these loads some again for each batch, but traces none again.
_RELIT_SCENES = 32  # about 50 MB each
_PATH_SCENES = 8  # each is quick to load


def render(
    sky: Sky,
    scene: str | os.PathLike[str],
    *,
    engine: str | None = None,
    resolution: int | None = None,
    seed: int = 0,
    variant: str = "auto",
    spp: int = DEFAULT_SPP,
    whole_sphere: bool = False,
    material: str | None = None,
) -> Render:
    """Light a built-in scene, a Mitsuba XML file, or an .obj or .ply mesh with a sky.

    `engine` is "relight" or "path"; the default is `relight` wherever it can serve. `variant` is
    "auto", "cuda", "llvm" or "scalar". `spp` is the path engine's samples per pixel. With
    `whole_sphere`, light comes from below the horizon too. A mesh's `material` is "matte" (the
    default), "glossy", "metal" or "glass".
    """
    if material is not None:
        (scene,) = with_material([scene], material)
    settings = Settings(engine, variant, resolution, seed, spp, whole_sphere)
    return render_scene([Light(sky, whole_sphere)], find_scene(scene), settings)[0]


def render_scene(lights: Sequence[Light], scene: Scene, settings: Settings) -> list[Render]:
    """One render for each light. None depends on which others are in the batch."""
    if any(light.whole_sphere != settings.whole_sphere for light in lights):
        raise ValueError("the lights and the settings differ in whole_sphere")
    if scene.analytic:
        spheres.require_fitting(scene, settings)
        return [spheres.render_analytic(light, scene.name) for light in lights]
    variant = choose_variant(settings.variant)
    with using(variant), one_blas_thread():
        description = _described(scene, settings)
        engine, notes, _ = _choose_engine(description, variant, settings.engine)
        layout = _layout_tracer(description, variant)

        def rendered(light: Light, image: FloatArray) -> Render:
            facts = scene.name, engine, variant, light.sky.irradiance_rgb, layout, scene.probe
            return Render(image, *facts, readings=light if scene.probe else None, notes=notes)

        if engine == "relight":
            images = _relight_engine(description, variant).render(lights, settings.seed)
            return list(map(rendered, lights, images))
        path = _path_engine(description, variant, sampler_for(description, settings.spp))
        renders = []
        for light in lights:
            traced = path.render(light, settings.spp, settings.seed)
            picture = replace(
                rendered(light, traced.image),
                half_difference=traced.half_difference,
                untrusted=traced.untrusted,
            )
            redraws = light.redrawn if scene.probe else ()
            redrawn = tuple(replace(picture, readings=probes) for probes in redraws)
            renders.append(replace(picture, redrawn=redrawn))
        return renders


def stock_render(light: Light, scene: Scene, settings: Settings) -> Render:
    """A render by Mitsuba's own path tracer at `settings.spp`, as a reference for both engines.

    It is `untrusted` where that cannot converge. Sky in the frame shows a line on the horizon.
    """
    variant = choose_variant(settings.variant)
    with using(variant):
        description = _described(scene, settings)
        stock = _stock_tracer(description, variant, sampler_for(description, settings.spp))
        traced = stock.render(light, settings.spp, settings.seed)
    facts = scene.name, "stock", variant, light.sky.irradiance_rgb
    return Render(
        traced.image,
        *facts,
        _layout_tracer(description, variant),
        half_difference=traced.half_difference,
        untrusted=traced.untrusted,
    )


@dataclass(frozen=True)
class ScenePlan:
    """How a scene would be rendered."""

    name: str
    digest: str
    width: int
    height: int
    engine: str
    unscorable: str | None = None
    """Why this variant's pictures of the scene cannot be scored, if so."""
    self_check_error: float | None = None
    """What `relight` measured against stock Mitsuba on a user's scene, whether or not it passed."""


def plan_scenes(scenes: Sequence[Scene], settings: Settings) -> tuple[str, list[ScenePlan]]:
    """The variant, and how each scene would be rendered. It traces and checks a user's scene."""
    variant, plans = _variant_for(scenes, settings), []
    with using(variant):
        for scene in scenes:
            if scene.analytic:
                spheres.require_fitting(scene, settings)
                height, width = spheres.picture_shape(scene.name)
                plans.append(ScenePlan(scene.name, spheres.digest(), width, height, ANALYTIC))
                continue
            found = _described(scene, settings)
            engine, _, error = _choose_engine(found, variant, settings.engine)
            facts = found.digest, found.width, found.height, engine
            plans.append(ScenePlan(scene.name, *facts, _why_unscorable(found, variant), error))
    return variant, plans


def scene_digest(scene: Scene) -> str:
    """A hash of every file that a scene reads. It needs no more than the scalar variant."""
    with using("scalar"):
        return describe(scene, DEFAULT_RESOLUTION).digest


def warm_scenes(scenes: Sequence[Scene], settings: Settings) -> None:
    """Put in the disk cache whatever scoring these scenes needs traced."""
    variant = _variant_for(scenes, settings)
    with using(variant):
        for scene in scenes:
            if scene.analytic:
                spheres.warm(scene.name)
                continue
            description = _described(scene, settings)
            _ = _layout_tracer(description, variant).layout
            if _choose_engine(description, variant, settings.engine)[0] == "relight":
                (traced_field if needs_surfels(description, variant) else traced_scene)(description)


def _variant_for(scenes: Sequence[Scene], settings: Settings) -> str:
    needs_mitsuba = not all(scene.analytic for scene in scenes)
    return choose_variant(settings.variant) if needs_mitsuba else spheres.VARIANT


def _described(scene: Scene, settings: Settings) -> Description:
    return replace(describe(scene, settings.resolution), whole_sphere=settings.whole_sphere)


def _choose_engine(
    description: Description, variant: str, requested: str | None
) -> tuple[str, tuple[str, ...], float | None]:
    """The engine, what to tell the user about the choice, and the error of the self-check."""
    if requested == "path":
        return "path", (), None
    obstacle, error = find_obstacle(description, variant), None
    if obstacle is None and not description.scene.built_in:
        check = _self_check(description, variant)
        obstacle, error = check.failure, check.error
    if obstacle is None:
        return "relight", (), error
    scene = description.scene
    if requested == "relight":
        label = scene.name if scene.built_in else scene.path
        raise InputError(f"{label}: relight cannot serve, as {obstacle}. Use --engine path.")
    return "path", (f"The path engine was used, as {obstacle}.",), error


@lru_cache(maxsize=_RELIT_SCENES)
def _relight_engine(description: Description, variant: str) -> RelightEngine | FieldEngine:
    return (FieldEngine if needs_surfels(description, variant) else RelightEngine)(description)


@lru_cache(maxsize=_RELIT_SCENES)
def _self_check(description: Description, variant: str) -> SelfCheck:
    engine = partial(_relight_engine, description, variant)
    return check_scene(description, engine, _layout_tracer(checked_view(description), variant))


@lru_cache(maxsize=_PATH_SCENES)
def _path_engine(description: Description, variant: str, sampler: str) -> PathEngine:
    return PathEngine(description, sampler)


@lru_cache(maxsize=_PATH_SCENES)
def _stock_tracer(description: Description, variant: str, sampler: str) -> StockTracer:
    return StockTracer(description, sampler)


_layout_tracer = lru_cache(maxsize=_RELIT_SCENES)(LayoutTracer)


@lru_cache(maxsize=_RELIT_SCENES)
def _why_unscorable(description: Description, variant: str) -> str | None:
    if variant == "scalar" and specular_shapes(load(description)):
        return f"the scalar variant cannot converge on a sharp sun through glass; {llvm_remedy()}"
    return None
