"""The one definition of how a traced scene's matrices make pictures."""

from typing import Any


def lit_pixels(basis: Any, coefficients: Any, tint: Any, fluxes: Any) -> Any:
    """Radiance, (groups, 3, skies, pixels), from the cells' fluxes, (groups, 3, skies, cells).

    `basis` is (blocks, rank, pixels of a block), `coefficients` (3, rank, cells), and `tint`
    (3, pixels). The skies of a group share their products, which is faster, but lets rounding
    depend on the group. All are NumPy arrays or all are PyTorch tensors: use only what both have.
    """
    groups, _, skies, _ = fluxes.shape
    amounts = fluxes @ coefficients.swapaxes(1, 2)
    blocks = amounts.reshape(3 * groups, skies, -1) @ basis[:, None]
    padded = blocks.swapaxes(0, 1).swapaxes(1, 2).reshape(groups, 3, skies, -1)
    return padded[..., : tint.shape[1]] * tint[:, None]
