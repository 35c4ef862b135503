"""A finished run, as figures, the report and checks see it."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from iblrender.base.errors import InputError
from iblrender.runs.sources import REFERENCE
from iblrender.runs.store import Store, open_store

if TYPE_CHECKING:
    import pandas as pd

CASES_FOLDER = "cases"


@dataclass(frozen=True)
class Row:
    """One pair. It has a record, or else a failure."""

    method: str
    sky: str
    groups: dict[str, str]
    key: str
    files: Sequence[Sequence[str]]
    """The path, status and digest of the reference's file, if any, then of the candidate's."""
    failure: str | None
    record: dict[str, Any] | None

    def value(self, metric: str) -> float:
        value = self.record["values"].get(metric) if self.record else None
        return float("nan") if value is None else float(value)

    def get(self, part: str, default: Any = None) -> Any:
        return self.record.get(part, default) if self.record else default


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    folder: Path
    summary: dict[str, Any]
    """What summary.json holds."""
    rows: tuple[Row, ...]

    def __repr__(self) -> str:
        return f"<Run {str(self.folder)!r}: {len(self.rows)} pairs, {self.summary['protocol']}>"

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """Columns `method`, `sky` and one per metric; a row per pair. Undefined is NaN."""
        import pandas as pd

        names = {"method": [r.method for r in self.rows], "sky": [r.sky for r in self.rows]}
        values = {name: [row.value(name) for row in self.rows] for name in self.summary["metrics"]}
        return pd.DataFrame({**names, **values})

    @property
    def problems(self) -> list[dict[str, str]]:
        """Each sky that failed or found no partner: its kind, method, sky and message."""
        return list(self.summary["problems"])

    @property
    def unpaired(self) -> bool:
        return bool(self.summary["settings"]["unpaired"])

    def row(self, method: str, sky: str) -> Row:
        return self._by_name[method, sky]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Row]:
        return {(row.method, row.sky): row for row in self.rows}


def open_run(folder: str | os.PathLike[str]) -> Run:
    """A run that `compare` or `evaluate` has finished."""
    with open_store(Path(folder), writing=False) as store:
        contents = store.finished()
        if contents is None:
            raise InputError(f"{folder}: the run is unfinished. Give its compare command again.")
        summary = contents["summary"]
        return Run(Path(folder), summary, load_rows(store, contents["rows"], summary["settings"]))


def as_run(run: Run | str | os.PathLike[str]) -> Run:
    return run if isinstance(run, Run) else open_run(run)


def load_rows(
    store: Store, entries: list[dict[str, Any]], settings: dict[str, Any]
) -> tuple[Row, ...]:
    rows = tuple(
        Row(**entry, record=None if entry["failure"] else store.record(entry["key"]))
        for entry in entries
    )
    return (
        _with_matched_exposure(rows)
        if settings["unpaired"] and settings["match_exposure"]
        else rows
    )


def common_rows(rows: Sequence[Row], methods: Iterable[str]) -> dict[str, list[Row]]:
    """Of each method that scored any sky, its rows for the skies that all such methods scored."""
    scored = {m: {r.sky: r for r in rows if r.method == m and r.record} for m in methods}
    scored = {method: own for method, own in scored.items() if own}
    skies = sorted(set.intersection(*map(set, scored.values()))) if scored else []
    return {method: [own[sky] for sky in skies] for method, own in scored.items() if skies}


def case_path(folder: Path, key: str) -> Path:
    return folder / CASES_FOLDER / f"{key}.npz"


def _with_matched_exposure(rows: Sequence[Row]) -> tuple[Row, ...]:
    """One gain for each method, which brings the median of its median luminances to the truth's."""
    medians: dict[str, list[float]] = {}
    for row in rows:
        if row.record:
            medians.setdefault(row.method, []).append(row.get("facts")["median_luminance"])
    levels = {method: float(np.median(values)) for method, values in medians.items()}

    def matched(row: Row) -> Row:
        if not row.record or REFERENCE not in levels:
            return row
        gain, ev = levels[REFERENCE] / levels[row.method], row.value("sky.ev")
        values = row.record["values"] | {
            "sky.ev": None if math.isnan(ev) else ev + math.log2(gain),
            "sky.illumination": row.value("sky.illumination") * gain,
        }
        return replace(row, record=row.record | {"values": values})

    return tuple(map(matched, rows))
