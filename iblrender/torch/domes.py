"""Batches of skies in any projection as small domes, with their gradients."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch

from iblrender.sky.bands import band_means
from iblrender.sky.grid import Grid, grid_of
from iblrender.sky.transport import plan_between
from iblrender.torch.constants import Constants

# Texels of 1.9°: four to the side of a traced scene's cell. More would only cost time.
_MOST_ROWS, _MOST_COLUMNS = 48, 192
_STEPS = 16  # within a row of the dome


def dome_grid(grid: Grid) -> Grid:
    """The skylatlong grid on which the loss sees skies of a grid."""
    if not grid.projection.cylindrical:
        return grid_of("skylatlong", _MOST_ROWS, _MOST_COLUMNS)
    # Where the horizon halves the middle row, all the rows are halved.
    has_whole_rows = not grid.projection.hemisphere and grid.height % 2 == 0
    rows = grid.height // 2 if has_whole_rows else grid.height
    return grid_of("skylatlong", min(rows, _MOST_ROWS), min(grid.width, _MOST_COLUMNS))


def resampled(skies: torch.Tensor, grid: Grid, dome: Grid, constants: Constants) -> torch.Tensor:
    """(B, 3, H, W) radiance on a dome, with its flux kept. Texels that are not sky are not read."""
    if grid == dome:
        return skies

    def times(rows: torch.Tensor, name: Hashable, make: Callable[[], Any]) -> torch.Tensor:
        both = constants.get((grid, dome, name), skies, lambda: _both_ways(make()))
        return _SparseProduct.apply(rows, both[:3], both[3:])

    images = skies.flatten(0, 1)
    if grid.projection.cylindrical:
        moved = times(images, "down", lambda: _row_weights(grid, dome))
        if grid.width != dome.width:
            moved = times(moved.mT, "across", lambda: band_means(grid, dome)[1]).mT
    else:
        # With the batch last, each entry of the plan moves one contiguous run.
        moved = times(images.flatten(1).T[None], "plan", lambda: plan_between(grid, dome, 0))[0].T
    return moved.contiguous().view(-1, 3, *dome.shape)


def _row_weights(grid: Grid, dome: Grid) -> Any:
    """The sparse matrix from a cylinder's rows to the dome's.

    Finer rows are shared between the two nearest, so that a low sun keeps its elevation.
    """
    from scipy.sparse import csr_array

    if grid.projection.sky_share * grid.height <= _MOST_ROWS:
        return band_means(grid, dome)[0]
    fine = grid_of("skylatlong", dome.height * _STEPS, dome.width)
    places = ((np.arange(fine.height) + 0.5) / _STEPS - 0.5).clip(0, dome.height - 1)
    shares = np.maximum(1 - np.abs(places - np.arange(dome.height)[:, None]), 0)
    weights = shares * fine.solid_angles[:, 0] / dome.solid_angles[:, :1]
    return csr_array(weights) @ band_means(grid, fine)[0]


def _both_ways(matrix: Any) -> list[Any]:
    """The compressed rows of a sparse matrix, then those of its transpose."""
    return [part for m in (matrix, matrix.T.tocsr()) for part in (m.indices, m.indptr[:-1], m.data)]


class _SparseProduct(torch.autograd.Function):  # type: ignore[misc]
    """A sparse matrix times each of a stack of dense ones, (stack, rows, columns).

    A bag of embeddings is that product, in one pass over memory and on every kind of device.
    Its own gradient is far slower than the transpose's product.
    """

    @staticmethod
    def forward(context: Any, stack: torch.Tensor, matrix: Any, transpose: Any) -> torch.Tensor:
        context.matrices = transpose, matrix
        sources, starts, weights = matrix
        count, rows, columns = stack.shape
        layers = torch.arange(count, device=stack.device)[:, None]
        products = torch.nn.functional.embedding_bag(
            (sources + rows * layers).flatten(),
            stack.detach().contiguous().view(-1, columns),
            (starts + len(sources) * layers).flatten(),
            mode="sum",
            per_sample_weights=weights.repeat(count),
        )
        return products.view(count, -1, columns)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _SparseProduct.apply(gradient, *context.matrices), None, None
