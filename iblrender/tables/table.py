"""A table of plain text."""

from collections.abc import Sequence
from dataclasses import dataclass


class Best(str):
    """The best value of its kind, to be set in bold."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    text_columns: int = 1
    """So many columns on the left hold words; the others hold numbers."""
