"""A run's scores as a small JSON file, and whether a later run is worse."""

import json
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from iblrender.base.errors import InputError
from iblrender.base.files import write_text
from iblrender.checks.outcome import Check
from iblrender.metrics import Declaration
from iblrender.metrics.metric import engine_bound, is_left_by_reference
from iblrender.runs.run import Row, Run
from iblrender.runs.sources import Reading

FORMAT_VERSION = 1
_STANDARD_ERRORS = 5  # a check compares thousands of values, each with an estimated error
# Where these differ, the numbers mean something else.
_PROTOCOL = {
    "protocol_version": "scene and metric version",
    "match_resolution": "--match-resolution",
    "match_exposure": "--match-exposure",
}
# Where these differ, they are the same numbers to within the engines' bound.
_RENDERING = ("engine", "variant", "seed", "spp")


def write_baseline(run: Run, path: Path) -> None:
    if path.exists():
        read_baseline(path)  # refuses to overwrite anything else
    scores: dict[str, Any] = {}
    errors: dict[str, Any] = {}
    for row in run.rows:
        scores.setdefault(row.method, {})[row.sky] = _rounded(row.get("values"), 6)
        if own := row.get("standard_errors"):
            errors.setdefault(row.method, {})[row.sky] = _rounded(own, 2)
    baseline = {
        "iblrender_baseline": FORMAT_VERSION,
        "scores": scores,
        "settings": _settings(run),
        "standard_errors": errors,
    }
    write_text(path, json.dumps(baseline, indent=1, sort_keys=True, ensure_ascii=False) + "\n")


def read_baseline(path: Path) -> dict[str, Any]:
    try:
        baseline: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
        version = baseline["iblrender_baseline"]
        newer = version > FORMAT_VERSION
        whole = newer or _is_whole(baseline)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such baseline. Write it with --update-baseline.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError):
        whole = False
    if not whole:
        raise InputError(
            f"{path}: is not an iblrender baseline, or is damaged. Restore or remove it."
        )
    if newer:
        raise InputError(
            f"{path}: a newer iblrender wrote this baseline (format {version}). Upgrade."
        )
    return baseline


def check_baseline(
    run: Run, path: Path, methods: Collection[str] | None, tolerances: Mapping[str, float]
) -> list[Check]:
    """Of the given methods, else of all; on the metrics that have a tolerance."""
    baseline, settings = read_baseline(path), _settings(run)
    _require_same_protocol(baseline["settings"], settings, path)
    widened = any(baseline["settings"][key] != settings[key] for key in _RENDERING)
    checks = []
    for method in methods or dict.fromkeys([*baseline["scores"], *run.summary["methods"]]):
        stored = baseline["scores"].get(method, {})
        rows = {row.sky: row for row in run.rows if row.method == method}
        gaps = [
            f"{sky}: is in the baseline, but has vanished from the run"
            for sky in stored
            if sky not in rows
        ]
        gaps += [
            f"{sky}: is not in the baseline; add it with --update-baseline"
            for sky in rows
            if sky not in stored
        ]
        checks.append(Check(method, "the same skies as the baseline", gaps))
        shared = [row for sky, row in rows.items() if sky in stored and row.record]
        errors = baseline["standard_errors"].get(method, {})
        for name, tolerance in tolerances.items():
            check = Check(method, f"{name} no worse than the baseline")
            metric = run.summary["metrics"][name]
            for row in shared:
                if name not in stored[row.sky]:
                    check.failures.append(f"{row.sky}: the baseline has no {name}; update it")
                    continue
                before = stored[row.sky][name]
                noise = math.hypot(
                    errors.get(row.sky, {}).get(name, 0), row.get("standard_errors").get(name, 0)
                )
                # The probes' error is the same in every run, so it cannot raise an alarm.
                allowed = tolerance + _STANDARD_ERRORS * noise * (metric["source"] == "picture")
                if widened and before is not None:
                    allowed += engine_bound(metric, before)
                _compare(check, row, name, metric, before, allowed)
            checks.append(check)
    return checks


def _compare(
    check: Check, row: Row, name: str, metric: Declaration, before: float | None, allowed: float
) -> None:
    now = row.value(name)
    if math.isnan(now):
        reason = row.get("reasons")[name]
        if before is not None:
            check.failures.append(
                f"{row.sky}: {name} was {before:.4g} and has become undefined: {reason}"
            )
        elif is_left_by_reference(reason):
            check.skipped += 1
        else:
            check.checked += 1  # as bad as it was
        return
    check.checked += 1
    if before is None:
        check.improvements.append(f"{row.sky}: {name} was undefined and is {now:.4g}")
        return
    change = abs(now - metric["ideal"]) - abs(before - metric["ideal"])
    # The baseline's own rounding must not fail a tolerance of zero.
    if abs(change) > allowed + 1e-5 * abs(before) + 1e-7:
        went = f"{row.sky}: {name} went from {before:.4g} to {now:.4g}"
        if change > 0:
            check.failures.append(f"{went}, worse by {change:.3g}; the limit is {allowed:.3g}")
        else:
            check.improvements.append(went)


def _settings(run: Run) -> dict[str, Any]:
    settings = run.summary["settings"]
    scenes = {
        # The protocol version speaks for the built-in scenes' files.
        scene["name"]: f"{scene['width']}×{scene['height']}"
        + (f", file {scene['digest'][:12]}" if scene["name"] in run.summary["scene_files"] else "")
        for scene in settings["scenes"]
    }
    chosen = {key: settings[key] for key in (*_PROTOCOL, *_RENDERING, "backbones")}
    changes = {name: Reading(**how).changes() for name, how in settings["readings"].items()}
    return chosen | {"scenes": scenes, "changes": {name: c for name, c in changes.items() if c}}


def _require_same_protocol(stored: dict[str, Any], own: dict[str, Any], path: Path) -> None:
    differences = [(label, stored[key], own[key]) for key, label in _PROTOCOL.items()]
    differences.append(("set of scenes", sorted(stored["scenes"]), sorted(own["scenes"])))
    differences += [
        (f"resolution or file of {name}", size, own["scenes"].get(name))
        for name, size in stored["scenes"].items()
    ]
    differences.append(("perceptual networks", stored["backbones"], own["backbones"]))
    differences.append(("--exposure, --rotate and --mirror", stored["changes"], own["changes"]))
    for label, theirs, ours in differences:
        if theirs != ours:
            raise InputError(
                f"{path}: its {label} ({theirs}) is not the run's ({ours}). "
                "Compare as the baseline did, or use --update-baseline."
            )


def _is_whole(baseline: dict[str, Any]) -> bool:
    values = (
        value
        for part in ("scores", "standard_errors")
        for skies in baseline[part].values()
        for own in skies.values()
        for value in own.values()
    )
    has_settings = {*_PROTOCOL, *_RENDERING, "backbones", "scenes", "changes"} <= baseline[
        "settings"
    ].keys()
    return has_settings and all(value is None or math.isfinite(value) for value in values)


def _rounded(values: dict[str, float | None], digits: int) -> dict[str, float | None]:
    return {
        name: None if value is None else float(f"{round(value, 7):z.{digits}g}")
        for name, value in values.items()
    }
