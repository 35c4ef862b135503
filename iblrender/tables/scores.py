"""The tables of a paired run."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from iblrender.base.text import counted
from iblrender.metrics import Declaration
from iblrender.metrics.metric import group_of
from iblrender.tables.table import (
    UNDEFINED,
    Best,
    Table,
    interval_text,
    number_text,
    titled,
    value_text,
)

Summary = dict[str, Any]

_NEGLIGIBLE = 0.25  # of a metric's tolerance


def ranked_methods(summary: Summary) -> list[str]:
    return [method for method, entry in summary["methods"].items() if entry["metrics"]]


def ranking(summary: Summary) -> Table:
    rank_by, many = summary["rank_by"], summary["common_skies"] > 1
    tallies = {"scored": "Scored", "failed": "Failed"}
    if "shadow.depth_ev" in summary["metrics"]:
        tallies |= {"missed_shadows": "Missed shadows", "spurious_shadows": "Spurious shadows"}
    ranks = [entry["rank"] for entry in summary["methods"].values()]
    rows = []
    for method, entry in summary["methods"].items():
        aggregate = entry["metrics"].get(rank_by, {})
        rank = UNDEFINED if entry["rank"] is None else str(entry["rank"])
        size = number_text(aggregate.get("mean_size"))
        rows.append(
            [
                rank + (" (tied)" if entry["rank"] and ranks.count(entry["rank"]) > 1 else ""),
                method,
                Best(size) if method in summary["best"].get(rank_by, ()) else size,
                *([interval_text(aggregate.get("size_interval"))] if many else []),
                *(UNDEFINED if entry[tally] is None else f"{entry[tally]:,}" for tally in tallies),
            ]
        )
    notes = [
        f"By the mean distance of {rank_by} from its ideal, "
        f"on the {_skies(summary)} that all methods have."
    ]
    if many:
        notes.append(
            f"Intervals are bootstrapped by {summary['resampled_by']}. "
            "Methods whose paired interval spans zero are tied."
        )
    header = ["Rank", "Method", rank_by, *(["95% interval"] if many else []), *tallies.values()]
    return Table("Ranking", header, rows, notes, text_columns=2)


def by_metric(summary: Summary, methods: Sequence[str]) -> Table:
    """A row for each metric. For a single pair, also what each value means."""
    single = summary["common_skies"] == 1 and len(ranked_methods(summary)) == 1
    rows = []
    for name, metric in summary["metrics"].items():
        cells = [_cell(summary, method, name) for method in methods]
        if single:
            cells.append(_reading(summary["methods"][methods[0]]["metrics"][name], metric))
        rows.append([name, titled(metric), f"{metric['ideal']:g}", *cells])
    header = ["Metric", "Measures", "Ideal", *(["Value", "Reading"] if single else methods)]
    notes = _cell_notes(summary) + ([] if single else _undefined_notes(summary, methods))
    return Table(f"Scores of {methods[0]}" if single else "Scores", header, rows, notes, 2)


def by_method(summary: Summary) -> list[Table]:
    """For a paper: a table for each scene, with a row for each method."""
    tables = []
    for group, members in groupby(summary["metrics"], group_of):
        names = list(members)
        header = ["Method", *(_column_title(summary, name) for name in names)]
        rows = [[m, *(_cell(summary, m, name) for name in names)] for m in ranked_methods(summary)]
        if group == "shadow":
            header.append("Missed shadows")
            for row in rows:
                row.append(f"{summary['methods'][row[0]]['missed_shadows']:,}")
        title = "The skies themselves" if group == "sky" else f"Scene: {group}"
        tables.append(Table(title, header, rows, _cell_notes(summary, names)))
    return tables


def differences(summary: Summary) -> Table:
    rows = [
        [gap["better"], gap["worse"], number_text(gap["mean"]), interval_text(gap["interval"])]
        for gap in summary["differences"]
    ]
    note = f"The second method's size of {summary['rank_by']} minus the first's, sky by sky."
    return Table("Paired differences", ["Ahead", "Behind", "Mean", "95% interval"], rows, [note], 2)


def splits(summary: Summary) -> list[Table]:
    """The ranking metric under each kind of sun, and for each group, where there are several."""
    methods, rank_by = ranked_methods(summary), summary["rank_by"]
    tables = []
    for column, parts in summary["methods"][methods[0]]["splits"].items() if methods else ():
        if len(parts) < 2:
            continue
        header = ["Method", *(f"{label} ({part['count']:,})" for label, part in parts.items())]
        rows = []
        for method in methods:
            own = summary["methods"][method]["splits"].get(column, {})
            sizes = (own[label]["mean_size"][rank_by] if label in own else None for label in parts)
            rows.append([method, *map(number_text, sizes)])
        tables.append(Table(f"{rank_by} by {column} (number of skies)", header, rows))
    return tables


def _skies(summary: Summary) -> str:
    return counted(summary["common_skies"], "sky", "skies")


def _column_title(summary: Summary, name: str) -> str:
    is_ratio_of_means = summary["common_skies"] > 1 and summary["metrics"][name]["unit"] == "ratio"
    return titled(summary["metrics"][name]) + (", ratio of means" if is_ratio_of_means else "")


def _cell(summary: Summary, method: str, name: str) -> str:
    metric, aggregate = summary["metrics"][name], summary["methods"][method]["metrics"][name]
    if not aggregate["count"]:
        return UNDEFINED
    if summary["common_skies"] == 1:
        text = value_text(aggregate["mean"], metric)
        if aggregate["standard_error"] is not None:
            text += f" ± {number_text(aggregate['standard_error'])}"
    elif "ratio_of_means" in aggregate:
        text = number_text(aggregate["ratio_of_means"])
    elif metric["sides"]:
        text = f"{number_text(aggregate['mean_size'])} ({value_text(aggregate['mean'], metric)})"
    else:
        text = value_text(aggregate["mean"], metric)
    if aggregate["count"] < summary["common_skies"]:
        text += f" n={aggregate['count']}"
    return Best(text) if method in summary["best"].get(name, ()) else text


def _cell_notes(summary: Summary, names: Sequence[str] | None = None) -> list[str]:
    metrics = {name: summary["metrics"][name] for name in names or summary["metrics"]}
    if summary["common_skies"] == 1:
        noisy = summary["settings"]["spp"] is not None
        return ["A signed value is candidate minus reference." + " ± is a standard error." * noisy]
    notes = [
        f"Means over {_skies(summary)}, or over n where others leave a metric undefined. "
        "A signed error shows its mean size, then its bias in brackets."
    ]
    if ratios := [name for name, metric in metrics.items() if metric["unit"] == "ratio"]:
        notes.append(
            f"{' and '.join(ratios)} are ratios of means; the best is by error sky by sky."
        )
    return notes


def _undefined_notes(summary: Summary, methods: Sequence[str]) -> list[str]:
    affected: dict[str, dict[str, None]] = {}
    for method in methods:
        for name, aggregate in summary["methods"][method]["metrics"].items():
            for reason in aggregate["undefined"]:
                affected.setdefault(reason, {})[name] = None
    return [f"{', '.join(names)}: undefined where {reason}." for reason, names in affected.items()]


def _reading(aggregate: dict[str, Any], metric: Declaration) -> str:
    if not aggregate["count"]:
        return str(next(iter(aggregate["undefined"])))
    error = aggregate["mean"] - metric["ideal"]
    if abs(error) <= max(_NEGLIGIBLE * metric["tolerance"], 2 * (aggregate["standard_error"] or 0)):
        return "the same"
    if metric["sides"]:
        factor = (
            f": ×{2**error:.3g}"
            if metric["unit"] == "EV" and "depth" not in metric["title"].lower()
            else ""
        )
        return str(metric["sides"][error > 0] + factor)
    return f"{error:.0%} off" if metric["unit"] == "relative" and error >= 0.01 else ""
