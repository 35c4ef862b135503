"""The scores of one pair, and its place in a set."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from iblrender.metrics import Undefined
from iblrender.metrics.shadow import ShadowOutcome
from iblrender.scoring.diagnosis import Finding
from iblrender.scoring.setup import GridName

REFERENCE = "reference"
"""The label of the ground truth, in options and in tables."""


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Mapping[str, float]):
    """Metric name to value, which is NaN where it has no meaning."""

    by_name: dict[str, float | None]
    undefined: dict[str, Undefined] = field(default_factory=dict)
    standard_errors: dict[str, float] = field(default_factory=dict)
    """The standard error of each defined metric that the path engine rendered."""
    levels: dict[str, float] = field(default_factory=dict)
    """The reference's own amount, for each metric that declares a `level`."""
    shadow: ShadowOutcome | None = None
    """Which of the skies cast a shadow, if a scene has shadow probes."""
    sun_elevation_deg: float | None = None
    """The elevation of the reference's sun, if it has one."""
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    grid: GridName | None = None
    """The coarser of the grids that the skies were given on."""
    median_luminance: float | None = None
    """The median luminance of an unpaired sky whose exposure is to be matched."""

    def __getitem__(self, name: str) -> float:
        value = self.by_name[name]
        return math.nan if value is None else value

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)

    def __repr__(self) -> str:
        return "Scores({})".format(", ".join(f"{name}={self[name]:.4g}" for name in self))

    @property
    def reasons(self) -> dict[str, str]:
        """Why each NaN is one."""
        return {name: undefined.reason for name, undefined in self.undefined.items()}


@dataclass(frozen=True)
class Row:
    """One pair. It has scores, or else a failure."""

    method: str
    sky: str
    scores: Scores | None = None
    failure: str | None = None
    groups: dict[str, str] = field(default_factory=dict)
    key: str = ""
    """Names its scores and its pictures in a run's folder."""
    files: tuple[tuple[str, str, str], ...] = ()
    """The path, status and digest of the reference's files, if any, then of the candidate's."""

    def value(self, metric: str) -> float:
        return math.nan if self.scores is None else self.scores.get(metric, math.nan)

    @property
    def measured(self) -> Scores:
        """Its scores, which are empty if it failed."""
        return Scores({}) if self.scores is None else self.scores


def columns_of(
    rows: Sequence[Row], metrics: Iterable[str], *, details: bool = False
) -> dict[str, list[Any]]:
    """The table that has a row for each pair. `details` adds what is known beside the scores."""
    columns: dict[str, list[Any]] = {
        "method": [row.method for row in rows],
        "sky": [row.sky for row in rows],
    }
    values = {name: [row.value(name) for row in rows] for name in metrics}
    if details:
        scores = [row.measured for row in rows]
        columns |= {
            "sun_elevation_deg": [own.sun_elevation_deg for own in scores],
            "shadow": [own.shadow or "" for own in scores],
            "causes": [", ".join(each.kind for each in own.findings) for own in scores],
            "evidence": [". ".join(each.text for each in own.findings) for own in scores],
            "failure": [row.failure or "" for row in rows],
        }
        for group in dict.fromkeys(group for row in rows for group in row.groups):
            name = f"manifest.{group}" if group in columns or group in values else group
            columns[name] = [row.groups.get(group, "") for row in rows]
    return columns | values
