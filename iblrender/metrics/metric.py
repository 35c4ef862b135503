"""How a metric is declared."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

Declaration = dict[str, Any]
"""A metric as a run stores it, so that tables and checks need no more than the run."""


class UndefinedError(Exception):
    """A metric has no meaning for this pair. The message says why.

    It starts with "the reference" exactly where no candidate could have given it one.
    """


def is_left_by_reference(reason: str) -> bool:
    return reason.startswith("the reference")


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    """What it measures, in words for a newcomer."""
    unit: Literal["EV", "deg", "ratio", "relative", "ΔE", "level", "radiance", "score"]
    source: Literal["sky", "picture", "probes"]
    """`function` takes two Sky objects for "sky", else two Render objects; reference first."""
    function: Callable[[Any, Any], float]
    _: KW_ONLY
    formula: str
    """r is the reference's value and c the candidate's."""
    tolerance: float
    """How much worse than its baseline a sky may score before a check fails."""
    ideal: float = 0.0
    sides: tuple[str, str] | None = None
    """For a signed metric, the words for a value below and above the ideal."""
    unranked: str | None = None
    """Why the method nearest the ideal need not be the best, if so."""

    def declaration(self) -> Declaration:
        return {key: value for key, value in vars(self).items() if key not in ("name", "function")}

    @property
    def group(self) -> str:
        return group_of(self.name)


def engine_bound(metric: Declaration, value: float) -> float:
    """How far engines, variants and seeds may disagree on a value, beyond `path`'s own noise."""
    if metric["source"] != "picture":
        return 0.0  # no engine takes part in it
    return float(metric["tolerance"] / 2 + 0.01 * abs(value - metric["ideal"]))


def group_of(name: str) -> str:
    """The scene that a metric belongs to, or "sky"."""
    return name.rpartition(".")[0]


def ev_between(reference: float, candidate: float, what: str) -> float:
    """log2(candidate / reference), for amounts of light."""
    for side, amount in ("reference", reference), ("candidate", candidate):
        if not amount > 0:
            raise UndefinedError(f"the {side} gives no {what}")
    return math.log2(float(candidate) / float(reference))
