"""An assertion for pytest users, on the same code as `iblrender check`."""

import os
from collections.abc import Iterable, Mapping

from iblrender.base.errors import InputError
from iblrender.checks.limits import Limit, check_limit, default_limits
from iblrender.checks.outcome import Check, require_evidence
from iblrender.protocols import Protocol, SceneLike
from iblrender.scoring.in_memory import SkyLike, as_sky, score
from iblrender.settings import DEFAULT_SPP
from iblrender.sky import Sky, read_sky

__all__ = ["assert_same_lighting"]


def assert_same_lighting(
    reference: SkyLike | str | os.PathLike[str],
    candidate: SkyLike | str | os.PathLike[str],
    limits: Mapping[str, float] | None = None,
    *,
    projection: str | None = None,
    protocol: str | Protocol = "iblrender",
    scenes: Iterable[SceneLike] | None = None,
    whole_sphere: bool = False,
    match_resolution: bool = False,
    match_exposure: bool = False,
    perceptual: bool = False,
    weights: str | os.PathLike[str] | None = None,
    engine: str | None = None,
    variant: str = "auto",
    resolution: int | None = None,
    seed: int = 0,
    spp: int = DEFAULT_SPP,
) -> None:
    """Fail unless each metric lies within its limit of its ideal.

    Each sky is a Sky, an array, a tensor or a file. Without `limits`, those of `iblrender check`
    apply. The other keywords are those of `compare`.
    """
    __tracebackhide__ = True
    wanted = [Limit.of(name, most, "worst", name) for name, most in (limits or {}).items()]
    truth, seen = (_as_sky(sky, projection) for sky in (reference, candidate))
    results = score(
        [truth],
        [seen],
        names=[seen.name],
        protocol=protocol,
        scenes=scenes,
        whole_sphere=whole_sphere,
        match_resolution=match_resolution,
        match_exposure=match_exposure,
        perceptual=perceptual,
        weights=weights,
        engine=engine,
        variant=variant,
        resolution=resolution,
        seed=seed,
        spp=spp,
    )
    (row,), metrics = results.rows, results.overview.metrics
    if row.failure:
        raise InputError(row.failure)
    checks = [
        check_limit(limit, row.method, [row], metrics)
        for limit in wanted or default_limits(metrics)
    ]
    checks = require_evidence(checks or [Check(row.method, "limits")])
    if failures := [failure for check in checks for failure in check.failures]:
        causes = [f"Likely cause: {finding.text}" for finding in row.measured.findings]
        raise AssertionError("\n  ".join(["The lighting differs:", *failures, *causes]))


def _as_sky(sky: SkyLike | str | os.PathLike[str], projection: str | None) -> Sky:
    if isinstance(sky, str | os.PathLike):
        return read_sky(sky, projection)
    return as_sky(sky, projection or "", "sky")
