"""Fill the report's template from a run."""

from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from iblrender.base.files import write_text
from iblrender.base.text import printable
from iblrender.report.distributions import distribution_plots
from iblrender.report.pairs import pairs_data
from iblrender.runs.run import Run
from iblrender.tables import overview
from iblrender.tables.cells import method_label
from iblrender.tables.table import Cell, Heading, Table

REPORT_NAME = "report.html"
_MOST_PROBLEMS = 200
_MOST_NOTES = 40
_MOST_ROWS = 300  # of a summary table: 50 checkpoints have 1,225 paired differences
_NUMBERS_ACROSS = 9  # as many columns as A4 holds


def write_report(run: Run) -> Path:
    summary = run.overview
    environment = Environment(
        loader=PackageLoader("iblrender.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["cell"] = lambda text: isinstance(text, Cell)
    environment.tests["heading"] = lambda text: isinstance(text, Heading)
    environment.filters["printable"] = printable
    environment.filters["in_parts"] = _in_parts
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    data = pairs_data(run)
    page = environment.get_template("report.html.jinja").render(
        summary=summary,
        verdict=overview.verdict(summary),
        tables=[_shortened(table) for table in overview.all_tables(summary)],
        diagnosis={method_label(summary, m): c for m, c in overview.diagnosis(summary).items()},
        plots=distribution_plots(run) if run.unpaired else [],
        verification=overview.verification_text(summary),
        guide=overview.metric_guide(summary.metrics),
        problems=summary.problems[:_MOST_PROBLEMS],
        notes=list(summary.notes.items())[:_MOST_NOTES],
        unlisted=len(run.rows) - len(data["pairs"]),
        data=data,
    )
    path = run.folder / REPORT_NAME
    write_text(path, page)
    return path


def _shortened(table: Table) -> Table:
    if len(table.rows) <= _MOST_ROWS:
        return table
    note = f"{len(table.rows) - _MOST_ROWS:,} more rows are in tables.md."
    return replace(table, rows=table.rows[:_MOST_ROWS], notes=[*table.notes, note])


def _in_parts(table: Table) -> list[Table]:
    """A wide table as several that fit a page, each with the names."""
    names, parts = table.text_columns, []
    for start in range(names, max(len(table.header), names + 1), _NUMBERS_ACROSS):
        header, *rows = (
            [*row[:names], *row[start : start + _NUMBERS_ACROSS]]
            for row in (table.header, *table.rows)
        )
        parts.append(replace(table, header=header, rows=rows))
    return parts
