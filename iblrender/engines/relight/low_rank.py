"""A matrix from sky cells to pixels, as the product of three small ones."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.lighting.beams import cell_beams
from iblrender.lighting.cell_grid import CELL_SOLID_ANGLES

_RANK = 160  # fewer blur the soft shadows of bright clouds; more only cost time
_OVERSAMPLING = 32  # of the randomised SVD
_STEERING_STEP = 5  # pixels; prime, so that in most pictures those taken form no columns
_BLOCK = 256  # pixels, which between them see far less than the whole picture does
_LOST_IN_BLOCKS = 3e-4  # of typical pictures, as an RMS


@dataclass(frozen=True, eq=False)
class LowRank:
    """A picture is a sum of basis pictures. In each block of pixels, those are sums of fewer."""

    coefficients: FloatArray
    """Each basis picture's weight per unit smooth or peak flux of a cell: (3, rank, 2 cells)."""
    mixing: FloatArray
    """(blocks, rank, pieces of a block)."""
    pieces: FloatArray
    """(blocks, pieces of a block, `_BLOCK`), filled up with zeros."""
    tint: FloatArray
    """Each pixel's own colour, taken out so that the channels share one basis: (3, pixels)."""

    def radiance(self, cell_fluxes: FloatArray) -> FloatArray:
        """From `Light.cells`, (2, cells, 3), to (3, pixels)."""
        fluxes = np.ascontiguousarray(cell_fluxes.reshape(-1, 3).T)
        amounts = (self.coefficients @ fluxes[..., None]).swapaxes(1, 2)
        # A channel at a time, which BLAS does twice as fast as three.
        blocks = amounts @ self.mixing[:, None] @ self.pieces[:, None]
        return self._in_rows(blocks[:, :, 0]) * self.tint

    def under_even_sky(self) -> FloatArray:
        """Radiance, (3, pixels), under a white sky that is even, and whose flux is 1."""
        fluxes = np.zeros((2, self.coefficients.shape[2] // 2, 3), np.float32)
        solid_angles = CELL_SOLID_ANGLES[: fluxes.shape[1], None]
        fluxes[0] = solid_angles / solid_angles.sum()
        return self.radiance(fluxes)

    def basis(self) -> FloatArray:
        """(rank, pixels)."""
        return self._in_rows(self.mixing @ self.pieces)

    def _in_rows(self, blocks: FloatArray) -> FloatArray:
        return blocks.swapaxes(0, 1).reshape(blocks.shape[1], -1)[:, : self.tint.shape[1]]


def factorised(matrix: FloatArray, tint: FloatArray) -> LowRank:
    """From (3, pixels, 2 cells), which is overwritten."""
    matrix /= tint[..., None]
    basis, coefficients, strengths = _strongest_pictures(matrix)
    padded = np.pad(basis, ((0, -len(basis) % _BLOCK), (0, 0)))
    blocks = padded.reshape(-1, _BLOCK, basis.shape[1]).swapaxes(1, 2)

    typical = blocks * strengths[:, None]
    axes, lengths = zip(*map(_principal_axes, typical @ typical.swapaxes(1, 2)), strict=True)
    lost = np.square(lengths).sum(axis=0).cumsum()
    weak = np.searchsorted(lost, _LOST_IN_BLOCKS**2 * lost[-1])
    kept = np.array(axes)[..., weak:]
    mixing, pieces = kept / strengths[:, None], kept.swapaxes(1, 2) @ typical
    return LowRank(coefficients, mixing.astype(np.float32), pieces.astype(np.float32), tint)


def _strongest_pictures(matrix: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A basis, (pixels, rank), its coefficients, and each picture's strength under typical skies.

    It is a randomised SVD that favours what skies really hold: smooth domes, and suns anywhere.
    """
    rng = np.random.default_rng(0)
    prior = _sky_prior(matrix.shape[2] // 2)
    pixels = matrix.shape[1]
    width = min(_RANK + _OVERSAMPLING, pixels)
    sketch = prior @ rng.standard_normal((3, len(prior), width), np.float32)
    # The first round only steers the second, so a part of the pixels does for it.
    step = _STEERING_STEP if pixels > 32 * width else 1
    for part in np.ascontiguousarray(matrix[:, ::step]), matrix:
        basis = _orthonormal((part @ sketch).sum(axis=0))
        coefficients = basis.T @ part
        weighted = coefficients @ prior
        gram = np.einsum("cai,cbi->ab", weighted, weighted, dtype=float, optimize=True)
        axes, lengths = _principal_axes(gram)
        sketch = prior @ weighted.transpose(0, 2, 1) @ (axes / lengths).astype(np.float32)
    kept = axes[:, -_RANK:].astype(np.float32)
    return basis @ kept, kept.T @ coefficients, lengths[-_RANK:]


def _orthonormal(columns: FloatArray) -> FloatArray:
    """Columns that span the same. Several times as fast as QR, and in float64 as good."""
    exact = columns.astype(np.float64)
    axes, lengths = _principal_axes(exact.T @ exact)
    return np.asarray(exact @ (axes / lengths), np.float32)


def _principal_axes(gram: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Its eigenvectors, weakest first, and the roots of their eigenvalues, kept above zero."""
    squares, axes = np.linalg.eigh(gram)
    return axes, np.sqrt(np.maximum(squares, squares[-1] * 1e-12 + 1e-60))


def _sky_prior(cells: int) -> FloatArray:
    """Turns white noise into cell fluxes with about the variety of real skies."""
    solid_angles = CELL_SOLID_ANGLES[:cells]
    directions = cell_beams(1, cells).directions.astype(np.float64)
    closeness = directions @ directions.T - 1
    blurs = [np.exp(closeness / np.radians(width) ** 2) * solid_angles for width in (8, 30)]
    smooth = 0.3 * np.eye(cells) + sum(b / np.linalg.norm(b, axis=1, keepdims=True) for b in blurs)
    prior = np.zeros((2 * cells, 2 * cells), np.float32)
    prior[:cells, :cells] = solid_angles[:, None] * smooth
    # One sun, as strong as the dome, in any one of the cells.
    prior[cells:, cells:] = np.eye(cells) * 2 * np.pi / np.sqrt(cells)
    return prior
