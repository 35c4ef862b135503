"""A sky as a light source: a smooth dome, and the peaks that cast sharp shadows."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.lighting.sampling import draw
from iblrender.sky.model import Sky
from iblrender.sky.projections import dome_solid_angles

CELL_ROWS, CELL_COLUMNS = 12, 48  # 7.5 degree cells: enough for the shadows of a smooth dome
CELLS = CELL_ROWS * CELL_COLUMNS

PEAK_LEVEL = 8.0  # times the mean of the capped sky
_CAPPING_ROUNDS = 6  # a sky that is all sun never settles; six rounds leave it under 1e-5
# A cell's peaks with less than this share of the ground's light are not worth their own rays.
_FAINT_SHARE = 0.008
_BEAM_COUNT = 4096
_PEAK_RANGE = (1e-20, 1e30)


@dataclass(frozen=True, eq=False)
class Beams:
    """Parallel beams that stand for the peaks. Neighbours in the list are close in the sky."""

    directions: FloatArray
    flux: FloatArray
    """RGB, shape (beams, 3)."""
    cell: IntArray
    """In rising order."""


@dataclass(frozen=True, eq=False)
class Light:
    dome: FloatArray
    """The whole sky above the horizon, (rows, columns, 3)."""
    luminance: FloatArray
    illumination: float
    peak_places: IntArray
    """Sorted flat indices of the texels that hold peaks."""
    peak_part: FloatArray
    """The share of each such texel's radiance that belongs to the peak."""

    @cached_property
    def solid_angles(self) -> FloatArray:
        return dome_solid_angles(*self.luminance.shape)

    @cached_property
    def peak_flux(self) -> FloatArray:
        """RGB flux of each peak texel."""
        solid_angles = self.solid_angles[self.peak_places // self.dome.shape[1], 0]
        radiance = self.dome.reshape(-1, 3)[self.peak_places]
        return np.asarray(radiance * (solid_angles * self.peak_part)[:, None])

    def without_peaks(self, texels: FloatArray) -> FloatArray:
        """A copy of `dome` or of `luminance` that holds the smooth part alone."""
        smooth = texels.copy()
        smooth.reshape(self.luminance.size, -1)[self.peak_places] *= 1 - self.peak_part[:, None]
        return smooth

    def beams(self, seed: int) -> Beams:
        """Those of the last seed are kept, for the next scene and the probes."""
        if seed not in self._last_beams:
            self._last_beams.clear()
            self._last_beams[seed] = self._draw_beams(seed)
        return self._last_beams[seed]

    @cached_property
    def _last_beams(self) -> dict[int, Beams]:
        return {}

    def _draw_beams(self, seed: int) -> Beams:
        if not len(self.peak_places):
            nothing = np.zeros((0, 3), np.float32)
            return Beams(nothing, nothing, np.zeros(0, np.intp))
        luminous = luminance(self.peak_flux)
        drawn = draw(luminous, self.peak_places, self.dome.shape, _BEAM_COUNT, seed)
        flux = (self.peak_flux / luminous[:, None])[drawn.texel] * drawn.flux[:, None]
        # Luminance is exact already; this makes the colour so too.
        flux *= self.peak_flux.sum(0) / np.maximum(flux.sum(0), np.finfo(float).tiny)
        cell = cell_of(drawn.u, drawn.v)
        order = np.argsort(cell << 32 | _morton_code(drawn.u, drawn.v))
        return Beams(drawn.directions[order], flux[order].astype(np.float32), cell[order])


_lights: WeakKeyDictionary[Sky, Light] = WeakKeyDictionary()


def in_range(sky: Sky) -> Sky:
    """The same sky, unless rendering it would overflow or underflow float32."""
    peak, (low, high) = float(sky.dome_luminance.max()), _PEAK_RANGE
    if not low <= peak <= high:
        raise InputError(
            f"{sky.name}: its peak luminance, {peak:.3g}, is not between {low:g} and {high:g}. "
            "Check that it is linear radiance, or rescale it."
        )
    return sky


def light_of(sky: Sky) -> Light:
    """Split a sky, once for as long as it lives."""
    if sky not in _lights:
        in_range(sky)
        places, part = _find_peaks(sky.dome_luminance, float(luminance(sky.irradiance_rgb)))
        _lights[sky] = Light(sky.dome, sky.dome_luminance, sky.illumination, places, part)
    return _lights[sky]


def cell_of(u: FloatArray, v: FloatArray) -> IntArray:
    row = np.minimum((v * CELL_ROWS).astype(np.int64), CELL_ROWS - 1)
    return np.asarray(row * CELL_COLUMNS + (u * CELL_COLUMNS).astype(np.int64) % CELL_COLUMNS)


def _find_peaks(texels: FloatArray, irradiance: float) -> tuple[IntArray, FloatArray]:
    rows, columns = texels.shape
    solid_angles = dome_solid_angles(rows, columns)[:, 0]
    # Every second texel each way is plenty for the mean of a capped sky.
    step = 2 if rows >= 128 else 1
    sparse, weights = np.ascontiguousarray(texels[::step, ::step]), solid_angles[::step]
    level = np.inf
    for _ in range(_CAPPING_ROUNDS):
        capped_rows = np.minimum(sparse, np.float32(level)).mean(axis=1)
        level = PEAK_LEVEL * float(capped_rows @ weights / weights.sum())

    places = np.flatnonzero(texels > level)
    row, column = np.divmod(places, columns)
    bright = texels.ravel()[places]
    cell = cell_of((column + 0.5) / columns, (row + 0.5) / rows)
    cell_flux = np.bincount(cell, (bright - level) * solid_angles[row], CELLS)
    strong = cell_flux[cell] > _FAINT_SHARE * irradiance
    return places[strong], 1 - level / bright[strong]


def _morton_code(u: FloatArray, v: FloatArray) -> IntArray:
    def spread(fraction: FloatArray) -> IntArray:
        bits = np.minimum(fraction * 2**16, 2**16 - 1).astype(np.int64)
        for shift, mask in (8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555):
            bits = (bits | bits << shift) & mask
        return bits

    # The dome is four times as wide as it is high.
    return spread(u) << 1 | spread(v / 4)
