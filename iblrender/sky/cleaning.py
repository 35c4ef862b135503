"""What becomes of NaN, inf and negative radiance."""

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.sky.grid import Grid

# Lossy codecs and unconstrained networks undershoot by far less; log-encoded skies by far more.
MAX_NEGATIVE_SHARE = 0.01


def clean(radiance: FloatArray, grid: Grid, name: str) -> tuple[str, ...]:
    """Zero, in place, what is no light, or refuse the sky. Returns notes for the user."""
    radiance.reshape(-1, 3)[grid.outside] = 0
    lowest = radiance.min()
    if not (np.isfinite(lowest) and np.isfinite(radiance.max())):
        _zero_non_finite(radiance, grid, name)
        lowest = radiance.min()
    return _zero_negatives(radiance, grid, name) if lowest < 0 else ()


def _in_any_channel(flags: BoolArray) -> BoolArray:
    return flags[..., 0] | flags[..., 1] | flags[..., 2]  # Much faster than any(axis=-1).


def _texels(count: int) -> str:
    return f"{count:,} texel{'' if count == 1 else 's'}"


def _zero_non_finite(radiance: FloatArray, grid: Grid, name: str) -> None:
    broken = ~np.isfinite(radiance)
    scored = _in_any_channel(broken) & grid.scored
    if scored.any():
        row, col = divmod(int(scored.argmax()), grid.width)
        remedy = (
            "A sun above 65,504 overflows half floats: keep the sky in float32."
            if np.isposinf(radiance[row, col]).any()
            else f"Repair the sky, or check that it is {grid.projection.name}."
        )
        raise InputError(
            f"{name}: NaN or inf in {_texels(int(scored.sum()))} above the horizon, "
            f"the first at row {row}, column {col}. {remedy}"
        )
    radiance[broken] = 0


def _zero_negatives(radiance: FloatArray, grid: Grid, name: str) -> tuple[str, ...]:
    texels = grid.scored_texels(radiance)
    count = int(np.count_nonzero(_in_any_channel(texels < 0)))
    notes: tuple[str, ...] = ()
    if count:
        negative = -grid.integrate(luminance(np.minimum(texels, 0)))
        positive = grid.integrate(luminance(texels)) + negative
        share = negative / (positive + negative) if negative else 0.0
        if share > MAX_NEGATIVE_SHARE:
            raise InputError(
                f"{name}: negative values hold {share:.1%} of the energy. "
                "It is probably log-encoded or scaled to −1..1: decode it to linear BT.709."
            )
        notes = (f"negatives in {_texels(count)} ({100 * share:.2g}% of the energy) set to zero",)
    np.maximum(radiance, 0, out=radiance)
    return notes
