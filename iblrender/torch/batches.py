"""What a batch of skies must look like."""

import torch

from iblrender.base.errors import InputError
from iblrender.sky.grid import Grid, grid_of
from iblrender.sky.projections import default_projection


def grid_of_batch(skies: torch.Tensor, projection: str, name: str) -> Grid:
    """The grid of (B, 3, H, W) skies. An empty `projection` is taken from their shape."""
    if skies.ndim != 4 or skies.shape[1] != 3 or not skies.is_floating_point():
        raise InputError(
            f"{name}: takes (B, 3, H, W) skies of floats, not {tuple(skies.shape)} {skies.dtype}."
        )
    height, width = skies.shape[2:]
    return grid_of(projection or default_projection(height, width, name), height, width, name)


def require_pairs(prediction: torch.Tensor, target: torch.Tensor, name: str) -> None:
    if len(prediction) != len(target):
        raise InputError(f"{name}: {len(prediction)} predictions for {len(target)} targets.")
