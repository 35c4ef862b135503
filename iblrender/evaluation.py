"""Score whole sets of skies, and write the run's folder."""

import math
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from iblrender.base.errors import InputError
from iblrender.protocols import Protocol, SceneLike
from iblrender.report import REPORT_NAME, write_report
from iblrender.runs.execution import Request, any_worker, execute
from iblrender.runs.folder import begin_command, end_command, run_folder
from iblrender.runs.inputs import Candidates, Location, inputs_of
from iblrender.runs.kept_renders import drop_stale_renders
from iblrender.runs.pairing import DEFAULT_REFERENCE_SUFFIX
from iblrender.runs.pictures import own_resolution
from iblrender.runs.run import Run, finish_run
from iblrender.runs.sources import Pairing
from iblrender.runs.store import Store, open_store
from iblrender.scoring.plan import Options, make_plan, scenes_of, weights_source
from iblrender.scoring.results import Results
from iblrender.scoring.scores import REFERENCE
from iblrender.scoring.setup import Reading
from iblrender.settings import DEFAULT_SPP, Settings
from iblrender.sky.projections import projection_named
from iblrender.tables.files import TEXT_FILES, write_tables

PICTURE_NAME = "comparison.png"
_PICTURE_DPI = 150  # about a pixel of the file for each of a render


def evaluate(
    reference: Location,
    candidates: Candidates = None,
    *,
    out: Location | None = None,
    protocol: str | Protocol = "iblrender",
    scenes: Iterable[SceneLike] | None = None,
    whole_sphere: bool = False,
    projection: str | Mapping[Any, str] | None = None,
    rotate_deg: Mapping[str, float] | None = None,
    mirror: Iterable[str] = (),
    flip: Iterable[str] = (),
    exposure: Mapping[str, float] | None = None,
    reference_suffix: str = DEFAULT_REFERENCE_SUFFIX,
    candidate_suffix: str = "",
    unpaired: bool = False,
    match_resolution: bool = False,
    match_exposure: bool = False,
    rank_by: str | None = None,
    common_skies: bool = False,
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
    a folder that holds both sides. `projection`, `rotate_deg`, `mirror`, `flip` and `exposure`
    (in EV) go by label, and the ground truth's is "reference". `client` is a Dask client.

    A sky that cannot be scored does not stop the run: it is listed in the result's `problems`.
    """
    folder = run_folder(reference, out)
    begin_command(folder)
    if unpaired and (verify or keep_renders):
        raise InputError("An unpaired run renders nothing. Drop --unpaired or the option.")
    if (workers is not None and workers < 1) or verify < 0:
        raise InputError("workers must be at least 1, and verify at least 0.")
    settings = Settings(engine, variant, resolution, seed, spp, whole_sphere)
    scenes = () if unpaired else scenes_of(protocol, scenes)
    suffixes = reference_suffix, candidate_suffix
    inputs = inputs_of(Path(reference), candidates, *suffixes, unpaired, scenes)
    options = Options(
        scenes=scenes,
        stored_reference=bool(inputs.stored_scenes),
        rank_by=rank_by,
        match_resolution=match_resolution,
        match_exposure=match_exposure,
        common_skies=common_skies,
        unpaired=unpaired,
        weights=weights_source(perceptual, weights),
    )
    # A cluster's workers have working folders of their own.
    pairing = (inputs if client is None else inputs.absolute()).pairing(unpaired)
    readings = _readings(pairing, projection, rotate_deg or {}, mirror, flip, exposure or {})
    needs_maps = match_resolution or match_exposure or verify or readings[REFERENCE].changes()
    if inputs.stored_scenes and needs_maps:
        raise InputError(
            f"{reference}: holds renders, not maps, so it cannot be matched, turned, exposed or "
            "verified. Drop that option, or give the maps."
        )
    plan = replace(
        make_plan(protocol, settings, options, any_worker(client).call), readings=readings
    )
    plan.setup()  # it looks for the perceptual weights, before an earlier run is replaced

    request = Request(inputs, pairing, plan, workers, client, keep_renders, verify)
    with _replacing_run(folder) as store:
        return _write_outputs(execute(request, folder, store))


def save_results(results: Results, folder: Location) -> Run:
    """What `Results.save` does."""
    rows = [replace(row, key=row.key or uuid.uuid4().hex) for row in results.rows]
    overview, inputs = results.overview, results.inputs if isinstance(results, Run) else None
    with _replacing_run(Path(folder)) as store:
        store.save({row.key: row.scores for row in rows if row.scores is not None})
        drop_stale_renders(Path(folder), rows)
        return _write_outputs(finish_run(store, Path(folder), rows, overview, inputs))


@contextmanager
def _replacing_run(folder: Path) -> Iterator[Store]:
    with open_store(folder, writing=True) as store:
        # An interrupted run must not show the last one's tables.
        store.finish(None)
        for name in *TEXT_FILES, PICTURE_NAME, REPORT_NAME:
            (folder / name).unlink(missing_ok=True)
        yield store
        end_command(folder)


def _write_outputs(run: Run) -> Run:
    write_tables(run)
    _write_picture(run)
    write_report(run)
    return run


def _write_picture(run: Run) -> None:
    if run.overview.cases.featured is not None and run.rows[0].files:
        from iblrender import figures  # matplotlib is slow to import

        figure = figures.grid(run, resolution=own_resolution(run))
        figures.save(figure, run.folder / PICTURE_NAME, _PICTURE_DPI)


def _readings(
    pairing: Pairing,
    projection: str | Mapping[Any, str] | None,
    rotate_deg: Mapping[str, float],
    mirror: Iterable[str],
    flip: Iterable[str],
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
    mirrored, flipped = ([each] if isinstance(each, str) else list(each) for each in (mirror, flip))
    for label in (*projections, *rotate_deg, *mirrored, *flipped, *exposure):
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
            label in flipped,
        )
        for label in labels
    }
