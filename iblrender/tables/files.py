"""The text files of a run's folder."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from iblrender.base.files import write_text
from iblrender.runs.run import Run
from iblrender.scoring.scores import columns_of
from iblrender.tables.markup import LATEX_NEEDS, csv_text, latex, markdown, markdown_text
from iblrender.tables.overview import all_tables
from iblrender.tables.paper import paper_table

_PAIRED_COLUMNS = ("count", "mean", "median", "mean_size", "ratio_of_means")
_INTERVALS = {"mean": "interval", "mean_size": "size_interval", "ratio_of_means": "ratio_interval"}
_UNPAIRED_COLUMNS = ("count", "mean", "median", "ratio_of_means", "wasserstein")

TEXT_FILES = ("scores.csv", "details.csv", "summary.json", "summary.csv", "tables.md", "tables.tex")


def write_tables(run: Run) -> None:
    summary, protocol = run.summary, run.overview.protocol
    tables = [paper_table(run.overview), *all_tables(run.overview)]
    sections = [f"## {markdown_text(table.title)}\n\n{markdown(table)}" for table in tables]
    texts = (
        _pairs_csv(run, details=False),
        _pairs_csv(run, details=True),
        json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False) + "\n",
        csv_text(_aggregate_rows(run)),
        "\n".join([*sections, f"Protocol: {markdown_text(protocol)}\n"]),
        "\n".join([LATEX_NEEDS, *(latex(table, protocol) for table in tables)]),
    )
    for name, text in zip(TEXT_FILES, texts, strict=True):
        write_text(run.folder / name, text)


def _pairs_csv(run: Run, *, details: bool) -> str:
    columns = columns_of(run.rows, run.overview.metrics, details=details)
    return csv_text([list(columns), *zip(*columns.values(), strict=True)])


def _aggregate_rows(run: Run) -> Iterator[Sequence[Any]]:
    columns = _UNPAIRED_COLUMNS if run.unpaired else _PAIRED_COLUMNS
    intervals = {} if run.unpaired else _INTERVALS
    ends = [f"{column}_{end}" for column in intervals for end in ("low", "high")]
    yield ["method", "metric", *columns, *ends]
    for method, entry in run.overview.methods.items():
        for name, aggregate in entry.metrics.items():
            bounds = (
                end for key in intervals.values() for end in getattr(aggregate, key) or (None, None)
            )
            yield [method, name, *(getattr(aggregate, column) for column in columns), *bounds]
