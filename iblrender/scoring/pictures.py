"""What figures and the report show of a pair."""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.scoring.measuring import LitSky, StoredSky
from iblrender.scoring.plan import Plan
from iblrender.settings import DEFAULT_RESOLUTION
from iblrender.sky.display import display_gain, panorama, thumbnail

Pictures = dict[str, FloatArray]
"""By `reference/NAME` or `candidate/NAME`; NAME is sky, matte, edge or scene/SCENE.
Also `exposure`, the gain that shows them all. A reference of stored renders has no sky."""

SIDES = ("reference", "candidate")


def pictures_of(reference: LitSky | StoredSky, candidate: LitSky, plan: Plan) -> Pictures:
    pictures = {"exposure": np.array(exposure_of(reference, plan))}
    for side, lit in zip(SIDES, (reference, candidate), strict=True):
        if isinstance(lit, LitSky):
            pictures[f"{side}/sky"] = sky_picture(lit, plan)
        for name, render in lit.renders.items():
            pictures[f"{side}/scene/{name}"] = render.image
            if render.shadow is not None:
                pictures[f"{side}/matte"] = render.matte.astype(np.float32)
                pictures[f"{side}/edge"] = render.shadow.edge
    return pictures


def scene_names(pictures: Pictures) -> list[str]:
    """The stage first."""
    prefix = "reference/scene/"
    names = [name.removeprefix(prefix) for name in pictures if name.startswith(prefix)]
    return sorted(names, key=lambda name: name != "stage")


def sky_picture(lit: LitSky, plan: Plan, most_rows: int | None = None) -> FloatArray:
    """A fisheye; or a panorama, where the maps may be rooms."""
    rows = plan.settings.resolution or DEFAULT_RESOLUTION
    draw = thumbnail if plan.protocol.of_skies else panorama
    return draw(lit.light.sky, min(rows, most_rows or rows))


def exposure_of(reference: LitSky | StoredSky, plan: Plan) -> float:
    """The gain at which a pair is shown."""
    if plan.protocol.of_skies and isinstance(reference, LitSky):
        return display_gain(reference.light.sky)
    # All but the highlights stay below white.
    whites = [np.quantile(render.image, 0.98) for render in reference.renders.values()]
    return 0.9 / (float(max(whites, default=0)) or 1)
