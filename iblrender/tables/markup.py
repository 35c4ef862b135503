"""Tables as Markdown, LaTeX and CSV. Whatever a name holds stays text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from iblrender.base.text import printable
from iblrender.tables.table import Best, Table

# An underscore inside a word starts nothing, and metric names read better with it bare.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # After a line's end, [ and * would be read as its options; -- and `` are ligatures.
        **{character: "{" + character + "}" for character in "[]*`'"},
        "-": "-{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"\textdegree{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
        "†": r"\dag{}",
        "Δ": r"$\Delta$",
    }
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def cell(text: str) -> str:
        return f"**{markdown_text(text)}**" if isinstance(text, Best) else markdown_text(text)

    rule = ["---" if i < table.text_columns else "--:" for i in range(len(table.header))]
    rows = [line(map(cell, row)) for row in (table.header, *table.rows)]
    notes = ["", markdown_text(" ".join(table.notes))] if table.notes else []
    return "\n".join([rows[0], line(rule), *rows[1:], *notes]) + "\n"


def markdown_text(text: str) -> str:
    r"""
    >>> print(markdown_text("[red] a|b sky.ev_ratio _x_"))
    \[red\] a\|b sky.ev_ratio \_x\_
    """
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text))


def latex(table: Table, protocol: str) -> str:
    """A `table*` float that needs booktabs and adjustbox."""

    def line(cells: Sequence[str], numbers_from: int) -> str:
        texts = []
        for column, cell in enumerate(cells):
            text = _latex_text(cell)
            if column >= numbers_from:
                text = text.replace("-{}", "$-$")
            texts.append(rf"\textbf{{{text}}}" if isinstance(cell, Best) else text)
        return " & ".join(texts) + r" \\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    caption = " ".join([f"{table.title}.", *table.notes, f"Protocol: {protocol}."])
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_latex_text(caption)}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(table.header, len(table.header)),
        r"\midrule",
        *(line(row, table.text_columns) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def csv_text(rows: Iterable[Sequence[str | float | None]]) -> str:
    """Undefined is an empty cell. A name that a spreadsheet would run gets a leading quote."""

    def cell(value: str | float | None) -> str:
        if isinstance(value, str):
            return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
        return "" if value is None or math.isnan(value) else format(value, "z.7g")

    text = io.StringIO()
    # Where the separator is a semicolon, an unquoted one would start a cell of its own.
    plain, quoted = (csv.writer(text, quoting=q) for q in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    for row in rows:
        cells = list(map(cell, row))
        (quoted if any(";" in each for each in cells) else plain).writerow(cells)
    return text.getvalue()


def _latex_text(text: str) -> str:
    return printable(text).translate(_LATEX)
