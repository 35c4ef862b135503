"""Methods by scenes, with the reference first, error maps and scores."""

import os
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance, shown
from iblrender.figures.sheet import GAP, Sheet
from iblrender.figures.style import DIVERGING, FONT_SIZE, styled
from iblrender.metrics.metric import group_of
from iblrender.metrics.pixels import log_ratio
from iblrender.metrics.text import value_text
from iblrender.runs.pictures import pictures_of_sky
from iblrender.runs.run import Run, as_run
from iblrender.scoring.pictures import Pictures, scene_names
from iblrender.scoring.scores import Row

_RANGES_EV = (0.1, 0.25, 0.5, 1, 2, 4)
_MOST_STACKED = 2  # with more methods, error maps go beside their pictures to save height
_LARGEST_TILE = 120


@dataclass(frozen=True)
class _Column:
    name: str
    x: float
    width: float
    has_map: bool


def grid(
    run: Run | str | os.PathLike[str],
    *,
    sky: str | None = None,
    resolution: int | None = None,
    width: str = "page",
) -> Figure:
    """One sky of a run, by default that of median error. A `resolution` renders it again."""
    run = as_run(run)
    cases = pictures_of_sky(run, sky, resolution)
    scenes = scene_names(cases[0][1])
    errors = [{scene: _error_map(pictures, scene) for scene in scenes} for _, pictures in cases]
    largest = max(np.quantile(np.abs(e), 0.99) for maps in errors for e in maps.values())
    limit = next((ev for ev in _RANGES_EV if ev >= largest), _RANGES_EV[-1])
    stacked = len(cases) <= _MOST_STACKED

    with styled():
        sheet = Sheet(width)
        size = FONT_SIZE if width == "page" else FONT_SIZE - 2
        columns, tile = _columns(["sky", *scenes], sheet.width, stacked)
        sheet.width = columns[-1].x + columns[-1].width  # narrower, if there are few scenes
        for column in columns:
            y = sheet.text(column.x, 0, column.width, column.name, size=size)
        y += sheet.text(0, y, sheet.width, f"Reference: {cases[0][0].sky}", align="left", bold=True)
        _picture_row(sheet, y, columns, tile, cases[0][1], "reference")
        y += tile + 2 * GAP

        for (row, pictures), maps in zip(cases, errors, strict=True):
            y += sheet.text(0, y, sheet.width, row.method, align="left", bold=True)
            _picture_row(sheet, y, columns, tile, pictures, "candidate")
            y += stacked * (tile + GAP)
            below = 0.0
            for column in columns:
                if column.has_map:
                    x = column.x + column.width - tile
                    sheet.picture(
                        x, y, tile, maps[column.name], cmap=DIVERGING, vmin=-limit, vmax=limit
                    )
                caption = _caption(run, row, column.name)
                height = sheet.text(
                    column.x, y + tile + 1, column.width, caption, size=size - 1.5, lines=2
                )
                below = max(height, below)
            y += tile + below + 2 * GAP

        bar = min(sheet.width, 220)
        ticks = (f"−{limit} darker", "0", f"+{limit} brighter")
        label = "Error of the candidate's luminance (EV)"
        y += sheet.colour_bar((sheet.width - bar) / 2, y, bar, DIVERGING, ticks, label)
        return sheet.finish(y + GAP)


def _columns(names: list[str], width: float, stacked: bool) -> tuple[list[_Column], float]:
    mapped = [name != "sky" and (stacked or name != "stage") for name in names]
    spans = [2 if has_map and not stacked else 1 for has_map in mapped]
    tile = min((width - GAP * (len(names) - 1)) / sum(spans), _LARGEST_TILE)
    starts = np.cumsum([0, *(span * tile + GAP for span in spans)])
    parts = zip(names, starts, spans, mapped, strict=False)
    return [_Column(name, x, span * tile, has_map) for name, x, span, has_map in parts], tile


def _picture_row(
    sheet: Sheet, y: float, columns: list[_Column], tile: float, pictures: Pictures, side: str
) -> None:
    gain = float(pictures["exposure"])
    if (sky := pictures.get(f"{side}/sky")) is not None:
        is_fisheye = sky.shape[0] == sky.shape[1]
        (sheet.fisheye if is_fisheye else sheet.picture)(0, y, tile, shown(sky, gain))
    for column in columns[1:]:
        sheet.picture(column.x, y, tile, shown(pictures[f"{side}/scene/{column.name}"], gain))


def _error_map(pictures: Pictures, scene: str) -> FloatArray:
    a, b = (luminance(pictures[f"{side}/scene/{scene}"]) for side in ("reference", "candidate"))
    return log_ratio(a, b) if a.any() else np.zeros_like(a)


def _caption(run: Run, row: Row, column: str) -> str:
    for name, metric in run.overview.metrics.items():
        if metric.caption and group_of(name) == column:
            return metric.caption.format(value_text(row.value(name), metric))
    return ""
