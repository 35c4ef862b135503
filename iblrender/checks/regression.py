"""Whether a run is worse than its baseline, sky by sky."""

import math
from collections.abc import Collection, Mapping

from iblrender.checks.baseline import Baseline, zero_level
from iblrender.checks.outcome import Check
from iblrender.metrics import Declaration
from iblrender.metrics.sphere import HEADLINE
from iblrender.runs.run import Run
from iblrender.scoring.scores import Row

_STANDARD_ERRORS = 5  # a check compares thousands of values, each with an estimated error


def check_baseline(
    run: Run,
    baseline: Baseline,
    methods: Collection[str],
    tolerances: Mapping[str, float | None],
) -> list[Check]:
    """Check the given methods, else all, on the metrics named. None is a metric's own tolerance."""
    widened, setup = not baseline.was_rendered_like(run), run.overview.settings
    version = baseline.settings.protocol_version
    # A headline of other scenes is another number. Its parts are checked all the same.
    same_headline = set(baseline.settings.lighting_scenes or ()) == set(setup.lighting_scenes or ())
    checks = []
    for method in methods or dict.fromkeys([*baseline.scores, *run.overview.methods]):
        stored, errors = baseline.scores.get(method, {}), baseline.standard_errors.get(method, {})
        rows = {row.sky: row for row in run.rows if row.method == method}
        checks.append(Check(method, "the same skies as the baseline", _gaps(stored, rows)))
        shared = [row for sky, row in rows.items() if sky in stored and not row.failure]

        for name, tolerance in tolerances.items():
            if name == HEADLINE and not same_headline:
                continue
            check, metric = (
                Check(method, f"{name} no worse than the baseline"),
                run.overview.metrics[name],
            )
            for row in shared:
                if name not in stored[row.sky]:
                    check.failures.append(
                        f"{row.sky}: the baseline has no {name}; add it with --update-baseline"
                    )
                    continue
                before, error = stored[row.sky][name], errors.get(row.sky, {}).get(name) or 0
                allowed = _allowance(row, name, metric, tolerance, error)
                if widened and before is not None:
                    allowed += metric.engine_bound(before)
                _compare(check, row, name, metric, before, allowed)
            # Before version 2, --match-resolution chose a grid for each pair.
            if version < max(metric.since, 2 * setup.match_resolution) <= setup.protocol_version:
                moved = (
                    f". Its definition has changed since the baseline's protocol {version}; "
                    "if that is the cause, use --update-baseline"
                )
                check.failures[:] = [failure + moved for failure in check.failures]
            checks.append(check)
    return checks


def _gaps(stored: Collection[str], scored: Collection[str]) -> list[str]:
    gone = (sky for sky in stored if sky not in scored)
    new = (sky for sky in scored if sky not in stored)
    return [
        *(f"{sky}: is in the baseline, but has vanished from the run" for sky in gone),
        *(f"{sky}: is not in the baseline; add it with --update-baseline" for sky in new),
    ]


def _allowance(
    row: Row, name: str, metric: Declaration, tolerance: float | None, stored_error: float
) -> float:
    if tolerance is None:
        level = row.measured.levels.get(name, 1) if metric.unit == "radiance" else 1
        tolerance = metric.tolerance * level
    if metric.source != "picture":
        return tolerance  # the probes' error is the same in every run, so it can raise no alarm
    noise = math.hypot(stored_error, row.measured.standard_errors.get(name, 0))
    return tolerance + _STANDARD_ERRORS * noise


def _compare(
    check: Check, row: Row, name: str, metric: Declaration, before: float | None, allowed: float
) -> None:
    if undefined := row.measured.undefined.get(name):
        # A shadow that was only just there, and is only just gone, is judged by its depth.
        if before is not None and not undefined.narrowly:
            check.failures.append(
                f"{row.sky}: {name} was {before:.4g} and has become undefined: {undefined.reason}"
            )
        elif undefined.side == "reference":
            check.skipped += 1
        else:
            check.checked += 1  # as bad as it was
        return
    check.checked += 1
    now = row.value(name)
    if before is None:
        check.improvements.append(f"{row.sky}: {name} was undefined and is {now:.4g}")
        return
    change = metric.size(now) - metric.size(before)
    # The baseline's own rounding must not fail a tolerance of zero.
    if abs(change) > allowed + 1e-5 * abs(before) + zero_level(row.measured, name):
        went = f"{row.sky}: {name} went from {before:.4g} to {now:.4g}"
        if change > 0:
            check.failures.append(f"{went}, worse by {change:.3g}; the limit is {allowed:.3g}")
        else:
            check.improvements.append(went)
