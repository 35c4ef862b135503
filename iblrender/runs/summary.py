"""Means, intervals and the ranking of a paired run."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.metrics import Metric
from iblrender.runs.run import Row, common_rows
from iblrender.scoring.statistics import mean_intervals, ratio_intervals

# The paper's columns divide sums over the set; these facts hold their two sides.
_RATIOS_OF_MEANS = {"sky.ev_ratio": "ev", "sky.illumination_ratio": "illumination"}
_RESAMPLING_COLUMNS = ("group", "day", "date")
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_FEWEST_GROUPS = 8
_ELEVATION_BANDS = ((12, "under 12°"), (30, "12° to 30°"), (60, "30° to 60°"), (91, "over 60°"))
_MOST_SPLITS = 24  # values of one column: more are resampled by, but not tabulated


def choose_rank_metric(metrics: Sequence[Metric], requested: str | None) -> str:
    names = [metric.name for metric in metrics]
    for metric in metrics:
        if metric.name == requested and metric.unranked:
            raise InputError(f"{requested}: cannot rank, as {metric.unranked}. Choose another.")
    if requested is not None and requested not in names:
        raise InputError(f"{requested}: not a metric of this run. Choose from {', '.join(names)}.")
    preferred = ("sphere.nrmse", ".nrmse", ".depth_ev", ".rms_ev", ".illumination_ratio")
    return requested or next(name for end in preferred for name in names if name.endswith(end))


def summarise(
    rows: Sequence[Row], methods: Sequence[str], metrics: Sequence[Metric], rank_by: str
) -> dict[str, Any]:
    scored = {m: [r for r in rows if r.method == m and r.record] for m in methods}
    common = common_rows(rows, methods)
    ranked = list(common)
    skies = [row.sky for row in common[ranked[0]]] if ranked else []
    resampled_by, groups = resampling_groups(common[ranked[0]] if ranked else [])
    values = {method: _table(common[method], metrics) for method in ranked}
    ideals = np.array([metric.ideal for metric in metrics])
    sizes = {method: np.abs(values[method] - ideals) for method in ranked}

    entries: dict[str, Any] = {}
    for method in methods:
        outcomes = Counter(row.get("shadow") for row in common.get(method, ()))
        has_shadows = any(outcomes)
        entries[method] = {
            "rank": None,
            "scored": len(scored[method]),
            "failed": sum(row.method == method and not row.record for row in rows),
            "missed_shadows": outcomes["missed"] if has_shadows else None,
            "spurious_shadows": outcomes["spurious"] if has_shadows else None,
            "findings": _common_findings(scored[method]),
            "metrics": {},
            "splits": {},
        }
        if method in common:
            entries[method]["metrics"] = _aggregates(
                common[method], values[method], metrics, groups
            )
            entries[method]["splits"] = _splits(common[method], sizes[method], metrics)

    column = [metric.name for metric in metrics].index(rank_by)
    order = sorted(ranked, key=lambda method: _standing(entries[method]["metrics"][rank_by]))
    differences = _differences(order, {m: sizes[m][:, column] for m in order}, groups)
    _assign_ranks(order, entries, differences, rank_by)
    return {
        "rank_by": rank_by,
        "common_skies": len(skies),
        "resampled_by": resampled_by,
        "methods": {m: entries[m] for m in [*order, *(m for m in methods if m not in order)]},
        "differences": differences,
        "best": _best(order, entries, metrics),
        "cases": _cases(order, skies, sizes, column),
    }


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


def number(value: Any) -> Any:
    """For JSON: None for NaN, or for an interval with NaN in it."""
    array = np.asarray(value, np.float64)
    return array.tolist() if np.isfinite(array).all() else None


def _table(rows: Sequence[Row], metrics: Sequence[Metric]) -> FloatArray:
    return np.array([[row.value(metric.name) for metric in metrics] for row in rows])


def _mean(values: FloatArray) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else math.nan


def _aggregates(
    rows: Sequence[Row], values: FloatArray, metrics: Sequence[Metric], groups: list[str]
) -> dict[str, dict[str, Any]]:
    sizes = np.abs(values - [metric.ideal for metric in metrics])
    intervals, size_intervals = np.split(mean_intervals(np.hstack([values, sizes]), groups), 2)
    aggregates = {}
    for index, metric in enumerate(metrics):
        defined = values[np.isfinite(values[:, index]), index]
        floor = -np.inf if metric.sides else 0.0
        reasons = Counter(row.get("reasons").get(metric.name) for row in rows)
        aggregates[metric.name] = {
            "count": len(defined),
            "undefined": {reason: count for reason, count in reasons.items() if reason},
            "mean": number(_mean(defined)),
            "median": float(np.median(defined)) if len(defined) else None,
            "interval": number(np.maximum(intervals[index], floor)),
            "mean_size": number(_mean(sizes[:, index])),
            "size_interval": number(np.maximum(size_intervals[index], 0)),
            "standard_error": _rendering_error(rows, metric.name),
        }
        if metric.name in _RATIOS_OF_MEANS:
            aggregates[metric.name] |= _ratio_of_means(rows, metric.name, groups)
    return aggregates


def _rendering_error(rows: Sequence[Row], name: str) -> float | None:
    """What the path engine's noise adds to the mean. Skies share a seed, so no more is claimed."""
    errors = [errors[name] for row in rows if name in (errors := row.get("standard_errors"))]
    return float(np.mean(errors)) if errors else None


def _ratio_of_means(rows: Sequence[Row], name: str, groups: list[str]) -> dict[str, Any]:
    sides = np.array([row.get("facts")[_RATIOS_OF_MEANS[name]] for row in rows], np.float64)
    sides[[math.isnan(row.value(name)) for row in rows]] = 0
    reference, candidate = sides.sum(axis=0)
    if reference <= 0:
        return {"ratio_of_means": None, "ratio_interval": None}
    with np.errstate(divide="ignore"):
        interval = ratio_intervals(sides[:, 1:], sides[:, :1], groups)[0]
    return {"ratio_of_means": float(candidate / reference), "ratio_interval": number(interval)}


def _splits(rows: Sequence[Row], sizes: FloatArray, metrics: Sequence[Metric]) -> dict[str, Any]:
    """Mean sizes by the reference's sun, and by each group column."""
    members: dict[str, dict[str, list[int]]] = {"sun": {}, "sun elevation": {}}
    by_elevation = sorted(
        enumerate(rows), key=lambda r: r[1].get("facts")["sun_elevation_deg"] or 0
    )
    for index, row in by_elevation:
        elevation = row.get("facts")["sun_elevation_deg"]
        labels = {**row.groups, "sun": "hidden" if elevation is None else "visible"}
        if elevation is not None:
            labels["sun elevation"] = next(
                name for top, name in _ELEVATION_BANDS if elevation < top
            )
        for column, label in labels.items():
            members.setdefault(column, {}).setdefault(label, []).append(index)
    return {
        column: {
            label: {
                "count": len(chosen),
                "mean_size": {
                    m.name: number(_mean(sizes[chosen, i])) for i, m in enumerate(metrics)
                },
            }
            for label, chosen in parts.items()
        }
        for column, parts in members.items()
        if 0 < len(parts) <= _MOST_SPLITS
    }


def _standing(aggregate: dict[str, Any]) -> tuple[int, float]:
    """A method that leaves a metric undefined, as by losing the sun, never gains by it."""
    size = aggregate["mean_size"]
    return -aggregate["count"], math.inf if size is None else size


def _differences(
    order: list[str], sizes: dict[str, FloatArray], groups: list[str]
) -> list[dict[str, Any]]:
    """Of the ranking metric's size, sky by sky: the worse method minus the better."""
    pairs = list(combinations(order, 2))
    if not pairs:
        return []
    gaps = np.stack([sizes[worse] - sizes[better] for better, worse in pairs], axis=1)
    return [
        {"better": better, "worse": worse, "mean": number(_mean(gap)), "interval": number(interval)}
        for (better, worse), gap, interval in zip(
            pairs, gaps.T, mean_intervals(gaps, groups), strict=True
        )
    ]


def _assign_ranks(
    order: list[str], entries: dict[str, Any], differences: list[dict[str, Any]], rank_by: str
) -> None:
    """A method shares the rank of the best one that it cannot be told from."""
    gaps = {(gap["better"], gap["worse"]): gap for gap in differences}

    def tied(better: str, worse: str) -> bool:
        gap = gaps[better, worse]
        low, high = gap["interval"] or (gap["mean"] or 0,) * 2
        counts = {entries[m]["metrics"][rank_by]["count"] for m in (better, worse)}
        return bool(low <= 0 <= high and len(counts) == 1)

    places: dict[str, int] = {}  # of the methods that no better one ties with
    for place, method in enumerate(order, 1):
        leader = next((better for better in places if tied(better, method)), method)
        entries[method]["rank"] = places.setdefault(leader, place)


def _best(
    order: list[str], entries: dict[str, Any], metrics: Sequence[Metric]
) -> dict[str, list[str]]:
    best = {}
    for metric in metrics:
        if len(order) > 1 and not metric.unranked:
            standings = {m: _standing(entries[m]["metrics"][metric.name]) for m in order}
            top = min(standings.values())
            best[metric.name] = [m for m in order if standings[m] == top and top[0]]
    return best


def _common_findings(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Each kind of fault, most frequent first, with the evidence from one sky."""
    kinds: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        for finding in row.get("findings"):
            kinds.setdefault(finding["kind"], []).append({**finding, "sky": row.sky})
    common = []
    for kind, found in kinds.items():
        ((option, count),) = Counter(finding["option"] for finding in found).most_common(1)
        typical = next(finding for finding in found if finding["option"] == option)
        if count <= len(found) / 2:  # no one amount would undo it
            option = "--match-exposure" if kind == "exposure" else None
        common.append(typical | {"option": option, "count": len(found)})
    return sorted(common, key=lambda finding: -finding["count"])


def _cases(
    order: list[str], skies: list[str], sizes: dict[str, FloatArray], column: int
) -> dict[str, Any]:
    """The skies whose pictures are kept: one for all methods, and three for each."""
    if not order:
        return {"featured": None, "methods": {}}

    def spread(errors: FloatArray) -> dict[str, str]:
        ranked = np.argsort(np.nan_to_num(errors, nan=np.inf), kind="stable")
        places = {"worst": ranked[-1], "median": ranked[len(ranked) // 2], "best": ranked[0]}
        return {name: skies[index] for name, index in places.items()}

    overall = np.mean([sizes[method][:, column] for method in order], axis=0)
    each = {method: spread(sizes[method][:, column]) for method in order}
    return {"featured": spread(overall)["median"], "methods": each}
