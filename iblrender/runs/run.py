"""Results that lie in a folder."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from iblrender.base.errors import InputError
from iblrender.runs.folder import is_superseded
from iblrender.runs.inputs import Inputs
from iblrender.runs.migration import record_from_format_1, summary_from_format_1
from iblrender.runs.store import Store, open_store
from iblrender.scoring.overview import Overview
from iblrender.scoring.populations import with_matched_exposure
from iblrender.scoring.results import Results
from iblrender.scoring.scores import Row, Scores
from iblrender.scoring.setup import Setup


@dataclass(frozen=True, eq=False, repr=False)
class Run(Results):
    folder: Path
    inputs: Inputs | None = None
    """Where its skies were looked for. None if they came from memory."""

    def __repr__(self) -> str:
        return f"<Run {str(self.folder)!r}: {len(self.rows)} pairs, {self.overview.protocol}>"


def open_run(folder: str | os.PathLike[str]) -> Run:
    """A run that `compare` or `evaluate` has finished, or that `Results.save` wrote."""
    with open_store(Path(folder), writing=False) as store:
        contents = store.finished()
        if contents is None:
            raise InputError(f"{folder}: the run is unfinished. Give its compare command again.")
        if is_superseded(Path(folder)):
            logging.getLogger("iblrender").warning(
                "%s: the last compare into it did not finish, so these are older results.", folder
            )
        summary = contents["summary"]
        if summary["format_version"] == 1:
            summary = summary_from_format_1(summary)
        overview = msgspec.convert(summary, Overview)
        rows = with_scores(store, msgspec.convert(contents["rows"], list[Row]), overview.settings)
        inputs = msgspec.convert(contents.get("inputs"), Inputs | None)
        return Run(rows, lambda: overview, Path(folder), inputs)


def as_run(run: Run | str | os.PathLike[str]) -> Run:
    if isinstance(run, Results) and not isinstance(run, Run):
        raise InputError("These results have no folder yet. Give results.save(folder).")
    return run if isinstance(run, Run) else open_run(run)


def finish_run(
    store: Store, folder: Path, rows: Sequence[Row], overview: Overview, inputs: Inputs | None
) -> Run:
    """The rows' scores must be in the store already."""
    listed = [replace(row, scores=None) for row in rows]
    store.finish({"summary": overview, "rows": listed, "inputs": inputs})
    return Run(tuple(rows), lambda: overview, folder, inputs)


def with_scores(store: Store, rows: Sequence[Row], setup: Setup) -> tuple[Row, ...]:
    def scores_of(row: Row) -> Scores:
        record = store.record(row.key)
        return msgspec.convert(
            record_from_format_1(record) if "values" in record else record, Scores
        )

    scored = tuple(row if row.failure else replace(row, scores=scores_of(row)) for row in rows)
    return with_matched_exposure(scored) if setup.unpaired and setup.match_exposure else scored
