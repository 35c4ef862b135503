"""Exact resampling between cylindrical grids, whose rows and columns overlap separately."""

from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.sky.grid import Grid

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    Table = csr_array[np.float32]

_CACHED_PLANS = 16
# Rows are worked on this many at a time, so that temporaries stay small beside a 16k panorama.
_BLOCK_ROWS = 32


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
    return _plan(source, target).averaged(radiance)


def band_means(source: Grid, target: Grid) -> tuple["Table", "Table"]:
    """For one channel, `down @ radiance @ across.T` is what `resample_bands` gives."""
    rows = (row_edges(g.height, hemisphere=g.projection.hemisphere) for g in (source, target))
    return _means(*rows), _means(_even_edges(source.width), _even_edges(target.width))


def block_means(image: FloatArray, height: int, width: int) -> FloatArray:
    """An (H, W, 3) image at another size, by plain means over areas, with no solid angles."""
    return _plain_plan(image.shape[:2], (height, width)).averaged(image)


class _Plan:
    def __init__(self, down: "Table", across: "Table") -> None:
        from scipy.sparse import eye_array, kron

        self._shape = down.shape[0], across.shape[0], 3
        self._downs = [down[at : at + _BLOCK_ROWS] for at in range(0, down.shape[0], _BLOCK_ROWS)]
        # Over all the rows of a block at once, so that no texel has to be moved first.
        self._acrosses = {
            rows: kron(eye_array(rows, dtype=np.float32), across, format="csr")
            for rows in {block.shape[0] for block in self._downs}
        }

    def averaged(self, image: FloatArray) -> FloatArray:
        rows, result = image.reshape(len(image), -1), np.empty(self._shape, np.float32)
        for start, down in zip(count(0, _BLOCK_ROWS), self._downs):
            texels = self._acrosses[down.shape[0]] @ (down @ rows).reshape(-1, 3)
            result[start : start + _BLOCK_ROWS] = texels.reshape(-1, *self._shape[1:])
        return result


@lru_cache(_CACHED_PLANS)
def _plan(source: Grid, target: Grid) -> _Plan:
    return _Plan(*band_means(source, target))


@lru_cache(_CACHED_PLANS)
def _plain_plan(source: tuple[int, int], target: tuple[int, int]) -> _Plan:
    sides = zip(source, target, strict=True)
    return _Plan(*(_means(_even_edges(old), _even_edges(new)) for old, new in sides))


def _even_edges(cells: int) -> FloatArray:
    return np.arange(cells + 1) / cells


def _means(old: FloatArray, new: FloatArray) -> "Table":
    from scipy.sparse import csr_array

    into, out_of, length = overlaps(old, new)
    share = (length / np.bincount(into, length)[into]).astype(np.float32)
    return csr_array((share, (into, out_of)), shape=(len(new) - 1, len(old) - 1))
