"""Limits on how far a metric may lie from its ideal."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from iblrender.base.errors import InputError
from iblrender.checks.outcome import Check, suggestion
from iblrender.metrics import Declaration
from iblrender.scoring.scores import Row


@dataclass(frozen=True)
class Limit:
    metric: str
    most: float
    on: str = "mean"
    """"mean", "worst", or a percentile of the skies such as "p95"."""

    @staticmethod
    def of(metric: str, most: Any, on: Any, where: str) -> "Limit":
        return Limit(metric, as_distance(most, where), as_statistic(on, where))


def as_distance(value: Any, where: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise InputError(f"{where}: {value!r} is not a number of 0 or more, such as 0.25.")
    return float(value)


def as_statistic(value: Any, where: str) -> str:
    name = str(value).strip().lower()
    if name not in ("mean", "worst") and not re.fullmatch(r"p(100|\d\d?(\.\d+)?)", name):
        raise InputError(
            f"{where}: unknown statistic {value!r}. {suggestion(name, ['mean', 'worst', 'p95'])}"
        )
    return name


def parse_limit(text: str, on: str) -> Limit:
    """METRIC=VALUE, or METRIC:STATISTIC=VALUE."""
    name, _, value = text.rpartition("=")
    metric, _, statistic = name.strip().partition(":")
    try:
        return Limit.of(metric, float(value if metric else ""), statistic or on, f"--limit {text}")
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"--limit {text}: write it as in shadow.depth_ev=0.25.") from error


def default_limits(metrics: Mapping[str, Declaration]) -> list[Limit]:
    """On the worst sky, since one clipped sun among many would hide in a mean."""
    return [Limit(name, m.limit, "worst") for name, m in metrics.items() if m.limit is not None]


def require_metric(name: str, metrics: Mapping[str, Declaration]) -> None:
    if name not in metrics:
        raise InputError(f"{name}: not a metric of this run. {suggestion(name, metrics)}")


def check_limit(
    limit: Limit, method: str, rows: Sequence[Row], metrics: Mapping[str, Declaration]
) -> Check:
    """`rows` are the method's scored ones."""
    require_metric(limit.metric, metrics)
    check = Check(method, f"{limit.metric} ({limit.on}) ≤ {limit.most:g}")
    defined = []
    for row in rows:
        if (undefined := row.measured.undefined.get(limit.metric)) is None:
            defined.append(row)
        elif undefined.side == "reference":
            check.skipped += 1
        else:
            check.failures.append(f"{row.sky}: {limit.metric} is undefined: {undefined.reason}")
    check.checked = len(defined)
    if not defined:
        return check

    values = np.array([row.value(limit.metric) for row in defined])
    sizes = metrics[limit.metric].size(values)
    percentile = 100 if limit.on in ("mean", "worst") else float(limit.on[1:])
    size = sizes.mean() if limit.on == "mean" else np.percentile(sizes, percentile)
    if size > limit.most:
        worst = int(sizes.argmax())
        check.failures.append(
            f"{limit.metric} is {size:.4g} from its ideal ({limit.on}), over the limit of "
            f"{limit.most:g}; the worst sky is {defined[worst].sky}, at {values[worst]:.4g}"
        )
    return check
