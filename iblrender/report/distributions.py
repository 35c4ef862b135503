"""Box plots of an unpaired run, as shares of a width that the page's style draws."""

from dataclasses import dataclass

import numpy as np

from iblrender.metrics.text import number_text, titled
from iblrender.runs.run import Run
from iblrender.scoring.scores import REFERENCE
from iblrender.scoring.summary import scored_rows
from iblrender.tables.cells import method_label

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Box:
    label: str
    is_reference: bool
    count: int
    percents: list[float]
    """Where its quantiles lie along the axis. Empty if it has no value."""


@dataclass(frozen=True)
class Plot:
    title: str
    ticks: list[str]
    boxes: list[Box]


def distribution_plots(run: Run) -> list[Plot]:
    rows, plots = scored_rows(run.rows, run.overview.methods), []
    for name, metric in run.overview.metrics.items():
        values = {
            method: np.array([row.value(name) for row in own]) for method, own in rows.items()
        }
        values = {method: own[np.isfinite(own)] for method, own in values.items()}
        spreads = {m: np.quantile(own, _QUANTILES) for m, own in values.items() if len(own)}
        if not spreads:
            continue
        low, high = np.min(list(spreads.values())), np.max(list(spreads.values()))
        low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
        shares = {m: (100 * (own - low) / (high - low)).round(2) for m, own in spreads.items()}
        boxes = [
            Box(method_label(run.overview, m), m == REFERENCE, len(own), list(shares.get(m, ())))
            for m, own in values.items()
        ]
        plots.append(Plot(titled(metric), list(map(number_text, np.linspace(low, high, 3))), boxes))
    return plots
