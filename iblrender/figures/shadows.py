"""Shadow mattes, their differences, and the profiles of the penumbrae."""

import math
import os
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from iblrender.base.errors import InputError
from iblrender.figures.labels import method_labels
from iblrender.figures.sheet import GAP, LINE, Sheet
from iblrender.figures.style import DIVERGING, method_style, styled
from iblrender.runs.pictures import pictured_scenes, pictures_of_sky, typical_skies
from iblrender.runs.run import Run, as_run
from iblrender.tables.cells import run_notes
from iblrender.tables.choice import Choice, chosen

_MATTE: dict[str, Any] = {"cmap": "gray_r", "vmin": 0, "vmax": 1}
_DIFFERENCE: dict[str, Any] = {"cmap": DIVERGING, "vmin": -1, "vmax": 1}
_SMALLEST_TILE, _LARGEST_TILE = 56, 110
_NAME_LINES = 2
_PLOT_HEIGHT = 90
_BALL_COLOUR = "#d9c9a3"


def shadows(
    run: Run | str | os.PathLike[str],
    *,
    sky: str | None = None,
    methods: Choice = None,
    resolution: int | None = None,
    width: str = "page",
) -> Figure:
    """One sky of a run, by default that of median error."""
    run = as_run(run)
    labels = method_labels(run, methods)
    if "shadow" not in pictured_scenes(run):
        raise InputError(f"{run.folder}: has no shadow scene. Compare with --scene shadow.")
    every_sky = dict.fromkeys(row.sky for row in run.rows)
    sky, *others = chosen(sky, every_sky, "sky", () if sky else typical_skies(run, labels, 1))
    if others:
        raise InputError(f"{others[0]}: the figure of shadows shows one sky. Name only one.")
    cases = pictures_of_sky(run, sky, resolution, methods=labels, scenes=["shadow"])
    first = cases[0][1]
    entries = [("Reference", "reference", first, {"color": "black"})] + [
        (labels[row.method], "candidate", pictures, method_style(number) | {"marker": ""})
        for number, (row, pictures) in enumerate(cases)
    ]
    with styled():
        sheet = Sheet(width, subject=[sky])
        bands = math.ceil(len(entries) / (sheet.width // _SMALLEST_TILE))
        across = math.ceil(len(entries) / bands)
        tile = min((sheet.width + GAP) / across - GAP, _LARGEST_TILE)
        margin = (sheet.width + GAP - across * (tile + GAP)) / 2
        band_height = _NAME_LINES * LINE + 2 * tile + 6 * GAP
        y = bands * band_height
        profiles = sheet.plot(34, y + 4 * LINE + 2 * GAP, sheet.width - 40, _PLOT_HEIGHT)

        for number, (name, side, pictures, style) in enumerate(entries):
            x, top = margin + number % across * (tile + GAP), number // across * band_height
            sheet.text(x, top, tile, name, lines=_NAME_LINES)
            top += _NAME_LINES * LINE + GAP
            sheet.canvas.plot([x + GAP, x + tile - GAP], [top, top], **style)
            matte = pictures[f"{side}/matte"]
            maps = [(matte, _MATTE)]
            if side == "candidate":
                maps.append((matte - pictures["reference/matte"], _DIFFERENCE))
            for place, (values, scale) in enumerate(maps):
                corner = top + 1.5 * GAP + place * (tile + GAP)
                sheet.frame(x, corner, tile, _BALL_COLOUR)
                sheet.picture(x, corner, tile, values, **scale)
            angles, lost = pictures[f"{side}/edge"].T
            profiles.plot(angles, 100 * np.maximum(lost, 0), **style)

        bar = min(0.45 * sheet.width, 180)
        left, right = sheet.width / 4 - bar / 2, 3 * sheet.width / 4 - bar / 2
        sheet.colour_bar(
            left, y, bar, "gray_r", ("0", "0.5", "1"), "Matte: share of the light lost"
        )
        sheet.colour_bar(right, y, bar, DIVERGING, ("−1", "0", "+1"), "Candidate minus reference")
        profiles.set(xlim=(0, 30), ylim=(0, 100), ylabel="Light lost (%)")
        profiles.set_xlabel("Angle from the shadow's centre (°)")
        drawn = [row.method for row, _ in cases]
        absent = [label for method, label in labels.items() if method not in drawn]
        notes = [f"Not scored on this sky: {', '.join(absent)}."] * bool(absent)
        notes += run_notes(run.overview, labels)
        return sheet.finish(y + 4 * LINE + _PLOT_HEIGHT + 3.5 * LINE, notes)
