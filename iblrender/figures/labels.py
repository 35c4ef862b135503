"""What a figure calls a run's methods."""

from collections.abc import Iterable
from pathlib import Path

from iblrender.base.errors import InputError
from iblrender.runs.run import Run
from iblrender.tables.cells import method_label
from iblrender.tables.choice import Choice, chosen


def method_labels(
    run: Run, methods: Choice, default: Iterable[str] | None = None
) -> dict[str, str]:
    """The labels of the chosen methods, else of all that have a score. † marks the incomplete."""
    overview = run.overview
    scored = [m for m in default or overview.methods if overview.methods[m].scored]
    titles = chosen(methods, overview.methods, "method", scored)
    if not any(overview.methods[method].scored for method in titles):
        raise InputError(f"{run.folder}: no sky was scored. See its problems.")
    short = _without_paths(run)
    return {m: method_label(overview, m, title or short.get(m)) for m, title in titles.items()}


def _without_paths(run: Run) -> dict[str, str]:
    """An unlabelled method is named after the end of its path. The first part tells it apart."""
    files = {row.method: Path(row.files[-1][0]).as_posix() for row in run.rows if row.files}
    short = {m: m.partition("/")[0] if m in files.get(m, "") else m for m in run.overview.methods}
    return short if len(set(short.values())) == len(short) else {}
