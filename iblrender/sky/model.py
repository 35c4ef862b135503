"""The Sky type."""

import math
from dataclasses import KW_ONLY, InitVar, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.images.decoded import as_rgb
from iblrender.sky.cleaning import clean
from iblrender.sky.grid import Grid, grid_of
from iblrender.sky.projections import default_projection
from iblrender.sky.transport import transport

# A texel of this dome is 0.09° wide, a sixth of the sun's disc. More only costs time.
MAX_DOME_ROWS, MAX_DOME_COLS = 1024, 4096
# The dome of a fisheye or a cube is this much finer than its mean texel, to add little blur.
_DOME_DETAIL = 2
# A range of luminance below this share of the maximum is float32's rounding.
_CONSTANT = 1e-6


class BlackSkyError(InputError):
    """The sky gives no light above the horizon."""


@dataclass(frozen=True, eq=False, repr=False)
class Sky:
    """Linear BT.709 radiance in a named projection.

    Takes H×W, H×W×3 or H×W×4 floats and keeps a read-only (H, W, 3) float32 copy, finite and
    non-negative. `name` leads every message, and `notes` are what the user should be told.
    `copy=False` hands over an array that nothing else uses, which may then be changed in place.

    >>> round(Sky(np.ones((4, 8, 3))).illumination / np.pi, 5)
    2.0
    """

    radiance: FloatArray
    projection: str = ""
    """By default latlong; but 1:4 is skylatlong, 4:3 is cube, and a square must say."""
    name: str = "sky"
    notes: tuple[str, ...] = ()
    _: KW_ONLY
    copy: InitVar[bool] = True

    def __post_init__(self, copy: bool) -> None:
        radiance = as_rgb(self.radiance, self.name, copy=copy)
        object.__setattr__(self, "radiance", radiance)
        if not self.projection:
            height, width = radiance.shape[:2]
            object.__setattr__(self, "projection", default_projection(height, width, self.name))
        notes = clean(radiance, self.grid, self.name)
        object.__setattr__(self, "notes", tuple(dict.fromkeys((*self.notes, *notes))))
        _read_only(radiance)
        if self.scored_texels.max() == 0:
            raise BlackSkyError(f"{self.name}: all black above the horizon, so it lights nothing.")

    @classmethod
    def from_tensor(cls, tensor: Any, projection: str = "", name: str = "sky") -> "Sky":
        """From a PyTorch tensor of shape (3, H, W) or (1, 3, H, W), on any device."""
        if tuple(tensor.shape[:-2]) not in ((3,), (1, 3)) or not tensor.is_floating_point():
            raise InputError(
                f"{name}: a tensor must hold one sky as (3, H, W) floats, "
                f"not {tuple(tensor.shape)} {tensor.dtype}."
            )
        channels = tensor.detach().float().cpu().numpy().reshape(3, *tensor.shape[-2:])
        return cls(np.moveaxis(channels, 0, -1), projection, name)

    def __repr__(self) -> str:
        return f"<Sky {self.name!r}: {self.projection}, {self.grid.height}×{self.grid.width}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves the cached arrays behind, and keeps the copy read-only.
        return Sky, (self.radiance, self.projection, self.name, self.notes)

    @property
    def grid(self) -> Grid:
        height, width = self.radiance.shape[:2]
        return grid_of(self.projection, height, width, self.name)

    @cached_property
    def scored_texels(self) -> FloatArray:
        """The texels above the horizon and inside the projection, shape (N, 3)."""
        return _read_only(self.grid.scored_texels(self.radiance))

    @cached_property
    def dome(self) -> FloatArray:
        """What lies above the horizon, as a C-contiguous (rows, cols, 3) skylatlong array."""
        grid = self.grid
        if not grid.projection.cylindrical:
            rows = math.ceil(_DOME_DETAIL * grid.texels_per_quadrant)
            cols = 4 * rows
        elif grid.projection.hemisphere or grid.height % 2 == 0:
            rows, cols = len(self.scored_texels) // grid.width, grid.width
            if cols <= MAX_DOME_COLS:
                return self.radiance[:rows]
        else:
            # The horizon halves the middle row, so halve them all.
            rows, cols = grid.height, grid.width
        dome = grid_of("skylatlong", min(rows, MAX_DOME_ROWS), min(cols, MAX_DOME_COLS))
        return _read_only(transport(self.radiance, grid, dome))

    @cached_property
    def dome_luminance(self) -> FloatArray:
        """The dome's luminance, shape (rows, cols)."""
        if np.may_share_memory(self.dome, self.radiance):
            return self._scored_luminance.reshape(self.dome.shape[:2])
        return _read_only(luminance(self.dome))

    @cached_property
    def _scored_luminance(self) -> FloatArray:
        return _read_only(luminance(self.scored_texels))

    @cached_property
    def illumination(self) -> float:
        """Integrated Illumination: Σ solid angle × Y above the horizon, on the sky's own texels."""
        return self.grid.integrate(self._scored_luminance)

    @cached_property
    def ev(self) -> float:
        """log2(max Y − min Y) above the horizon. NaN for a constant sky."""
        values = self._scored_luminance
        lowest, highest = float(values.min()), float(values.max())
        return math.log2(highest - lowest) if highest - lowest > _CONSTANT * highest else math.nan

    @cached_property
    def irradiance_rgb(self) -> FloatArray:
        """Irradiance of open, level ground, shape (3,)."""
        rows, cols = self.dome.shape[:2]
        # Over a band of the sky, the cosine integrates to π times the growth of sin².
        per_row = np.pi * np.diff(np.sin(np.linspace(0.0, np.pi / 2, rows + 1)) ** 2)
        columns = (per_row / cols).astype(np.float32) @ self.dome.reshape(rows, -1)
        return _read_only(columns.reshape(cols, 3).sum(axis=0, dtype=np.float64))


def _read_only(array: FloatArray) -> FloatArray:
    array.flags.writeable = False
    return array
