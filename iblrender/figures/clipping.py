"""One sky clipped ever lower: the skies look alike, and the stage loses its light."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from iblrender.base.color import shown
from iblrender.engines import render
from iblrender.figures.sheet import GAP, Sheet
from iblrender.figures.style import FONT_SIZE, styled
from iblrender.settings import PRINT_RESOLUTION
from iblrender.sky import Sky
from iblrender.sky.degrade import clip
from iblrender.sky.display import display_gain, thumbnail


def clipping(
    sky: Sky,
    *,
    levels_ev: Sequence[float] | None = None,
    resolution: int | None = None,
    width: str = "page",
) -> Figure:
    """`levels_ev` are log2 of the luminances to clip at. By default they fall to display white."""
    gain, resolution = display_gain(sky), resolution or PRINT_RESOLUTION
    if levels_ev is None:
        levels_ev = _falling_levels(sky, gain, 4 if width == "page" else 2)
    skies = {"As captured": sky} | {f"Clipped at {ev:g} EV": clip(sky, 2.0**ev) for ev in levels_ev}
    with styled():
        sheet = Sheet(width)
        tile = min((sheet.width + GAP) / len(skies) - GAP, 130)
        size = min(FONT_SIZE, tile / 10.5)
        for number, (title, each) in enumerate(skies.items()):
            x = number * (tile + GAP)
            y = sheet.text(x, 0, tile, title, size=size) + GAP
            sheet.sky(x, y, tile, shown(thumbnail(each, resolution), gain))
            y += tile + GAP
            sheet.picture(
                x, y, tile, shown(render(each, "stage", resolution=resolution).image, gain)
            )
            y += tile + GAP
            y += sheet.text(
                x, y, tile, f"{each.illumination / sky.illumination:.0%} of the light", size=size
            )
        return sheet.finish(y + GAP)


def _falling_levels(sky: Sky, gain: float, count: int) -> list[int]:
    """Close together under the peak, since that is where a sun's light goes."""
    top = math.ceil(math.log2(sky.dome_luminance.max())) - 1
    bottom = min(math.ceil(math.log2(1 / gain)) + 1, top - count + 1)
    return sorted(
        {round(top - (top - bottom) * t**2) for t in np.linspace(0.25, 1, count)}, reverse=True
    )
