"""The tables of an unpaired run, and how its sets differ in words."""

from collections.abc import Mapping

from iblrender.metrics.text import number_text, titled, unit_text
from iblrender.scoring.overview import Overview
from iblrender.scoring.ranking import places
from iblrender.scoring.scores import REFERENCE
from iblrender.tables.cells import is_incomplete, marks_of, method_column, method_label, run_notes
from iblrender.tables.headings import in_sentence, listed, meaning
from iblrender.tables.table import Cell, Column, Heading, Table, table_of

_ALIKE = 0.05  # a ratio of means this near 1 is not worth a word
_WASSERSTEIN = "The Wasserstein distance is how far values must move, on average, to match."


def population_tables(overview: Overview) -> list[Table]:
    entries, notes = overview.methods, population_notes(overview)
    candidates = method_column(overview, _candidates(overview))
    tallies = {"scored": "Scored", "failed": "Failed", "with_shadow": "With a shadow"}
    means: list[Column] = [
        (title, {method: f"{getattr(entry, tally):,}" for method, entry in entries.items()})
        for tally, title in tallies.items()
    ]
    distances: list[Column] = []
    for name, metric in overview.metrics.items():
        unit, about = unit_text(metric), meaning(name, metric)
        own = {method: entry.metrics[name].mean for method, entry in entries.items()}
        means.append((Heading(metric.title, unit, about), _cells(overview, name, own)))
        own = {method: entries[method].metrics[name].wasserstein for method in candidates[1]}
        heading = Heading(metric.title, f"{unit} ↓".lstrip(), f"{about} {_WASSERSTEIN}")
        distances.append((heading, _cells(overview, name, own, ideal=0)))
    ratios = [ratio_column(overview, name) for name in overview.metrics]
    return [
        table_of("Ratio of means to the reference's", [candidates, *ratios], notes),
        table_of("Means", [method_column(overview, entries), *means], notes),
        table_of("Wasserstein distance from the reference", [candidates, *distances], notes),
    ]


def ratio_column(overview: Overview, name: str, title: str | None = None) -> Column:
    """A ratio has no unit, whatever its quantity's is."""
    metric = overview.metrics[name]
    about = f"The method's mean divided by the reference's, of {titled(metric)}: {metric.formula}."
    ratios = {method: overview.shown(method, name) for method in _candidates(overview)}
    return Heading(title or metric.title, "→1", about), _cells(overview, name, ratios, ideal=1)


def population_notes(overview: Overview) -> list[str]:
    entries = overview.methods.values()
    fewer = any(0 < own.count < entry.scored for entry in entries for own in entry.metrics.values())
    note = "n counts the skies that have a value: softness needs a shadow."
    return [*[note] * fewer, *run_notes(overview)]


def differences_in_words(overview: Overview) -> list[str]:
    """A sentence for each method."""
    sentences, truth = [], overview.methods[REFERENCE]
    for method in _candidates(overview):
        entry, label = overview.methods[method], method_label(overview, method)
        ratios = {m.title: overview.shown(method, name) for name, m in overview.metrics.items()}
        known = {title: ratio for title, ratio in ratios.items() if ratio is not None}
        if not known:
            sentences.append(f"{label} cannot be compared: one of the sets has no scored sky.")
            continue
        apart = sorted(known, key=lambda title: -_apart(known[title]))[:2]
        parts = [
            f"{known[title]:.2f}× the {in_sentence(title)}"
            for title in apart
            if _apart(known[title]) > _ALIKE
        ]
        means = f"averages {listed(parts)}" if parts else f"has every mean within {_ALIKE:.0%}"
        sentences.append(
            f"Against the reference, {label} {means}. It casts a shadow on {entry.with_shadow:,} "
            f"of {entry.scored:,} skies, the truth on {truth.with_shadow:,} of {truth.scored:,}."
        )
    return sentences


def _apart(ratio: float) -> float:
    """Half as much is as far from 1 as twice as much."""
    return abs(ratio - 1) / max(ratio, 1)


def _candidates(overview: Overview) -> list[str]:
    return [method for method in overview.methods if method != REFERENCE]


def is_over_survivors(overview: Overview, method: str, name: str) -> bool:
    """Whether it failed on skies, or has a value on a smaller share of them than the reference."""
    own, truth = overview.methods[method], overview.methods[REFERENCE]
    has_fewer = own.metrics[name].count * truth.scored < truth.metrics[name].count * own.scored
    return has_fewer or is_incomplete(overview, method)


def _cells(
    overview: Overview, name: str, values: Mapping[str, float | None], ideal: float | None = None
) -> dict[str, Cell]:
    """With an `ideal`, the printed number nearest to it is marked."""
    known = {method: value for method, value in values.items() if value is not None}
    distances = {
        method: abs(float(number_text(value)) - ideal)
        for method, value in known.items()
        if ideal is not None and not is_over_survivors(overview, method, name)
    }
    marks, cells = marks_of(places(distances), len(known)), {}
    for method, value in values.items():
        entry = overview.methods[method]
        count = entry.metrics[name].count
        why = "None of its skies has a value." if not count else "The reference has no value."
        cells[method] = Cell(
            number_text(value),
            f"n={count:,}" * (0 < count < entry.scored and value is not None),
            mark=marks.get(method),
            meaning=why * (value is None),
            value=value,
            skies=count if count < entry.scored else None,
        )
    return cells
