"""The peaks of a sky: the light far above its mean, which casts sharp shadows."""

from dataclasses import dataclass, replace

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.lighting.cell_grid import cell_of, lowest_v, row_solid_angles

PEAK_LEVEL = 8.0  # times the mean of the capped sky
_SAMPLED_ROWS = 64  # are plenty for the mean of a capped sky
_CAPPING_ROUNDS = 6  # a sky that is all sun never settles; six rounds leave it under 1e-5
_SETTLED = 0.9  # of the level of the round before
# A cell's peaks with less than this share of a surface's light are not worth their own rays.
_FAINT_SHARE = 0.008


@dataclass(frozen=True, eq=False)
class Peaks:
    shape: tuple[int, int]
    """Rows and columns of the dome."""
    whole_sphere: bool
    places: IntArray
    """Sorted flat indices of the texels that hold peaks."""
    cells: IntArray
    part: FloatArray
    """The share of each such texel's radiance that belongs to the peak."""
    flux: FloatArray
    """RGB flux of that share, (texels, 3)."""
    smooth_flux: float
    """About the luminous flux of the rest of the dome."""

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, chosen: BoolArray) -> "Peaks":
        names = ("places", "cells", "part", "flux")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def removed_from(self, texels: FloatArray) -> FloatArray:
        """A copy of the dome, or of its luminance, that holds the smooth part alone."""
        smooth = texels.copy()
        smooth.reshape(np.prod(self.shape), -1)[self.places] *= 1 - self.part[:, None]
        return smooth


def find_peaks(
    dome: FloatArray, luminance: FloatArray, irradiance: float, whole_sphere: bool
) -> Peaks:
    """`irradiance` is a typical surface's luminous irradiance, against which a peak is faint."""
    rows, columns = luminance.shape
    solid_angles = row_solid_angles(rows, columns, whole_sphere)[:, 0]
    step = max(rows // _SAMPLED_ROWS, 1)
    sparse, weights = np.ascontiguousarray(luminance[::step, ::step]), solid_angles[::step]
    weights = (weights / (weights.sum() * sparse.shape[1])).astype(np.float32)
    level, brightest = np.inf, float(sparse.max())
    for _ in range(_CAPPING_ROUNDS):
        last, level = level, PEAK_LEVEL * float((weights @ np.minimum(sparse, level)).sum())
        if level >= min(brightest, _SETTLED * last):
            break

    places = np.flatnonzero(luminance > level)
    row, column = np.divmod(places, columns)
    bright = luminance.ravel()[places]
    cell = cell_of(
        (column + 0.5) / columns, (row + 0.5) / rows * lowest_v(whole_sphere), whole_sphere
    )
    cell_flux = np.bincount(cell, (bright - level) * solid_angles[row])
    strong = cell_flux[cell] > _FAINT_SHARE * irradiance

    places, part = places[strong], 1 - level / bright[strong]
    flux = dome.reshape(-1, 3)[places] * (solid_angles[row[strong]] * part)[:, None]
    smooth_flux = level / PEAK_LEVEL * 2 * np.pi * lowest_v(whole_sphere)
    return Peaks((rows, columns), whole_sphere, places, cell[strong], part, flux, smooth_flux)
