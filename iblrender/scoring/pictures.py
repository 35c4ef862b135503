"""What figures and the report show of a pair."""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.scoring.measuring import LitSky
from iblrender.settings import DEFAULT_RESOLUTION
from iblrender.sky.display import display_gain, thumbnail

Pictures = dict[str, FloatArray]
"""By `reference/NAME` or `candidate/NAME`; NAME is sky, matte, edge or scene/SCENE.
Also `exposure`, the gain that shows them all."""


def pictures_of(reference: LitSky, candidate: LitSky, resolution: int | None) -> Pictures:
    pictures = {"exposure": np.array(display_gain(reference.light.sky))}
    for side, lit in ("reference", reference), ("candidate", candidate):
        pictures[f"{side}/sky"] = thumbnail(lit.light.sky, resolution or DEFAULT_RESOLUTION)
        for name, render in lit.renders.items():
            pictures[f"{side}/scene/{name}"] = render.image
            if render.shadow is not None:
                pictures[f"{side}/matte"] = render.matte.astype(np.float32)
                pictures[f"{side}/edge"] = render.shadow.edge
    return pictures
