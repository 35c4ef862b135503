"""The pictures of a run's pairs: those that it kept, or else rendered again from its files."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from iblrender.base.errors import InputError, RendererError
from iblrender.engines.variants import choose_variant
from iblrender.protocols import PROTOCOLS, STANDARD, Protocol
from iblrender.runs.cases import has_pictures, kept_pictures
from iblrender.runs.run import Run
from iblrender.runs.sources import Source
from iblrender.runs.staleness import edited_scenes
from iblrender.runs.store import has_changed
from iblrender.scoring.batch import coarsest, grid_name, score_groups
from iblrender.scoring.pictures import Pictures
from iblrender.scoring.plan import Options, Plan, make_plan
from iblrender.scoring.ranking import skies_by_error
from iblrender.scoring.scores import REFERENCE, Row
from iblrender.settings import DEFAULT_RESOLUTION, DEFAULT_SPP, PRINT_RESOLUTION, Settings

Pictured = tuple[Row, Pictures]


def pictured_scenes(run: Run) -> list[str]:
    """The scenes that a run's pairs can be shown in, the stage first."""
    if run.unpaired:
        raise InputError(
            f"{run.folder}: an unpaired run has no pairs to show. Use `figure summary`."
        )
    scored = [scene.name for scene in run.overview.settings.scenes]
    return list(dict.fromkeys([*["stage"] * run.overview.of_skies, *scored]))


def typical_skies(run: Run, methods: Collection[str], count: int) -> list[str]:
    """Spread evenly from small errors to large. One alone is the sky of median error."""
    overview = run.overview
    rows = [row for row in run.rows if row.method in methods and not row.failure]
    if count == 1 and any(row.sky == overview.cases.featured for row in rows):
        return [str(overview.cases.featured)]
    # A run that was moved away from its files can still show the skies that it kept.
    gone = {row.sky for row in rows if not (has_pictures(run, row) or _has_files(row))}
    sizes: dict[str, dict[str, float]] = {}
    for row in [row for row in rows if row.sky not in gone] or rows:
        size = overview.metrics[overview.rank_by].size(row.value(overview.rank_by))
        sizes.setdefault(row.method, {})[row.sky] = size
    skies = skies_by_error(sizes)
    return list(dict.fromkeys(skies[(2 * n + 1) * len(skies) // (2 * count)] for n in range(count)))


def pictures_of_sky(
    run: Run,
    sky: str,
    resolution: int | None = None,
    *,
    methods: Iterable[str],
    scenes: Collection[str],
) -> list[Pictured]:
    """A sky's pictures for each method that scored it, in order, with at least the `scenes`.

    With no `resolution` they are of print size, if that takes little time.
    """
    scored = {row.method: row for row in run.rows if row.sky == sky and not row.failure}
    rows = [scored[method] for method in methods if method in scored]
    if not rows:
        raise InputError(f"{sky}: none of these methods was scored on this sky. See scores.csv.")
    if resolution is None and _is_quick_to_enlarge(run, rows, scenes):
        resolution = max(PRINT_RESOLUTION, own_resolution(run))
    if resolution not in (None, own_resolution(run)):
        return list(zip(rows, render_again(run, rows, resolution, scenes), strict=True))
    kept = [p for row in rows if (p := kept_pictures(run, row))]
    pictures = kept if len(kept) == len(rows) else render_again(run, rows, None, scenes)
    return list(zip(rows, pictures, strict=True))


def own_resolution(run: Run) -> int:
    """The one at which `pictures_of_sky` gives the pictures that the run scored."""
    return run.overview.settings.resolution or DEFAULT_RESOLUTION


def _is_quick_to_enlarge(run: Run, rows: Sequence[Row], scenes: Collection[str]) -> bool:
    """Whether `relight` can draw the pairs again. An XML scene keeps the size that it asks for."""
    setup, own_files = run.overview.settings, run.overview.scene_files
    return (
        setup.engine == "relight"
        and not setup.own_preparation
        and not any(own_files.get(scene, "").lower().endswith(".xml") for scene in scenes)
        and not any(edited_scenes(run))
        and all(row.files and not any(has_changed(*file) for file in row.files) for row in rows)
        and choose_variant("auto") != "scalar"
    )


def render_again(
    run: Run,
    rows: Sequence[Row],
    resolution: int | None = None,
    scenes: Collection[str] | None = None,
) -> list[Pictures]:
    """The pictures of scored rows that share a reference, from their files."""
    setup = run.overview.settings

    def paths(row: Row) -> list[Path]:
        if not row.files:
            raise InputError(
                f"{run.folder}: its skies were scored in memory, so it has no pictures."
            )
        for file in row.files:
            if has_changed(*file):
                raise InputError(f"{file[0]}: has changed or gone since the run. Compare again.")
        return [Path(file[0]) for file in row.files]

    *truths, _ = paths(rows[0])
    stored = [scene.name for scene in setup.scenes] if setup.stored_reference else []
    renders = tuple(zip(stored, truths, strict=False))
    reference = Source(truths[0], setup.readings[REFERENCE], renders)
    candidates = [Source(paths(row)[-1], setup.readings[row.method]).read for row in rows]
    plan = _picture_plan(run, resolution, scenes)
    if scenes is not None and not stored:
        own = tuple(scene for scene in plan.scenes if scene.name in scenes)
        plan = replace(plan, scenes=own, stage="stage" in scenes)
    if setup.match_resolution and not plan.grid:  # protocol 1 named no grid for the whole run
        grids = (grid_name(read()) for read in (reference.read, *candidates))
        plan = replace(plan, grid=coarsest(grids))
    outcomes = list(score_groups(plan, [(reference.read_reference, candidates)], pictured=True))
    for outcome in outcomes:
        if outcome.failure:
            raise InputError(outcome.failure)
    return [outcome.pictures for outcome in outcomes]


def _has_files(row: Row) -> bool:
    return all(Path(path).exists() for path, *_ in row.files)


def _own_scenes(protocol: Protocol, scenes: Sequence[str]) -> list[str]:
    """Those that the protocol has metrics for without a user's additions."""
    return [scene for scene in scenes if scene in (protocol.scenes or ())]


def _picture_plan(run: Run, resolution: int | None, shown: Collection[str] | None) -> Plan:
    """As the run rendered, with no metric."""
    setup, own_files = run.overview.settings, run.overview.scene_files
    if setup.own_preparation:
        raise InputError(
            f"{run.folder}: its protocol's own function prepared its skies, so only the pictures "
            "that it kept can be shown. Name one of the report's cases, and no resolution."
        )
    for path in edited_scenes(run):
        raise InputError(f"{path}: has changed or gone since the run. Compare again.")
    protocol = PROTOCOLS.get(setup.protocol_name, STANDARD)
    # Planning a user's scene traces it, so those that are not shown are left out.
    names = [
        s.name for s in setup.scenes if not shown or s.name in shown or s.name not in own_files
    ]
    scenes = [own_files.get(name, name) for name in names] or ["stage"]
    options = Options(
        scenes=scenes if protocol is STANDARD else _own_scenes(protocol, scenes),
        match_resolution=setup.match_resolution,
        match_exposure=setup.match_exposure,
        diagnose=False,
    )
    settings = Settings(
        "path" if setup.engine == "path" else None,
        setup.variant,
        resolution or setup.resolution,
        setup.seed,
        setup.spp or DEFAULT_SPP,
        setup.whole_sphere,
    )
    try:
        plan = make_plan(protocol, settings, options)
    except RendererError:
        logging.getLogger("iblrender").warning(
            "The run's variant, %s, does not work here, so another draws its pictures.",
            setup.variant,
        )
        plan = make_plan(protocol, replace(settings, variant="auto"), options)
    return replace(plan, protocol=replace(plan.protocol, metrics=()), grid=setup.common_grid)
