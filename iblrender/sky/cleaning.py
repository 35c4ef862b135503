"""What becomes of NaN, inf and negative radiance."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.base.text import counted
from iblrender.sky.grid import Grid

# Lossy codecs and unconstrained networks undershoot by far less; log-encoded skies by far more.
MAX_NEGATIVE_SHARE = 0.01
# As unsigned integers, the bits of NaN, inf and every negative float32 are at least this.
_FIRST_BAD_BITS = 0x7F800000
# Texels repaired at a time, so that the temporaries fit in the processor's cache.
_BLOCK_TEXELS = 2**16


@dataclass(frozen=True)
class BelowHorizon:
    """What the lower half of a map lacks. It matters only where the whole sphere is used."""

    absent: bool = False
    """The map holds only the sky: it is a hemisphere, or was made from one."""
    non_finite_texels: int = 0
    """They held NaN or inf, and are now zero."""
    negative_share: float = 0.0
    """The share of the whole sphere's energy that was negative, and is now zero."""

    def fault(self) -> str | None:
        """Why the map cannot light a scene from all directions, if it cannot."""
        if self.absent:
            return "holds only the sky above the horizon"
        if self.non_finite_texels:
            return f"has NaN or inf in {counted(self.non_finite_texels, 'texel')} below the horizon"
        if self.negative_share > MAX_NEGATIVE_SHARE:
            return f"has {self.negative_share:.1%} of its energy in negative values"
        return None


@dataclass(frozen=True)
class Cleaned:
    row_peaks: FloatArray
    """The largest value of any channel in each row, shape (H,)."""
    notes: tuple[str, ...] = ()
    below_horizon: BelowHorizon = BelowHorizon()


def clean(radiance: FloatArray, grid: Grid, name: str) -> Cleaned:
    """Zero, in place, what is no light in an (H, W, 3) float32 map, or refuse the sky."""
    radiance.reshape(-1, 3)[grid.outside] = 0
    # One pass finds both each row's peak and the rows that hold a bad value.
    largest_bits = radiance.view(np.uint32).reshape(grid.height, -1).max(axis=1)
    row_peaks = largest_bits.view(np.float32)
    bad_rows = np.flatnonzero(largest_bits >= _FIRST_BAD_BITS)
    if not len(bad_rows):
        return Cleaned(row_peaks)

    non_finite_texels = negative_texels = 0
    negative_in_sky = negative_in_all = 0.0
    for rows in np.array_split(bad_rows, 1 + len(bad_rows) * grid.width // _BLOCK_TEXELS):
        block = radiance[rows]
        if (broken := ~np.isfinite(block)).any():
            if (_in_any_channel(broken) & grid.scored[rows]).any():
                raise _non_finite_error(radiance, grid, name)
            non_finite_texels += int(np.count_nonzero(_in_any_channel(broken)))
            block[broken] = 0
        lost = -luminance(np.minimum(block, 0))
        negative_texels += int(np.count_nonzero((lost > 0) & grid.scored[rows]))
        negative_in_sky += _flux(lost, grid.sky_solid_angles[rows])
        negative_in_all += _flux(lost, grid.solid_angles[rows])
        radiance[rows] = block = np.maximum(block, 0) + 0  # Adding zero turns −0 into 0.
        row_peaks[rows] = block.max(axis=(1, 2), initial=0)
    if not negative_in_all:
        return Cleaned(row_peaks, (), BelowHorizon(non_finite_texels=non_finite_texels))

    kept = luminance(radiance)
    share_of_all = negative_in_all / (negative_in_all + _flux(kept, grid.solid_angles))
    below = BelowHorizon(non_finite_texels=non_finite_texels, negative_share=share_of_all)
    if not negative_texels:
        return Cleaned(row_peaks, (), below)
    share = negative_in_sky / (negative_in_sky + _flux(kept, grid.sky_solid_angles))
    if share > MAX_NEGATIVE_SHARE:
        raise InputError(
            f"{name}: negative values hold {share:.1%} of the energy. "
            "It is probably log-encoded or scaled to −1..1: decode it to linear BT.709."
        )
    where = f"{counted(negative_texels, 'texel')} ({100 * share:.2g}% of the energy)"
    return Cleaned(row_peaks, (f"negatives in {where} set to zero",), below)


def _flux(values: FloatArray, solid_angles: FloatArray) -> float:
    """Σ solid angle × value over rows of texels. A row may have one solid angle for all."""
    per_angle = values.reshape(*solid_angles.shape, values.shape[1] // solid_angles.shape[1])
    return float((per_angle.sum(axis=-1, dtype=np.float64) * solid_angles).sum())


def _in_any_channel(flags: BoolArray) -> BoolArray:
    return flags[..., 0] | flags[..., 1] | flags[..., 2]  # Much faster than any(axis=-1).


def _non_finite_error(radiance: FloatArray, grid: Grid, name: str) -> InputError:
    broken = _in_any_channel(~np.isfinite(radiance)) & grid.scored
    row, col = divmod(int(broken.argmax()), grid.width)
    remedy = (
        "A sun above 65,504 overflows half floats: keep the sky in float32."
        if np.isposinf(radiance[row, col]).any()
        else f"Repair the sky, or check that it is {grid.projection.name}."
    )
    return InputError(
        f"{name}: NaN or inf in {counted(int(broken.sum()), 'texel')} above the horizon, "
        f"the first at row {row}, column {col}. {remedy}"
    )
