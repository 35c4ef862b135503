"""A finished run, in the terminal."""

import math
from collections.abc import Mapping, Sequence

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
from iblrender.tables.cells import method_label, ranked_methods
from iblrender.tables.table import Cell, Heading, Table

_PIPED_WIDTH = 120
_ROOM_FOR_INTERVALS = 110
_NAMES_WIDTH, _METHOD_WIDTH = 60, 18  # of the table of scores
# With these, five methods take under 45 lines.
_CAUSE_LINES_PER_METHOD = 3
_MOST_NOTES, _MOST_PROBLEMS = 2, 4


def print_run(run: Run, *, everything: bool = False) -> None:
    """The verdict, the headline columns and the main causes. A single pair gets all its scores."""
    summary, console = run.overview, Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    everything = everything or len(run.rows) == 1
    for table in _tables(run, console.width, everything):
        _print_table(console, table)

    causes = {method_label(summary, m): own for m, own in overview.diagnosis(summary).items()}
    if causes:
        console.print(Text("Likely causes", "bold"))
        room = math.inf if everything else _CAUSE_LINES_PER_METHOD * max(len(summary.methods), 5)
        for line in _cause_lines(causes, console.width, room):
            say(line)
        say("")
    for line in filter(None, [*overview.verdict(summary), overview.verification_text(summary)]):
        say(line)
    by_mitsuba = not run.unpaired and summary.settings.engine != ANALYTIC
    say(f"Protocol: {summary.protocol}" + f" on {summary.settings.variant}" * by_mitsuba)
    for label, name in ("Scores", "scores.csv"), ("Picture", PICTURE_NAME), ("Report", REPORT_NAME):
        if (run.folder / name).exists():
            say(f"{label + ':':<10}{run.folder / name}")
    if not everything:
        say("The report has every table and cause, and `compare --all` prints them.")


def print_problems(run: Run, *, everything: bool = False) -> None:
    notes = [
        text + (f" ({count:,} times)" if count > 1 else "")
        for text, count in run.overview.notes.items()
    ]
    # A reference that fails does so once for each method.
    problems = list(dict.fromkeys(problem.message for problem in run.overview.problems))
    for lines, kind, most in (notes, "note", _MOST_NOTES), (problems, "problem", _MOST_PROBLEMS):
        is_cut = len(lines) > most + 1 and not everything and len(run.rows) > 1
        for line in lines[:most] if is_cut else lines:
            note(line)
        if is_cut:
            note(f"{counted(len(lines) - most, f'more {kind}')}: add --all, or see the report.")


def _tables(run: Run, width: int, everything: bool) -> list[Table]:
    summary = run.overview
    if run.unpaired:
        tables = overview.all_tables(summary)
        return tables if everything else tables[::2]  # the ratios and the distances
    ranking = scores.ranking(summary, intervals=everything or width >= _ROOM_FOR_INTERVALS)
    if not everything:
        return [ranking]
    methods, step = ranked_methods(summary), max(2, (width - _NAMES_WIDTH) // _METHOD_WIDTH)
    tables = [
        scores.by_metric(summary, methods[at : at + step]) for at in range(0, len(methods), step)
    ]
    if len(run.rows) > 1:
        gaps = [scores.differences(summary)] * (summary.skies > 1 and len(methods) > 1)
        tables += [*scores.splits(summary), *gaps, ranking]
    return tables


def _cause_lines(
    causes: Mapping[str, Sequence[overview.Cause]], width: int, room: float
) -> list[str]:
    """As many of each method's as fit in `room` lines of the terminal, and one at least."""

    def line(label: str, cause: overview.Cause) -> str:
        example = f", such as {cause.example}" * (room == math.inf)
        where = f", {cause.skies}{example}" * bool(cause.skies)
        remedy = f" To take this out: {cause.option}" * bool(cause.option)
        return f"  {label}{where}: {cause.text}.{remedy}"

    for most in range(max(map(len, causes.values())), 0, -1):
        lines = [
            line(label, cause) + f" (+{len(own) - most} more)" * (number == most < len(own))
            for label, own in causes.items()
            for number, cause in enumerate(own[:most], 1)
        ]
        if sum(math.ceil(len(text) / width) for text in lines) <= room:
            break
    return lines


def _print_table(console: Console, table: Table) -> None:
    drawn = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        padding=0 if console.width < _ROOM_FOR_INTERVALS else (0, 1),
    )
    for column, heading in enumerate(table.header):
        is_text = column < table.text_columns or heading == "Reading"
        drawn.add_column(
            Text(_stacked(heading)),
            justify="left" if is_text else "right",
            overflow="fold",
            no_wrap=heading in ("Metric", "Value", "Ideal"),
        )
    for row in table.rows:
        drawn.add_row(*map(_styled, row))
    console.print(Text(printable(table.title), "bold"))
    console.print(drawn)
    notes = [*["* marks the best."] * ("best" in table.marks), *table.notes]
    console.print(Text(printable(" ".join(notes)), "dim"))
    console.print()


def _stacked(heading: str) -> str:
    if not (isinstance(heading, Heading) and heading.below):
        return printable(heading)
    if heading.below == "↓" and " " in heading.words:  # no unit, so the last word goes below
        return "\n".join(printable(heading.words).rsplit(" ", 1)) + " ↓"
    return f"{printable(heading.words)}\n{heading.below}"


def _styled(cell: str) -> Text:
    is_best = isinstance(cell, Cell) and cell.mark == "best"
    return Text(f"*{cell}", "bold") if is_best else Text(printable(cell))
