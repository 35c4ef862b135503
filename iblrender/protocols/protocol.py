"""What a set of scores means: how skies are prepared, what they light, and what is measured."""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from iblrender.base.errors import InputError
from iblrender.metrics import Metric
from iblrender.scene import Scene
from iblrender.sky import Sky

SceneLike = str | os.PathLike[str] | Scene


@dataclass(frozen=True)
class Protocol:
    """A named and versioned way to score. By default it adds to iblrender's own.

    >>> peak = Metric("sphere.peak_ratio", lambda r, c: c.max() / r.max(), ideal=1)
    >>> Protocol("lab", 1, metrics=[peak]).label
    'lab-1'
    """

    name: str
    version: int = 1
    """Raise it with any change that shifts scores: a baseline of another version is refused."""
    _: KW_ONLY
    metrics: Sequence[Metric] = ()
    scenes: Sequence[SceneLike] | None = None
    """Built-in scenes by name, and others by their files."""
    rank_by: str | None = None
    headline: Sequence[str] = ()
    """The metrics that are shown beside the ranking."""
    published_columns: Sequence[str] = ()
    """The metrics that papers print, in their order. `iblrender table` begins with them."""
    prepare: Callable[[Sky], Sky] | None = None
    """Applied to every sky, on both sides, before it lights anything."""
    whole_sphere: bool = False
    aggregate: Literal["mean", "median"] | None = None
    """How a set of skies is summed up. The default is the mean."""
    extends: str | None = "iblrender"
    """The built-in protocol that supplies whatever is not given here, and its own metrics."""
    other_scenes: Callable[[str], Sequence[Metric]] | None = None
    """The metrics of a scene, given its name, for which `metrics` holds none."""
    of_skies: bool = False
    """Whether the maps are skies: then faults are diagnosed, and the stage is pictured."""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and isinstance(self.version, int)):
            raise InputError(f"{self.name!r}: a protocol needs a name, and a whole-number version.")
        if self.aggregate not in (None, "mean", "median"):
            raise InputError(f"{self.name}: its aggregate must be 'mean' or 'median'.")
        object.__setattr__(self, "metrics", tuple(self.metrics))
        if not all(isinstance(metric, Metric) for metric in self.metrics):
            raise InputError(
                f"{self.name}: wrap each function in iblrender.Metric(name, function)."
            )

    @property
    def label(self) -> str:
        return f"{self.name}-{self.version}"
