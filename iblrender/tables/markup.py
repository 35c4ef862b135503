"""Tables as Markdown, LaTeX and CSV. Whatever a name holds stays text."""

import csv
import io
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from iblrender.base.text import printable
from iblrender.tables.table import Cell, Heading, Table


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.capitalize() if letter.isupper() else name}$"


# An underscore inside a word starts nothing, and metric names read better with it bare.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # After a line's end, [ and * would be read as its options; `` is a ligature.
        **{character: "{" + character + "}" for character in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"$^\circ$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "–": r"\textendash{}",
        "†": r"$\dagger$",
        "↓": r"$\downarrow$",
        "↑": r"$\uparrow$",
        "→": r"$\rightarrow$",
        '"': r"\texttt{\char34}",
        **{letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"},
    }
)
_LIGATURE = re.compile(r"([-'])(?=\1)")
LATEX_NEEDS = r"% Needs \usepackage{booktabs,graphicx}"
_HEADING_WIDTH = 12  # characters
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def cell(text: str) -> str:
        mark = text.mark if isinstance(text, Cell) else None
        return {"best": "**%s**", "second": "<u>%s</u>", None: "%s"}[mark] % markdown_text(text)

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


def latex(table: Table, protocol: str, *, label: str | None = None, width: str = "page") -> str:
    """A float that needs booktabs and graphicx. It shrinks if it is wider than its `width`."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    caption = " ".join(
        [table.title.removesuffix(".") + ".", *table.notes, f"Protocol: {protocol}."]
    )
    environment = "table*" if width == "page" else "table"
    lines = [
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\caption{{{_latex_text(caption)}}}",
        *([rf"\label{{{label}}}"] if label else []),
        r"\smallskip\small\setlength{\tabcolsep}{4pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(map(_latex_heading, table.header)),
        r"\midrule",
        *(line(map(_latex_cell, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{environment}}}",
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


def _latex_heading(heading: str) -> str:
    """Stacked, so that a column is little wider than its numbers."""
    if not (isinstance(heading, Heading) and heading.below):
        return _latex_text(heading)
    lines = textwrap.wrap(
        heading.words, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False
    )
    stack = r"\\".join(map(_latex_text, filter(None, [*lines, heading.below])))
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stack}\end{{tabular}}"


def _latex_cell(cell: str) -> str:
    if not isinstance(cell, Cell):
        return _latex_text(cell)
    number, remark = (_latex_text(text.replace("-", "−")) for text in (cell.number, cell.remark))
    number = {"best": r"\textbf{%s}", "second": r"\underline{%s}", None: "%s"}[cell.mark] % number
    return number + rf"\,{{\scriptsize {remark}}}" * bool(remark)


def _latex_text(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", printable(text).translate(_LATEX))
