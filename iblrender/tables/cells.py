"""One method's number for one metric, with all that a reader must be told about it."""

from collections.abc import Iterable, Sequence

from iblrender.base.text import counted
from iblrender.metrics.text import UNDEFINED, number_text, value_text
from iblrender.scoring.overview import Aggregate, Overview
from iblrender.scoring.ranking import places, podium
from iblrender.tables.headings import listed, short_title, shows_size
from iblrender.tables.table import Cell, Column, Heading, Mark

INCOMPLETE = "†"
SHADOW_COUNTS = {
    "missed_shadows": Heading(
        "Missed shadows",
        "↓",
        "Skies whose reference casts a distinct shadow, and the method's none.",
    ),
    "spurious_shadows": Heading(
        "Spurious shadows", "↓", "Skies on which only the method casts a distinct shadow."
    ),
}
"""By their fields in `MethodOverview`."""


def ranked_methods(overview: Overview) -> list[str]:
    return [method for method, entry in overview.methods.items() if entry.metrics]


def is_incomplete(overview: Overview, method: str) -> bool:
    """Also where only the common skies count, so that it lacks none of those."""
    entry = overview.methods[method]
    if overview.settings.unpaired:
        return bool(entry.failed)
    return bool(entry.lacking) or entry.scored < max(e.scored for e in overview.methods.values())


def method_label(overview: Overview, method: str, title: str | None = None) -> str:
    return (title or method) + f" {INCOMPLETE}" * is_incomplete(overview, method)


def method_column(overview: Overview, methods: Iterable[str]) -> Column:
    return "Method", {method: method_label(overview, method) for method in methods}


def judged_skies(overview: Overview, method: str) -> int:
    """How many skies its numbers are over, but for those that leave a metric undefined."""
    entry = overview.methods[method]
    return min(entry.scored, overview.skies) if overview.on_common_skies else entry.scored


def skies_columns(overview: Overview) -> list[Column]:
    """Needed beside `terse` columns wherever the methods differ in their number of skies."""
    counts = {method: judged_skies(overview, method) for method in overview.methods}
    if not any(entry.lacking for entry in overview.methods.values()):
        return []
    heading = Heading("Skies", meaning="How many skies the method's numbers are over.")
    return [(heading, {m: Cell(f"{count:,}", value=count) for m, count in counts.items()})]


def column(
    overview: Overview,
    name: str,
    *,
    bias: bool = False,
    distances: bool = False,
    terse: bool = False,
) -> dict[str, Cell]:
    """Each method's cell. `bias` adds a signed error's mean to its size.

    With `distances` the cells hold what methods are ranked by: the distance from the ideal.
    A `terse` one leaves out the counts that `skies_columns` and `cell_notes` give.
    """
    metric, printed = overview.metrics[name], None
    aggregates = {m: entry.metrics[name] for m, entry in overview.methods.items() if entry.metrics}
    if distances:
        printed = {method: overview.error_of(own)[0] for method, own in aggregates.items()}
    marks = marks_of(
        podium(overview, name, printed), sum(own.count > 0 for own in aggregates.values())
    )
    is_size, usual = distances or shows_size(overview, name), _usual_count(overview, name)

    cells = dict.fromkeys(overview.methods, Cell(UNDEFINED, meaning="No sky was scored."))
    for method, aggregate in aggregates.items():
        value = printed[method] if printed else overview.shown(method, name)
        remarks, expected = [], overview.skies
        if terse:
            is_own = overview.is_over_survivors(method, name)
            expected = judged_skies(overview, method) if is_own else usual
        if aggregate.count and bias and is_size:
            remarks.append(f"({value_text(aggregate.mean, metric)})")
        if overview.skies == 1 and aggregate.standard_error is not None:
            remarks.append(f"± {number_text(aggregate.standard_error)}")
        if 0 < aggregate.count < expected:
            remarks.append(f"n={aggregate.count:,}")
        cells[method] = Cell(
            value_text(value, metric, signed=not is_size),
            " ".join(remarks),
            mark=marks.get(method),
            meaning=_why_undefined(aggregate) if aggregate.count < max(expected, 1) else "",
            value=value,
            skies=aggregate.count if aggregate.undefined else None,
        )
    return cells


def shadow_columns(overview: Overview, fields: Iterable[str] = SHADOW_COUNTS) -> list[Column]:
    """None of them where no scene has shadow probes."""
    columns: list[Column] = []
    for field in fields:
        every = {method: getattr(entry, field) for method, entry in overview.methods.items()}
        if counts := {method: count for method, count in every.items() if count is not None}:
            whole = {m: count for m, count in counts.items() if not overview.methods[m].lacking}
            marks = marks_of(places(whole), len(counts))
            cells = {m: Cell(f"{n:,}", mark=marks.get(m), value=n) for m, n in counts.items()}
            columns.append((SHADOW_COUNTS[field], cells))
    return columns


def marks_of(order: Sequence[Sequence[str]], values: int) -> dict[str, Mark]:
    """From the places among so many values. After a shared first place, the next is third."""
    marks: dict[str, Mark] = {}
    if order and values > 1:
        marks |= dict.fromkeys(order[0], "best")
    if len(order) > 1 and len(order[0]) == 1 and values > 2:
        marks |= dict.fromkeys(order[1], "second")
    return marks


def cell_notes(
    overview: Overview, names: Sequence[str], *, bias: bool = False, terse: bool = False
) -> list[str]:
    def titles(chosen: Iterable[str]) -> str:
        return listed([short_title(overview, name, names) for name in chosen])

    if overview.skies == 1:
        notes = ["A signed value is candidate minus reference."]
        notes += ["± is a standard error."] * (overview.settings.spp is not None)
        return notes + run_notes(overview)

    most = max(judged_skies(overview, method) for method in overview.methods)
    shared = " that all methods have" * overview.on_common_skies
    skies = f"{most:,} of " * (most < overview.skies) + counted(overview.skies, "sky", "skies")
    notes = [f"{overview.aggregate.capitalize()}s over {skies}{shared}."]
    if sizes := [name for name in names if shows_size(overview, name)]:
        with_bias = "A signed error shows its size, then its mean in brackets."
        notes.append(with_bias if bias else f"Absolute errors: {titles(sizes)}.")
    if ratios := [name for name in names if _is_ratio_of_means(overview, name)]:
        notes.append(f"Ratios of means: {titles(ratios)}.")
    counts = {name: _usual_count(overview, name) for name in names if terse}
    for count in sorted({count for count in counts.values() if 0 < count < most}):
        fewer = titles(name for name in names if counts[name] == count)
        notes.append(f"{fewer}: over the {count:,} for which the reference has a value.")
    cells = {
        (m, name): cell for name in names for m, cell in column(overview, name, terse=terse).items()
    }
    if any(cell.meaning and cell.value is not None for cell in cells.values()) or not terse:
        notes.append("n counts the skies that have a value.")
    if any(cell.value is None for cell in cells.values()):
        notes.append("A dash means that no sky has a value.")
    if any(overview.is_over_survivors(*key) and c.value is not None for key, c in cells.items()):
        notes.append("A number that leaves out a method's own failures is never marked.")
    return notes + run_notes(overview)


def run_notes(overview: Overview, methods: Iterable[str] | None = None) -> list[str]:
    """What every caption must say, of a table or of a figure."""
    notes, setup = [], overview.settings
    if any(is_incomplete(overview, method) for method in methods or overview.methods):
        lacks = "some skies" if setup.unpaired else "or lacks skies that another method has"
        notes.append(f"{INCOMPLETE} Failed on {lacks}.")
    if setup.match_resolution and setup.common_grid:
        notes.append("Every sky is reduced to {} {}×{}.".format(*setup.common_grid))
    return notes


def _usual_count(overview: Overview, name: str) -> int:
    """How many skies give a value to a method that is not at fault."""
    entries = (entry for entry in overview.methods.values() if entry.metrics)
    return max((e.metrics[name].count + e.metrics[name].forfeited for e in entries), default=0)


def _why_undefined(aggregate: Aggregate) -> str:
    return " ".join(
        f"No value on {counted(count, 'sky', 'skies')}: {reason}."
        for reason, count in aggregate.undefined.items()
    )


def _is_ratio_of_means(overview: Overview, name: str) -> bool:
    aggregates = (entry.metrics.get(name) for entry in overview.methods.values())
    return any(own and own.ratio_of_means is not None for own in aggregates)
