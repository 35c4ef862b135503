"""Averages, and bootstrap intervals that respect groups of correlated skies."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray

_RESAMPLES = 2000  # leaves each end of an interval within 3% of its width
_RESAMPLES_AT_ONCE = 100
_UPPER = 0.975


def number(value: Any) -> Any:
    """For JSON: None for NaN, or for an interval with NaN in it."""
    array = np.asarray(value, np.float64)
    if not np.isfinite(array).all():
        return None
    return tuple(array.tolist()) if array.ndim else float(array)


def average(values: FloatArray, how: str = "mean") -> float:
    """The "mean" or the "median", leaving out NaN."""
    defined = values[np.isfinite(values)]
    if not len(defined):
        return math.nan
    return float(np.median(defined) if how == "median" else defined.mean())


def intervals_of(values: FloatArray, groups: Sequence[str], how: str = "mean") -> FloatArray:
    """95% intervals, (columns, 2), of each column's "mean" or "median", leaving out NaN."""
    defined = np.isfinite(values)
    if how == "mean":
        return ratio_intervals(np.nan_to_num(values), defined.astype(float), groups)
    group, count = _numbered(groups)
    intervals = np.full((values.shape[1], 2), np.nan)
    for column, (own, known) in enumerate(zip(values.T, defined.T, strict=True)):
        if (used := len(np.unique(group[known]))) >= 2:
            order = np.flatnonzero(known)[np.argsort(own[known])]
            medians = [_medians(own[order], times[:, group[order]]) for times in _draws(count)]
            intervals[column] = _widened(np.median(own[known]), np.concatenate(medians), used)
    return intervals


def ratio_intervals(above: FloatArray, below: FloatArray, groups: Sequence[str]) -> FloatArray:
    """95% intervals, (columns, 2), of each column's Σ above / Σ below, with groups resampled.

    A mean is the case where `below` is 1. Skies that do not count hold 0 in both.
    """
    group, count = _numbered(groups)
    tops, bottoms = np.zeros((2, count, above.shape[1]))
    np.add.at(tops, group, above)
    np.add.at(bottoms, group, below)
    used = np.count_nonzero(bottoms, axis=0)
    intervals = np.full((above.shape[1], 2), np.nan)
    if (known := used >= 2).any():
        tops, bottoms = tops[:, known], bottoms[:, known]
        with np.errstate(invalid="ignore"):
            resampled = np.concatenate(
                [times @ tops / (times @ bottoms) for times in _draws(count)]
            )
        estimate = tops.sum(axis=0) / bottoms.sum(axis=0)
        intervals[known] = _widened(estimate, resampled, used[known]).T
    return intervals


def _numbered(groups: Sequence[str]) -> tuple[IntArray, int]:
    names, group = np.unique(np.array(groups, dtype=object), return_inverse=True)
    return group, len(names)


def _draws(count: int) -> Iterator[FloatArray]:
    """How often each resample holds each group, in blocks of shape (resamples, groups)."""
    rng = np.random.default_rng(0)
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = rng.integers(count, size=(_RESAMPLES_AT_ONCE, count))
        yield np.array([np.bincount(draw, minlength=count) for draw in draws], np.float64)


def _medians(rising: FloatArray, times: FloatArray) -> FloatArray:
    """The median of each resample that holds any value."""
    so_far = np.cumsum(times[times.any(axis=1)], axis=1)
    return np.asarray(rising[(so_far >= so_far[:, -1:] / 2).argmax(axis=1)])


def _widened(estimate: Any, resampled: FloatArray, groups: Any) -> FloatArray:
    """With few groups the bootstrap is too narrow, so it is widened as Student's t is."""
    from scipy.special import ndtri, stdtrit  # slow to import, and one pair has no interval

    ends = np.nanquantile(resampled, [1 - _UPPER, _UPPER], axis=0)
    widening = stdtrit(groups - 1, _UPPER) / ndtri(_UPPER) * np.sqrt(groups / (groups - 1))
    return np.asarray(estimate + (ends - estimate) * widening)
