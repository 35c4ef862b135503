"""A named fault."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    kind: str
    """For programs, such as "clipped"."""
    text: str
    """The fault and its evidence."""
    option: str | None = None
    """The option of `compare` that undoes it. LABEL stands for the method's."""
