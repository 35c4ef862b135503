"""Which method is ahead, which cannot be told apart, and which number is marked."""

import math
from collections.abc import Mapping
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from iblrender.metrics.text import value_text
from iblrender.scoring.overview import Cases, Difference, Overview
from iblrender.scoring.statistics import average, intervals_of, number

Sizes = Mapping[str, Mapping[str, float]]
"""The ranking metric's distance from its ideal, by method and by sky. NaN where undefined."""


def ranked(overview: Overview, sizes: Sizes, groups: Mapping[str, str]) -> Overview:
    """With its methods in order, and their ranks. `groups` are what the skies are resampled by."""

    def standing(method: str) -> tuple[int, int, float]:
        # No method gains by failing on a hard sky, or by leaving the metric undefined there.
        entry = overview.methods[method]
        aggregate = entry.metrics[overview.rank_by]
        error = overview.error_of(aggregate)[0]
        return entry.lacking, aggregate.forfeited, math.inf if error is None else error

    order = sorted(sizes, key=standing)
    gaps = _differences(order, sizes, groups, overview.aggregate)

    def tied(better: str, worse: str) -> bool:
        gap = gaps[better, worse]
        same_gaps = standing(better)[:2] == standing(worse)[:2]
        if gap.mean is None:
            return standing(better) == standing(worse)
        # Under a median, the paired difference may even favour the method that stands second.
        return same_gaps and (gap.interval or (gap.mean,))[0] <= 0

    ranks: dict[str, int] = {}
    leader = None
    for place, method in enumerate(order, 1):
        if leader is None or not tied(leader, method):
            leader = method
        ranks[method] = ranks.get(leader, place)

    methods = {m: replace(overview.methods[m], rank=rank) for m, rank in ranks.items()}
    methods |= {m: entry for m, entry in overview.methods.items() if m not in ranks}
    overview = replace(overview, methods=methods, differences=tuple(gaps.values()))
    best = {
        name: next(iter(podium(overview, name)), [])
        for name, metric in overview.metrics.items()
        if len(order) > 1 and not metric.unranked
    }
    return replace(overview, best=best, cases=_cases(order, sizes))


def podium(
    overview: Overview, name: str, printed: Mapping[str, float | None] | None = None
) -> list[list[str]]:
    """The methods that may be marked in a column: the best, then the second best, and so on.

    Places go by the number as it is printed, so that equal numbers share one. `printed` are the
    column's distances from the ideal, if it does not hold what `Overview.shown` gives.
    """
    metric = overview.metrics[name]
    values = printed or {method: overview.shown(method, name) for method in overview.methods}
    rounded = {m: float(value_text(v, metric)) for m, v in values.items() if v is not None}
    if len(rounded) < 2 or metric.unranked:
        return []
    whole = {m: v for m, v in rounded.items() if not overview.is_over_survivors(m, name)}
    return places({m: value if printed else metric.size(value) for m, value in whole.items()})


def places(distances: Mapping[str, float]) -> list[list[str]]:
    """The methods from the nearest to the farthest. Equal distances share a place."""
    shared: dict[float, list[str]] = {}
    for method, distance in distances.items():
        shared.setdefault(float(f"{distance:.9g}"), []).append(method)
    return [shared[distance] for distance in sorted(shared)]


def _differences(
    order: list[str], sizes: Sizes, groups: Mapping[str, str], how: str
) -> dict[tuple[str, str], Difference]:
    pairs = list(combinations(order, 2))
    if not pairs:
        return {}
    columns = {m: np.array([sizes[m].get(sky, math.nan) for sky in groups]) for m in order}
    gaps = np.stack([columns[worse] - columns[better] for better, worse in pairs], axis=1)
    intervals = intervals_of(gaps, list(groups.values()), how)
    return {
        pair: Difference(
            *pair, number(average(gap, how)), number(interval), int(np.isfinite(gap).sum())
        )
        for pair, gap, interval in zip(pairs, gaps.T, intervals, strict=True)
    }


def skies_by_error(sizes: Sizes) -> list[str]:
    """The skies that the most methods have, from the least mean error to the largest."""
    by_sky: dict[str, list[float]] = {}
    for own in sizes.values():
        for sky, size in own.items():
            by_sky.setdefault(sky, []).append(math.inf if math.isnan(size) else size)
    most = max(map(len, by_sky.values()), default=0)
    return sorted((sky for sky in by_sky if len(by_sky[sky]) == most), key=lambda s: sum(by_sky[s]))


def _cases(order: list[str], sizes: Sizes) -> Cases:
    def spread(methods: list[str]) -> dict[str, str]:
        skies = skies_by_error({method: sizes[method] for method in methods})
        return {"worst": skies[-1], "median": skies[len(skies) // 2], "best": skies[0]}

    if not order:
        return Cases()
    return Cases(spread(order)["median"], {method: spread([method]) for method in order})
