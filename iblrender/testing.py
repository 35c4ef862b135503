"""An assertion for pytest users, on the same code as `iblrender check`."""

import os
from collections.abc import Mapping
from typing import Any

from iblrender.base.arrays import FloatArray
from iblrender.checks.limits import Limit, check_limit, default_limits
from iblrender.checks.outcome import Check, require_evidence
from iblrender.metrics import metrics_for
from iblrender.runs.run import Row
from iblrender.scene import SCORED_SCENES, find_scenes
from iblrender.scoring import compare, diagnose, weights_source
from iblrender.sky import Sky, read_sky

__all__ = ["assert_same_lighting"]

SkyLike = Sky | FloatArray | str | os.PathLike[str]


def assert_same_lighting(
    reference: SkyLike,
    candidate: SkyLike,
    limits: Mapping[str, float] | None = None,
    *,
    projection: str | None = None,
    **options: Any,
) -> None:
    """Fail unless each metric lies within its limit of its ideal.

    Each sky is a Sky, an array or a file. Without `limits`, those of `iblrender check` apply.
    `options` are the keywords of `compare`.
    """
    __tracebackhide__ = True
    truth, seen = (_as_sky(sky, projection) for sky in (reference, candidate))
    weights = weights_source(options.get("perceptual", False), options.get("weights"))
    declared = metrics_for(find_scenes(options.get("scenes", SCORED_SCENES)), weights)
    metrics = {metric.name: metric.declaration() for metric in declared}
    wanted = [Limit.of(name, most, "worst", name) for name, most in (limits or {}).items()]

    row = Row("candidate", seen.name, {}, "", (), None, compare(truth, seen, **options).record())
    checks = [
        check_limit(limit, row.method, [row], metrics)
        for limit in wanted or default_limits(metrics)
    ]
    checks = require_evidence(checks or [Check(row.method, "limits")])
    if failures := [failure for check in checks for failure in check.failures]:
        causes = [f"Likely cause: {finding.text}" for finding in diagnose(truth, seen)]
        raise AssertionError("\n  ".join(["The lighting differs:", *failures, *causes]))


def _as_sky(sky: SkyLike, projection: str | None) -> Sky:
    if isinstance(sky, str | os.PathLike):
        return read_sky(sky, projection)
    return sky if isinstance(sky, Sky) else Sky(sky, projection or "")
