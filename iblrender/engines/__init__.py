"""Light a scene with a sky. This package is the only importer of Mitsuba and Dr.Jit."""

from iblrender.engines.cache import cache_folder
from iblrender.engines.health import try_variant
from iblrender.engines.relight.linear_map import traced_map
from iblrender.engines.rendering import (
    ScenePlan,
    plan_scenes,
    render,
    render_scene,
    scene_digest,
    stock_render,
    warm_scenes,
)
from iblrender.engines.spheres.rendering import read_render
from iblrender.engines.variants import library_versions, share_machine

__all__ = [
    "ScenePlan",
    "cache_folder",
    "library_versions",
    "plan_scenes",
    "read_render",
    "render",
    "render_scene",
    "scene_digest",
    "share_machine",
    "stock_render",
    "traced_map",
    "try_variant",
    "warm_scenes",
]
