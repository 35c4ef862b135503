"""A finished run, in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from iblrender.base.text import counted, printable
from iblrender.cli.feedback import note, say
from iblrender.evaluation import PICTURE_NAME
from iblrender.report import REPORT_NAME
from iblrender.runs.run import Run
from iblrender.settings import ANALYTIC
from iblrender.tables import overview, scores
from iblrender.tables.cells import ranked_methods
from iblrender.tables.table import Best, Table

_PIPED_WIDTH = 120
_NAMES_WIDTH, _METHOD_WIDTH = 60, 18  # of the table of scores
_MOST_LINES = 20  # of notes or problems; summary.json has them all


def print_run(run: Run) -> None:
    summary, console = run.overview, Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    if run.unpaired:
        tables = overview.all_tables(summary)
    else:
        methods = ranked_methods(summary)
        step = max(2, (console.width - _NAMES_WIDTH) // _METHOD_WIDTH)
        tables = [
            scores.by_metric(summary, methods[at : at + step])
            for at in range(0, len(methods), step)
        ]
        if len(run.rows) > 1:
            tables += [*scores.splits(summary), scores.ranking(summary)]
    for table in tables:
        _print_table(console, table)

    for method, lines in overview.diagnosis(summary).items():
        console.print(Text(f"Likely causes in {printable(method)}", "bold"))
        for line in lines:
            say(f"  {line}")
        say("")
    for line in filter(None, [overview.verdict(summary), overview.verification_text(summary)]):
        say(line)
    by_mitsuba = not run.unpaired and summary.settings.engine != ANALYTIC
    say(f"Protocol: {summary.protocol}" + f" on {summary.settings.variant}" * by_mitsuba)
    for label, name in ("Scores", "scores.csv"), ("Picture", PICTURE_NAME), ("Report", REPORT_NAME):
        if (run.folder / name).exists():
            say(f"{label + ':':<10}{run.folder / name}")


def print_problems(run: Run) -> None:
    notes = [
        text + (f" ({count:,} times)" if count > 1 else "")
        for text, count in run.overview.notes.items()
    ]
    # A reference that fails does so once for each method.
    problems = list(dict.fromkeys(problem.message for problem in run.overview.problems))
    for lines, kind in (notes, "more note"), (problems, "more problem"):
        for line in lines[:_MOST_LINES]:
            note(line)
        if len(lines) > _MOST_LINES:
            note(f"{counted(len(lines) - _MOST_LINES, kind)} in {run.folder / 'summary.json'}")


def _print_table(console: Console, table: Table) -> None:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(table.header):
        is_text = column < table.text_columns or heading == "Reading"
        drawn.add_column(
            Text(printable(heading)),
            justify="left" if is_text else "right",
            overflow="fold",
            no_wrap=heading in ("Metric", "Value", "Ideal"),
        )
    has_best = False
    for row in table.rows:
        has_best |= any(isinstance(cell, Best) for cell in row)
        drawn.add_row(
            *(Text(f"*{c}", "bold") if isinstance(c, Best) else Text(printable(c)) for c in row)
        )
    console.print(Text(printable(table.title), "bold"))
    console.print(drawn)
    for text in (*table.notes, *["* marks the best."] * has_best):
        console.print(Text(printable(text), "dim"))
    console.print()
