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


def pictures_of(reference: LitSky | StoredSky, candidate: LitSky, plan: Plan) -> Pictures:
    of_skies, size = plan.protocol.of_skies, plan.settings.resolution or DEFAULT_RESOLUTION
    if of_skies and isinstance(reference, LitSky):
        gain = display_gain(reference.light.sky)
    else:
        gain = _gain_of_renders(reference)
    pictures = {"exposure": np.array(gain)}
    for side, lit in ("reference", reference), ("candidate", candidate):
        if isinstance(lit, LitSky):
            pictures[f"{side}/sky"] = (thumbnail if of_skies else panorama)(lit.light.sky, size)
        for name, render in lit.renders.items():
            pictures[f"{side}/scene/{name}"] = render.image
            if render.shadow is not None:
                pictures[f"{side}/matte"] = render.matte.astype(np.float32)
                pictures[f"{side}/edge"] = render.shadow.edge
    return pictures


def _gain_of_renders(lit: LitSky | StoredSky) -> float:
    """The exposure at which all but the highlights are below white."""
    whites = [np.quantile(render.image, 0.98) for render in lit.renders.values()]
    return 0.9 / (float(max(whites, default=0)) or 1)
