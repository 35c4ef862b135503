"""The one table that goes into a paper."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from iblrender.base.errors import InputError
from iblrender.base.files import write_text
from iblrender.scoring.overview import Overview
from iblrender.scoring.scores import REFERENCE
from iblrender.tables import populations
from iblrender.tables.cells import (
    SHADOW_COUNTS,
    cell_notes,
    column,
    method_label,
    run_notes,
    shadow_columns,
    skies_columns,
)
from iblrender.tables.choice import Choice, chosen
from iblrender.tables.headings import heading
from iblrender.tables.markup import LATEX_NEEDS, csv_text, latex, markdown, markdown_text
from iblrender.tables.table import Cell, Column, Heading, Table, table_of

_LABEL = re.compile(r"[A-Za-z0-9:._/+-]+")
_LEGEND = {"best": "Best in bold", "second": "second underlined"}


def paper_table(overview: Overview, metrics: Choice = None, methods: Choice = None) -> Table:
    """The marks go to the best of the methods shown."""
    candidates = [method for method in overview.methods if method != REFERENCE]
    titles = chosen(methods, candidates, "method", candidates)
    labels = {method: method_label(overview, method, title) for method, title in titles.items()}
    must_say = run_notes(overview, titles)  # of the whole run, before it is narrowed
    wanted = chosen_columns(overview, metrics, [*overview.published_columns, *overview.headline])
    names = [name for name in wanted if name in overview.metrics]
    shown = {m: entry for m, entry in overview.methods.items() if m in titles or m == REFERENCE}
    overview = msgspec.structs.replace(overview, methods=shown)

    columns: list[Column] = [("Method", labels)]
    if overview.settings.unpaired:
        columns += [populations.ratio_column(overview, n, title) for n, title in wanted.items()]
        caption = "Each method's mean as a ratio to the reference's"
        notes = populations.population_notes(overview)
    else:
        for name, title in wanted.items():
            words = column_heading(overview, name, names, title)
            if name in names:
                columns.append((words, column(overview, name, terse=True)))
            else:
                columns += [(words, cells) for _, cells in shadow_columns(overview, [name])]
        columns += skies_columns(overview)
        caption = "Each method against the ground truth"
        notes = cell_notes(_renamed(overview, wanted), names, terse=True)
    table = table_of(caption, columns)
    legend = ", ".join(text for mark, text in _LEGEND.items() if mark in table.marks)
    return replace(
        table, notes=[*[f"{legend}."] * bool(legend), *dict.fromkeys([*notes, *must_say])]
    )


def chosen_columns(
    overview: Overview, choice: Choice, usual: Sequence[str]
) -> dict[str, str | None]:
    """Metrics and counts of shadows, with their new titles. Missed shadows follow the `usual`."""
    counts = [field for field in SHADOW_COUNTS if shadow_columns(overview, [field])]
    default = [*(usual or overview.metrics), *counts[:1]]
    return chosen(choice, [*overview.metrics, *counts], "metric", default)


def column_heading(overview: Overview, name: str, beside: Iterable[str], title: str | None) -> str:
    if name in SHADOW_COUNTS:
        return Heading(title, "↓") if title else SHADOW_COUNTS[name]
    if overview.settings.unpaired:
        return populations.ratio_column(overview, name, title)[0]
    return heading(
        overview, name, (each for each in beside if each in overview.metrics), title=title
    )


def write_table(
    table: Table, protocol: str, path: str | os.PathLike[str], label: str | None, width: str
) -> None:
    """As LaTeX, Markdown or CSV, by the suffix."""
    path = Path(path)
    if label is not None and not _LABEL.fullmatch(label):
        raise InputError(f"{label!r}: a LaTeX label takes letters, digits and : . _ / + - only.")
    match path.suffix.lower():
        case ".tex":
            label = label or "tab:" + ("-".join(_LABEL.findall(path.stem)) or "iblrender")
            text = f"{LATEX_NEEDS}\n{latex(table, protocol, label=label, width=width)}"
        case ".md":
            text = captioned_markdown(table, protocol)
        case ".csv":
            text = _numbers_csv(table, protocol)
        case _:
            raise InputError(f"{path}: a table needs one of the suffixes .tex, .md, .csv.")
    write_text(path, text)


def captioned_markdown(table: Table, protocol: str) -> str:
    caption = [table.title.removesuffix(".") + ".", *table.notes]
    return f"{markdown(replace(table, notes=caption))}\nProtocol: {markdown_text(protocol)}\n"


def _renamed(overview: Overview, titles: dict[str, str | None]) -> Overview:
    """So that the caption calls each column as its heading does."""
    metrics = {
        name: msgspec.structs.replace(metric, short=titles.get(name) or metric.short)
        for name, metric in overview.metrics.items()
    }
    return msgspec.structs.replace(overview, metrics=metrics)


def _numbers_csv(table: Table, protocol: str) -> str:
    """Plain numbers. A column in which some method has values on fewer skies gets its counts."""
    columns: list[list[str | float | None]] = []
    for words, *cells in zip(table.header, *table.rows, strict=True):
        numbers = [cell if isinstance(cell, Cell) else Cell(cell) for cell in cells]
        columns.append([words, *(cell.value for cell in numbers)] if columns else [words, *cells])
        if any(cell.skies is not None for cell in numbers):
            columns.append([f"{words} n", *(cell.skies for cell in numbers)])
    columns.append(["Protocol", *[protocol] * len(table.rows)])
    return csv_text(zip(*columns, strict=True))
