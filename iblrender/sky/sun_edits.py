"""Take a sun out of a sky, and put one in. Only its own few texels are touched."""

import math
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.sky.directions import angle_between_deg, frame_about, spiral_in_cap
from iblrender.sky.grid import Grid
from iblrender.sky.model import Sky
from iblrender.sky.sun import CAP_RADIUS_DEG

_POINTS_PER_TEXEL = 64  # of a disc: its rim comes out smooth
_MOST_POINTS = 2**23


@dataclass(frozen=True, eq=False)
class Spot:
    """Radiance on some texels of a grid."""

    grid: Grid
    texels: IntArray
    """Flat indices, each once."""
    radiance: FloatArray

    @property
    def flux(self) -> FloatArray:
        """RGB, of each texel."""
        return np.asarray(self.radiance * _areas(self.grid, self.texels)[:, None])

    def add_to(self, image: FloatArray, gain: float = 1.0) -> None:
        image.reshape(-1, 3)[self.texels] += (gain * self.radiance).astype(np.float32)


def sun_of(sky: Sky, centre: FloatArray) -> Spot:
    """What stands above the surrounding sky, in the cap round a direction."""
    reach_deg = max(CAP_RADIUS_DEG, 1.5 * 90 / sky.grid.texels_per_quadrant)
    near = _points_in_disc(sky.grid, centre, 4 * reach_deg, fewest=2**16)
    near = near[near[:, 1] > 0]
    index, inner = sky.grid.index_at(near), angle_between_deg(near, centre) < reach_deg
    values, texels = sky.radiance.reshape(-1, 3), np.unique(index[inner])
    surrounding = np.median(values[index[~inner]], axis=0)
    return Spot(sky.grid, texels, np.maximum(values[texels] - surrounding, 0))


def disc(grid: Grid, direction: FloatArray, diameter_deg: float, flux: FloatArray) -> Spot:
    """A uniform disc that has an RGB flux above the horizon."""
    points = _points_in_disc(grid, direction, diameter_deg, fewest=2**10)
    return _deposited(grid, points, np.ones((len(points), 1)), flux)


def carried(sun: Spot, start: FloatArray, end: FloatArray) -> Spot:
    """The sun in its own shape somewhere else: each texel's flux, moved as a grid of points."""
    grid, side = sun.grid, math.isqrt(_POINTS_PER_TEXEL)
    lit = np.flatnonzero(sun.radiance.any(axis=1))
    row, column = np.divmod(sun.texels[lit], grid.width)
    down, across = (np.mgrid[:side, :side].reshape(2, 1, -1) + 0.5) / side
    u, v = (column[:, None] + across) / grid.width, (row[:, None] + down) / grid.height
    points = grid.projection.directions(u, v).reshape(-1, 3)
    before, after = (np.stack([axis, *frame_about(axis)]) for axis in (start, end))
    weights = np.repeat(sun.flux[lit], side**2, axis=0)
    return _deposited(grid, points @ (before.T @ after), weights, sun.flux.sum(axis=0))


def _points_in_disc(grid: Grid, centre: FloatArray, diameter_deg: float, fewest: int) -> FloatArray:
    texels_across = diameter_deg / 90 * grid.texels_per_quadrant
    count = int(np.clip(_POINTS_PER_TEXEL * texels_across**2, fewest, _MOST_POINTS))
    return spiral_in_cap(centre, np.radians(diameter_deg / 2), count)


def _deposited(grid: Grid, directions: FloatArray, weights: FloatArray, total: FloatArray) -> Spot:
    """A `total` flux, shared out by weight among directions above the horizon."""
    index = grid.index_at(directions)
    lands = (directions[:, 1] > 0) & (_areas(grid, index) > 0)
    texels, slot = np.unique(index[lands], return_inverse=True)
    flux = np.stack([np.bincount(slot, channel) for channel in weights[lands].T], axis=1)
    flux = flux * total / np.maximum(flux.sum(axis=0), 1e-300)
    return Spot(grid, texels, flux / _areas(grid, texels)[:, None])


def _areas(grid: Grid, texels: IntArray) -> FloatArray:
    return np.broadcast_to(grid.sky_solid_angles, grid.shape)[np.divmod(texels, grid.width)]
