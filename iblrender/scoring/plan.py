"""A protocol made definite: with the caller's options, on the machine that renders."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from iblrender import __version__
from iblrender.base.errors import InputError
from iblrender.engines import ScenePlan, library_versions, plan_scenes
from iblrender.metrics import Declaration, Metric
from iblrender.metrics.metric import SKY
from iblrender.metrics.networks import HUB, backbones
from iblrender.metrics.perceptual import perceptual_metrics
from iblrender.metrics.sphere import HEADLINE, headline_metric
from iblrender.protocols import PROTOCOLS, STANDARD, Protocol, SceneLike, protocol_named
from iblrender.scene import Scene, find_scenes
from iblrender.scoring.populations import quantities
from iblrender.scoring.setup import GridName, Reading, SceneSetup, Setup
from iblrender.settings import Settings


@dataclass(frozen=True)
class Options:
    """What a caller may choose beside the protocol and the render's settings."""

    scenes: Iterable[SceneLike] | None = None
    rank_by: str | None = None
    match_resolution: bool = False
    match_exposure: bool = False
    common_skies: bool = False
    unpaired: bool = False
    stored_reference: bool = False
    diagnose: bool = True
    weights: str | None = None
    """The perceptual metrics' weights, if they are wanted: see `weights_source`."""


@dataclass(frozen=True)
class Plan:
    protocol: Protocol
    """With every field filled in, and exactly the metrics that are measured."""
    own: Protocol | None
    """The user's protocol as it was given, if there is one."""
    scenes: tuple[Scene, ...]
    scene_plans: tuple[ScenePlan, ...]
    settings: Settings
    options: Options
    grid: GridName | None = None
    """What skies are reduced to, with `match_resolution`; unpaired, what EV is taken on."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    stage: bool = True
    """Whether the pictures of skies include the stage, though it is not scored."""
    previews: bool = False
    """Whether each outcome comes with small pictures of what was rendered."""
    version: str = __version__

    @property
    def needs_grid(self) -> bool:
        return self.options.match_resolution or self.options.unpaired

    def declarations(self) -> dict[str, Declaration]:
        if self.options.unpaired:
            return quantities(perceptual=bool(self.options.weights))
        return {metric.name: metric.declaration for metric in self.protocol.metrics}

    def setup(self) -> Setup:
        engines = sorted({scene.engine for scene in self.scene_plans}, reverse=True)
        parts = next((m.parts for m in self.protocol.metrics if m.name == HEADLINE), None)
        base = protocol_named(self.own.extends) if self.own and self.own.extends else None
        options, settings = self.options, self.settings
        return Setup(
            protocol_name=self.protocol.name,
            protocol_version=self.protocol.version,
            extension=self.own.label if self.own and base else None,
            own_preparation=bool(self.own and self.own.prepare),
            iblrender=__version__,
            mitsuba=library_versions()["mitsuba"],
            scenes=msgspec.convert(self.scene_plans, tuple[SceneSetup, ...], from_attributes=True),
            lighting_scenes=parts and tuple(part.rpartition(".")[0] for part in parts),
            engine="+".join(engines),
            variant=settings.variant,
            resolution=settings.resolution,
            seed=settings.seed,
            spp=settings.spp if "path" in engines else None,
            whole_sphere=settings.whole_sphere,
            stored_reference=options.stored_reference,
            match_resolution=options.match_resolution,
            match_exposure=options.match_exposure,
            unpaired=options.unpaired,
            common_grid=self.grid,
            backbones=backbones(options.weights) if options.weights else None,
            readings=dict(self.readings),
        )

    def require_unchanged(self) -> None:
        """In the process that renders: scores must not be stored under what they are not."""
        if self.version != __version__:
            raise InputError(
                f"A worker has iblrender {__version__}, not {self.version}. "
                "Install one version everywhere."
            )
        found = plan_scenes(self.scenes, self.settings)[1] if self.scenes else []
        for scene, before, now in zip(self.scenes, self.scene_plans, found, strict=True):
            if now.digest != before.digest:
                raise InputError(f"{scene.path}: has changed since the run began. Compare again.")


def make_plan(
    protocol: str | Protocol,
    settings: Settings,
    options: Options,
    call: Callable[..., Any] = lambda function, *arguments: function(*arguments),
) -> Plan:
    """`call` runs a function where the rendering will be done, which may be on a cluster."""
    own, base, added = _parts_of(protocol)
    _require_sense(base, own, options)
    scenes = () if options.unpaired else scenes_of(protocol, options.scenes)
    whole_sphere = settings.whole_sphere or base.whole_sphere or added.whole_sphere
    settings, plans = replace(settings, whole_sphere=whole_sphere), []
    if scenes:
        variant, plans = call(plan_scenes, scenes, settings)
        settings = replace(settings, variant=variant)

    metrics = () if options.unpaired else _metrics(base, added, plans, options.weights)
    rank_by = _rank_metric(metrics, options.rank_by or added.rank_by, base) if metrics else None
    names = {metric.name for metric in metrics}
    shown = [rank_by, *base.headline, *(added.headline or (m.name for m in added.metrics))]
    merged = replace(
        base,
        metrics=metrics,
        rank_by=rank_by,
        headline=tuple(name for name in dict.fromkeys(shown) if name and name in names),
        published_columns=tuple(
            name for name in added.published_columns or base.published_columns if name in names
        ),
        prepare=added.prepare or base.prepare,
        aggregate=added.aggregate or base.aggregate or "mean",
    )
    return Plan(merged, own, scenes, tuple(plans), settings, replace(options, scenes=None))


def scenes_of(protocol: str | Protocol, chosen: Iterable[SceneLike] | None) -> tuple[Scene, ...]:
    """The caller's, or else the protocol's."""
    _, base, added = _parts_of(protocol)
    scenes = find_scenes(next(s for s in (chosen, added.scenes, base.scenes, ()) if s is not None))
    for scene in scenes:
        if not scene.built_in and base in PROTOCOLS.values() and scene.name in (base.scenes or ()):
            raise InputError(f"{scene.path}: has the name of a scene of {base.name}. Rename it.")
    return scenes


def weights_source(perceptual: bool, folder: str | os.PathLike[str] | None) -> str | None:
    """Where the perceptual metrics' weights come from; None if they are not wanted."""
    return str(Path(folder).absolute()) if folder else HUB if perceptual else None


def _parts_of(protocol: str | Protocol) -> tuple[Protocol | None, Protocol, Protocol]:
    """The user's protocol, if it is one; the one that it builds on; and what it adds to that."""
    own = None if isinstance(protocol, str) or protocol in PROTOCOLS.values() else protocol
    if own and not isinstance(own, Protocol):
        raise InputError(f"{own!r}: a protocol is a name, or an iblrender.Protocol.")
    base = _base_of(protocol_named(protocol) if isinstance(protocol, str) else protocol)
    return own, base, own if own and own.extends else Protocol(base.name)


def _base_of(protocol: Protocol) -> Protocol:
    if protocol.extends:
        return protocol_named(protocol.extends)
    if PROTOCOLS.get(protocol.name, protocol) != protocol:
        raise InputError(f"{protocol.name}: is a built-in protocol. Give yours another name.")
    return protocol


def _require_sense(base: Protocol, own: Protocol | None, options: Options) -> None:
    if options.weights and base.prepare and base in PROTOCOLS.values():
        raise InputError(
            f"--perceptual: would see the maps as {base.name} prepares them. Use another run."
        )
    if not options.unpaired:
        return
    if own or base is not STANDARD or options.rank_by or options.common_skies:
        raise InputError(
            "An unpaired run has its own quantities, and ranks nothing. "
            "Drop --unpaired or the option."
        )
    if options.match_exposure and options.weights:
        raise InputError(
            "CLIP-IQA cannot follow an unpaired --match-exposure. Give --exposure LABEL=EV."
        )


def _metrics(
    base: Protocol, added: Protocol, scenes: Sequence[ScenePlan], weights: str | None
) -> tuple[Metric, ...]:
    """By group: the headline, the skies themselves, and each scene in turn."""
    groups: dict[str, list[Metric]] = {SKY: [], **{scene.name: [] for scene in scenes}}
    for metric in (*base.metrics, *(perceptual_metrics(weights) if weights else ())):
        groups.get(metric.group, []).append(metric)
    for scene in scenes:
        if not groups[scene.name] and base.other_scenes:
            groups[scene.name] += base.other_scenes(scene.name)
        elif not groups[scene.name] and all(m.group != scene.name for m in added.metrics):
            raise InputError(
                f"{scene.name}: the protocol {base.name} has no metric for this scene."
            )
    for metric in added.metrics if base in PROTOCOLS.values() else base.metrics:
        if metric.group not in groups:
            raise InputError(
                f"{metric.name}: the run has no scene {metric.group!r}. "
                f"Start its name with one of: {', '.join(groups)}."
            )
    for metric in added.metrics:
        groups[metric.group].append(metric)

    metrics = [metric for group in groups.values() for metric in group]
    scorable = [scene.name for scene in scenes if not scene.unscorable]
    if base is STANDARD and scorable:
        metrics.insert(0, headline_metric(scorable))
    names = [metric.name for metric in metrics]
    for metric in metrics:
        if names.count(metric.name) > 1:
            raise InputError(f"{metric.name}: two metrics have this name. Rename one.")
    if not metrics:
        raise InputError(f"{base.name}: the protocol has no metric. Give it some.")
    return tuple(metrics)


def _rank_metric(metrics: Sequence[Metric], requested: str | None, base: Protocol) -> str:
    by_name = {metric.name: metric for metric in metrics}
    if requested is None:
        # Without its scene, the same measure in another.
        alike = (n for n in by_name if n.rpartition(".")[2] == str(base.rank_by).rpartition(".")[2])
        defaults = base.rank_by, *alike, "sky.illumination_ratio", *by_name
        return next(name for name in defaults if name and name in by_name)
    if requested not in by_name:
        raise InputError(
            f"{requested}: not a metric of this run. Choose from {', '.join(by_name)}."
        )
    if reason := by_name[requested].unranked:
        raise InputError(f"{requested}: cannot rank, as {reason}. Choose another.")
    return requested
