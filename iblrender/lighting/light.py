"""A sky as a light source: what the engines and the probes need of it, each worked out once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.blas import one_blas_thread
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.lighting.beams import Beams, draw_beams
from iblrender.lighting.cell_grid import row_solid_angles
from iblrender.lighting.cells import cell_fluxes
from iblrender.lighting.peaks import Peaks, find_peaks
from iblrender.lighting.probes import Probes
from iblrender.rendered import GlassReading, ShadowReading
from iblrender.sky.grid import grid_of
from iblrender.sky.model import Sky, require_sky
from iblrender.sky.sun import Cap, brightest_cap
from iblrender.sky.transport import transport

_PEAK_RANGE = (1e-20, 1e30)  # beyond it, rendering would underflow or overflow float32
_REDRAWS = 6  # of the probes, for a standard error good to a third of itself


@dataclass(frozen=True)
class Light:
    """A sky, split into a smooth dome and the peaks that cast sharp shadows.

    Only what lies above the horizon gives light, unless `whole_sphere`. The sun and the probes'
    readings are always those of the sky above the horizon.

    Each part is worked out on first use, and lives as long as the Light does.
    """

    sky: Sky
    whole_sphere: bool = False

    def __post_init__(self) -> None:
        require_sky(self.sky)
        if self.whole_sphere:
            self.sky.require_whole_sphere()
        with one_blas_thread():
            peak, (low, high) = float(self.luminance.max()), _PEAK_RANGE
        if not low <= peak <= high:
            raise InputError(
                f"{self.sky.name}: its peak luminance, {peak:.3g}, is not between {low:g} and "
                f"{high:g}. Check that it is linear radiance, or rescale it."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Light, (self.sky, self.whole_sphere)

    @cached_property
    def dome(self) -> FloatArray:
        """RGB radiance, (rows, columns, 3), from the zenith to the horizon or to the nadir."""
        sky = self.sky
        if not self.whole_sphere:
            return sky.dome
        rows, columns, _ = sky.dome.shape
        grid = grid_of("latlong", 2 * rows, columns)
        return sky.radiance if grid == sky.grid else transport(sky.radiance, sky.grid, grid)

    @cached_property
    def luminance(self) -> FloatArray:
        """Luminance of `dome`, (rows, columns)."""
        return luminance(self.dome) if self.whole_sphere else self.sky.dome_luminance

    @cached_property
    def illumination(self) -> float:
        """Σ solid angle × luminance over `dome`."""
        if not self.whole_sphere:
            return self.sky.illumination
        rows, columns = self.luminance.shape
        solid_angles = row_solid_angles(rows, columns, whole_sphere=True)[:, 0]
        return float(solid_angles @ self.luminance.sum(axis=1, dtype=np.float64))

    @cached_property
    def peaks(self) -> Peaks:
        # That of open ground; or, with no ground, the mean over surfaces that face every way.
        irradiance = (
            self.illumination / 4 if self.whole_sphere else luminance(self.sky.irradiance_rgb)
        )
        return find_peaks(self.dome, self.luminance, float(irradiance), self.whole_sphere)

    @cached_property
    def beams(self) -> Beams:
        """The peaks as parallel beams, drawn with seed 0."""
        return draw_beams(self.peaks, 0)

    def beams_from(self, seed: int) -> Beams:
        return draw_beams(self.peaks, seed) if seed else self.beams

    @cached_property
    def cells(self) -> FloatArray:
        """RGB flux of each sky cell, (2, cells, 3): of the smooth part, then of the peaks."""
        with one_blas_thread():
            return cell_fluxes(self.dome, self.peaks)

    @cached_property
    def cap(self) -> Cap:
        """The brightest cap of the sky: its sun, if it has one."""
        return brightest_cap(self.sky)

    @property
    def shadow(self) -> ShadowReading:
        return self._probes.shadow

    @property
    def glass(self) -> GlassReading:
        return self._probes.glass

    @cached_property
    def redrawn(self) -> tuple[Probes, ...]:
        """The probes with other draws of their directions. Their spread is a standard error."""
        return tuple(self._probes_from(seed) for seed in range(1, _REDRAWS + 1))

    @cached_property
    def _probes(self) -> Probes:
        # Always draw 0, so that no seed can tip a faint shadow in or out of existence.
        return self._probes_from(0)

    def _probes_from(self, seed: int) -> Probes:
        above = self._sky_alone if self.whole_sphere else self
        return Probes(above.luminance, above.peaks, above.beams_from(seed), seed)

    @cached_property
    def _sky_alone(self) -> "Light":
        return Light(self.sky)
