"""A table of plain text. A heading or a cell is a string, which may know more about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from iblrender.metrics.text import UNDEFINED

Mark = Literal["best", "second"]


class Heading(str):
    """`below` is its unit and arrow, for a line of their own. `meaning` explains the column."""

    words: str
    below: str
    meaning: str

    def __new__(cls, words: str, below: str = "", meaning: str = "") -> Self:
        made = super().__new__(cls, f"{words} {below}".rstrip())
        made.words, made.below, made.meaning = words, below, meaning
        return made


class Cell(str):
    """A number as it is printed, with a `remark` after it.

    `value` is the number before rounding. `skies` is given where some skies have no value, and
    `meaning` says why.
    """

    number: str
    remark: str
    mark: Mark | None
    meaning: str
    value: float | None
    skies: int | None

    def __new__(
        cls,
        number: str,
        remark: str = "",
        *,
        mark: Mark | None = None,
        meaning: str = "",
        value: float | None = None,
        skies: int | None = None,
    ) -> Self:
        made = super().__new__(cls, f"{number} {remark}".rstrip())
        made.number, made.remark, made.mark = number, remark, mark
        made.meaning, made.value, made.skies = meaning, value, skies
        return made


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    text_columns: int = 1
    """So many columns on the left hold words; the others hold numbers."""

    @property
    def marks(self) -> set[Mark]:
        cells = (cell for row in self.rows for cell in row if isinstance(cell, Cell))
        return {cell.mark for cell in cells if cell.mark}


Column = tuple[str, Mapping[str, str]]
"""A heading, and each method's cell."""


def table_of(
    title: str, columns: Sequence[Column], notes: Sequence[str] = (), text_columns: int = 1
) -> Table:
    """A row for each method of the first column."""
    rows = [[cells.get(method, UNDEFINED) for _, cells in columns] for method in columns[0][1]]
    return Table(title, [heading for heading, _ in columns], rows, notes, text_columns)
