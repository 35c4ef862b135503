"""Methods by scenes, with the reference first, error maps and scores."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from iblrender.base.color import shown
from iblrender.figures.labels import method_labels
from iblrender.figures.renders import caption, error_bar, error_map, error_scale
from iblrender.figures.sheet import GAP, Sheet
from iblrender.figures.style import FONT_SIZE, styled
from iblrender.runs.pictures import Pictured, pictured_scenes, pictures_of_sky, typical_skies
from iblrender.runs.run import Run, as_run
from iblrender.scoring.pictures import Pictures
from iblrender.tables.cells import run_notes
from iblrender.tables.choice import Choice, chosen

_MOST_STACKED = 2  # with more pairs, error maps go beside their pictures to save height
_LARGEST_TILE = 120


@dataclass(frozen=True)
class _Column:
    name: str
    x: float
    width: float
    has_map: bool


@dataclass(frozen=True)
class _Layout:
    columns: list[_Column]
    """The sky's, then each scene's."""
    tile: float
    stacked: bool
    """Whether error maps lie under their pictures."""
    font_size: float


def grid(
    run: Run | str | os.PathLike[str],
    *,
    sky: Choice = None,
    methods: Choice = None,
    scenes: Choice = None,
    error_maps: bool = True,
    resolution: int | None = None,
    width: str = "page",
) -> Figure:
    """One sky of a run, by default that of median error; or several, one under another.

    A choice is a list of names, or a dict that renames them. Pictures are of print size.
    """
    run = as_run(run)
    labels, known = method_labels(run, methods), pictured_scenes(run)
    titles = chosen(scenes, known, "scene", known)
    every_sky = dict.fromkeys(row.sky for row in run.rows)
    skies = chosen(sky, every_sky, "sky", () if sky else typical_skies(run, labels, 1))
    blocks = {
        name: pictures_of_sky(run, name, resolution, methods=labels, scenes=titles)
        for name in skies
    }
    pairs = [pictures for block in blocks.values() for _, pictures in block]
    scale = error_scale(error_map(pictures, scene) for pictures in pairs for scene in titles)

    with styled():
        sheet = Sheet(width, subject=skies)
        layout = _layout(list(titles), sheet.width, error_maps, len(pairs))
        sheet.width = layout.columns[-1].x + layout.columns[-1].width  # if there are few scenes
        for column in layout.columns:
            title = titles.get(column.name) or column.name
            y = sheet.text(column.x, 0, column.width, title, size=layout.font_size)
        for name, block in blocks.items():
            title = ": ".join(filter(None, ["Reference", skies[name]]))
            y += sheet.text(0, y, sheet.width, title, align="left", bold=True)
            _picture_row(sheet, y, layout, block[0][1], "reference")
            y += layout.tile + 2 * GAP
            y = _candidates(sheet, y, layout, run, labels, block, scale)
        if error_maps:
            y += error_bar(sheet, y, scale)
        return sheet.finish(y + GAP, run_notes(run.overview, labels))


def _layout(scenes: list[str], width: float, error_maps: bool, pairs: int) -> _Layout:
    stacked = error_maps and pairs <= _MOST_STACKED
    # Beside the scored scenes, the stage's map is not worth its width.
    mapped = [False, *(error_maps and (stacked or s != "stage" or len(scenes) < 3) for s in scenes)]
    spans = [2 if has_map and not stacked else 1 for has_map in mapped]
    tile = min((width - GAP * len(scenes)) / sum(spans), _LARGEST_TILE)
    starts = np.cumsum([0, *(span * tile + GAP for span in spans)])
    parts = zip(["sky", *scenes], starts, spans, mapped, strict=False)
    columns = [_Column(name, x, span * tile, has_map) for name, x, span, has_map in parts]
    return _Layout(columns, tile, stacked, FONT_SIZE if tile > 40 else FONT_SIZE - 2)


def _candidates(
    sheet: Sheet,
    y: float,
    layout: _Layout,
    run: Run,
    labels: Mapping[str, str],
    block: list[Pictured],
    scale: dict[str, Any],
) -> float:
    """A row for each method. Returns where they end."""
    tile, by_method = layout.tile, {row.method: (row, pictures) for row, pictures in block}
    for method, label in labels.items():
        y += sheet.text(0, y, sheet.width, label, align="left", bold=True)
        if method not in by_method:
            y += sheet.text(0, y, sheet.width, "Not scored on this sky.", align="left") + 2 * GAP
            continue
        row, pictures = by_method[method]
        _picture_row(sheet, y, layout, pictures, "candidate")
        y += layout.stacked * (tile + GAP)
        below = 0.0
        for column in layout.columns:
            if column.has_map:
                x = column.x + column.width - tile
                sheet.picture(x, y, tile, error_map(pictures, column.name), **scale)
            text, size = caption(run, row, column.name), layout.font_size - 1.5
            # The sky has no map, so its number stays under it.
            top = y + tile + 1 - (layout.stacked and not column.has_map) * (tile + GAP)
            below = max(below, sheet.text(column.x, top, column.width, text, size=size, lines=2))
        y += tile + below + 2 * GAP
    return y


def _picture_row(sheet: Sheet, y: float, layout: _Layout, pictures: Pictures, side: str) -> None:
    gain = float(pictures["exposure"])
    if (sky := pictures.get(f"{side}/sky")) is not None:
        sheet.sky(0, y, layout.tile, shown(sky, gain))
    for column in layout.columns[1:]:
        sheet.picture(
            column.x, y, layout.tile, shown(pictures[f"{side}/scene/{column.name}"], gain)
        )
