"""The summary of an unpaired run: each method's skies against the reference's, as populations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from iblrender.runs.run import Row
from iblrender.runs.sources import REFERENCE


def compare_distributions(
    rows: Sequence[Row], methods: Sequence[str], quantities: Sequence[str]
) -> dict[str, Any]:
    from scipy.stats import wasserstein_distance  # slow to import

    def population(method: str, name: str) -> list[float]:
        values = (row.value(name) for row in rows if row.method == method)
        return [value for value in values if not math.isnan(value)]

    entries = {}
    for method in methods:
        aggregates = {}
        for name in quantities:
            truth, own = population(REFERENCE, name), population(method, name)
            comparable = bool(truth and own)
            has_ratio = comparable and np.mean(truth) > 0
            aggregates[name] = {
                "count": len(own),
                "mean": float(np.mean(own)) if own else None,
                "median": float(np.median(own)) if own else None,
                "ratio_of_means": float(np.mean(own) / np.mean(truth)) if has_ratio else None,
                "wasserstein": float(wasserstein_distance(truth, own)) if comparable else None,
            }
        own_rows = [row for row in rows if row.method == method]
        entries[method] = {
            "scored": sum(bool(row.record) for row in own_rows),
            "failed": sum(not row.record for row in own_rows),
            "with_shadow": aggregates["shadow.softness_deg"]["count"],
            "metrics": aggregates,
        }
    return {"methods": entries}
