"""What an engine hands to the metrics: a picture, and the readings taken beside it."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.base.color import LUMINANCE_WEIGHTS, luminance
from iblrender.scene import Probe


@dataclass(frozen=True, eq=False)
class Layout:
    """What each pixel of a scene sees, as (height, width) arrays. An edge belongs to nothing.

    Only the scored built-in scenes have a ground and panels.
    """

    scored: BoolArray
    """The pixels to score. In the scored built-in scenes that is the inscribed circle, as a
    square's corners would favour four bearings; elsewhere, all that see no open sky."""
    on_ground: BoolArray
    on_object: BoolArray
    """Off the ground; in a scene with no ground, the same as `scored`."""
    panel: IntArray
    """A number for each plane patch of one albedo off the ground, else -1."""
    level: BoolArray
    """Pixels of panels that face straight up."""
    albedo: FloatArray
    """RGB, (height, width, 3)."""


@dataclass(frozen=True, eq=False)
class CastShadow:
    """One of the ball's shadows."""

    direction: FloatArray
    """Towards the light that casts it."""
    share: float
    """Its weight among the ball's shadows, by that light's flux. The shares sum to 1."""
    softness_deg: float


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
    casts: tuple[CastShadow, ...] = ()
    """The main shadow and any others of weight. Also where it is a little too faint to exist."""


@dataclass(frozen=True)
class GlassReading:
    transmitted_flux: float
    """Luminous flux that a ball of unit radius refracts onto an unbounded ground."""
    focus_gain: float


class Readings(Protocol):
    """Whatever gives the probes' readings. It may take them only when asked."""

    @property
    def shadow(self) -> ShadowReading | None: ...

    @property
    def glass(self) -> GlassReading | None: ...


class LayoutSource(Protocol):
    """Whatever gives a scene's layout. It may trace it only when asked."""

    @property
    def layout(self) -> Layout: ...


@dataclass(frozen=True, eq=False)
class _Settled:
    """A render's layout and readings as plain values."""

    layout: Layout
    shadow: ShadowReading | None
    glass: GlassReading | None


@dataclass(frozen=True, eq=False)
class Render:
    """One scene under one sky.

    Its layout and readings cost more than the picture, so they are taken on first use. A render
    with readings therefore keeps its sky in memory; a pickled copy does not.
    """

    image: FloatArray
    """Linear RGB radiance, (height, width, 3) float32."""
    scene: str
    engine: str
    variant: str
    ground_irradiance: FloatArray
    """Exact RGB irradiance of open, level ground under this sky."""
    layout_source: LayoutSource = field(repr=False)
    probe: Probe | None = None
    """Which of `shadow` and `glass` the scene has. The other is None."""
    readings: Readings | None = field(default=None, repr=False)
    half_difference: FloatArray | None = None
    """Path engine: half the difference of two independent halves. It has the image's noise."""
    redrawn: tuple["Render", ...] = ()
    """Path engine: this render with its probes read again from other samples."""
    untrusted: str | None = None
    """Why the picture cannot be scored, if so."""
    notes: tuple[str, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        settled = _Settled(self.layout, self.shadow, self.glass)
        return vars(self) | {"layout_source": settled, "readings": settled}

    @property
    def layout(self) -> Layout:
        return self.layout_source.layout

    @property
    def shadow(self) -> ShadowReading | None:
        return self.readings.shadow if self.readings and self.probe == "shadow" else None

    @property
    def glass(self) -> GlassReading | None:
        return self.readings.glass if self.readings and self.probe == "glass" else None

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
        """The matte of another image of this scene under this sky, (height, width)."""
        layout = self.layout
        if not layout.on_ground.any():
            raise ValueError("only the scored built-in scenes have a matte")
        unshadowed = layout.albedo @ (LUMINANCE_WEIGHTS * self.ground_irradiance / np.pi)
        lit = np.full(unshadowed.shape, np.nan)
        np.divide(luminance(image), unshadowed, out=lit, where=layout.on_ground)
        return np.asarray(1 - lit)


def image_error(image: FloatArray, converged: FloatArray) -> float:
    """RMS error relative to each pixel, or to the picture's mean where that is larger.

    >>> round(image_error(np.full((2, 2, 3), 1.01), np.ones((2, 2, 3))), 6)
    0.01
    """
    truth = converged.astype(np.float64)
    scale = np.maximum(truth, max(truth.mean(), np.finfo(np.float32).tiny))
    return float(np.sqrt(np.mean(((image - truth) / scale) ** 2)))
