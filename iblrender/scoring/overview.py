"""A set of scores summed up. The fields of these types are the keys of summary.json."""

import math
from typing import Any, Literal

from msgspec import Struct

from iblrender.metrics import Declaration
from iblrender.scoring.setup import Setup

FORMAT_VERSION = 2
"""The format of summary.json and of a run's store."""

Interval = tuple[float, float]


class Aggregate(Struct, frozen=True, kw_only=True):
    """One metric of one method, over the skies on which it has a value."""

    count: int
    undefined: dict[str, int] = {}
    """How many skies have no value, by the reason."""
    forfeited: int = 0
    """How many values the method left undefined itself, as by losing the sun."""
    mean: float | None
    median: float | None
    interval: Interval | None = None
    """95%, of the mean."""
    mean_size: float | None = None
    """The mean distance from the ideal."""
    size_interval: Interval | None = None
    median_size: float | None = None
    median_size_interval: Interval | None = None
    """Only where the protocol sums a set up by its median."""
    standard_error: float | None = None
    """What the path engine's noise adds to the mean."""
    ratio_of_means: float | None = None
    ratio_interval: Interval | None = None
    wasserstein: float | None = None
    """Unpaired: the distance from the reference's distribution."""


class Split(Struct, frozen=True):
    """Some of a method's skies, such as those with a low sun."""

    count: int
    mean_size: dict[str, float | None]
    counts: dict[str, int] | None = None
    """How many of these skies have a value, by metric, if not all. Format 1 kept none."""
    missed_shadows: int | None = None


class CommonFinding(Struct, frozen=True):
    """A kind of fault, with the evidence from one of the skies that have it."""

    kind: str
    text: str
    option: str | None
    sky: str
    count: int


class MethodOverview(Struct, frozen=True, kw_only=True):
    rank: int | None = None
    scored: int
    failed: int
    lacking: int = 0
    """Skies that another method was scored on, and this one was not."""
    missed_shadows: int | None = None
    spurious_shadows: int | None = None
    with_shadow: int | None = None
    """Unpaired: how many of its skies cast a shadow."""
    findings: tuple[CommonFinding, ...] = ()
    metrics: dict[str, Aggregate] = {}
    splits: dict[str, dict[str, Split]] = {}


class Difference(Struct, frozen=True):
    """The ranking metric's size, the worse method's minus the better's, on the skies they share."""

    better: str
    worse: str
    mean: float | None
    interval: Interval | None
    count: int | None = None


class Cases(Struct, frozen=True):
    """The skies whose pictures are kept."""

    featured: str | None = None
    """The sky of median error, shown for all methods."""
    methods: dict[str, dict[str, str]] = {}
    """Each method's "worst", "median" and "best" sky."""


class Problem(Struct, frozen=True):
    kind: Literal["failed", "unmatched"]
    method: str
    sky: str
    message: str


class Overview(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    protocol: str
    settings: Setup
    versions: dict[str, str]
    scene_files: dict[str, str]
    """The path of each scene that is not built in."""
    metrics: dict[str, Declaration]
    rank_by: str = ""
    headline: tuple[str, ...] = ()
    """The metrics to show first, from the ranking one on."""
    published_columns: tuple[str, ...] = ()
    aggregate: Literal["mean", "median"] = "mean"
    of_skies: bool = True
    """False where the maps may be rooms: then no sun is looked for."""
    skies: int = 0
    """How many skies a method with no failure is judged on."""
    common_skies: int = 0
    """How many skies every method was scored on."""
    on_common_skies: bool = False
    """Whether only those count."""
    resampled_by: str = "sky"
    methods: dict[str, MethodOverview]
    """In the order of their ranks."""
    differences: tuple[Difference, ...] = ()
    best: dict[str, list[str]] = {}
    cases: Cases = Cases()
    notes: dict[str, int] = {}
    problems: tuple[Problem, ...] = ()
    verification: dict[str, Any] | None = None

    def error_of(self, aggregate: Aggregate) -> tuple[float | None, Interval | None]:
        """What methods are ranked by: the distance from the ideal, sky by sky; and its interval."""
        if self.aggregate == "median":
            return aggregate.median_size, aggregate.median_size_interval
        return aggregate.mean_size, aggregate.size_interval

    def shown(self, method: str, name: str) -> float | None:
        """The one number that tables print. For an error with a sign over many skies, its size."""
        aggregate = self.methods[method].metrics.get(name)
        if aggregate is None or self.skies == 1:
            return aggregate.mean if aggregate else None
        return self.estimate(aggregate, name)[0]

    def estimate(self, aggregate: Aggregate, name: str) -> tuple[float | None, Interval | None]:
        """The number that stands for many skies, and its 95% interval."""
        metric = self.metrics[name]
        if aggregate.ratio_of_means is not None or self.settings.unpaired:
            return aggregate.ratio_of_means, aggregate.ratio_interval
        if metric.sides and not metric.ideal:
            return self.error_of(aggregate)
        if self.aggregate == "mean":
            return aggregate.mean, aggregate.interval
        median, ideal = aggregate.median, metric.ideal or 0.0
        if median is None or not aggregate.median_size_interval:
            return median, None
        # Only the distance from the ideal has an interval, which is laid off on the median's side.
        ends = [
            ideal + math.copysign(end, median - ideal) for end in aggregate.median_size_interval
        ]
        return median, (min(ends), max(ends))

    def is_over_survivors(self, method: str, name: str) -> bool:
        """Whether its number leaves out skies that the method itself failed on."""
        entry = self.methods[method]
        return bool(entry.lacking or name not in entry.metrics or entry.metrics[name].forfeited)
