"""Exact resampling between cylindrical grids, whose rows and columns overlap separately."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.sky.grid import Grid

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    Table = csr_array[np.float32]

_CACHED_PLANS = 16
# Rows are worked on this many at a time, so that temporaries stay small beside a 16k panorama.
_BLOCK_ROWS = 64


def overlaps(source: FloatArray, target: FloatArray) -> tuple[IntArray, IntArray, FloatArray]:
    """Where the cells between two rising lists of edges meet: target cell, source cell, length."""
    edges = np.union1d(source, target)
    edges = edges[edges <= min(source[-1], target[-1])]
    starts = edges[:-1]
    into, out_of = (np.searchsorted(cells, starts, side="right") - 1 for cells in (target, source))
    return into, out_of, np.diff(edges)


def row_edges(rows: int, *, hemisphere: bool) -> FloatArray:
    """1 − cos(zenith angle) at each row's edge, which grows in step with solid angle."""
    # Equal fractions round alike, so that edges shared by two grids leave no sliver.
    half_turns = np.arange(rows + 1) / (2 * rows if hemisphere else rows)
    edges: FloatArray = 2 * np.sin(np.pi / 2 * half_turns) ** 2
    return edges


def resample_bands(radiance: FloatArray, source: Grid, target: Grid) -> FloatArray:
    """Each target texel's mean radiance over the part of it that the source covers."""
    return _averaged(radiance, *_plan(source, target))


def band_means(source: Grid, target: Grid) -> tuple["Table", "Table"]:
    """For one channel, `down @ radiance @ across.T` is what `resample_bands` gives."""
    rows = (row_edges(g.height, hemisphere=g.projection.hemisphere) for g in (source, target))
    return _means(*rows), _means(_even_edges(source.width), _even_edges(target.width))


def block_means(image: FloatArray, height: int, width: int) -> FloatArray:
    """An (H, W, 3) image at another size, by plain means over areas, with no solid angles."""
    return _averaged(image, *_plain_plan(image.shape[:2], (height, width)))


def _averaged(image: FloatArray, down: "Table", across: "Table") -> FloatArray:
    rows = image.reshape(len(image), -1)
    result = np.empty((down.shape[0], across.shape[0] // 3, 3), np.float32)
    for start in range(0, len(result), _BLOCK_ROWS):
        block = down[start : start + _BLOCK_ROWS] @ rows
        result[start : start + _BLOCK_ROWS] = (across @ block.T).T.reshape(len(block), -1, 3)
    return result


@lru_cache(_CACHED_PLANS)
def _plan(source: Grid, target: Grid) -> tuple["Table", "Table"]:
    down, across = band_means(source, target)
    return down, _interleaved(across)


@lru_cache(_CACHED_PLANS)
def _plain_plan(source: tuple[int, int], target: tuple[int, int]) -> tuple["Table", "Table"]:
    rows = _even_edges(source[0]), _even_edges(target[0])
    return _means(*rows), _interleaved(_means(_even_edges(source[1]), _even_edges(target[1])))


def _even_edges(cells: int) -> FloatArray:
    return np.arange(cells + 1) / cells


def _means(old: FloatArray, new: FloatArray) -> "Table":
    from scipy.sparse import csr_array

    into, out_of, length = overlaps(old, new)
    share = (length / np.bincount(into, length)[into]).astype(np.float32)
    return csr_array((share, (into, out_of)), shape=(len(new) - 1, len(old) - 1))


def _interleaved(across: "Table") -> "Table":
    """For rows whose three channels are interleaved."""
    from scipy.sparse import csr_array, eye_array, kron

    return csr_array(kron(across, eye_array(3, dtype=np.float32), format="csr"))
