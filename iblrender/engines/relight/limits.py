"""Which scenes the relight engine can serve."""

from functools import lru_cache

from iblrender.engines.bins import choose_bin_sizes
from iblrender.engines.caustics import LightTracer
from iblrender.engines.loading import Description, load
from iblrender.engines.rays import specular_shapes
from iblrender.lighting.cell_grid import lowest_v

MOST_PIXELS = 192 * 192  # tracing holds 14 kB a pixel, and the whole must stay under 2 GB
_DIFFUSE = {"diffuse", "twosided"}
_SPECULAR = {"dielectric", "conductor"}
_SHALLOWEST_SPECULAR_DEPTH = 8  # specular events are not counted, which shows in shorter paths
MOST_APERTURE_BINS = 2**19  # about four pictures' worth; more would need seconds of light rays


@lru_cache(maxsize=32)
def find_obstacle(description: Description, variant: str) -> str | None:
    """Why `relight` cannot render a scene, or None."""
    name = description.scene.name
    if variant == "scalar":
        return "the scalar variant cannot trace for relighting"
    if description.pixels * lowest_v(description.whole_sphere) > MOST_PIXELS:
        return f"{description.width}×{description.height} pixels need too much memory to relight"
    if others := description.materials - _DIFFUSE - _SPECULAR:
        return f"{name} holds {', '.join(sorted(others))}, neither diffuse nor smooth specular"
    has_specular = bool(description.materials & _SPECULAR)
    if 0 <= description.max_depth < (_SHALLOWEST_SPECULAR_DEPTH if has_specular else 2):
        return f"{name} cuts its paths at a max_depth of {description.max_depth}"
    if has_specular and not description.scene.built_in:
        scene = load(description)
        if (
            specular_shapes(scene)
            and LightTracer(scene, choose_bin_sizes(scene)).aperture_bins > MOST_APERTURE_BINS
        ):
            return f"the mirrors and glass of {name} are far larger than its picture"
    return None
