"""Means, intervals and splits of each method's pairs."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from iblrender.base.arrays import FloatArray
from iblrender.metrics import Declaration
from iblrender.scoring.diagnosis import Finding
from iblrender.scoring.overview import Aggregate, CommonFinding, MethodOverview, Overview, Split
from iblrender.scoring.ranking import ranked
from iblrender.scoring.scores import Row
from iblrender.scoring.statistics import average, intervals_of, number, ratio_intervals

_RESAMPLING_COLUMNS = ("group", "day", "date")
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_FEWEST_GROUPS = 8
_ELEVATION_BANDS = ((12, "under 12°"), (30, "12° to 30°"), (60, "30° to 60°"), (91, "over 60°"))
_OWN_SPLITS = ("sun", "sun elevation")
_MOST_SPLITS = 24  # values of one column: more are resampled by, but not tabulated


def summarise_pairs(blank: Overview, rows: Sequence[Row], methods: Sequence[str]) -> Overview:
    """Fill in the methods of an overview that has its protocol and its metrics."""
    scored = scored_rows(rows, methods)
    counted = scored_rows(rows, methods, common=True) if blank.on_common_skies else scored
    every_sky = {row.sky: row for own in counted.values() for row in own}
    failed = Counter(row.method for row in rows if row.scores is None)

    entries = {}
    for method in methods:
        own = counted.get(method, [])
        outcomes = Counter(row.measured.shadow for row in own)
        values = np.array([[row.value(name) for name in blank.metrics] for row in own])
        entries[method] = MethodOverview(
            scored=len(scored.get(method, ())),
            failed=failed[method],
            lacking=len(every_sky) - len(own),
            missed_shadows=outcomes["missed"] if any(outcomes) else None,
            spurious_shadows=outcomes["spurious"] if any(outcomes) else None,
            findings=_common_findings(scored.get(method, [])),
            metrics=_aggregates(own, values, blank) if own else {},
            splits=_splits(own, values, blank) if own else {},
        )

    resampled_by, groups = resampling_groups(list(every_sky.values()))
    overview = replace(
        blank,
        methods=entries,
        skies=len(every_sky if blank.on_common_skies else {row.sky for row in rows}),
        common_skies=len(next(iter(scored_rows(rows, methods, common=True).values()), ())),
        resampled_by=resampled_by,
    )
    size = blank.metrics[blank.rank_by].size
    sizes = {m: {r.sky: size(r.value(blank.rank_by)) for r in own} for m, own in counted.items()}
    return ranked(overview, sizes, dict(zip(every_sky, groups, strict=True)))


def scored_rows(
    rows: Iterable[Row], methods: Iterable[str], *, common: bool = False
) -> dict[str, list[Row]]:
    """The scored rows of each method that has any; or only those of the skies that all have."""
    scored: dict[str, list[Row]] = {method: [] for method in methods}
    for row in rows:
        if row.scores is not None and row.method in scored:
            scored[row.method].append(row)
    if common and any(scored.values()):
        shared = set.intersection(*({row.sky for row in own} for own in scored.values() if own))
        scored = {m: [row for row in own if row.sky in shared] for m, own in scored.items()}
    return {method: own for method, own in scored.items() if own}


def resampling_groups(rows: Sequence[Row]) -> tuple[str, list[str]]:
    """The column that the bootstrap resamples by, and each row's value in it."""
    columns = list(dict.fromkeys(column for row in rows for column in row.groups))
    for column in sorted(columns, key=lambda column: column not in _RESAMPLING_COLUMNS):
        groups = [row.groups.get(column) or f"sky {row.sky}" for row in rows]
        # Laval's folders are dates. A few kinds, such as sunny and dull, are not a sample.
        are_days = column in _RESAMPLING_COLUMNS or all(map(_DATE.fullmatch, groups))
        if len(set(groups)) >= (2 if are_days else _FEWEST_GROUPS):
            return column, groups
    return "sky", [row.sky for row in rows]


def _aggregates(rows: Sequence[Row], values: FloatArray, blank: Overview) -> dict[str, Aggregate]:
    """`values` has a row for each sky and a column for each metric."""
    groups, sizes = resampling_groups(rows)[1], _sizes(values, blank.metrics)
    intervals, size_intervals = np.split(intervals_of(np.hstack([values, sizes]), groups), 2)
    median_intervals = np.full_like(intervals, np.nan)
    if blank.aggregate == "median":
        median_intervals = intervals_of(sizes, groups, "median")
    scores = [row.measured for row in rows]

    aggregates = {}
    for index, (name, metric) in enumerate(blank.metrics.items()):
        column = values[:, index]
        undefined = [own.undefined[name] for own in scores if name in own.undefined]
        noise = [own.standard_errors[name] for own in scores if name in own.standard_errors]
        floor = -np.inf if metric.sides or (column < 0).any() else 0.0
        aggregates[name] = Aggregate(
            count=int(np.isfinite(column).sum()),
            undefined=dict(Counter(each.reason for each in undefined)),
            forfeited=sum(each.side == "candidate" for each in undefined),
            mean=number(average(column)),
            median=number(average(column, "median")),
            interval=number(np.maximum(intervals[index], floor)),
            mean_size=number(average(sizes[:, index])),
            size_interval=number(np.maximum(size_intervals[index], 0)),
            median_size=number(average(sizes[:, index], "median")),
            median_size_interval=number(np.maximum(median_intervals[index], 0)),
            # Skies share a seed, so their noise is not taken to average out.
            standard_error=number(average(np.array(noise))),
        )
        levels = np.array([own.levels.get(name, 0.0) for own in scores])
        if metric.unit == "ratio" and levels.any():
            above = np.nan_to_num(column) * levels
            interval = ratio_intervals(above[:, None], levels[:, None], groups)[0]
            aggregates[name] = replace(
                aggregates[name],
                ratio_of_means=number(above.sum() / levels.sum()),
                ratio_interval=number(interval),
            )
    return aggregates


def _sizes(values: FloatArray, metrics: Mapping[str, Declaration]) -> FloatArray:
    columns = zip(metrics.values(), values.T, strict=True)
    return np.stack([metric.size(column) for metric, column in columns], axis=1)


def _splits(
    rows: Sequence[Row], values: FloatArray, blank: Overview
) -> dict[str, dict[str, Split]]:
    """Mean sizes by the reference's sun, and by each group column."""
    members: dict[str, dict[str, list[int]]] = {column: {} for column in _OWN_SPLITS}
    elevations = [row.measured.sun_elevation_deg for row in rows]
    for index in sorted(range(len(rows)), key=lambda index: elevations[index] or 0):
        elevation = elevations[index]
        labels = {"manifest." * (k in _OWN_SPLITS) + k: v for k, v in rows[index].groups.items()}
        if blank.of_skies:
            labels["sun"] = "hidden" if elevation is None else "visible"
        if elevation is not None:
            bands = (name for top, name in _ELEVATION_BANDS if elevation < top)
            labels["sun elevation"] = next(bands)
        for column, label in labels.items():
            members.setdefault(column, {}).setdefault(label, []).append(index)

    sizes = _sizes(values, blank.metrics)

    def split(chosen: list[int]) -> Split:
        means = (number(average(column)) for column in sizes[chosen].T)
        defined = zip(blank.metrics, np.isfinite(sizes[chosen]).sum(axis=0).tolist(), strict=True)
        outcomes = [rows[index].measured.shadow for index in chosen]
        return Split(
            len(chosen),
            dict(zip(blank.metrics, means, strict=True)),
            {name: count for name, count in defined if count < len(chosen)},
            outcomes.count("missed") if any(outcomes) else None,
        )

    return {
        column: {label: split(chosen) for label, chosen in parts.items()}
        for column, parts in members.items()
        if 0 < len(parts) <= _MOST_SPLITS
    }


def _common_findings(rows: Sequence[Row]) -> tuple[CommonFinding, ...]:
    """Each kind of fault, most frequent first, with the evidence from one sky."""
    kinds: dict[str, list[tuple[Finding, str]]] = {}
    for row in rows:
        for finding in row.measured.findings:
            kinds.setdefault(finding.kind, []).append((finding, row.sky))
    common = []
    for kind, found in kinds.items():
        ((option, count),) = Counter(finding.option for finding, _ in found).most_common(1)
        typical, sky = next(each for each in found if each[0].option == option)
        if count <= len(found) / 2:  # no one amount would undo it
            option = "--match-exposure" if kind == "exposure" else None
        common.append(CommonFinding(kind, typical.text, option, sky, len(found)))
    return tuple(sorted(common, key=lambda finding: -finding.count))
