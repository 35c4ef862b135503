"""How a metric is declared."""

import math
from collections.abc import Callable
from typing import Any, Literal

import msgspec

from iblrender.base.arrays import BoolArray
from iblrender.base.errors import InputError
from iblrender.rendered import Render

SKY = "sky"
"""The group of the metrics that compare the maps themselves, with no scene."""

Side = Literal["reference", "candidate"]


class Undefined(msgspec.Struct, frozen=True, omit_defaults=True):
    """Why a metric has no value for a pair."""

    reason: str
    side: Side
    """"reference" where no candidate could have given it a value. Then no method is blamed."""
    narrowly: bool = False
    """Whether a slightly different candidate would have had a value."""


class UndefinedError(Exception):
    """Raised by a metric's function where it has no meaning for a pair."""

    def __init__(self, reason: str, side: Side = "candidate", *, narrowly: bool = False) -> None:
        super().__init__(reason)
        self.undefined = Undefined(reason, side, narrowly)


class Declaration(msgspec.Struct, frozen=True, kw_only=True):
    """A metric as a run stores it, so that tables and checks need no more than the run."""

    title: str = ""
    """What it measures, in words for a newcomer."""
    unit: str = "score"
    """"EV", "deg" and "ΔE" are shown in headings. A "radiance" is in the files' own unit."""
    source: Literal["sky", "picture", "probes"] = "sky"
    formula: str = ""
    """r is the reference's value and c the candidate's."""
    tolerance: float = 0.01
    """How much worse than its baseline a sky may score. A radiance's is relative to r's mean."""
    ideal: float | None = None
    """None for a quantity of one sky, in an unpaired run."""
    sides: tuple[str, str] | None = None
    """For a signed metric, the words for a value below and above the ideal."""
    unranked: str | None = None
    """Why the method nearest the ideal need not be the best, if so."""
    limit: float | None = None
    """What `check` holds the worst sky to, when it is given no limit and no baseline."""
    caption: str | None = None
    """Makes it the number under its scene's picture in figures, as in "depth {} EV"."""
    short: str | None = None
    """Its heading in a table of headline columns."""
    since: int = 1
    """The version of its protocol that last changed its definition."""

    def size(self, value: Any) -> Any:
        """The distance of a value, or of an array of values, from the ideal."""
        return abs(value - (self.ideal or 0.0))

    def engine_bound(self, value: float) -> float:
        """How far engines, variants and seeds may disagree on a value, beyond `path`'s noise."""
        return self.tolerance / 2 + 0.01 * self.size(value) if self.source == "picture" else 0.0


class _Described(Declaration, frozen=True, kw_only=True):
    ideal: float | None = 0.0
    mask: Callable[[Render], BoolArray] | None = None
    takes: Literal["pixels", "skies", "reference", "renders", "probes", "comparison", "parts"] = (
        "pixels"
    )
    parts: tuple[str, ...] = ()
    level: Callable[[Any], float] | None = None


class Metric(_Described, frozen=True):
    """One error between a reference and a candidate.

    `name` is `SCENE.NAME`, or `sky.NAME` for the maps themselves. `function(reference, candidate)`
    returns a number, or NaN where there is none. `takes` says what its arguments are:

    - "pixels": linear RGB, (N, 3). Of a scene, they are the pixels where `mask(reference_render)`
      is true, or by default the scored ones. Of the skies, the texels on the reference's grid.
    - "skies": two `Sky` objects. "reference" is the first alone, measured once for all methods.
    - "renders": two `Render` objects. "probes" is the same, for one that reads no pixel.
    - "comparison": a single `Comparison`, which holds what several metrics share.
    - "parts": a single list, of the values of the metrics that `parts` names.

    `level(comparison)` is the reference's own amount: it weighs a ratio of means, and scales the
    tolerance of a radiance. The other keywords are the fields of `Declaration`.
    """

    name: str
    function: Callable[..., float]

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and all(self.name.rpartition("."))):
            raise InputError(f"{self.name!r}: name a metric SCENE.NAME, or sky.NAME.")
        if not callable(self.function):
            raise InputError(f"{self.name}: its second argument must be a function.")

    @property
    def group(self) -> str:
        return group_of(self.name)

    @property
    def declaration(self) -> Declaration:
        on_skies = self.group == SKY or self.takes == "skies"
        source = "sky" if on_skies else "probes" if self.takes == "probes" else "picture"
        fields = {name: getattr(self, name) for name in Declaration.__struct_fields__}
        try:
            return msgspec.convert(
                fields | {"source": source, "title": self.title or self.name}, Declaration
            )
        except msgspec.ValidationError as error:
            raise InputError(f"{self.name}: {error}.") from error


def group_of(name: str) -> str:
    """The scene that a metric belongs to, or "sky"."""
    return name.rpartition(".")[0]


def ev_between(reference: float, candidate: float, what: str) -> float:
    """log2(candidate / reference), for amounts of light."""
    if not reference > 0:
        raise UndefinedError(f"the reference gives no {what}", "reference")
    if not candidate > 0:
        raise UndefinedError(f"the candidate gives no {what}")
    return math.log2(float(candidate) / float(reference))
