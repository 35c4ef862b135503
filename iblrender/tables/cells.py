"""One method's number for one metric, with all that a reader must be told about it."""

import re
from collections.abc import Iterable, Mapping

from iblrender.base.text import counted
from iblrender.metrics.text import UNDEFINED, number_text, titled, value_text
from iblrender.scoring.overview import Overview
from iblrender.scoring.ranking import podium
from iblrender.tables.table import Best

INCOMPLETE = "†"


def ranked_methods(overview: Overview) -> list[str]:
    return [method for method, entry in overview.methods.items() if entry.metrics]


def method_label(overview: Overview, method: str) -> str:
    return method + f" {INCOMPLETE}" * bool(overview.methods[method].lacking)


def column(
    overview: Overview, name: str, *, bias: bool = False, distances: bool = False
) -> dict[str, str]:
    """Each method's cell. `bias` adds a signed error's mean to its size.

    With `distances` the cells hold what methods are ranked by: the distance from the ideal.
    """
    metric, printed = overview.metrics[name], None
    aggregates = {m: entry.metrics[name] for m, entry in overview.methods.items() if entry.metrics}
    if distances:
        printed = {method: overview.error_of(own)[0] for method, own in aggregates.items()}
    best = next(iter(podium(overview, name, printed)), [])
    is_size = distances or _shows_size(overview, name)

    cells = dict.fromkeys(overview.methods, UNDEFINED)
    for method, aggregate in aggregates.items():
        if not aggregate.count:
            continue
        value = printed[method] if printed else overview.shown(method, name)
        text = value_text(value, metric, signed=not is_size)
        if bias and is_size:
            text += f" ({value_text(aggregate.mean, metric)})"
        if overview.skies == 1 and aggregate.standard_error is not None:
            text += f" ± {number_text(aggregate.standard_error)}"
        if aggregate.count < overview.skies:
            text += f" n={aggregate.count:,}"
        cells[method] = Best(text) if method in best else text
    return cells


def heading(overview: Overview, name: str, *, distances: bool = False) -> str:
    """A short one, which says so where the column holds a distance and not the value."""
    metric = overview.metrics[name]
    title = titled(metric, short=True)
    if distances and metric.ideal:
        return f"{title}, distance from {metric.ideal:g}"
    if metric.sides and (distances or _shows_size(overview, name)):
        return f"{title}, size"
    return title


def cell_notes(overview: Overview, names: Iterable[str], *, bias: bool = False) -> list[str]:
    metrics, setup = {name: overview.metrics[name] for name in names}, overview.settings
    if overview.skies == 1:
        notes = ["A signed value is candidate minus reference."]
        notes += ["± is a standard error."] * (setup.spp is not None)
    else:
        shared = " that all methods have" * overview.on_common_skies
        notes = [
            f"{overview.aggregate.capitalize()}s over the {skies_text(overview)}{shared}, "
            "or over n. One that leaves out a method's own failures is never marked best."
        ]
        if bias and any(_shows_size(overview, name) for name in metrics):
            notes.append("A signed error shows its size, then its mean in brackets.")
        if ratios := [name for name in metrics if _is_ratio_of_means(overview, name)]:
            notes.append(f"Ratios of means: {' and '.join(ratios)}.")
    if any(entry.lacking for entry in overview.methods.values()):
        notes.append(f"{INCOMPLETE} failed on or lacks skies that another method has.")
    if setup.match_resolution and setup.common_grid:
        notes.append("Every sky is reduced to {} {}×{}.".format(*setup.common_grid))
    return notes


def skies_text(overview: Overview) -> str:
    return counted(overview.skies, "sky", "skies")


def headline_text(overview: Overview, values: Mapping[str, str], missed: str | None) -> str:
    """The headline metrics' cells in a sentence, such as "light +0.125 EV, depth 0.000 EV"."""
    parts = []
    for name, text in values.items():
        metric = overview.metrics[name]
        number, _, count = text.partition(" n=")
        unit = {"EV": " EV", "deg": "°", "dB": " dB"}.get(metric.unit, "") * (number != UNDEFINED)
        over = f" on {count}" * bool(count)
        # An abbreviation such as RMSE keeps its capitals.
        title = re.sub(r"^.(?![A-Z])", lambda first: first[0].lower(), metric.short or metric.title)
        parts.append(f"{title} {number}{unit}{over}")
    return ", ".join([*parts, *([missed] if missed else [])])


def _shows_size(overview: Overview, name: str) -> bool:
    metric = overview.metrics[name]
    return overview.skies > 1 and bool(metric.sides) and not metric.ideal


def _is_ratio_of_means(overview: Overview, name: str) -> bool:
    aggregates = (entry.metrics.get(name) for entry in overview.methods.values())
    return any(own and own.ratio_of_means is not None for own in aggregates)
