"""What to check, from a TOML file."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from iblrender.base.errors import InputError
from iblrender.checks.limits import Limit, as_distance, as_statistic
from iblrender.checks.outcome import suggestion
from iblrender.scene import SCORED_SCENES

PYPROJECT = Path("pyproject.toml")
_KEYS = ("on", "baseline", "limits", "tolerances", "methods")


@dataclass(frozen=True)
class Config:
    on: str = "mean"
    limits: list[Limit] = field(default_factory=list)
    method_limits: dict[str, list[Limit]] = field(default_factory=dict)
    """They take the place of the general limits on the same metric and statistic."""
    tolerances: dict[str, float] = field(default_factory=dict)
    baseline: Path | None = None


def read_config(path: Path | None, on: str | None = None) -> Config:
    """With no path, [tool.iblrender] of the pyproject.toml here, if there is one."""
    settings = _settings(path or PYPROJECT) if path or PYPROJECT.exists() else {}
    if path and not settings:
        raise InputError(f"{path}: holds no settings. Put them under [tool.iblrender].")
    path = path or PYPROJECT
    _only(settings, _KEYS, path)
    on = as_statistic(on or settings.get("on", "mean"), "--on" if on else f"{path}: on")

    methods = {}
    for method, own in _table(settings, "methods", path).items():
        _only(_table(settings["methods"], method, path), ("limits",), path)
        methods[method] = _limits(own, on, path)
    tolerances = _flat(_table(settings, "tolerances", path))
    baseline = settings.get("baseline")
    if not isinstance(baseline, str | None):
        raise InputError(f"{path}: baseline must be the name of a file, in quotes.")
    return Config(
        on,
        _limits(settings, on, path),
        methods,
        {name: as_distance(value, f"{path}: {name}") for name, value in tolerances},
        path.parent / baseline if baseline else None,
    )


def _settings(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    if "tool" not in document and path.name != PYPROJECT.name:
        return document
    tools = _table(document, "tool", path)
    for name in tools:
        # Misspelt, the table would be passed over and the default limits would stand in for it.
        if name != "iblrender" and get_close_matches(name.lower(), ["iblrender"], cutoff=0.85):
            raise InputError(f"{path}: unknown table [tool.{name}]. Did you mean [tool.iblrender]?")
    return _table(tools, "iblrender", path)


def _table(parent: dict[str, Any], key: str, path: Path) -> dict[str, Any]:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f"{path}: {key} must be a table, not {table!r}.")
    return table


def _only(table: dict[str, Any], keys: tuple[str, ...], path: Path) -> None:
    for key, value in table.items():
        if key not in keys:
            is_limit = "." in key or (isinstance(value, dict) and key in ("sky", *SCORED_SCENES))
            advice = "Put limits in the table `limits`." if is_limit else suggestion(key, keys)
            raise InputError(f"{path}: unknown key {key!r}. {advice}")


def _flat(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads a metric's name as nested tables unless it stands in quotes."""
    for key, value in table.items():
        if isinstance(value, dict) and "." not in key:
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        else:
            yield key, value


def _limits(parent: dict[str, Any], on: str, path: Path) -> list[Limit]:
    return [
        Limit.of(metric, most, statistic, f"{path}: {metric}")
        for metric, value in _flat(_table(parent, "limits", path))
        for statistic, most in (value if isinstance(value, dict) and value else {on: value}).items()
    ]
