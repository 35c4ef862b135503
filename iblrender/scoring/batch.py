"""Score pairs of skies, a batch at a time. Every way into iblrender ends here."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from iblrender.base.blas import one_blas_thread
from iblrender.base.errors import InputError
from iblrender.engines import render_scene
from iblrender.lighting import Light
from iblrender.metrics.comparison import Comparison
from iblrender.scene import find_scene
from iblrender.scoring.diagnosis import diagnose
from iblrender.scoring.measuring import LitSky, StoredSky, measure, probed_shadow
from iblrender.scoring.pictures import Pictures, pictures_of
from iblrender.scoring.plan import Plan
from iblrender.scoring.populations import characterise
from iblrender.scoring.previews import Preview, previewer
from iblrender.scoring.scores import Scores
from iblrender.scoring.setup import GridName
from iblrender.sky import Sky
from iblrender.sky.degrade import expose
from iblrender.sky.exposure import median_luminance
from iblrender.sky.grid import grid_of
from iblrender.sky.inspection import signs_of_trouble
from iblrender.sky.resample import resample

Loader = Callable[[], Sky]
"""Gives a sky when its turn comes, or raises InputError."""
Group = tuple[Callable[[], Sky | StoredSky] | None, Sequence[Loader]]
"""A reference and its candidates. In an unpaired set there is no reference."""

# A batch ends at either limit, so that memory does not grow with the set.
_BATCH_TEXELS = 2**23
_BATCH_PAIRS = 16


@dataclass(frozen=True)
class Outcome:
    """The scores of a pair, or else why there are none."""

    scores: Scores | None = None
    failure: str | None = None
    pictures: Pictures = field(default_factory=dict)
    preview: Preview = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Side:
    lit: LitSky
    given_on: GridName
    notes: tuple[str, ...]
    median_luminance: float | None
    """As it was given, where exposures are matched."""


_Reference = _Side | StoredSky | None
_Pair = tuple[_Reference, _Side]


def score_groups(plan: Plan, groups: Iterable[Group], pictured: bool = False) -> Iterator[Outcome]:
    """An outcome for each candidate, in order. A sky that cannot be scored stops no other."""
    batch: list[_Pair | InputError] = []
    for pair in _prepared_pairs(plan, groups):
        batch.append(pair)
        texels = sum(side.lit.light.sky.radiance.size // 3 for side in _sides(batch))
        if texels >= _BATCH_TEXELS or len(batch) >= _BATCH_PAIRS:
            del pair  # a 16k sky must not wait for the next one to be read
            yield from _score_batch(plan, batch, pictured)
            batch.clear()
    yield from _score_batch(plan, batch, pictured)


def grid_name(sky: Sky) -> GridName:
    return sky.projection, *sky.grid.shape


def coarsest(grids: Iterable[GridName | None]) -> GridName | None:
    """The grid with the fewest texels above the horizon."""
    known = set(filter(None, grids))
    return min(known, key=lambda grid: (grid_of(*grid).texels_per_quadrant, grid), default=None)


def _prepared_pairs(plan: Plan, groups: Iterable[Group]) -> Iterator[_Pair | InputError]:
    for load_reference, candidates in groups:
        reference: _Reference = None
        try:
            reference = load_reference and _prepared_reference(plan, load_reference())
        except InputError as error:
            yield from [InputError(str(error))] * len(candidates)
            continue
        for load in candidates:
            try:
                yield reference, _prepare(plan, load(), reference)
            except InputError as error:
                yield InputError(str(error))  # without the traceback, which holds the sky


def _prepared_reference(plan: Plan, given: Sky | StoredSky) -> _Side | StoredSky:
    return given if isinstance(given, StoredSky) else _prepare(plan, given, None)


def _prepare(plan: Plan, sky: Sky, reference: _Reference) -> _Side:
    with one_blas_thread():
        options = plan.options
        given_on, notes = grid_name(sky), sky.notes
        if reference is None and options.diagnose and plan.protocol.of_skies:
            notes += tuple(signs_of_trouble(sky))
        if plan.settings.whole_sphere and not sky.radiance[~sky.grid.scored].any():
            notes += ("all black below the horizon, from where light was asked for",)
        level = median_luminance(sky) if options.match_exposure else None
        if level and isinstance(reference, _Side) and reference.median_luminance:
            sky = expose(sky, math.log2(reference.median_luminance / level))
        if plan.grid and options.match_resolution:
            Light(sky, plan.settings.whole_sphere)  # refuses what resampling would cover up
            sky = resample(sky, *plan.grid)
        if plan.protocol.prepare:
            sky = plan.protocol.prepare(sky)
        return _Side(LitSky(Light(sky, plan.settings.whole_sphere)), given_on, notes, level)


def _sides(batch: Sequence[_Pair | InputError]) -> list[_Side]:
    pairs = (pair for pair in batch if not isinstance(pair, InputError))
    return list(dict.fromkeys(side for pair in pairs for side in pair if isinstance(side, _Side)))


def _score_batch(plan: Plan, batch: Sequence[_Pair | InputError], pictured: bool) -> list[Outcome]:
    preview = previewer(plan)

    def outcome_of(reference: _Reference, candidate: _Side) -> Outcome:
        outcome = _outcome(plan, reference, candidate, pictured)
        if reference is None or not plan.previews:
            return outcome
        truth = reference.lit if isinstance(reference, _Side) else reference
        return replace(outcome, preview=preview(truth, candidate.lit))

    with one_blas_thread():
        _render(plan, [side.lit for side in _sides(batch)], pictured)
        return [
            Outcome(failure=str(pair)) if isinstance(pair, InputError) else outcome_of(*pair)
            for pair in batch
        ]


def _render(plan: Plan, skies: Sequence[LitSky], pictured: bool) -> None:
    settings = dict.fromkeys(plan.scenes, plan.settings)
    if pictured and plan.stage and plan.protocol.of_skies:
        # Nobody asked for the stage, so it takes whichever engine can serve.
        engine = None if plan.settings.engine == "relight" else plan.settings.engine
        settings.setdefault(find_scene("stage"), replace(plan.settings, engine=engine))
    for scene, how in settings.items():
        if waiting := [sky for sky in skies if scene.name not in sky.renders]:
            renders = render_scene([sky.light for sky in waiting], scene, how)
            for sky, render in zip(waiting, renders, strict=True):
                sky.renders[scene.name] = render


def _outcome(plan: Plan, reference: _Reference, candidate: _Side, pictured: bool) -> Outcome:
    if reference is None:
        assert plan.grid is not None
        alone = characterise(candidate.lit.light, plan.grid, plan.options.weights)
        level = candidate.median_luminance
        notes = tuple(dict.fromkeys((*alone.notes, *(f"{n}." for n in candidate.notes))))
        return Outcome(replace(alone, grid=candidate.given_on, median_luminance=level, notes=notes))

    if isinstance(reference, StoredSky):
        scores = measure(plan.protocol.metrics, None, reference, candidate.lit)
        notes = tuple(f"Candidate: {note}." for note in candidate.notes)
        pictures = pictures_of(reference, candidate.lit, plan) if pictured else {}
        return Outcome(replace(scores, notes=notes, grid=candidate.given_on), pictures=pictures)

    truth, seen = reference.lit, candidate.lit
    pair, of_skies = Comparison(truth.light, seen.light), plan.protocol.of_skies
    sun = truth.light.cap if of_skies and truth.light.cap.is_sun else None
    measured = measure(plan.protocol.metrics, pair, truth, seen)
    scores = replace(
        measured,
        shadow=probed_shadow(truth, seen),
        sun_elevation_deg=math.degrees(math.asin(sun.direction[1])) if sun else None,
        findings=tuple(diagnose(pair)) if of_skies and plan.options.diagnose else (),
        notes=tuple(dict.fromkeys((*_notes(plan, reference, candidate), *measured.notes))),
        grid=coarsest([reference.given_on, candidate.given_on]),
    )
    pictures = pictures_of(truth, seen, plan) if pictured else {}
    return Outcome(scores, pictures=pictures)


def _notes(plan: Plan, reference: _Side, candidate: _Side) -> Iterator[str]:
    yield from (f"Reference: {note}." for note in reference.notes)
    yield from (f"Candidate: {note}." for note in candidate.notes)
    for scene in plan.scenes:
        yield from reference.lit.renders[scene.name].notes
    a, b = (side.lit.light.sky for side in (reference, candidate))
    # A panorama and its upper half differ in nothing that is scored.
    cylinders = a.grid.projection.cylindrical and b.grid.projection.cylindrical
    alike = a.grid == b.grid or (cylinders and a.dome.shape == b.dome.shape)
    if plan.protocol.of_skies and not alike:
        grids = " and ".join("{} {}×{}".format(*grid_name(sky)) for sky in (a, b))
        yield f"The grids differ ({grids}), so EV and L1 are taken on the reference's."
