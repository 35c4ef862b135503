"""A run's scores as a small JSON file."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from iblrender.base.errors import InputError
from iblrender.base.files import write_text
from iblrender.protocols import PROTOCOLS
from iblrender.runs.run import Run
from iblrender.scoring.scores import Scores
from iblrender.scoring.setup import GridName

FORMAT_VERSION = 2

_ByMethodAndSky = dict[str, dict[str, dict[str, float | None]]]


class _Settings(msgspec.Struct, frozen=True, kw_only=True):
    # Where these differ, the numbers mean something else.
    protocol_name: str = "iblrender"
    protocol_version: int
    extension: str | None = None
    whole_sphere: bool = False
    stored_reference: bool = False
    match_resolution: bool
    common_grid: GridName | None = None
    match_exposure: bool
    scenes: dict[str, str]
    backbones: dict[str, str] | None
    changes: dict[str, str]
    lighting_scenes: tuple[str, ...] | None = None
    # Where these differ, they are the same numbers to within the engines' bound.
    engine: str
    variant: str
    seed: int
    spp: int | None


class Baseline(msgspec.Struct, frozen=True):
    iblrender_baseline: int
    settings: _Settings
    scores: _ByMethodAndSky
    standard_errors: _ByMethodAndSky

    def was_rendered_like(self, run: Run) -> bool:
        own, names = _settings(run), ("engine", "variant", "seed", "spp")
        return all(getattr(own, name) == getattr(self.settings, name) for name in names)

    def require_same_protocol(self, run: Run, path: Path) -> None:
        """An earlier version of a built-in protocol will do: most of its values still hold."""
        stored, own = self.settings, _settings(run)
        earlier = (
            own.protocol_name in PROTOCOLS and 0 < stored.protocol_version < own.protocol_version
        )
        version = own.protocol_version if earlier else stored.protocol_version
        differences: list[tuple[str, Any, Any]] = [
            ("protocol", stored.protocol_name, own.protocol_name),
            ("scene and metric version", version, own.protocol_version),
            ("added protocol", stored.extension, own.extension),
            ("--whole-sphere", stored.whole_sphere, own.whole_sphere),
            ("use of stored renders", stored.stored_reference, own.stored_reference),
            ("--match-resolution", stored.match_resolution, own.match_resolution),
            ("common grid", stored.common_grid or own.common_grid, own.common_grid),
            ("--match-exposure", stored.match_exposure, own.match_exposure),
            ("set of scenes", sorted(stored.scenes), sorted(own.scenes)),
            *(
                (f"resolution or file of {n}", s, own.scenes.get(n))
                for n, s in stored.scenes.items()
            ),
            ("perceptual networks", stored.backbones, own.backbones),
            ("options that change the skies, such as --exposure", stored.changes, own.changes),
        ]
        for label, theirs, ours in differences:
            if theirs != ours:
                raise InputError(
                    f"{path}: its {label} ({theirs}) is not the run's ({ours}). "
                    "Compare as the baseline did, or use --update-baseline."
                )


def write_baseline(run: Run, path: Path) -> None:
    if path.exists():
        read_baseline(path)  # refuses to overwrite anything else
    baseline = Baseline(FORMAT_VERSION, _settings(run), {}, {})
    for row in run.rows:
        own = row.measured
        baseline.scores.setdefault(row.method, {})[row.sky] = _rounded(own.by_name, own, 6)
        if errors := _rounded(own.standard_errors, own, 2):
            baseline.standard_errors.setdefault(row.method, {})[row.sky] = errors
    text = json.dumps(msgspec.to_builtins(baseline), indent=1, sort_keys=True, ensure_ascii=False)
    write_text(path, text + "\n")


def read_baseline(path: Path) -> Baseline:
    def damaged(where: str) -> InputError:
        return InputError(f"{path}: is damaged: {where}. Restore or remove it.")

    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"), object_pairs_hook=_once_each)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such baseline. Write it with --update-baseline.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise damaged(f"line {error.lineno}, column {error.colno}: {error.msg}") from error
    except KeyError as error:
        raise damaged(f"the key {error} stands twice, as after a merge") from error

    version = document.get("iblrender_baseline") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(
            f"{path}: is not an iblrender baseline: it lacks the key iblrender_baseline."
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: a newer iblrender wrote this baseline (format {version}). Upgrade."
        )
    for part in "scores", "standard_errors":
        if keys := _first_misfit(document.get(part, {}), depth=3):
            raise damaged(f"{' > '.join([part, *keys[:-1]])} {keys[-1]}")
    try:
        return msgspec.convert(document, Baseline)
    except msgspec.ValidationError as error:
        raise damaged(str(error)) from error


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise KeyError(key)
        table[key] = value
    return table


def _first_misfit(value: Any, depth: int) -> list[str]:
    """The keys that lead to what is no number, so many tables down; then what is wrong with it."""
    if depth == 0:
        is_number = type(value) in (int, float) and math.isfinite(value)
        return [] if is_number or value is None else [f"is {value!r:.40}, not a number"]
    if not isinstance(value, dict):
        return ["is not a table"]
    misfits = (
        [key, *rest] for key, own in value.items() if (rest := _first_misfit(own, depth - 1))
    )
    return next(misfits, [])


def _settings(run: Run) -> _Settings:
    setup = run.overview.settings
    scenes = {
        # The protocol version speaks for the built-in scenes' files.
        scene.name: f"{scene.width}×{scene.height}"
        + f", file {scene.digest[:12]}" * (scene.name in run.overview.scene_files)
        for scene in setup.scenes
    }
    fields = msgspec.structs.asdict(setup) | {"scenes": scenes, "changes": setup.changes}
    return msgspec.convert(fields, _Settings)


def _rounded(
    values: Mapping[str, float | None], scores: Scores, digits: int
) -> dict[str, float | None]:
    """Rounding noise about zero is dropped, so that the file changes only where a score does."""
    return {
        name: None
        if value is None
        else float(f"{value * (abs(value) >= zero_level(scores, name)):z.{digits}g}")
        for name, value in values.items()
    }


def zero_level(scores: Scores, name: str) -> float:
    """Below this a value is rounding. It is smaller still for files of a very small unit."""
    return 1e-7 * min(scores.levels.get(name, 1), 1)
