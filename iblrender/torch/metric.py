"""iblrender's scores inside a training loop."""

import logging
import os
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
import torchmetrics

from iblrender.protocols import Protocol, SceneLike
from iblrender.scoring.in_memory import score
from iblrender.scoring.plan import Options, make_plan, weights_source
from iblrender.scoring.scores import Row
from iblrender.scoring.statistics import average
from iblrender.settings import DEFAULT_SPP, Settings
from iblrender.sky.projections import projection_named
from iblrender.torch.batches import grid_of_batch, require_pairs

_NAME = "LightingMetric"
_TALLIES = {
    "scored": lambda row: row.scores is not None,
    "failed": lambda row: row.scores is None,
}
_SHADOW_TALLIES = {
    "missed_shadows": lambda row: row.measured.shadow == "missed",
    "spurious_shadows": lambda row: row.measured.shadow == "spurious",
}


class LightingMetric(torchmetrics.Metric):  # type: ignore[misc]
    """`iblrender.score` over all the batches of a validation, and over all distributed ranks.

    Call `update(prediction, target)` on (B, 3, H, W) linear radiance. `compute()` gives, for each
    metric, its average under `NAME` and the number of skies behind that under `NAME.count`; for a
    signed one, also the average distance from its ideal under `NAME.size`. A pair that cannot be
    scored stops nothing: it counts in `failed`, and in no average.

    `process_group` and `sync_on_compute` are torchmetrics'. The other keywords are `compare`'s.
    """

    is_differentiable = False
    full_state_update = False

    def __init__(
        self,
        projection: str = "",
        *,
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
        process_group: Any = None,
        sync_on_compute: bool = True,
    ) -> None:
        super().__init__(process_group=process_group, sync_on_compute=sync_on_compute)
        self.projection = projection and projection_named(projection, _NAME).name
        # Planned now, so that a wrong option is refused before the first epoch and not after it.
        plan = make_plan(
            protocol,
            Settings(engine, variant, resolution, seed, spp, whole_sphere),
            Options(scenes=scenes, weights=weights_source(perceptual, weights)),
        )
        self._metrics, self._aggregate = plan.declarations(), plan.protocol.aggregate or "mean"
        self._has_shadows = any(scene.probe == "shadow" for scene in plan.scenes)
        self._score = partial(
            score,
            projection=self.projection,
            protocol=protocol,
            scenes=plan.scenes,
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
        )
        self._has_warned = False
        # Each sky's values are kept, not their sums, since a protocol may ask for the median.
        self.add_state("values", [], dist_reduce_fx="cat")

    @property
    def dtype(self) -> torch.dtype:
        """The type of its state on every rank, whatever the model that holds it is cast to."""
        return torch.float32

    def update(self, prediction: torch.Tensor, target: torch.Tensor) -> None:
        # A wrong shape is the caller's mistake, and must not pass for a model's failure.
        for skies in prediction, target:
            grid_of_batch(skies, self.projection, _NAME)
        require_pairs(prediction, target, _NAME)
        rows = self._score(target, prediction).rows if len(target) else ()
        for row in rows:
            if row.failure and not self._has_warned:
                logging.getLogger("iblrender").warning(
                    "%s: %s This pair and any others are counted in `failed`.", _NAME, row.failure
                )
                self._has_warned = True
        values = [value for row in rows for value in self._values_of(row)]
        self.values.append(torch.tensor(values, dtype=self.dtype, device=self.device))

    def compute(self) -> dict[str, torch.Tensor]:
        # Once the ranks are gathered the state is one tensor; until then, a list of them.
        parts = self.values if isinstance(self.values, list) else [self.values]
        table = np.concatenate([[], *(part.float().cpu().numpy() for part in parts)])
        names = [*self._metrics, *self._tallies]
        columns = dict(zip(names, table.reshape(-1, len(names)).T, strict=True))

        logged: dict[str, float] = {}
        for name, metric in self._metrics.items():
            logged[name] = average(columns[name], self._aggregate)
            if metric.sides:
                logged[f"{name}.size"] = average(metric.size(columns[name]), self._aggregate)
            logged[f"{name}.count"] = np.isfinite(columns[name]).sum()
        logged |= {name: columns[name].sum() for name in self._tallies}
        numbers = torch.tensor(list(logged.values()), dtype=self.dtype, device=self.device)
        return dict(zip(logged, numbers, strict=True))

    @property
    def _tallies(self) -> dict[str, Any]:
        return _TALLIES | _SHADOW_TALLIES if self._has_shadows else _TALLIES

    def _values_of(self, row: Row) -> list[float]:
        return [*map(row.value, self._metrics), *(holds(row) for holds in self._tallies.values())]
