"""What a metric's column is called, which way is better, and what it means."""

import re
from collections.abc import Iterable, Sequence

from iblrender.metrics import Declaration
from iblrender.metrics.metric import group_of
from iblrender.metrics.text import titled, unit_text
from iblrender.scoring.overview import Overview
from iblrender.tables.table import Heading

SYMBOLS = "r is the reference's value, and c the candidate's. 1 EV is a factor of two."


def heading(
    overview: Overview,
    name: str,
    beside: Iterable[str] = (),
    *,
    distances: bool = False,
    title: str | None = None,
) -> Heading:
    """A short one, unlike those of the metrics `beside` it. A `title` states its own unit."""
    metric = overview.metrics[name]
    words = title or short_title(overview, name, beside)
    if distances and metric.ideal:
        words += f", distance from {metric.ideal:g}"
    elif distances and metric.sides and overview.skies == 1:
        words += ", size"
    below = ["" if title else unit_text(metric), "↓" if distances else arrow(overview, name)]
    is_size = distances or shows_size(overview, name)
    how = " The column holds each sky's distance from the ideal." * (is_size and bool(metric.sides))
    return Heading(words, " ".join(filter(None, below)), meaning(name, metric) + how)


def short_title(overview: Overview, name: str, beside: Iterable[str] = ()) -> str:
    def own(name: str) -> str:
        return overview.metrics[name].short or overview.metrics[name].title

    is_taken = any(own(other) == own(name) for other in beside if other != name)
    return f"{own(name)} ({group_of(name)})" if is_taken else own(name)


def arrow(overview: Overview, name: str) -> str:
    """↓ or ↑ where the printed numbers lie on one side of the ideal; else → and the ideal."""
    metric = overview.metrics[name]
    if metric.unranked or metric.ideal is None:
        return ""
    if shows_size(overview, name):
        return "↓"
    values = [v for method in overview.methods if (v := overview.shown(method, name)) is not None]
    if not metric.sides and all(value >= 0 for value in values) and not metric.ideal:
        return "↓"
    if not metric.sides and all(value <= metric.ideal for value in values):
        return "↑"
    return f"→{metric.ideal:g}"


def shows_size(overview: Overview, name: str) -> bool:
    metric = overview.metrics[name]
    return overview.skies > 1 and bool(metric.sides) and not metric.ideal


def meaning(name: str, metric: Declaration) -> str:
    formula = f" {metric.formula}." * bool(metric.formula)
    symbols = f" {SYMBOLS}" * (metric.ideal is not None)
    return f"{titled(metric)}, or {name}:{formula} Ideal: {ideal_text(metric)}.{symbols}"


def ideal_text(metric: Declaration) -> str:
    if metric.ideal is None:
        return "the reference's"
    sides = "; below: {}, above: {}".format(*metric.sides) if metric.sides else ""
    return f"{metric.ideal:g}{sides}"


def in_sentence(title: str) -> str:
    """
    >>> in_sentence("Lighting error"), in_sentence("RMSE"), in_sentence("Integrated Illumination")
    ('lighting error', 'RMSE', 'Integrated Illumination')
    """
    is_name = re.match(r".[A-Z]|\w+ [A-Z][a-z]", title)
    return title if is_name else title[:1].lower() + title[1:]


def listed(words: Sequence[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
