"""How a run's errors are distributed, and how they vary with the sun's elevation."""

import os

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.figures.sheet import GAP, LINE, Sheet
from iblrender.figures.style import method_style, styled
from iblrender.metrics.text import titled
from iblrender.runs.run import Run, as_run
from iblrender.scoring.scores import Row
from iblrender.scoring.summary import scored_rows

_UNPAIRED = ("sky.ev", "sky.sun_share", "shadow.depth_ev")
_ROW = 2 * LINE + GAP
_KEY = 16  # the width of a method's line and marker
_PLOT_HEIGHT = 100
_BAND_DEG = 15
_NO_SUN = -15  # where skies without a sun stand on the axis of elevation


def summary(run: Run | str | os.PathLike[str], *, width: str = "page") -> Figure:
    """Boxes span the quartiles, and whiskers 5% to 95%, of each method's skies."""
    run = as_run(run)
    rows = _rows_by_method(run)
    wanted = _UNPAIRED if run.unpaired else run.overview.headline
    names = [name for name in dict.fromkeys(wanted) if name in run.overview.metrics]
    with styled():
        sheet = Sheet(width)
        names = names[: 3 if width == "page" else 1]
        labels = sheet.width * (0.25 if width == "page" else 0.4)
        height = _ROW * len(rows)
        for number, method in enumerate(rows):
            middle = (number + 0.5) * _ROW
            sheet.text(
                0, middle, labels - _KEY - 3 * GAP, method, align="right", lines=2, centred=True
            )
            key = labels - GAP - _KEY * np.array([1, 0.5, 0])
            sheet.canvas.plot(
                key, [middle] * 3, markevery=[1], markersize=3, **method_style(number)
            )

        step = (sheet.width - labels) / len(names)
        for column, name in enumerate(names):
            x, metric = labels + column * step, run.overview.metrics[name]
            axes = sheet.plot(x + 10, 0, step - 22, height)
            _distributions(axes, [_values(own, name) for own in rows.values()], metric.ideal)
            sheet.text(x, height + 1.3 * LINE, step, titled(metric))
            sheet.text(x, height + 2.3 * LINE, step, name, size=6)
        y = height + 3.6 * LINE
        if run.overview.of_skies and not run.unpaired:
            axes = sheet.plot(40, y + LINE, sheet.width - 46, _PLOT_HEIGHT)
            _against_elevation(axes, rows, names[0], run.overview.metrics[names[0]].ideal or 0)
            y += _PLOT_HEIGHT + 4 * LINE
        return sheet.finish(y)


def _rows_by_method(run: Run) -> dict[str, list[Row]]:
    scored = scored_rows(run.rows, run.overview.methods, common=run.overview.on_common_skies)
    if not scored:
        raise InputError(f"{run.folder}: no sky was scored. See its problems.")
    return scored


def _values(rows: list[Row], name: str) -> FloatArray:
    return np.array([row.value(name) for row in rows])


def _distributions(axes: Axes, samples: list[FloatArray], ideal: float | None) -> None:
    if ideal is not None:
        axes.axvline(ideal, color="0.6", linewidth=0.6, zorder=0)
    for number, values in enumerate(samples):
        if np.isfinite(values).any():
            colour = method_style(number)["color"]
            axes.boxplot(
                values[np.isfinite(values)],
                positions=[number],
                orientation="horizontal",
                widths=0.45,
                whis=(5, 95),
                showcaps=False,
                showfliers=False,
                manage_ticks=False,
                patch_artist=True,
                boxprops={"facecolor": colour, "alpha": 0.7, "linewidth": 0},
                whiskerprops={"color": colour, "linewidth": 0.8},
                medianprops={"color": "black"},
            )
    axes.set(ylim=(len(samples) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    _plain_ticks(axes, "x")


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
    axes.set(xlim=(_NO_SUN - 7, 92), ylim=(0, None), ylabel=f"Size of {name[-24:]}")
    axes.set_xlabel(f"Elevation of the true sun (°); means by {_BAND_DEG}°")
    _plain_ticks(axes, "y")


def _plain_ticks(axes: Axes, which: str) -> None:
    """Few and short, with no offset text to run into a label."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(MaxNLocator(3 if which == "x" else 4))
    axis.set_major_formatter(lambda value, _: f"{round(value, 12):z.3g}".replace("-", "−"))
