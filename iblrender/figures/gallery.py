"""Skies by methods in one scene, each picture with its sky inset."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance, shown
from iblrender.base.errors import InputError
from iblrender.figures.labels import method_labels
from iblrender.figures.renders import caption, error_bar, error_map, error_scale
from iblrender.figures.sheet import GAP, LINE, Sheet
from iblrender.figures.style import FONT_SIZE, styled
from iblrender.runs.pictures import Pictured, pictured_scenes, pictures_of_sky, typical_skies
from iblrender.runs.run import Run, as_run
from iblrender.scoring.pictures import Pictures
from iblrender.tables.cells import run_notes
from iblrender.tables.choice import Choice, chosen

_DEFAULT_SKIES = 4
_SMALLEST_TILE, _LARGEST_TILE = 34, 120
_INSET = 0.3  # of a picture's height


@dataclass(frozen=True)
class _Layout:
    scene: str
    left: float
    """The room for the skies' titles."""
    width: float
    height: float
    """The size of one picture, in points."""
    corner: tuple[bool, bool]
    """Whether insets go at the bottom, and whether at the right."""
    scale: dict[str, Any] | None
    """The colour scale of the error maps, if they are shown."""

    def x(self, column: int) -> float:
        return self.left + column * (self.width + GAP)

    @property
    def font_size(self) -> float:
        return min(FONT_SIZE, max(self.width / 8, 5))


def gallery(
    run: Run | str | os.PathLike[str],
    *,
    skies: Choice = None,
    methods: Choice = None,
    scene: str | None = None,
    error_maps: bool = False,
    resolution: int | None = None,
    width: str = "page",
) -> Figure:
    """A row for each sky, at its reference's exposure, and a column for each method.

    A choice is a list of names, or a dict that renames them; a sky is titled only if renamed.
    By default four skies span the run's errors, in the stage.
    """
    run = as_run(run)
    labels, known = method_labels(run, methods), pictured_scenes(run)
    scene, *others = chosen(scene, known, "scene", known[:1])
    if others:
        raise InputError(f"{others[0]}: a gallery shows one scene. For several, draw a grid.")
    default = () if skies else typical_skies(run, labels, _DEFAULT_SKIES)
    titles = chosen(skies, dict.fromkeys(row.sky for row in run.rows), "sky", default)
    rows = {
        sky: pictures_of_sky(run, sky, resolution, methods=labels, scenes=[scene]) for sky in titles
    }
    pairs = [pictures for row in rows.values() for _, pictures in row]
    scale = error_scale(error_map(pictures, scene) for pictures in pairs) if error_maps else None

    with styled():
        sheet = Sheet(width, subject=titles)
        left = (LINE + GAP) * any(titles.values())
        # Methods that do not fit go on in a band below, which begins with the reference again.
        bands = math.ceil(len(labels) / ((sheet.width - left) // (_SMALLEST_TILE + GAP) - 1))
        across = math.ceil(len(labels) / bands)
        tile = min((sheet.width - left + GAP) / (across + 1) - GAP, _LARGEST_TILE)
        truths = [row[0][1][f"reference/scene/{scene}"] for row in rows.values()]
        down, side, _ = truths[0].shape
        # The stage's top is sky, which an inset may hide however busy it is.
        corner = (False, False) if scene == "stage" else _emptiest_corner(truths)
        layout = _Layout(scene, left, tile, tile * down / side, corner, scale)
        sheet.width = layout.x(across + 1) - GAP

        y = 0.0
        for start in range(0, len(labels), across):
            band = dict(list(labels.items())[start : start + across])
            y += GAP + max(
                sheet.text(layout.x(column), y, tile, label, size=layout.font_size, lines=3)
                for column, label in enumerate(["Reference", *band.values()])
            )
            for sky, row in rows.items():
                if title := titles[sky]:
                    sheet.upright_text(0, y, layout.height, title, size=layout.font_size)
                y += _row(sheet, y, layout, run, band, row)
            y += GAP
        if scale:
            y += error_bar(sheet, y, scale)
        return sheet.finish(y, run_notes(run.overview, labels))


def _emptiest_corner(renders: list[FloatArray]) -> tuple[bool, bool]:
    """Where an inset hides the fewest edges."""
    edges = sum(np.hypot(*np.gradient(luminance(each))) / (each.mean() or 1) for each in renders)
    side = math.ceil(_INSET * min(renders[0].shape[:2]))
    ends = {False: slice(side), True: slice(-side, None)}
    corners = product(ends, ends)
    return min(corners, key=lambda at: np.asarray(edges)[ends[at[0]], ends[at[1]]].sum())


def _row(
    sheet: Sheet, y: float, layout: _Layout, run: Run, band: Mapping[str, str], row: list[Pictured]
) -> float:
    """One sky. Returns the height taken."""
    by_method = {own.method: (own, pictures) for own, pictures in row}
    height = layout.height + bool(layout.scale) * (layout.height + GAP)
    _tile(sheet, layout.x(0), y, layout, row[0][1], "reference")
    below, small = 0.0, layout.font_size - 1
    for column, method in enumerate(band, 1):
        x = layout.x(column)
        if method not in by_method:
            middle = y + layout.height / 2
            sheet.text(x, middle, layout.width, "not scored", size=small, lines=2, centred=True)
            continue
        own, pictures = by_method[method]
        _tile(sheet, x, y, layout, pictures, "candidate")
        if layout.scale:
            errors, top = error_map(pictures, layout.scene), y + layout.height + GAP
            sheet.picture(x, top, layout.width, errors, height=layout.height, **layout.scale)
        text = caption(run, own, layout.scene)
        below = max(below, sheet.text(x, y + height + 1, layout.width, text, size=small, lines=2))
    return height + below + GAP * (1 + bool(below or layout.scale))


def _tile(sheet: Sheet, x: float, y: float, layout: _Layout, pictures: Pictures, side: str) -> None:
    gain = float(pictures["exposure"])
    render = shown(pictures[f"{side}/scene/{layout.scene}"], gain)
    sheet.picture(x, y, layout.width, render, height=layout.height)
    if (sky := pictures.get(f"{side}/sky")) is not None:
        # A panorama takes the area of a fisheye.
        stretch = math.sqrt(sky.shape[1] / sky.shape[0])
        size = _INSET * min(layout.width, layout.height) * np.array([1 / stretch, stretch])
        top, left = np.where(layout.corner, (layout.height - 1, layout.width - 1) - size, 1)
        sheet.inset(x + left, y + top, size[1], shown(sky, gain))
