"""The tables of a paired run."""

from collections.abc import Sequence
from itertools import groupby

from iblrender.metrics import Declaration
from iblrender.metrics.metric import SKY, group_of
from iblrender.metrics.shadow import DEPTH_SIDES, DIRECTION
from iblrender.metrics.sphere import HEADLINE
from iblrender.metrics.text import UNDEFINED, interval_text, number_text, titled
from iblrender.scoring.overview import Aggregate, Overview
from iblrender.tables.cells import cell_notes, column, heading, method_label, ranked_methods
from iblrender.tables.table import Table

_NEGLIGIBLE = 0.25  # of a metric's tolerance


def ranking(overview: Overview) -> Table:
    """The ranking metric, with the other headline metrics beside it."""
    rank_by, entries = overview.rank_by, overview.methods
    ranks = [entry.rank for entry in entries.values()]
    columns = {
        "Rank": {
            method: f"{entry.rank}" + " (tied)" * (ranks.count(entry.rank) > 1)
            for method, entry in entries.items()
            if entry.rank
        },
        "Method": {method: method_label(overview, method) for method in entries},
        heading(overview, rank_by, distances=True): column(overview, rank_by, distances=True),
    }
    notes = [f"Ranked by {rank_by}.", *cell_notes(overview, overview.headline[1:])]
    if overview.skies > 1:
        columns["95% interval"] = {
            method: interval_text(overview.error_of(entries[method].metrics[rank_by])[1])
            for method in ranked_methods(overview)
        }
        notes.append(
            f"Intervals are bootstrapped by {overview.resampled_by}. "
            "Methods whose paired interval spans zero are tied."
        )
    for name in overview.headline[1:]:
        title = heading(overview, name)
        columns[name if title in columns else title] = column(overview, name)
    columns |= _shadow_counts(overview)
    columns["Scored"] = {method: f"{entry.scored:,}" for method, entry in entries.items()}
    columns["Failed"] = {method: f"{entry.failed:,}" for method, entry in entries.items()}
    rows = [[cells.get(method, UNDEFINED) for cells in columns.values()] for method in entries]
    return Table("Ranking", list(columns), rows, notes, text_columns=2)


def as_published(overview: Overview) -> Table:
    """The columns that papers print under this protocol. It has no rows if there are none."""
    names = overview.published_columns
    columns = [column(overview, name) for name in names]
    rows = [
        [method_label(overview, method), *(cells[method] for cells in columns)]
        for method in (ranked_methods(overview) if names else ())
    ]
    header = ["Method", *(heading(overview, name) for name in names)]
    return Table("As papers report it", header, rows, cell_notes(overview, names))


def by_metric(overview: Overview, methods: Sequence[str]) -> Table:
    """A row for each metric. For a single pair, also what each value means."""
    single = overview.skies == 1 and len(ranked_methods(overview)) == 1
    rows = []
    for name, metric in overview.metrics.items():
        cells = list(map(column(overview, name, bias=True).__getitem__, methods))
        if single:
            cells.append(_meaning(overview.methods[methods[0]].metrics[name], metric))
        rows.append([name, titled(metric), f"{metric.ideal:g}", *cells])
    labels = ["Value", "Reading"] if single else [method_label(overview, m) for m in methods]
    notes = cell_notes(overview, overview.metrics, bias=True)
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
        titles = [titled(overview.metrics[name]) for name in names]
        columns = [column(overview, name, bias=True) for name in names]
        if DIRECTION in names:
            counts = _shadow_counts(overview)
            titles, columns = [*titles, *counts], [*columns, *counts.values()]
        rows = [
            [method_label(overview, method), *(cells[method] for cells in columns)]
            for method in ranked_methods(overview)
        ]
        title = "The skies themselves" if group == SKY else f"Scene: {group}"
        tables.append(
            Table(title, ["Method", *titles], rows, cell_notes(overview, names, bias=True))
        )
    return tables


def differences(overview: Overview) -> Table:
    rows = [
        [
            *(method_label(overview, method) for method in (gap.better, gap.worse)),
            number_text(gap.mean),
            interval_text(gap.interval),
            f"{overview.skies if gap.count is None else gap.count:,}",
        ]
        for gap in overview.differences
    ]
    note = f"The second method's size of {overview.rank_by} minus the first's, on shared skies."
    header = ["Ahead", "Behind", overview.aggregate.capitalize(), "95% interval", "Skies"]
    return Table("Paired differences", header, rows, [note], 2)


def splits(overview: Overview) -> list[Table]:
    """The ranking metric under each kind of sun, and for each group, where there are several."""
    methods, rank_by = ranked_methods(overview), overview.rank_by
    tables = []
    for name, parts in overview.methods[methods[0]].splits.items() if methods else ():
        if len(parts) < 2:
            continue
        header = ["Method", *(f"{label} ({part.count:,})" for label, part in parts.items())]
        rows = []
        for method in methods:
            cells = [method_label(overview, method)]
            for label, part in parts.items():
                own = overview.methods[method].splits.get(name, {}).get(label)
                count = f" n={own.count:,}" if own and own.count != part.count else ""
                cells.append(number_text(own.mean_size[rank_by] if own else None) + count)
            rows.append(cells)
        tables.append(Table(f"Mean size of {rank_by} by {name} (number of skies)", header, rows))
    return tables


def _shadow_counts(overview: Overview) -> dict[str, dict[str, str]]:
    counted = {m: e for m, e in overview.methods.items() if e.missed_shadows is not None}
    if not counted:
        return {}
    return {
        "Missed shadows": {m: f"{entry.missed_shadows:,}" for m, entry in counted.items()},
        "Spurious shadows": {m: f"{entry.spurious_shadows:,}" for m, entry in counted.items()},
    }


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
