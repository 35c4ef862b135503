"""How a run's errors are distributed, and how they vary with the sun's elevation."""

import math
import os
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from iblrender.base.arrays import FloatArray
from iblrender.figures.labels import method_labels
from iblrender.figures.sheet import GAP, KEY, LINE, Sheet, no_narrower, plain_ticks
from iblrender.figures.style import FONT_SIZE, method_style, styled
from iblrender.metrics.text import unit_text
from iblrender.runs.run import Run, as_run
from iblrender.scoring.overview import Overview
from iblrender.scoring.scores import Row
from iblrender.scoring.summary import scored_rows
from iblrender.tables.cells import SHADOW_COUNTS, run_notes
from iblrender.tables.choice import Choice
from iblrender.tables.headings import heading, short_title
from iblrender.tables.paper import chosen_columns

_ONE_LINE = 14  # characters of a method's name
_PLOT_HEIGHT = 100
_BAND_DEG = 15
_NO_SUN = -15  # where skies without a sun stand on the axis of elevation


def summary(
    run: Run | str | os.PathLike[str],
    *,
    metrics: Choice = None,
    methods: Choice = None,
    width: str = "page",
) -> Figure:
    """Boxes span the quartiles, and whiskers 5% to 95%, of each method's skies.

    The metrics default to the headline ones. The first is also drawn against the sun's elevation.
    """
    run = as_run(run)
    overview, labels = run.overview, method_labels(run, methods)
    scored = scored_rows(run.rows, overview.methods, common=overview.on_common_skies)
    rows = {method: scored.get(method, []) for method in labels}
    columns = chosen_columns(overview, metrics, overview.headline)
    with styled():
        sheet = Sheet(width)
        is_short = max(map(len, labels.values())) <= _ONE_LINE
        left = KEY + 3 * GAP + (66 if is_short else 72 if width == "column" else 100)
        row_height = 1.5 * LINE if is_short else 2 * LINE + GAP
        bands = math.ceil(len(columns) / (6 if width == "page" else 3))
        across, height = math.ceil(len(columns) / bands), row_height * len(rows)
        step, band_height = (sheet.width - left) / across, height + 4.8 * LINE
        for top in np.arange(bands) * band_height:
            for number, label in enumerate(labels.values()):
                middle = top + (number + 0.5) * row_height
                room = left - KEY - 3 * GAP
                sheet.text(0, middle, room, label, align="right", lines=2 - is_short, centred=True)
                sheet.key(left - KEY - GAP, middle, number)
        for number, (name, title) in enumerate(columns.items()):
            x, top = left + number % across * step, number // across * band_height
            axes = sheet.plot(x + 7, top, step - 14, height)
            _panel(axes, overview, rows, name)
            plain_ticks(axes.xaxis, 2 if step < 80 else 4)
            title = title or _title(overview, name, columns)
            sheet.text(x + 1, top + height + 1.3 * LINE, step - 2, title, lines=3)

        y, first = bands * band_height - LINE / 2, next(iter(columns))
        if overview.of_skies and not run.unpaired and first in overview.metrics:
            axes = sheet.plot(40, y + LINE, sheet.width - 46, _PLOT_HEIGHT)
            _against_elevation(axes, rows, first, overview.metrics[first].ideal or 0)
            words = heading(overview, first, distances=True, title=columns[first])
            sheet.upright_text(0, y + LINE, _PLOT_HEIGHT, words, size=FONT_SIZE)
            y += _PLOT_HEIGHT + 4 * LINE
        return sheet.finish(y, run_notes(overview, labels))


def _title(overview: Overview, name: str, columns: Mapping[str, object]) -> str:
    if name in SHADOW_COUNTS:
        return SHADOW_COUNTS[name].words
    words = short_title(overview, name, (each for each in columns if each in overview.metrics))
    return f"{words} {unit_text(overview.metrics[name])}".rstrip()


def _values(rows: list[Row], name: str) -> FloatArray:
    return np.array([row.value(name) for row in rows])


def _panel(axes: Axes, overview: Overview, rows: dict[str, list[Row]], name: str) -> None:
    """A row for each method. One that has values on fewer skies than another shows its count."""
    if name in SHADOW_COUNTS:
        counts = [getattr(overview.methods[method], name) or 0 for method in rows]
        colours = [method_style(number)["color"] for number in range(len(rows))]
        bars = axes.barh(range(len(rows)), counts, 0.45, color=colours, alpha=0.7)
        axes.bar_label(bars, padding=1.5, size=FONT_SIZE - 1.5)
        axes.set_xlim(0, 1.5 * max(*counts, 2))
    else:
        if (ideal := overview.metrics[name].ideal) in (0, 1):  # a far one would squeeze the boxes
            axes.axvline(ideal, color="0.6", linewidth=0.6, zorder=0)
        samples = [
            values[np.isfinite(values)] for values in (_values(own, name) for own in rows.values())
        ]
        for number, (method, values) in enumerate(zip(rows, samples, strict=True)):
            if len(values):
                _box(axes, values, number)
            is_fewer = overview.settings.unpaired and len(values) < len(rows[method])
            if is_fewer or overview.is_over_survivors(method, name) or not len(values):
                count, across = f"n={len(values):,}", axes.get_yaxis_transform()
                axes.text(1.1, number - 0.5, count, size=5, transform=across, ha="right", va="top")
        axes.set_xlim(no_narrower(axes.get_xlim(), overview.metrics[name]))
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)


def _box(axes: Axes, values: FloatArray, number: int) -> None:
    colour = method_style(number)["color"]
    axes.boxplot(
        values,
        positions=[number + 0.1],
        orientation="horizontal",
        widths=0.42,
        whis=(5, 95),
        showcaps=False,
        showfliers=False,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": colour, "alpha": 0.7, "linewidth": 0},
        whiskerprops={"color": colour, "linewidth": 0.8},
        medianprops={"color": "black"},
    )


def _against_elevation(axes: Axes, rows: dict[str, list[Row]], name: str, ideal: float) -> None:
    for number, own in enumerate(rows.values()):
        elevations = np.array([row.measured.sun_elevation_deg for row in own], np.float64)
        sizes, style = np.abs(_values(own, name) - ideal), method_style(number)
        defined = np.isfinite(sizes)
        elevations, sizes = np.nan_to_num(elevations[defined], nan=_NO_SUN), sizes[defined]
        faint = float(np.clip(8 / np.sqrt(max(len(sizes) * len(rows), 1)), 0.04, 0.4))
        axes.scatter(
            elevations, sizes, 4, style["color"], alpha=faint, linewidths=0, rasterized=True
        )
        bands = elevations // _BAND_DEG
        means = np.array(
            [[v[bands == band].mean() for v in (elevations, sizes)] for band in np.unique(bands)]
        )
        for part in (means[means[:, 0] < 0], means[means[:, 0] >= 0]) if len(means) else ():
            axes.plot(*part.T, markersize=3, **style)
    ticks = range(0, 91, _BAND_DEG)
    axes.set_xticks([_NO_SUN, *ticks], ["no sun", *map(str, ticks)])
    axes.set(xlim=(_NO_SUN - 7, 92), ylim=(0, None))
    axes.set_xlabel(f"Elevation of the true sun (°); means by {_BAND_DEG}°")
    plain_ticks(axes.yaxis, 4)
