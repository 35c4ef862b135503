"""Which pairs a run keeps pictures of, and their files.

A few cases keep their full pictures, for figures. Many more keep a preview, for the report.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from iblrender.base.files import replacing
from iblrender.runs.run import Run
from iblrender.scoring.overview import Overview
from iblrender.scoring.pictures import Pictures
from iblrender.scoring.previews import Preview, preview_of
from iblrender.scoring.scores import Row

MOST_PREVIEWS = 128  # a few more than the report has room for, at the default resolution
PICTURES, PREVIEW = ".npz", ".preview"
_FOLDER = "cases"


def case_rows(rows: Sequence[Row], overview: Overview) -> list[Row]:
    """Each method's worst, median and best sky, and the one that all methods are shown on."""
    featured, own = overview.cases.featured, overview.cases.methods
    shown = {(method, sky) for method in own for sky in (*own[method].values(), featured)}
    return [row for row in rows if (row.method, row.sky) in shown and not row.failure]


def worst_first(rows: Sequence[Row], overview: Overview) -> list[Row]:
    """The worst pair of each metric, then the cases, then each method's worst of each metric.

    So it goes on, to the second worst and beyond. Pairs that failed come last.
    """
    if overview.settings.unpaired or not rows:
        return list(rows)
    metrics, methods = overview.metrics, np.array([row.method for row in rows], object)
    values = np.array([[row.value(name) for name in metrics] for row in rows])
    sizes = np.abs(values - [metric.ideal or 0 for metric in metrics.values()])

    def depths(sizes: np.ndarray) -> np.ndarray:
        """Each row's place in the column where it comes earliest."""
        places = np.argsort(np.argsort(-sizes, axis=0, kind="stable"), axis=0)
        return np.asarray(np.where(np.isnan(sizes), len(rows), places).min(axis=1), float)

    depth, count = depths(sizes), len(overview.methods)
    for method in overview.methods:
        if (own := methods == method).any():
            depth[own] = np.minimum(depth[own], count * depths(sizes[own]) + 0.75)
    cases = {(row.method, row.sky) for row in case_rows(rows, overview)}
    is_case = np.array([(row.method, row.sky) in cases for row in rows])
    depth[is_case] = np.minimum(depth[is_case], 0.5)
    depth[np.array([bool(row.failure) for row in rows])] = np.inf
    return [rows[index] for index in np.argsort(depth, kind="stable")]


def save_pictures(folder: Path, key: str, pictures: Pictures) -> None:
    with replacing(_path(folder, key, PICTURES)) as draft:
        np.savez(draft, **pictures)  # type: ignore[arg-type]


def save_preview(folder: Path, key: str, preview: Preview) -> None:
    with replacing(_path(folder, key, PREVIEW)) as draft:
        draft.write_bytes(msgspec.msgpack.encode(preview))


def keep_only(folder: Path, suffix: str, rows: Iterable[Row]) -> set[str]:
    """Delete the files of that kind of all other rows. Returns the keys that have none yet."""
    wanted = {row.key for row in rows}
    present = {file.stem for file in (folder / _FOLDER).glob(f"*{suffix}")}
    for key in present - wanted:
        _path(folder, key, suffix).unlink()
    return wanted - present


def has_pictures(run: Run, row: Row) -> bool:
    return _path(run.folder, row.key, PICTURES).exists()


def kept_pictures(run: Run, row: Row) -> Pictures | None:
    if not has_pictures(run, row):
        return None
    with np.load(_path(run.folder, row.key, PICTURES), allow_pickle=False) as archive:
        pictures = dict(archive)
    if run.overview.format_version == 1:  # it kept fisheyes as seen from above
        pictures |= {name: image[::-1] for name, image in pictures.items() if _is_sky(name)}
    return pictures


def kept_preview(run: Run, row: Row) -> Preview | None:
    """That of a case shows the stage too."""
    if pictures := kept_pictures(run, row):
        return preview_of(pictures)
    path = _path(run.folder, row.key, PREVIEW)
    return msgspec.msgpack.decode(path.read_bytes(), type=Preview) if path.exists() else None


def _is_sky(name: str) -> bool:
    return name.partition("/")[2] == "sky"


def _path(folder: Path, key: str, suffix: str) -> Path:
    return folder / _FOLDER / f"{key}{suffix}"
