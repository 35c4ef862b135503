"""Score skies that are in memory."""

import os
import typing
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.protocols import Protocol, SceneLike
from iblrender.scoring.batch import Group, Loader, score_groups
from iblrender.scoring.grids import on_one_grid
from iblrender.scoring.plan import Options, Plan, make_plan, weights_source
from iblrender.scoring.populations import with_matched_exposure
from iblrender.scoring.results import Results, blank_overview, summarise
from iblrender.scoring.scores import REFERENCE, Row, Scores
from iblrender.settings import DEFAULT_SPP, Settings
from iblrender.sky import Sky


@typing.runtime_checkable
class Tensor(typing.Protocol):
    """PyTorch's, which is known by its method so that PyTorch need not be imported."""

    def detach(self) -> Any: ...


SkyLike = Sky | FloatArray | Tensor
Skies = Sequence[SkyLike] | FloatArray | Tensor

_CANDIDATE = "candidate"


def score(
    references: Skies,
    candidates: Mapping[str, Skies] | Skies,
    *,
    names: Sequence[str] | None = None,
    projection: str | Mapping[str, str] | None = None,
    protocol: str | Protocol = "iblrender",
    scenes: Iterable[SceneLike] | None = None,
    whole_sphere: bool = False,
    unpaired: bool = False,
    match_resolution: bool = False,
    match_exposure: bool = False,
    rank_by: str | None = None,
    common_skies: bool = False,
    diagnose: bool = True,
    perceptual: bool = False,
    weights: str | os.PathLike[str] | None = None,
    engine: str | None = None,
    variant: str = "auto",
    resolution: int | None = None,
    seed: int = 0,
    spp: int = DEFAULT_SPP,
) -> Results:
    """Score each method's skies against the references of the same place. Nothing is written.

    Each set is a (B, H, W, 3) array, a (B, 3, H, W) PyTorch tensor, or a sequence of single skies.
    `candidates` maps each method's label to its set. `projection` is that of the arrays and
    tensors, for all or by label, and the ground truth's label is "reference". `diagnose=False`
    saves the search for likely causes.

    A sky that cannot be scored stops nothing: it is listed in the result's `problems`.
    """
    sets = {REFERENCE: references, **_labelled(candidates)}
    loaders = {
        label: _loaders(skies, label, names, _projection_of(label, projection, sets), unpaired)
        for label, skies in sets.items()
    }
    truths, methods = loaders[REFERENCE], [m for m in sets if unpaired or m != REFERENCE]
    for method in methods:
        if not unpaired and len(loaders[method]) != len(truths):
            raise InputError(
                f"{method}: has {len(loaders[method])} skies for {len(truths)} references. "
                "Give one for each, or unpaired=True."
            )
    options = Options(
        scenes=scenes,
        rank_by=rank_by,
        match_resolution=match_resolution,
        match_exposure=match_exposure,
        common_skies=common_skies,
        unpaired=unpaired,
        diagnose=diagnose,
        weights=weights_source(perceptual, weights),
    )
    settings = Settings(engine, variant, resolution, seed, spp, whole_sphere)
    plan, rows = on_one_grid(
        make_plan(protocol, settings, options),
        {label: list(own.values()) for label, own in loaders.items()},
        partial(_rows, loaders, methods),
    )
    if unpaired and match_exposure:
        rows = with_matched_exposure(rows)
    return Results(rows, partial(summarise, blank_overview(plan), rows, methods))


def compare(
    reference: SkyLike,
    candidate: SkyLike,
    *,
    projection: str | None = None,
    protocol: str | Protocol = "iblrender",
    scenes: Iterable[SceneLike] | None = None,
    whole_sphere: bool = False,
    match_resolution: bool = False,
    match_exposure: bool = False,
    perceptual: bool = False,
    weights: str | os.PathLike[str] | None = None,
    engine: str | None = None,
    variant: str = "auto",
    resolution: int | None = None,
    seed: int = 0,
    spp: int = DEFAULT_SPP,
) -> Scores:
    """Light the scenes with both skies and measure the difference: candidate minus reference.

    It is `score` for one pair, and raises InputError where that would record a problem.
    Each sky is a Sky, an (H, W, 3) array or a (3, H, W) tensor. A Sky has its own `projection`.
    `perceptual` adds LPIPS and CLIP-IQA, with `weights` from a folder if one is named.
    """
    (row,) = score(
        [reference],
        [candidate],
        projection=projection,
        protocol=protocol,
        scenes=scenes,
        whole_sphere=whole_sphere,
        match_resolution=match_resolution,
        match_exposure=match_exposure,
        diagnose=False,
        perceptual=perceptual,
        weights=weights,
        engine=engine,
        variant=variant,
        resolution=resolution,
        seed=seed,
        spp=spp,
    ).rows
    if row.scores is None:
        raise InputError(row.failure)
    return row.scores


def as_sky(sky: SkyLike, projection: str, name: str) -> Sky:
    if isinstance(sky, str | os.PathLike):
        raise InputError(f"{sky}: is a path, not a sky. Use read_sky(path), or evaluate.")
    if isinstance(sky, Tensor):
        tensor = sky.detach()
        is_channel_last = tensor.ndim > 2 and tensor.shape[-1] == 3 != tensor.shape[-3]
        return Sky.from_tensor(
            tensor.movedim(-1, -3) if is_channel_last else tensor, projection, name
        )
    return sky if isinstance(sky, Sky) else Sky(sky, projection, name)


def _rows(
    loaders: Mapping[str, Mapping[str, Loader]], methods: Sequence[str], plan: Plan
) -> tuple[Row, ...]:
    if plan.options.unpaired:
        groups: list[Group] = [(None, list(loaders[method].values())) for method in methods]
        places = [(method, sky) for method in methods for sky in loaders[method]]
    else:
        truths = loaders[REFERENCE]
        groups = [(load, [loaders[m][sky] for m in methods]) for sky, load in truths.items()]
        places = [(method, sky) for sky in truths for method in methods]
    outcomes = zip(places, score_groups(plan, groups), strict=True)
    rows = (Row(*place, outcome.scores, outcome.failure) for place, outcome in outcomes)
    return tuple(sorted(rows, key=lambda row: methods.index(row.method)))


def _labelled(candidates: Mapping[str, Skies] | Skies) -> Mapping[str, Skies]:
    if not isinstance(candidates, Mapping):
        return {_CANDIDATE: candidates}
    if not candidates:
        raise InputError('No candidate was given. Give them as {"ours": skies}.')
    for label in candidates:
        if not isinstance(label, str) or label in (REFERENCE, ""):
            raise InputError(f"{label!r}: cannot be a method's label. Give another, as text.")
    return candidates


def _projection_of(label: str, given: str | Mapping[str, str] | None, labels: Iterable[str]) -> str:
    if not isinstance(given, Mapping):
        return given or ""
    for unknown in given.keys() - set(labels):
        raise InputError(f"{unknown}: no method has this label. Use one of: {', '.join(labels)}.")
    return given.get(label, "")


def _loaders(
    skies: Any, label: str, names: Sequence[str] | None, projection: str, unpaired: bool
) -> dict[str, Loader]:
    """By the name of each sky."""
    # Taken apart, one (H, W, 3) sky would pass for H grey ones.
    is_batch = skies.ndim == 4 if hasattr(skies, "ndim") else isinstance(skies, Sequence)
    if not is_batch or isinstance(skies, str) or not len(skies):
        found = f"shape {tuple(skies.shape)}" if hasattr(skies, "shape") else repr(skies)[:60]
        raise InputError(
            f"{label}: give a (B, H, W, 3) array or a list of skies, not {found}. "
            "Use compare for one pair, and evaluate for files."
        )
    if names is None or (unpaired and label != REFERENCE):
        names = [str(number) for number in range(len(skies))]
    elif label == REFERENCE and not len(skies) == len(names) == len(set(map(str, names))):
        raise InputError(f"names: give {len(skies)} different ones, one for each reference.")
    elif len(skies) != len(names):
        raise InputError(f"{label}: has {len(skies)} skies for {len(names)} references.")
    return {
        str(name): partial(as_sky, sky, projection, f"{label}[{name}]")
        for name, sky in zip(names, skies, strict=True)
    }
