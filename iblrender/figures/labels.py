"""What a figure calls a run's methods."""

from collections.abc import Iterable

from iblrender.base.errors import InputError
from iblrender.runs.run import Run
from iblrender.tables.cells import method_label
from iblrender.tables.choice import Choice, chosen


def method_labels(
    run: Run, methods: Choice, default: Iterable[str] | None = None
) -> dict[str, str]:
    """Of the chosen methods, or else of all that have a score. An incomplete one is marked."""
    overview = run.overview
    scored = [m for m in default or overview.methods if overview.methods[m].scored]
    titles = chosen(methods, overview.methods, "method", scored)
    if not any(overview.methods[method].scored for method in titles):
        raise InputError(f"{run.folder}: no sky was scored. See its problems.")
    return {method: method_label(overview, method, title) for method, title in titles.items()}
