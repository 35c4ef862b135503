"""Score whole sets of skies, and write the run's folder."""

import hashlib
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from iblrender.base.errors import InputError
from iblrender.metrics import metrics_for
from iblrender.report import REPORT_NAME, write_report
from iblrender.runs.execution import Request, execute
from iblrender.runs.manifest import MANIFEST_SUFFIXES, read_manifest
from iblrender.runs.pairing import (
    DEFAULT_REFERENCE_SUFFIX,
    label_paths,
    list_paths,
    pair_paths,
    require_both_sides,
)
from iblrender.runs.recipe import Recipe
from iblrender.runs.run import Run
from iblrender.runs.sources import REFERENCE, Pairing, Reading
from iblrender.runs.store import open_store
from iblrender.runs.summary import choose_rank_metric
from iblrender.scene import SCORED_SCENES, find_scenes
from iblrender.scoring import weights_source
from iblrender.settings import DEFAULT_SPP, Settings
from iblrender.sky.projections import projection_named
from iblrender.tables.files import TEXT_FILES, write_tables

PICTURE_NAME = "comparison.png"
_PICTURE_DPI = 150  # about a pixel of the file for each of a render

Location = str | os.PathLike[str]
Candidates = Mapping[str, Location] | Sequence[Location] | Location | None


def evaluate(
    reference: Location,
    candidates: Candidates = None,
    *,
    out: Location | None = None,
    scenes: Iterable[Location] = SCORED_SCENES,
    projection: str | Mapping[Any, str] | None = None,
    rotate_deg: Mapping[str, float] | None = None,
    mirror: Iterable[str] = (),
    exposure: Mapping[str, float] | None = None,
    reference_suffix: str = DEFAULT_REFERENCE_SUFFIX,
    candidate_suffix: str = "",
    unpaired: bool = False,
    match_resolution: bool = False,
    match_exposure: bool = False,
    rank_by: str | None = None,
    perceptual: bool = False,
    weights: Location | None = None,
    engine: str | None = None,
    variant: str = "auto",
    resolution: int | None = None,
    seed: int = 0,
    spp: int = DEFAULT_SPP,
    verify: int = 0,
    keep_renders: bool = False,
    workers: int | None = None,
    client: Any = None,
) -> Run:
    """Compare files or folders of skies with a reference, as `iblrender compare` does.

    `candidates` maps each method's label to its path. Without it, `reference` is a CSV manifest or
    a folder that holds both sides. `projection`, `rotate_deg`, `mirror` and `exposure` (in EV) go
    by label, and the ground truth's is "reference". `client` is a Dask client.

    A sky that cannot be scored does not stop the run: it is listed in the result's `problems`.
    """
    truth = Path(reference)
    recipe = Recipe(
        find_scenes(scenes),
        Settings(engine, variant, resolution, seed, spp),
        match_resolution,
        match_exposure,
        unpaired,
        weights_source(perceptual, weights),
    )
    if unpaired and (rank_by or verify or keep_renders):
        raise InputError(
            "An unpaired run renders and ranks nothing. Drop --unpaired or the option."
        )
    if unpaired and match_exposure and recipe.weights:
        raise InputError(
            "CLIP-IQA cannot follow an unpaired --match-exposure. Give --exposure LABEL=EV."
        )
    if (workers is not None and workers < 1) or verify < 0:
        raise InputError("workers must be at least 1, and verify at least 0.")
    pairing = _pair(truth, candidates, reference_suffix, candidate_suffix, unpaired)
    if client is not None:  # its workers have working folders of their own
        pairing = replace(pairing, pairs=tuple(pair.absolute() for pair in pairing.pairs))
    readings = _readings(pairing, projection, rotate_deg or {}, mirror, exposure or {})
    rank_by = choose_rank_metric(metrics_for(recipe.scenes, recipe.weights), rank_by)
    request = Request(pairing, readings, recipe, rank_by, workers, client, keep_renders, verify)

    folder = Path(out) if out is not None else _default_folder(truth)
    with open_store(folder, writing=True) as store:
        run = execute(request, folder, store, replaced=(*TEXT_FILES, PICTURE_NAME, REPORT_NAME))
        write_tables(run)
        _write_picture(run)
        write_report(run)
    return run


def _write_picture(run: Run) -> None:
    if not run.unpaired and run.summary["cases"]["featured"] is not None:
        from iblrender import figures  # matplotlib is slow to import

        figures.save(figures.grid(run), run.folder / PICTURE_NAME, _PICTURE_DPI)


def _pair(
    reference: Path,
    candidates: Candidates,
    reference_suffix: str,
    candidate_suffix: str,
    unpaired: bool,
) -> Pairing:
    if reference.suffix.lower() in MANIFEST_SUFFIXES:
        if candidates or unpaired:
            raise InputError(f"{reference}: a manifest lists its own pairs. Give it alone.")
        return read_manifest(reference)
    if not candidates:
        require_both_sides(reference, reference_suffix)
        candidates = reference
    if isinstance(candidates, Mapping):
        named: list[tuple[str | None, Location]] = list(candidates.items())
    else:
        named = [
            (None, path)
            for path in ([candidates] if isinstance(candidates, str | os.PathLike) else candidates)
        ]
    methods = label_paths([(label, Path(path)) for label, path in named], reference)
    return (list_paths if unpaired else pair_paths)(
        reference, methods, reference_suffix, candidate_suffix
    )


def _readings(
    pairing: Pairing,
    projection: str | Mapping[Any, str] | None,
    rotate_deg: Mapping[str, float],
    mirror: Iterable[str],
    exposure: Mapping[str, float],
) -> dict[str, Reading]:
    """The projection under the key None serves every file that does not tell its own."""
    if not (isinstance(rotate_deg, Mapping) and isinstance(exposure, Mapping)):
        raise InputError('rotate_deg and exposure go by label, as in exposure={"ours": 1}.')
    labels = list(dict.fromkeys([REFERENCE, *pairing.methods]))
    projections = {None: projection} if isinstance(projection, str) else dict(projection or {})
    for name in projections.values():
        projection_named(name, "projection")
    default = projections.pop(None, None)
    mirrored = [mirror] if isinstance(mirror, str) else list(mirror)
    for label in (*projections, *rotate_deg, *mirrored, *exposure):
        if label not in labels:
            raise InputError(f"{label}: no method has this label. Use one of: {', '.join(labels)}.")
    for label, amount in (*rotate_deg.items(), *exposure.items()):
        if not math.isfinite(amount):
            raise InputError(f"{label}: cannot turn or expose by {amount}. Give a finite number.")
    return {
        label: Reading(
            projections.get(label),
            None if label in projections else default,
            float(rotate_deg.get(label, 0)),
            label in mirrored,
            float(exposure.get(label, 0)),
        )
        for label in labels
    }


def _default_folder(reference: Path) -> Path:
    """The same for the same reference, so that the same command resumes."""
    whole = reference.resolve()
    tag = hashlib.sha256(os.fsencode(whole)).hexdigest()[:6]
    return Path("outputs", f"{whole.stem[:60]}-{tag}")
