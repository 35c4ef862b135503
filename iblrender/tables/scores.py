"""The tables of a paired run."""

from collections.abc import Sequence
from itertools import groupby

from iblrender.metrics import Declaration
from iblrender.metrics.metric import SKY, group_of
from iblrender.metrics.shadow import DEPTH_SIDES, DIRECTION
from iblrender.metrics.sphere import HEADLINE
from iblrender.metrics.text import interval_text, titled, value_text
from iblrender.scoring.overview import Aggregate, Overview, Split
from iblrender.tables.cells import (
    SHADOW_COUNTS,
    cell_notes,
    column,
    method_column,
    method_label,
    ranked_methods,
    run_notes,
    shadow_columns,
    skies_columns,
)
from iblrender.tables.headings import heading, in_sentence, short_title
from iblrender.tables.table import Cell, Column, Heading, Table, table_of

_NEGLIGIBLE = 0.25  # of a metric's tolerance
_TIES = "Methods are tied where the 95% interval of their difference, sky by sky, spans zero."


def rank_title(overview: Overview) -> str:
    """Its full title, unless that of another metric is the same."""
    titles = [metric.title for metric in overview.metrics.values()]
    title = overview.metrics[overview.rank_by].title
    is_shared = titles.count(title) > 1
    return short_title(overview, overview.rank_by, overview.metrics) if is_shared else title


def ranking(overview: Overview, *, intervals: bool = True) -> Table:
    """The ranking metric, with the other headline metrics beside it."""
    names, rank_by, entries = overview.headline, overview.rank_by, overview.methods
    ranks = [entry.rank for entry in entries.values()]
    order = (
        f"By {in_sentence(rank_title(overview))}. A method that failed on some skies comes after "
        f"the complete ones. {_TIES}"
    )
    standings = {
        method: f"{entry.rank}" + " (tied)" * (ranks.count(entry.rank) > 1) if entry.rank else "–"
        for method, entry in entries.items()
    }
    columns: list[Column] = [
        (Heading("Rank", meaning=order), standings),
        method_column(overview, entries),
        (
            heading(overview, rank_by, names, distances=True),
            column(overview, rank_by, distances=True, terse=True),
        ),
    ]
    if intervals and overview.skies > 1:
        about = f"Of the column before it, bootstrapped by {overview.resampled_by}. {_TIES}"
        ends = {
            method: interval_text(
                overview.error_of(entries[method].metrics[rank_by])[1], overview.metrics[rank_by]
            )
            for method in ranked_methods(overview)
        }
        columns.append((Heading("95% interval", meaning=about), ends))
    columns += [(heading(overview, n, names), column(overview, n, terse=True)) for n in names[1:]]
    columns += [*shadow_columns(overview, ["missed_shadows"]), *skies_columns(overview)]
    # The ranking column holds a distance, even where the metric is a ratio of means elsewhere.
    noted = names[1:] if overview.metrics[rank_by].ideal else names
    return table_of("Ranking", columns, cell_notes(overview, noted, terse=True), text_columns=2)


def by_metric(overview: Overview, methods: Sequence[str]) -> Table:
    """A row for each metric. For a single pair, also what each value means."""
    single = overview.skies == 1 and len(ranked_methods(overview)) == 1
    rows = []
    for name, metric in overview.metrics.items():
        cells: list[str] = list(map(column(overview, name, bias=True).__getitem__, methods))
        if single:
            cells.append(_meaning(overview.methods[methods[0]].metrics[name], metric))
        rows.append([name, titled(metric), f"{metric.ideal:g}", *cells])
    labels = ["Value", "Reading"] if single else [method_label(overview, m) for m in methods]
    notes = cell_notes(overview, list(overview.metrics), bias=True)
    notes += [] if single else _undefined_notes(overview, methods)
    title = f"Scores of {methods[0]}" if single else "Scores"
    return Table(title, ["Metric", "Measures", "Ideal", *labels], rows, notes, 2)


def by_method(overview: Overview) -> list[Table]:
    """A table for each scene, with a row for each method."""
    tables = []
    for group, members in groupby(overview.metrics, group_of):
        names = list(members)
        if names == [HEADLINE] and HEADLINE in overview.headline:
            continue  # the ranking shows it, beside the others that it needs
        columns = [method_column(overview, ranked_methods(overview))]
        for name in names:
            short = heading(overview, name)
            full = Heading(overview.metrics[name].title, short.below, short.meaning)
            columns.append((full, column(overview, name, bias=True, terse=True)))
        columns += shadow_columns(overview) if DIRECTION in names else []
        title = "The skies themselves" if group == SKY else f"Scene: {group}"
        notes = cell_notes(overview, names, bias=True, terse=True)
        tables.append(table_of(title, [*columns, *skies_columns(overview)], notes))
    return tables


def differences(overview: Overview) -> Table:
    metric = overview.metrics[overview.rank_by]
    rows = [
        [
            *(method_label(overview, method) for method in (gap.better, gap.worse)),
            Cell(value_text(gap.mean, metric, signed=False)),
            Cell(interval_text(gap.interval, metric)),
            f"{overview.skies if gap.count is None else gap.count:,}",
        ]
        for gap in overview.differences
    ]
    note = (
        f"The second method's {in_sentence(rank_title(overview))} minus the first's, "
        "as distances from the ideal, on the skies that they share."
    )
    header = ["Ahead", "Behind", overview.aggregate.capitalize(), "95% interval", "Skies"]
    return Table("Paired differences", header, rows, [note, _TIES, *run_notes(overview)], 2)


def splits(overview: Overview) -> list[Table]:
    """The headline metrics under each kind of sun, and for each group, where there are several."""
    methods, tables = ranked_methods(overview), []
    for name, parts in overview.methods[methods[0]].splits.items() if methods else ():
        if len(parts) < 2:
            continue
        first = next(iter(parts.values()))
        # Without its count, a mean over survivors would mislead.
        names = overview.headline[: 1 if first.counts is None else None]
        header = [name.capitalize(), "Method"]
        header += [heading(overview, each, names, distances=True) for each in names]
        header += [SHADOW_COUNTS["missed_shadows"]] * (first.missed_shadows is not None)
        rows = [
            [label, method_label(overview, method), *_split_cells(overview, own, names)]
            for label in parts
            for method in methods
            if (own := overview.methods[method].splits.get(name, {}).get(label))
        ]
        note = "Means of each sky's distance from the ideal. n counts the skies that have a value."
        notes = [note, *run_notes(overview)]
        tables.append(Table(f"By {name}", [*header, "Skies"], rows, notes, 2))
    return tables


def _split_cells(overview: Overview, split: Split, names: Sequence[str]) -> list[str]:
    cells: list[str] = []
    for name in names:
        size, count = split.mean_size[name], (split.counts or {}).get(name)
        why = "None of these skies has a value." * (size is None)
        text = value_text(size, overview.metrics[name], signed=False)
        cells.append(Cell(text, f"n={count:,}" if count else "", meaning=why))
    return cells + [f"{n:,}" for n in (split.missed_shadows, split.count) if n is not None]


def _undefined_notes(overview: Overview, methods: Sequence[str]) -> list[str]:
    affected: dict[str, dict[str, None]] = {}
    for method in methods:
        for name, aggregate in overview.methods[method].metrics.items():
            for reason in aggregate.undefined:
                affected.setdefault(reason, {})[name] = None
    return [f"{', '.join(names)}: undefined where {reason}." for reason, names in affected.items()]


def _meaning(aggregate: Aggregate, metric: Declaration) -> str:
    """One pair's value, in words."""
    if aggregate.mean is None:
        return next(iter(aggregate.undefined))
    error = aggregate.mean - (metric.ideal or 0)
    negligible = 0 if metric.unit == "radiance" else _NEGLIGIBLE * metric.tolerance
    if abs(error) <= max(negligible, 2 * (aggregate.standard_error or 0)):
        return "the same"
    if metric.sides:
        is_gain = metric.unit == "EV" and metric.sides != DEPTH_SIDES
        return metric.sides[error > 0] + (f": ×{2**error:.3g}" if is_gain else "")
    return f"{error:.0%} off" if metric.unit == "relative" and error >= 0.01 else ""
