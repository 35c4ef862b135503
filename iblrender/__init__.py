"""Measure how a skydome lights a scene, against the ground truth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from iblrender.base.errors import IblrenderError, InputError, RendererError
    from iblrender.engines import render
    from iblrender.evaluation import evaluate
    from iblrender.metrics import Metric
    from iblrender.protocols import Protocol
    from iblrender.runs.run import open_run
    from iblrender.scoring.in_memory import compare, score
    from iblrender.sky import Sky, read_sky
    from iblrender.sky.reading import write_sky
    from iblrender.sky.resample import resample

__version__ = "0.2.0"
__all__ = [
    "IblrenderError",
    "InputError",
    "Metric",
    "Protocol",
    "RendererError",
    "Sky",
    "compare",
    "evaluate",
    "open_run",
    "read_sky",
    "render",
    "resample",
    "score",
    "write_sky",
]

# Resolved on first use, so that `import iblrender` and `--help` load nothing heavy.
_HOMES = {
    "IblrenderError": "base.errors",
    "InputError": "base.errors",
    "Metric": "metrics",
    "Protocol": "protocols",
    "RendererError": "base.errors",
    "Sky": "sky",
    "compare": "scoring.in_memory",
    "evaluate": "evaluation",
    "open_run": "runs.run",
    "read_sky": "sky",
    "render": "engines",
    "resample": "sky.resample",
    "score": "scoring.in_memory",
    "write_sky": "sky.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'iblrender' has no attribute {name!r}")
    return getattr(import_module(f"iblrender.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
