"""Measure how a skydome lights a scene, against the ground truth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from iblrender.base.errors import IblrenderError, InputError, RendererError
    from iblrender.engines import render
    from iblrender.evaluation import evaluate
    from iblrender.runs.run import open_run
    from iblrender.scoring import compare
    from iblrender.sky import Sky, read_sky

__version__ = "0.1.0"
__all__ = [
    "IblrenderError",
    "InputError",
    "RendererError",
    "Sky",
    "compare",
    "evaluate",
    "open_run",
    "read_sky",
    "render",
]

# Resolved on first use, so that `import iblrender` and `--help` load nothing heavy.
_HOMES = {
    "IblrenderError": "base.errors",
    "InputError": "base.errors",
    "RendererError": "base.errors",
    "Sky": "sky",
    "compare": "scoring",
    "evaluate": "evaluation",
    "open_run": "runs.run",
    "read_sky": "sky",
    "render": "engines",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'iblrender' has no attribute {name!r}")
    return getattr(import_module(f"iblrender.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
