"""What an engine hands to the metrics: a picture, and the readings taken beside it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.base.color import LUMINANCE_WEIGHTS, luminance


@dataclass(frozen=True, eq=False)
class Layout:
    """What each pixel of a built-in scene sees. A pixel on an edge belongs to nothing."""

    scored: BoolArray
    """The inscribed circle: a square's corners would favour four bearings."""
    on_ground: BoolArray
    on_object: BoolArray
    panel: IntArray
    """A number for each plane patch of one albedo off the ground, else -1."""
    level: BoolArray
    """Pixels of panels that face straight up."""
    albedo: FloatArray


@dataclass(frozen=True, eq=False)
class ShadowReading:
    """The main shadow of the ball, as its probes see it."""

    light_direction: FloatArray
    depth_ev: float
    facing_depth_ev: float
    softness_deg: float
    """NaN where there is no shadow."""
    strength: float
    """The share of a facing probe's light that the ball removes, beyond the surrounding sky."""
    flux: float
    """That light itself: the luminous flux of the sun, or of whatever casts the shadow."""
    edge: FloatArray
    """Rows of angle from the shadow's centre (degrees), and the share of light lost there."""
    exists: bool
    has_rival: bool
    """Whether a second shadow is nearly as strong."""


@dataclass(frozen=True)
class GlassReading:
    transmitted_flux: float
    """Luminous flux that a ball of unit radius refracts onto an unbounded ground."""
    focus_gain: float


class Later:
    """A reading that is taken on first use, as it costs more than the picture.

    Until then it keeps its sky in memory.
    """

    def __init__(self, read: Callable[[], Any]) -> None:
        self._read: Callable[[], Any] | None = read

    def get(self) -> Any:
        if read := self._read:
            self._reading, self._read = read(), None
        return self._reading

    def __getstate__(self) -> dict[str, Any]:
        return {"_reading": self.get(), "_read": None}


@dataclass(frozen=True, eq=False)
class Render:
    """One scene under one sky."""

    image: FloatArray
    """Linear RGB radiance, (height, width, 3) float32."""
    scene: str
    engine: str
    variant: str
    ground_irradiance: FloatArray
    """Exact RGB irradiance of open, level ground under this sky."""
    layout: Layout | None = None
    probes: Later | None = None
    half_difference: FloatArray | None = None
    """Path engine: half the difference of two independent halves. It has the image's noise."""
    redrawn: tuple["Render", ...] = ()
    """Path engine: this render with its probes read again from other samples."""
    untrusted: str | None = None
    """Why the picture cannot be scored, if so."""
    notes: tuple[str, ...] = ()

    @property
    def shadow(self) -> ShadowReading | None:
        return self.probes.get() if self.probes and self.scene == "shadow" else None

    @property
    def glass(self) -> GlassReading | None:
        return self.probes.get() if self.probes and self.scene == "glass" else None

    @property
    def noise(self) -> float:
        """The path engine's estimate of its own image error; NaN for `relight`."""
        if self.half_difference is None:
            return float("nan")
        return image_error(self.image + self.half_difference, self.image)

    @property
    def matte(self) -> FloatArray:
        """1 - (light with the occluder) / (light without) on the ground; NaN elsewhere."""
        return self.matte_of(self.image)

    def matte_of(self, image: FloatArray) -> FloatArray:
        if self.layout is None:
            raise ValueError("only the scored built-in scenes have a matte")
        unshadowed = self.layout.albedo @ (LUMINANCE_WEIGHTS * self.ground_irradiance / np.pi)
        lit = np.full(unshadowed.shape, np.nan)
        np.divide(luminance(image), unshadowed, out=lit, where=self.layout.on_ground)
        return np.asarray(1 - lit)


def image_error(image: FloatArray, converged: FloatArray) -> float:
    """RMS error relative to each pixel, or to the picture's mean where that is larger.

    >>> round(image_error(np.full((2, 2, 3), 1.01), np.ones((2, 2, 3))), 6)
    0.01
    """
    truth = converged.astype(np.float64)
    scale = np.maximum(truth, max(truth.mean(), np.finfo(np.float32).tiny))
    return float(np.sqrt(np.mean(((image - truth) / scale) ** 2)))
