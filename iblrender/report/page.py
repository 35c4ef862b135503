"""Fill the report's template from a run."""

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from iblrender.base.files import write_text
from iblrender.base.text import printable
from iblrender.metrics.text import titled
from iblrender.report.cases import shown_cases
from iblrender.runs.run import Run
from iblrender.scoring.scores import Row
from iblrender.tables import overview
from iblrender.tables.table import Best

REPORT_NAME = "report.html"
# With the pictures' budget, these keep a report under 15 MB however large the run.
_TABLE_BYTES = 6 * 10**6
_BYTES_PER_VALUE = 7
_MOST_PROBLEMS = 200
_MOST_NOTES = 40


def write_report(run: Run) -> Path:
    summary = run.overview
    environment = Environment(
        loader=PackageLoader("iblrender.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["best"] = lambda cell: isinstance(cell, Best)
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    cases, images = shown_cases(run)
    rows = _listed_rows(run)
    page = environment.get_template("report.html.jinja").render(
        summary=summary,
        verdict=overview.verdict(summary),
        tables=overview.all_tables(summary),
        diagnosis=overview.diagnosis(summary),
        verification=overview.verification_text(summary),
        guide=overview.metric_guide(summary.metrics),
        problems=summary.problems[:_MOST_PROBLEMS],
        notes=list(summary.notes.items())[:_MOST_NOTES],
        cases=cases,
        unlisted=len(run.rows) - len(rows),
        data={"cases": cases, "images": images, **_table_data(run, rows)},
    )
    path = run.folder / REPORT_NAME
    write_text(path, page)
    return path


def _listed_rows(run: Run) -> list[Row]:
    """All of them; or, of a very large run, those with the largest errors."""
    names = sum(len(ascii(row.sky)) for row in run.rows) / max(len(run.rows), 1)
    most = int(_TABLE_BYTES / (names + _BYTES_PER_VALUE * (len(run.overview.metrics) + 1)))
    if len(run.rows) <= most or run.unpaired:
        return list(run.rows[:most])
    rank_by = run.overview.rank_by
    sizes = np.abs(
        [row.value(rank_by) - (run.overview.metrics[rank_by].ideal or 0) for row in run.rows]
    )
    return [run.rows[index] for index in np.sort(np.argsort(sizes)[-most:])]


def _table_data(run: Run, rows: list[Row]) -> dict[str, Any]:
    metrics, methods = run.overview.metrics, list(run.overview.methods)

    def rounded(value: float) -> float | None:
        return None if np.isnan(value) else round(value, 3) + 0.0

    return {
        "methods": [printable(method) for method in methods],
        "columns": [{"name": name, "title": titled(metric)} for name, metric in metrics.items()],
        "rows": [
            [
                methods.index(row.method),
                printable(row.sky),
                *(rounded(row.value(n)) for n in metrics),
            ]
            for row in rows
        ],
    }
