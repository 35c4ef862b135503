"""Bootstrap intervals that respect groups of correlated skies."""

from collections.abc import Sequence

import numpy as np

from iblrender.base.arrays import FloatArray

_RESAMPLES = 2000  # leaves each end of an interval within 3% of its width
_RESAMPLES_AT_ONCE = 100
_UPPER = 0.975


def ratio_intervals(above: FloatArray, below: FloatArray, groups: Sequence[str]) -> FloatArray:
    """95% intervals, (columns, 2), of each column's Σ above / Σ below, with groups resampled.

    A mean is the case where `below` is 1. Skies that do not count hold 0 in both. With few groups
    the bootstrap is too narrow, so it is widened as Student's t widens the normal.
    """
    _, group = np.unique(np.array(groups, dtype=object), return_inverse=True)
    count = int(group.max(initial=-1)) + 1
    tops, bottoms = np.zeros((2, count, above.shape[1]))
    np.add.at(tops, group, above)
    np.add.at(bottoms, group, below)
    used = np.count_nonzero(bottoms, axis=0)
    intervals = np.full((above.shape[1], 2), np.nan)
    if not (known := used >= 2).any():
        return intervals
    from scipy.special import ndtri, stdtrit  # slow to import, and one pair has no interval

    tops, bottoms, used = tops[:, known], bottoms[:, known], used[known]

    rng, resampled = np.random.default_rng(0), []
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = rng.integers(count, size=(_RESAMPLES_AT_ONCE, count))
        times = np.array([np.bincount(draw, minlength=count) for draw in draws], np.float64)
        with np.errstate(invalid="ignore"):
            resampled.append(times @ tops / (times @ bottoms))
    estimate = tops.sum(axis=0) / bottoms.sum(axis=0)
    ends = np.nanquantile(np.concatenate(resampled), [1 - _UPPER, _UPPER], axis=0)
    widening = stdtrit(used - 1, _UPPER) / ndtri(_UPPER) * np.sqrt(used / (used - 1))
    intervals[known] = (estimate + (ends - estimate) * widening).T
    return intervals


def mean_intervals(values: FloatArray, groups: Sequence[str]) -> FloatArray:
    """Of each column's mean, leaving out NaN."""
    return ratio_intervals(np.nan_to_num(values), np.isfinite(values).astype(float), groups)
