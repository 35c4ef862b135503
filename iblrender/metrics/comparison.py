"""Two skies side by side, with what several of their metrics share."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.lighting import Light
from iblrender.sky import Sky
from iblrender.sky.grid import Grid, grid_of
from iblrender.sky.model import range_ev
from iblrender.sky.resample import dome_of_size, matching_height, resample

# With this share of the reference's texels, a grid is as fine: its texels are under 16% wider.
_AS_FINE = 0.75
# With under this share, a sun is too wide for the way in which it straddles texels to matter.
_FAR_COARSER = 0.15


@dataclass(frozen=True, eq=False)
class Texels:
    """The texels of a sky that count: those above the horizon, or all."""

    sky: Sky
    whole_sphere: bool

    @cached_property
    def rgb(self) -> FloatArray:
        """Radiance, (N, 3)."""
        if not self.whole_sphere:
            return self.sky.scored_texels
        inside = np.broadcast_to(self.sky.grid.solid_angles > 0, self.sky.grid.shape)
        return np.compress(inside.ravel(), self.sky.radiance.reshape(-1, 3), axis=0)

    @cached_property
    def illumination(self) -> float:
        """Σ solid angle × Y."""
        if not self.whole_sphere:
            return self.sky.illumination
        return float(np.sum(luminance(self.sky.radiance) * self.sky.grid.solid_angles))

    @cached_property
    def ev(self) -> float:
        """log2(max Y − min Y). NaN for a constant sky."""
        if not self.whole_sphere:
            return self.sky.ev
        values = luminance(self.rgb)
        return range_ev(float(values.min()), float(values.max()))

    @property
    def concentration_ev(self) -> float:
        """How far the brightest texel stands out, whatever the exposure."""
        return self.ev - math.log2(self.illumination)

    def on(self, grid: Grid) -> "Texels":
        """The same light in the texels of another grid that count, and in their order."""
        sky = self.sky
        if grid == sky.grid:
            return self
        has_dome = grid.projection.hemisphere or grid.height % 2 == 0
        if grid.projection.cylindrical and has_dome and not self.whole_sphere:
            rows = grid.height if grid.projection.hemisphere else grid.height // 2
            return Texels(dome_of_size(sky, rows, grid.width), False)
        return Texels(resample(sky, grid.projection.name, *grid.shape), self.whole_sphere)


@dataclass(frozen=True, eq=False)
class Comparison:
    reference: Light
    candidate: Light

    @cached_property
    def as_given(self) -> tuple[Texels, Texels]:
        whole_sphere = self.reference.whole_sphere
        return Texels(self.reference.sky, whole_sphere), Texels(self.candidate.sky, whole_sphere)

    @cached_property
    def on_one_grid(self) -> tuple[Texels, Texels]:
        """Both on the reference's grid, so that a coarse candidate pays for what it lacks."""
        reference, candidate = self.as_given
        return reference, candidate.on(reference.sky.grid)

    @cached_property
    def candidate_ev(self) -> float:
        """Its EV on the reference's grid, plus what it lost merely by lying on another grid."""
        return self.on_one_grid[1].ev + self._storage_loss_ev()

    def _storage_loss_ev(self) -> float:
        """A sun that moves to another grid and back is spread over more texels, and its EV falls.

        The loss is measured on the reference itself, stored as the candidate is but no coarser
        than it was. Only a sun as sharp as that copy's gets all of it back, and never so much
        that it passes the reference's sharpness.
        """
        (reference, candidate), stored = self.on_one_grid, self.candidate.sky.grid
        own = reference.sky.grid
        fineness = (stored.texels_per_quadrant / own.texels_per_quadrant) ** 2
        room_ev = reference.concentration_ev - candidate.concentration_ev
        if stored == own or fineness < _FAR_COARSER or not room_ev > 0:
            return 0.0
        if fineness < _AS_FINE:
            name = stored.projection.name
            stored = grid_of(name, matching_height(reference.sky, name))
        copy = reference.on(stored).on(own)
        as_sharp = min(2 ** (candidate.concentration_ev - copy.concentration_ev), 1)
        loss_ev = min(as_sharp * (reference.ev - copy.ev), room_ev)
        return loss_ev if loss_ev > 0 else 0.0
