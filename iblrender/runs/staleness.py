"""What has changed on disk since a run was scored."""

import os
from collections.abc import Iterator
from pathlib import Path

from iblrender.base.errors import InputError
from iblrender.engines import scene_digest
from iblrender.runs.folder import is_superseded
from iblrender.runs.run import Run
from iblrender.runs.store import has_changed
from iblrender.scene import find_scene, scene_file
from iblrender.scoring.scores import REFERENCE


def changes_since(run: Run) -> Iterator[tuple[str, str]]:
    """Each change, with the method that it bears on. That is "reference" where it bears on all."""
    if is_superseded(run.folder):
        yield REFERENCE, "the last compare into this folder did not finish: these are older results"
    if _was_copied_here(run):
        return
    for path in edited_scenes(run):
        yield REFERENCE, f"the scene {path} has changed or gone since the run"
    for row in run.rows:
        for file in () if row.failure else row.files:
            if has_changed(*file):
                yield row.method, f"{row.sky}: {file[0]} has changed or gone since the run"
    yield from _changed_pairs(run)


def edited_scenes(run: Run) -> Iterator[str]:
    """The paths of the user's scenes whose files are no longer what was rendered."""
    digests = {scene.name: scene.digest for scene in run.overview.settings.scenes}
    for name, path in run.overview.scene_files.items():
        try:
            if scene_digest(find_scene(path)) != digests[name]:
                yield path
        except InputError:
            yield path


def _was_copied_here(run: Run) -> bool:
    """Whether none of its files are here, as when the run came from another machine."""
    paths = [
        *(file[0] for row in run.rows for file in row.files),
        *map(scene_file, run.overview.scene_files.values()),
    ]
    return not any(map(os.path.exists, paths))


def _changed_pairs(run: Run) -> Iterator[tuple[str, str]]:
    if run.inputs is None:
        return
    try:
        pairing = run.inputs.pairing(run.unpaired)
    except InputError as error:
        yield REFERENCE, f"its skies can no longer be paired: {error}"
        return
    scored = {(row.method, row.sky): [Path(file[0]) for file in row.files] for row in run.rows}
    for pair in pairing.pairs:
        if scored.pop((pair.method, pair.sky), None) != pair.files:
            yield pair.method, f"{pair.sky}: {pair.candidate} has been added since the run"
    for method, sky in scored:
        yield method, f"{sky}: is no longer among the run's inputs"
    known = {(problem.method, problem.sky) for problem in run.overview.problems}
    for spare in pairing.unmatched:
        if (spare.method, spare.sky) not in known:
            yield (
                spare.method,
                f"{spare.sky}: {spare.path} is new since the run, and {spare.message}",
            )
