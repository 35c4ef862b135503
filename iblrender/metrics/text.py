"""How metrics and their values are written."""

import math
from collections.abc import Sequence

from iblrender.metrics.metric import Declaration

UNDEFINED = "–"
_UNIT_LABELS = {"EV": "EV", "deg": "°", "ΔE": "ΔE", "dB": "dB"}


def number_text(value: float | None, *, signed: bool = False) -> str:
    """Three decimals, fewer for large values.

    >>> [number_text(x, signed=True) for x in (-0.36512, 12.345, -1e-7, 2e6, None)]
    ['-0.365', '+12.3', '0.000', '+2.00e+06', '–']
    """
    if value is None or math.isnan(value):
        return UNDEFINED
    size = abs(value)
    digits = ".3f" if size < 2 else ".2f" if size < 10 else ".1f" if size < 1e5 else ".2e"
    return format(value, ("+" if signed and size >= 5e-4 else "") + "z" + digits)


def value_text(value: float | None, metric: Declaration, *, signed: bool = True) -> str:
    """With a sign where the metric has two sides of 0, unless the value is a size."""
    if metric.unit == "radiance" and value and abs(value) < 0.1:
        return f"{value:.3g}"  # the files' unit may be any size
    return number_text(value, signed=signed and bool(metric.sides) and metric.ideal == 0)


def interval_text(interval: Sequence[float] | None, metric: Declaration) -> str:
    ends = (value_text(end, metric, signed=False) for end in interval or ())
    return " to ".join(ends) or UNDEFINED


def titled(metric: Declaration) -> str:
    """Its title, with its unit if it has one."""
    return f"{metric.title} {unit_text(metric)}".rstrip()


def unit_text(metric: Declaration) -> str:
    """Such as "(EV)". Empty for a plain number."""
    return f"({_UNIT_LABELS[metric.unit]})" if metric.unit in _UNIT_LABELS else ""
