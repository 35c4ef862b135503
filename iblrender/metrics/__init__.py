"""Metrics: pure functions, each declared once for the tables, the checks and the docs."""

from iblrender.metrics.metric import Declaration, Metric, Undefined, UndefinedError

__all__ = ["Declaration", "Metric", "Undefined", "UndefinedError"]
