"""Apply limits and a baseline to a run."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from iblrender.base.errors import InputError
from iblrender.checks.baseline import read_baseline
from iblrender.checks.config import Config
from iblrender.checks.limits import check_limit, default_limits, require_metric
from iblrender.checks.outcome import Check, require_evidence, suggestion
from iblrender.checks.regression import check_baseline
from iblrender.runs.run import Run
from iblrender.runs.staleness import changes_since


def check_run(
    run: Run, config: Config, methods: Sequence[str] = (), patterns: Sequence[str] = ()
) -> list[Check]:
    """`methods` narrows it to some methods; `patterns` narrows the baseline to some metrics."""
    checks = completeness(run, methods)
    metrics, known = run.overview.metrics, run.overview.methods
    for method in (*methods, *config.method_limits):
        if method not in known:
            raise InputError(f"{method}: not a method of this run. {suggestion(method, known)}")

    for method in methods or known:
        limits = [*config.limits, *config.method_limits.get(method, ())]
        if not limits and not config.baseline:
            limits = default_limits(metrics)
            if not limits:
                raise InputError(
                    f"{run.folder}: none of its metrics has a default limit. "
                    "Give --limit METRIC=VALUE, or --baseline."
                )
        scored = [row for row in run.rows if row.method == method and not row.failure]
        latest = {(limit.metric, limit.on): limit for limit in limits}
        checks += [check_limit(limit, method, scored, metrics) for limit in latest.values()]

    for name in config.tolerances:
        require_metric(name, metrics)
    if config.baseline:
        baseline = read_baseline(config.baseline)
        baseline.require_same_protocol(run, config.baseline)
        tolerances = {name: config.tolerances.get(name) for name in _matching(run, patterns)}
        checks += check_baseline(run, baseline, methods, tolerances)
    return require_evidence(checks)


def completeness(run: Run, methods: Sequence[str] = ()) -> list[Check]:
    """A sky that failed, has no partner or has changed since could hide any fault."""
    if run.unpaired:
        raise InputError(f"{run.folder}: an unpaired run has no errors to check. Compare in pairs.")
    gaps = [(p.method, f"{p.sky}: {p.kind}: {p.message}") for p in run.overview.problems]
    gaps += changes_since(run)
    known = run.overview.methods
    return [
        Check(
            method,
            "every sky scored",
            [text for owner, text in gaps if owner == method or owner not in known],
        )
        for method in methods or known
    ]


def _matching(run: Run, patterns: Sequence[str]) -> list[str]:
    metrics = run.overview.metrics
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in metrics):
            require_metric(pattern, metrics)
    return [name for name in metrics if any(fnmatchcase(name, p) for p in patterns or ["*"])]
