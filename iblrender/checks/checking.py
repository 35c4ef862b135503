"""Apply limits and a baseline to a run."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from iblrender.base.errors import InputError
from iblrender.checks.baseline import check_baseline
from iblrender.checks.config import Config
from iblrender.checks.limits import check_limit, default_limits, require_metric
from iblrender.checks.outcome import Check, require_evidence, suggestion
from iblrender.runs.run import Row, Run
from iblrender.runs.sources import REFERENCE
from iblrender.runs.store import has_changed


def check_run(
    run: Run, config: Config, methods: Sequence[str] = (), patterns: Sequence[str] = ()
) -> list[Check]:
    """`methods` narrows it to some methods; `patterns` narrows the baseline to some metrics."""
    checks = completeness(run, methods)
    metrics, known = run.summary["metrics"], run.summary["methods"]
    for method in (*methods, *config.method_limits):
        if method not in known:
            raise InputError(f"{method}: not a method of this run. {suggestion(method, known)}")

    for method in methods or known:
        limits = [*config.limits, *config.method_limits.get(method, ())]
        if not limits and not config.baseline:
            limits = default_limits(metrics)
        scored = [row for row in run.rows if row.method == method and row.record]
        latest = {(limit.metric, limit.on): limit for limit in limits}
        checks += [check_limit(limit, method, scored, metrics) for limit in latest.values()]

    for name in config.tolerances:
        require_metric(name, metrics)
    if config.baseline:
        tolerances = {
            name: config.tolerances.get(name, metrics[name]["tolerance"])
            for name in _matching(run, patterns)
        }
        checks += check_baseline(run, config.baseline, methods, tolerances)
    return require_evidence(checks)


def completeness(run: Run, methods: Sequence[str] = ()) -> list[Check]:
    """A sky that failed, or that has no partner, could hide any fault."""
    if run.unpaired:
        raise InputError(f"{run.folder}: an unpaired run has no errors to check. Compare in pairs.")
    checks = []
    for method in methods or run.summary["methods"]:
        own = (problem for problem in run.problems if problem["method"] in (method, REFERENCE))
        failures = [f"{problem['sky']}: {problem['kind']}: {problem['message']}" for problem in own]
        rows = (row for row in run.rows if row.method == method and row.record)
        failures += [
            f"{row.sky}: {path} has changed or gone since the run"
            for row in rows
            for path in _stale(row)
        ]
        checks.append(Check(method, "every sky scored", failures))
    return checks


def _stale(row: Row) -> list[str]:
    """Unless both files are gone, as when the run was copied from another machine."""
    if not any(os.path.exists(path) for path, *_ in row.files):  # noqa: PTH110
        return []
    return [file[0] for file in row.files if has_changed(*file)]


def _matching(run: Run, patterns: Sequence[str]) -> list[str]:
    metrics = run.summary["metrics"]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in metrics):
            require_metric(pattern, metrics)
    return [name for name in metrics if any(fnmatchcase(name, p) for p in patterns or ["*"])]
