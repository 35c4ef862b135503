"""Metrics over checkpoints, or over a manifest's column, with their intervals."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from msgspec.structs import replace

from iblrender.base.errors import InputError
from iblrender.base.text import printable
from iblrender.figures.labels import method_labels
from iblrender.figures.positions import evenly, in_natural_order, positions, varying_number
from iblrender.figures.sheet import GAP, LINE, Sheet, no_narrower, plain_ticks
from iblrender.figures.style import FONT_SIZE, method_style, styled
from iblrender.runs.run import Run, as_run
from iblrender.scoring.overview import Interval, Overview
from iblrender.scoring.scores import REFERENCE, Row
from iblrender.scoring.summary import scored_rows, summarise_pairs
from iblrender.tables import populations
from iblrender.tables.cells import INCOMPLETE, SHADOW_COUNTS, is_incomplete, run_notes
from iblrender.tables.choice import Choice
from iblrender.tables.paper import chosen_columns, column_heading

_MOST_POINTS, _BINS = 24, 12  # a numeric column with more values is pooled
_MOST_WORDS = 100
_PLOT_HEIGHT, _MARGIN = 70, 32
_LONGEST_LEVEL_TICK, _LONGEST_TICK = 5, 16  # characters
_CHARACTER = 0.68 * (FONT_SIZE - 1)  # the width of a digit in a tick's label, with some air


@dataclass(frozen=True)
class _Point:
    x: float
    overview: Overview
    """The summary of the skies that it stands for."""
    method: str


@dataclass(frozen=True)
class _Series:
    lines: dict[str, list[_Point]]
    """By the label in the legend."""
    ticks: list[tuple[float, str]]
    title: str
    notes: tuple[str, ...] = ()


def series(
    run: Run | str | os.PathLike[str],
    *,
    metrics: Choice = None,
    methods: Choice = None,
    by: str | None = None,
    width: str = "page",
) -> Figure:
    """A panel for each metric; by default, for the headline ones.

    The run's methods are taken as checkpoints, in natural order. With `by`, the axis is that
    column of the manifest, and each method is a line.
    """
    run = as_run(run)
    overview = run.overview
    columns = chosen_columns(overview, metrics, overview.headline)
    candidates = [method for method in overview.methods if method != REFERENCE]
    labels = method_labels(run, methods, candidates if by else in_natural_order(candidates))
    labels.pop(REFERENCE, None)
    drawn = _over_column(run, labels, by, columns) if by else _over_methods(overview, labels)

    with styled():
        sheet = Sheet(width)
        y = sheet.legend(0, list(drawn.lines)) if by else 0
        across = min(len(columns), 3 if width == "page" else 2)
        across = 2 if len(columns) == 4 else across
        step, height = sheet.width / across, _PLOT_HEIGHT * (1.5 if across == 1 else 1)
        ticks, rotation, below = _fitted_ticks(drawn.ticks, step - _MARGIN - 8)
        row_height, any_survivors = LINE + GAP + height + below + 2 * GAP, False
        for number, (name, title) in enumerate(columns.items()):
            x, top = number % across * step, y + number // across * row_height
            sheet.text(x + 12, top, step - 12, column_heading(overview, name, columns, title))
            axes = sheet.plot(x + _MARGIN, top + LINE + GAP, step - _MARGIN - 8, height)
            any_survivors |= _panel(axes, drawn, name, overview)
            axes.set_xticks(list(ticks), list(ticks.values()), rotation=rotation)
        y += math.ceil(len(columns) / across) * row_height - GAP
        y += sheet.text(0, y, sheet.width, drawn.title)

        is_paired = overview.skies > 1
        notes = [f"{overview.aggregate.capitalize()}s, with 95% intervals."] * is_paired
        notes += ["Ratios of means to the reference's."] * run.unpaired
        notes += [
            "A hollow point leaves out the method's own failures, and has its count."
        ] * any_survivors
        return sheet.finish(y + GAP, [*notes, *drawn.notes, *run_notes(overview, labels)])


def _over_methods(overview: Overview, labels: Mapping[str, str]) -> _Series:
    """Checkpoints that differ in one number are spaced by it."""
    places, texts, title = evenly(labels), dict(labels), ""
    mark = f" {INCOMPLETE}"
    marks = {method: mark * is_incomplete(overview, method) for method in labels}
    plain = [label.removesuffix(marks[method]) for method, label in labels.items()]
    if varying := varying_number(plain):
        title, numbers = varying
        places = dict(zip(labels, map(float, numbers), strict=True))
        texts = {
            method: number + marks[method] for method, number in zip(labels, numbers, strict=True)
        }
    order = sorted(places, key=places.__getitem__)
    points = [_Point(places[method], overview, method) for method in order]
    return _Series({"": points}, [(places[method], texts[method]) for method in order], title)


def _over_column(run: Run, labels: Mapping[str, str], by: str, columns: Iterable[str]) -> _Series:
    known = list(dict.fromkeys(column for row in run.rows for column in row.groups))
    if run.unpaired or by.lower() not in known:
        others = f"Choose from {', '.join(known)}" if known else "Compare by a manifest that has it"
        advice = "Draw an unpaired run without --by" if run.unpaired else others
        raise InputError(f"{by}: this run's pairs have no such column. {advice}.")
    members: dict[str, list[Row]] = {}
    counted = scored_rows(run.rows, run.overview.methods, common=run.overview.on_common_skies)
    skies = {row.sky for own in counted.values() for row in own}
    for row in run.rows:
        if row.sky in skies and (value := row.groups.get(by.lower())):
            members.setdefault(value, []).append(row)
    numeric = positions(members, are_times="time" in by.lower())
    if not members or (not numeric and len(members) > _MOST_WORDS):
        raise InputError(f"{by}: has {len(members)} values that are not numbers. Choose another.")
    places = numeric or evenly(in_natural_order(members))

    pools: dict[float, list[str]] = {}
    low, span = min(places.values()), np.ptp(list(places.values()))
    is_pooled = bool(numeric) and len(set(places.values())) > _MOST_POINTS
    for value, x in places.items():
        pools.setdefault(min((x - low) * _BINS // span, _BINS - 1) if is_pooled else x, []).append(
            value
        )

    # Each point is summed up as a run of its own would be.
    overview = run.overview
    names = {overview.rank_by, *columns}
    blank = replace(overview, metrics={n: m for n, m in overview.metrics.items() if n in names})
    lines: dict[str, list[_Point]] = {method: [] for method in labels}
    for values in pools.values():
        rows = [row for value in values for row in members[value]]
        part = summarise_pairs(blank, rows, list(overview.methods))
        for method, points in lines.items():
            points.append(_Point(float(np.mean([places[value] for value in values])), part, method))
    ticks = [(x, value) for value, x in places.items()]
    notes = (f"Skies are pooled in {_BINS} equal ranges.",) * is_pooled
    return _Series({labels[m]: points for m, points in lines.items()}, ticks, by, notes)


def _measured(
    point: _Point, name: str, whole: Overview
) -> tuple[float | None, Interval | None, int | None]:
    """Its value and interval; and its count, if it is over survivors."""
    entry = point.overview.methods[point.method]
    if name in SHADOW_COUNTS:
        return getattr(entry, name), None, entry.scored if entry.lacking else None
    if name not in entry.metrics:
        return None, None, None
    aggregate = entry.metrics[name]
    value, interval = (
        (aggregate.mean, None) if whole.skies == 1 else whole.estimate(aggregate, name)
    )
    rule = populations.is_over_survivors if whole.settings.unpaired else Overview.is_over_survivors
    is_partial = rule(point.overview, point.method, name)
    return value, interval, aggregate.count if is_partial else None


def _panel(axes: Axes, drawn: _Series, name: str, whole: Overview) -> bool:
    """Returns whether any point is over survivors."""
    places = np.array([x for x, _ in drawn.ticks])
    span, count, any_survivors = float(np.ptp(places)) or 1.0, len(drawn.lines), False
    for number, points in enumerate(drawn.lines.values()):
        style: dict[str, Any] = method_style(number) | {"markersize": 2.8, "markeredgewidth": 0.7}
        # Side by side, so that one interval does not hide another.
        shift = (number - (count - 1) / 2) * span * min(0.012, 0.5 / len(points) / count)
        measured = [_measured(point, name, whole) for point in points]
        xs = np.array([point.x for point in points]) + shift
        axes.plot(xs, np.array([value for value, *_ in measured], float), **style)
        for x, (value, interval, survivors) in zip(xs, measured, strict=True):
            if interval:
                axes.plot([x, x], interval, color=style["color"], linewidth=0.6, alpha=0.7)
            if value is not None and survivors is not None:
                any_survivors = True
                axes.plot(x, value, **style, markerfacecolor="white", zorder=3)
                axes.annotate(
                    str(survivors), (x, value), (1.5, 1.5), textcoords="offset points", size=5
                )
    ideal = (
        1 if whole.settings.unpaired else 0 if name in SHADOW_COUNTS else whole.metrics[name].ideal
    )
    if ideal in (0, 1):  # a far one, such as PSNR's, would flatten the lines
        axes.axhline(ideal, color="0.8", linewidth=0.6, zorder=0)
    axes.set_xlim(places.min() - 0.07 * span, places.max() + 0.07 * span)
    axes.margins(y=0.1)
    if name in whole.metrics:
        axes.set_ylim(no_narrower(axes.get_ylim(), whole.metrics[name]))
    plain_ticks(axes.yaxis, 5)
    if name in SHADOW_COUNTS:
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set_ylim(-0.1, max(axes.get_ylim()[1], 1.1))
    return any_survivors


def _fitted_ticks(
    ticks: Sequence[tuple[float, str]], width: float
) -> tuple[dict[float, str], int, float]:
    """Those whose labels have room, the labels' angle, and the height that they take."""

    def short(text: str) -> str:
        half = _LONGEST_TICK // 2
        return text if len(text) <= _LONGEST_TICK else f"{text[: half - 1]}…{text[-half:]}"

    texts = {x: short(printable(text)) for x, text in ticks}
    longest = max(map(len, texts.values()))
    points_per_unit = 0.87 * width / (max(texts) - min(texts) or 1)
    is_level = longest <= _LONGEST_LEVEL_TICK
    needed = longest * _CHARACTER + 2 if is_level else FONT_SIZE
    kept: dict[float, str] = {}
    for x, text in texts.items():
        if not kept or (x - max(kept)) * points_per_unit >= needed:
            kept[x] = text
    return kept, 0 if is_level else 90, LINE + GAP if is_level else longest * _CHARACTER + 2 * GAP
