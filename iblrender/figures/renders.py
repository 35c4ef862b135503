"""What the figures that show renders share: error maps, and the number under a picture."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.figures.sheet import Sheet
from iblrender.figures.style import DIVERGING
from iblrender.metrics.metric import group_of
from iblrender.metrics.pixels import log_ratio
from iblrender.metrics.text import value_text
from iblrender.runs.run import Run
from iblrender.scoring.pictures import SIDES, Pictures
from iblrender.scoring.scores import Row

_RANGES_EV = (0.1, 0.25, 0.5, 1, 2, 4)


def error_map(pictures: Pictures, scene: str) -> FloatArray:
    """The candidate's luminance over the reference's in EV, (height, width)."""
    a, b = (luminance(pictures[f"{side}/scene/{scene}"]) for side in SIDES)
    return log_ratio(a, b) if a.any() else np.zeros_like(a)


def error_scale(maps: Iterable[FloatArray]) -> dict[str, Any]:
    """One round range that holds nearly all of each map, as keywords of `imshow`."""
    largest = max((np.quantile(np.abs(each), 0.99) for each in maps), default=0)
    limit = next((ev for ev in _RANGES_EV if ev >= largest), _RANGES_EV[-1])
    return {"cmap": DIVERGING, "vmin": -limit, "vmax": limit}


def error_bar(sheet: Sheet, y: float, scale: dict[str, Any]) -> float:
    """Returns the height taken."""
    width, limit = min(sheet.width, 220), scale["vmax"]
    ticks = (f"−{limit} darker", "0", f"+{limit} brighter")
    label = "Error of the candidate's luminance (EV)"
    return sheet.colour_bar((sheet.width - width) / 2, y, width, DIVERGING, ticks, label)


def caption(run: Run, row: Row, group: str) -> str:
    """The score that stands for a scene, or for the sky. Empty if it has none."""
    for name, metric in run.overview.metrics.items():
        if metric.caption and group_of(name) == group:
            return metric.caption.format(value_text(row.value(name), metric))
    return ""
