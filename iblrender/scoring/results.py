"""The scores of whole sets of skies."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from iblrender.engines import library_versions
from iblrender.scoring.overview import Overview, Problem
from iblrender.scoring.plan import Plan
from iblrender.scoring.populations import summarise_populations
from iblrender.scoring.scores import Row, columns_of
from iblrender.scoring.summary import summarise_pairs

if TYPE_CHECKING:
    import pandas as pd

    from iblrender.runs.run import Run


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """It holds numbers and words, and none of the skies."""

    rows: tuple[Row, ...]
    _summarise: Callable[[], Overview] = field(repr=False)
    """Put off until it is needed: for a few small skies, intervals cost more than the scores."""

    def __repr__(self) -> str:
        return f"<Results: {len(self.rows)} pairs, {self.overview.protocol}>"

    @cached_property
    def overview(self) -> Overview:
        """The summary, as typed fields."""
        return self._summarise()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What a run's summary.json holds."""
        summary: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self.overview))
        if self.overview.verification is None:
            del summary["verification"]
        return summary

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """Columns `method`, `sky` and one per metric; a row per pair. Undefined is NaN."""
        import pandas as pd

        return pd.DataFrame(columns_of(self.rows, self.overview.metrics))

    @cached_property
    def details(self) -> "pd.DataFrame":
        """`scores`, with each pair's sun elevation, causes, failure and groups after its names."""
        import pandas as pd

        columns = columns_of(self.rows, self.overview.metrics, details=True)
        return pd.DataFrame(columns).astype({"sun_elevation_deg": float})

    @property
    def problems(self) -> list[dict[str, str]]:
        """Each sky that failed or found no partner: its kind, method, sky and message."""
        return [msgspec.structs.asdict(problem) for problem in self.overview.problems]

    @property
    def unpaired(self) -> bool:
        return self.overview.settings.unpaired

    def row(self, method: str, sky: str) -> Row:
        return self._by_name[method, sky]

    def save(self, folder: str | os.PathLike[str]) -> "Run":
        """Write a run's folder, with its tables and its report, for `check` and `table` to read."""
        from iblrender.evaluation import save_results  # the one import that points up

        return save_results(self, folder)

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Row]:
        return {(row.method, row.sky): row for row in self.rows}


def blank_overview(plan: Plan) -> Overview:
    """What is known before any sky is scored."""
    setup, protocol, options = plan.setup(), plan.protocol, plan.options
    return Overview(
        protocol=setup.protocol_string(options.common_skies),
        settings=setup,
        versions=library_versions(),
        scene_files={scene.name: scene.source for scene in plan.scenes if not scene.built_in},
        metrics=plan.declarations(),
        rank_by=protocol.rank_by or "",
        headline=tuple(protocol.headline),
        published_columns=tuple(protocol.published_columns),
        aggregate=protocol.aggregate or "mean",
        of_skies=protocol.of_skies,
        on_common_skies=options.common_skies,
        methods={},
    )


def summarise(
    blank: Overview, rows: Sequence[Row], methods: Sequence[str], unmatched: Sequence[Problem] = ()
) -> Overview:
    fill = summarise_populations if blank.settings.unpaired else summarise_pairs
    failed = [Problem("failed", row.method, row.sky, row.failure) for row in rows if row.failure]
    return msgspec.structs.replace(
        fill(blank, rows, methods),
        notes=dict(Counter(note for row in rows for note in row.measured.notes)),
        problems=(*failed, *unmatched),
    )
