"""A projection at one size: which texels count, and for how much."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.base.errors import InputError
from iblrender.images.decoded import MAX_PIXELS
from iblrender.sky.projections import Projection, projection_named

# A run holds a few shapes: the reference's, each method's, and their domes.
_CACHED_GRIDS = 16
# Far below any texel's height, and far above the rounding of a centre that is on the horizon.
_ON_HORIZON = 1e-12


@dataclass(frozen=True)
class Grid:
    """Get one from `grid_of`, which shares it and its tables between skies."""

    projection: Projection
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def texels_per_quadrant(self) -> float:
        """Mean resolution: the number of square texels of the mean area that span 90°."""
        return math.sqrt(self.projection.sky_share * self.height * self.width * math.pi / 8)

    @cached_property
    def solid_angles(self) -> FloatArray:
        """Each texel's solid angle (sr), 0 outside. Shape (H, W), or (H, 1) if cylindrical."""
        return self.projection.solid_angles(self.height, self.width)

    @cached_property
    def sky_solid_angles(self) -> FloatArray:
        """The part of each texel's solid angle that lies above the horizon."""
        if self.projection.hemisphere:
            return self.solid_angles
        columns = self.solid_angles.shape[1]
        u = (np.arange(columns) + 0.5) / columns
        above = np.empty_like(self.solid_angles)
        for row in range(self.height):
            up = self.projection.directions(u, np.array((row + 0.5) / self.height))[:, 1]
            # In every projection the horizon either follows a texel's edge or halves it.
            above[row] = np.where(np.abs(up) < _ON_HORIZON, 0.5, up > 0)
        return above * self.solid_angles

    @cached_property
    def outside(self) -> IntArray:
        """Flat indices of the texels that show no direction."""
        return np.flatnonzero(self.solid_angles == 0)

    @cached_property
    def scored(self) -> BoolArray:
        """The texels inside the projection and above the horizon, shape (H, W)."""
        return np.broadcast_to(self.sky_solid_angles > 0, self.shape)

    def scored_texels(self, image: FloatArray) -> FloatArray:
        """The scored texels of an (H, W, 3) image, shape (N, 3): a view if cylindrical."""
        if self.projection.cylindrical:
            return image[: np.count_nonzero(self.sky_solid_angles)].reshape(-1, 3)
        return np.compress(self.scored.ravel(), image.reshape(-1, 3), axis=0)

    def integrate(self, values: FloatArray) -> float:
        """Sum of solid angle × value, for one value per scored texel, in float64."""
        weights = self.sky_solid_angles[self.sky_solid_angles > 0]
        return float(weights @ values.reshape(len(weights), -1).sum(axis=1, dtype=np.float64))

    def index_at(self, directions: FloatArray) -> IntArray:
        """Flat index of the texel that covers each direction."""
        row, col = self.projection.texel_at(*self.projection.coordinates(directions), *self.shape)
        return row * self.width + col


def grid_of(projection: str, height: int, width: int | None = None, name: str = "sky") -> Grid:
    """The grid of that size. Raises InputError, leading with `name`, if there can be none."""
    layout = projection_named(projection, name)
    width = layout.width_for(height) if width is None else width
    if min(height, width) < 1 or height * width > MAX_PIXELS:
        raise InputError(f"{name}: {height}×{width} is not between 1 and {MAX_PIXELS:,} texels.")
    if not (layout.cylindrical or layout.has_aspect(height, width)):
        raise InputError(
            f"{name}: {height}×{width} (height × width) cannot be {projection}, "
            f"which is exactly {layout.aspect[0]}:{layout.aspect[1]}."
        )
    return _shared_grid(layout, height, width)


_shared_grid = lru_cache(_CACHED_GRIDS)(Grid)
