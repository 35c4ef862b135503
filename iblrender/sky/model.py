"""The Sky type."""

import math
from dataclasses import KW_ONLY, InitVar, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.images.decoded import as_rgb
from iblrender.sky.cleaning import BelowHorizon, clean
from iblrender.sky.cube_layouts import as_vertical_cross
from iblrender.sky.grid import Grid, grid_of
from iblrender.sky.guessing import guess_projection, has_lit_corners
from iblrender.sky.transport import transport

# A texel of this dome is 0.09° wide, a sixth of the sun's disc. More only costs time.
MAX_DOME_ROWS, MAX_DOME_COLS = 1024, 4096
# The dome of a fisheye or a cube is this much finer than its mean texel, to add little blur.
_DOME_DETAIL = 2
# A range of luminance below this share of the maximum is float32's rounding.
_CONSTANT = 1e-6
_HALF_FLOAT_MAX = 65504.0
# Clipping piles texels up at the peak: more sit there than in the whole band just under it.
# The band spans a few steps of an 8-bit mantissa, so that rounding alone is no plateau.
_AT_PEAK, _UNDER_PEAK = 0.999, 0.98
# A sun that is centred on a corner fills four texels equally.
_MIN_PLATEAU_TEXELS = 5


class BlackSkyError(InputError):
    """The sky gives no light above the horizon."""


@dataclass(frozen=True, eq=False, repr=False)
class Sky:
    """Linear BT.709 radiance in a named projection.

    Takes H×W, H×W×3, H×W×4 or, for a cube, 6×N×N×3 floats. It keeps a read-only (H, W, 3) float32
    copy, finite and non-negative, and a cube as the vertical cross.
    `name` leads every message, and `notes` are what the user should be told.
    `copy=False` hands over an array that nothing else uses, which may then be changed in place.

    >>> round(Sky(np.ones((4, 8, 3))).illumination / np.pi, 5)
    2.0
    """

    radiance: FloatArray
    projection: str = ""
    """By default the one that its shape implies, or else latlong. A square must say."""
    name: str = "sky"
    notes: tuple[str, ...] = ()
    below_horizon: BelowHorizon = field(default_factory=BelowHorizon)
    """What its lower half lacks, or lacked in the map that it was made from."""
    _: KW_ONLY
    copy: InitVar[bool] = True
    peak: float = field(init=False)
    """The largest value of any channel above the horizon."""
    _row_peaks: FloatArray = field(init=False)

    def __post_init__(self, copy: bool) -> None:
        def settle(attribute: str, value: object) -> None:
            object.__setattr__(self, attribute, value)

        image = as_rgb(self.radiance, self.name, copy=copy)
        projection = self.projection or _default_projection(image, self.name)
        if projection == "cube":
            image = as_vertical_cross(image)
        elif image.ndim == 4:
            raise InputError(f"{self.name}: shape {image.shape} is a cube, not one {projection}.")
        settle("radiance", image)
        settle("projection", projection)
        grid = self.grid
        if grid.projection.is_disc and has_lit_corners(image):
            corners = f"its corners are lit, though {projection} has nothing there"
            settle("notes", (*self.notes, f"{corners}: check the projection"))
        cleaned = clean(self.radiance, grid, self.name)
        _read_only(self.radiance)
        settle("notes", tuple(dict.fromkeys((*self.notes, *cleaned.notes))))
        # A map that was made from another keeps the record of the first.
        below = self.below_horizon if self.below_horizon.fault() else cleaned.below_horizon
        settle("below_horizon", replace(below, absent=below.absent or grid.projection.hemisphere))
        settle("_row_peaks", cleaned.row_peaks)
        if grid.projection.cylindrical:
            settle("peak", float(cleaned.row_peaks[: len(self.scored_texels) // grid.width].max()))
        else:
            settle("peak", float(self.scored_texels.max()))
        if self.peak == 0:
            hint = " If it is upside down, give --flip." if cleaned.row_peaks.any() else ""
            raise BlackSkyError(
                f"{self.name}: all black above the horizon, so it lights nothing.{hint}"
            )

    @classmethod
    def from_tensor(cls, tensor: Any, projection: str = "", name: str = "sky") -> "Sky":
        """From a PyTorch tensor of shape (3, H, W) or (1, 3, H, W), on any device."""
        if tuple(tensor.shape[:-2]) not in ((3,), (1, 3)) or not tensor.is_floating_point():
            raise InputError(
                f"{name}: a tensor must hold one sky as (3, H, W) floats, "
                f"not {tuple(tensor.shape)} {tensor.dtype}. "
                "Give a batch to iblrender.score, or to iblrender.torch.LightingMetric."
            )
        channels = tensor.detach().float().cpu().numpy().reshape(3, *tensor.shape[-2:])
        return cls(np.moveaxis(channels, 0, -1), projection, name)

    def __repr__(self) -> str:
        return f"<Sky {self.name!r}: {self.projection}, {self.grid.height}×{self.grid.width}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves the cached arrays behind, and keeps the copy read-only.
        return Sky, (self.radiance, self.projection, self.name, self.notes, self.below_horizon)

    def with_radiance(self, radiance: FloatArray, projection: str = "") -> "Sky":
        """A sky with this one's name, notes and record, which takes over an array made from it."""
        projection = projection or self.projection
        return Sky(radiance, projection, self.name, self.notes, self.below_horizon, copy=False)

    def require_whole_sphere(self) -> None:
        """Refuse a map whose lower half cannot light a scene."""
        if fault := self.below_horizon.fault():
            raise InputError(
                f"{self.name}: {fault}, so it cannot light a scene from the whole sphere. "
                "Use a sound, full panorama, or leave out --whole-sphere."
            )

    @property
    def is_clipped_at_half_max(self) -> bool:
        """Whether its peak is 65,504, the largest half float."""
        return self.peak == _HALF_FLOAT_MAX and not math.isnan(self.ev)

    @property
    def has_plateau(self) -> bool:
        """Whether texels pile up at its peak, as they do after clipping."""
        return self.plateau_texels > 0

    @cached_property
    def plateau_texels(self) -> int:
        """The number of texels piled up at the peak of a channel or of luminance, or 0."""
        if math.isnan(self.ev):
            return 0
        # No texel's luminance is above its strongest channel, so darker rows hold no plateau.
        rows = np.flatnonzero(self._row_peaks >= _UNDER_PEAK * self._luminance_range[1] * _AT_PEAK)
        texels = self.radiance[rows][self.grid.scored[rows]]
        strongest = np.maximum(np.maximum(texels[:, 0], texels[:, 1]), texels[:, 2])
        return _piled_at_peak(strongest) or _piled_at_peak(luminance(texels))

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
    def _luminance_range(self) -> tuple[float, float]:
        return float(self._scored_luminance.min()), float(self._scored_luminance.max())

    @cached_property
    def illumination(self) -> float:
        """Integrated Illumination: Σ solid angle × Y above the horizon, on the sky's own texels."""
        return self.grid.integrate(self._scored_luminance)

    @cached_property
    def ev(self) -> float:
        """log2(max Y − min Y) above the horizon. NaN for a constant sky."""
        return range_ev(*self._luminance_range)

    @cached_property
    def irradiance_rgb(self) -> FloatArray:
        """Irradiance of open, level ground, shape (3,)."""
        rows, cols = self.dome.shape[:2]
        # Over a band of the sky, the cosine integrates to π times the growth of sin².
        per_row = np.pi * np.diff(np.sin(np.linspace(0.0, np.pi / 2, rows + 1)) ** 2)
        columns = (per_row / cols).astype(np.float32) @ self.dome.reshape(rows, -1)
        return _read_only(columns.reshape(cols, 3).sum(axis=0, dtype=np.float64))


def require_sky(value: object) -> None:
    if not isinstance(value, Sky):
        raise InputError(f"{type(value).__name__}: not a Sky. Use read_sky(path) or Sky(array).")


def _default_projection(image: FloatArray, name: str) -> str:
    guess = guess_projection(image)
    if not (guess.projection or guess.is_plain_rectangle):
        raise InputError(f"{name}: {guess.refusal}")
    return guess.projection or "latlong"


def _piled_at_peak(values: FloatArray) -> int:
    peak = values.max()
    at_peak = int(np.count_nonzero(values >= _AT_PEAK * peak))
    just_under = np.count_nonzero(values >= _UNDER_PEAK * peak) - at_peak
    return at_peak if at_peak >= _MIN_PLATEAU_TEXELS and at_peak > just_under else 0


def range_ev(lowest: float, highest: float) -> float:
    """log2 of a range of luminance. NaN where that is only rounding."""
    return math.log2(highest - lowest) if highest - lowest > _CONSTANT * highest else math.nan


def _read_only(array: FloatArray) -> FloatArray:
    array.flags.writeable = False
    return array
