"""The pictures of a run's pairs: those that it kept, or else rendered again from its files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from iblrender.base.errors import InputError
from iblrender.runs.jobs import Job, Pictures, run_job
from iblrender.runs.recipe import Recipe
from iblrender.runs.run import Row, Run, case_path
from iblrender.runs.sources import REFERENCE, Reading, Source
from iblrender.runs.store import has_changed
from iblrender.scene import find_scenes
from iblrender.settings import DEFAULT_SPP, Settings


def kept_pictures(run: Run, row: Row) -> Pictures | None:
    """Only the cases that the report shows are kept."""
    path = case_path(run.folder, row.key)
    if not path.exists():
        return None
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def scene_names(pictures: Pictures) -> list[str]:
    """The stage first."""
    prefix = "reference/scene/"
    names = [name.removeprefix(prefix) for name in pictures if name.startswith(prefix)]
    return sorted(names, key=lambda name: name != "stage")


def pictures_of_sky(
    run: Run, sky: str | None, resolution: int | None = None
) -> list[tuple[Row, Pictures]]:
    """Of each method that scored a sky, in rank order. The default sky has the median error."""
    if run.unpaired:
        raise InputError(
            f"{run.folder}: an unpaired run has no pairs to show. Use `figure summary`."
        )
    sky = sky or run.summary["cases"]["featured"]
    scored = {row.method: row for row in run.rows if row.sky == sky and row.record}
    if not scored:
        example = f", such as {run.rows[0].sky!r}" if run.rows else ""
        raise InputError(f"{run.folder}: scored no sky {sky!r}. Name one from scores.csv{example}.")
    rows = [scored[method] for method in run.summary["methods"] if method in scored]
    kept = [] if resolution else [p for row in rows if (p := kept_pictures(run, row))]
    pictures = kept if len(kept) == len(rows) else _render_again(run, rows, resolution)
    return list(zip(rows, pictures, strict=True))


def _render_again(run: Run, rows: Sequence[Row], resolution: int | None) -> list[Pictures]:
    stored, own_files = run.summary["settings"], run.summary["scene_files"]

    def source(row: Row, side: int, label: str) -> Source:
        path, status, digest = row.files[side]
        if has_changed(path, status, digest):
            raise InputError(f"{path}: has changed or gone since the run. Compare again.")
        return Source(Path(path), Reading(**stored["readings"][label]))

    recipe = Recipe(
        find_scenes(own_files.get(scene["name"], scene["name"]) for scene in stored["scenes"]),
        Settings(
            resolution=resolution or stored["resolution"],
            seed=stored["seed"],
            spp=stored["spp"] or DEFAULT_SPP,
        ),
        stored["match_resolution"],
        stored["match_exposure"],
        digests=tuple(scene["digest"] for scene in stored["scenes"]),
    )
    candidates = {number: source(row, 1, row.method) for number, row in enumerate(rows)}
    outcomes = run_job(Job(recipe, source(rows[0], 0, REFERENCE), candidates, pictured=True))
    for outcome in outcomes.values():
        if outcome.failure:
            raise InputError(outcome.failure)
    return [outcomes[number].pictures for number in candidates]
