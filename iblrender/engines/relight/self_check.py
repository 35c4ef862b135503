"""Hold `relight`'s pictures of a user's scene to stock Mitsuba's, under a few test skies."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, averaging_matrix
from iblrender.engines.cache import Arrays, load_or_trace
from iblrender.engines.halves import Traced, sampler_for
from iblrender.engines.layout import LayoutTracer
from iblrender.engines.loading import Description
from iblrender.engines.relight.engine import RelightEngine
from iblrender.engines.relight.field.engine import FieldEngine
from iblrender.engines.stock import StockTracer
from iblrender.lighting.light import Light
from iblrender.sky.model import Sky
from iblrender.sky.projections import dome_directions, dome_solid_angles

MEAN_BOUND, IMAGE_BOUND = 0.01, 0.03
_STANDARD_ERRORS = 3.5  # of stock's noise, by which an error must stand out to count
_NOISIEST_MEAN = 0.05  # a standard error above this would let a gross fault pass
_BLOCKS = 16  # along the longer side; the pixels of each share out stock's noise

# Elevation and azimuth in degrees. An opening that faces any way lets at least one of them in.
_SUNS = ((67, 13), (48, 131), (33, 242), (19, 334))
_SUN_FROM_BELOW = (-38, 71)
_SHARP_SUN_DEG, _WIDE_SUN_DEG = 1.5, 24.0  # across; behind glass, stock finds only a wide one
_SUN_FLUX, _SKY_RADIANCE = (6.0, 5.4, 4.2), (0.3, 0.42, 0.6)
_ROWS = 64  # from the zenith to the horizon
# For each sky. Both parts grow as the time for tracing does, and keep the check under half of it.
_SAMPLES, _SAMPLES_PER_PIXEL = 2**18, 48
_LONGEST_SIDE = 192  # a larger picture is reduced to this; its blocks need no more


@dataclass(frozen=True)
class SelfCheck:
    error: float
    """The largest under any test sky: of the mean, or of the picture beyond stock's noise."""
    failure: str | None
    """Why `relight` must not serve, if so."""


def checked_view(description: Description) -> Description:
    """The scene at the size at which stock Mitsuba renders it."""
    sides = np.array([description.width, description.height])
    if sides.max() <= _LONGEST_SIDE:
        return description
    # Of the sizes near the largest, the one whose rounding changes the field of view least.
    exact = sides / sides.max() * np.arange(_LONGEST_SIDE, _LONGEST_SIDE // 2, -1)[:, None]
    whole = np.maximum(np.rint(exact), 1)
    distortion = np.abs(whole / exact - 1).max(axis=1).round(3)
    width, height = map(int, whole[distortion.argmin()])
    return replace(description, width=width, height=height)


def check_scene(
    description: Description,
    engine: Callable[[], RelightEngine | FieldEngine],
    layout: LayoutTracer,
) -> SelfCheck:
    """The measurements are stored beside the trace. Only to take them is `engine` called.

    `layout` is that of the `checked_view`.
    """
    measured = load_or_trace(description, "check", lambda: _measure(description, engine(), layout))
    gaps, gap_errors = measured["mean_gap"].T
    squares, square_errors = measured["squared_image_error"].T
    error = max(float(np.abs(gaps).max()), math.sqrt(max(squares.max(), 0)))

    # A fault that is alike under all the skies stands out best in their mean.
    gaps = np.abs(np.append(gaps, gaps.mean()))
    gap_errors = np.append(gap_errors, np.linalg.norm(gap_errors) / len(gap_errors))
    # Written so that a NaN fails.
    gap_passes = gaps <= np.maximum(MEAN_BOUND, _STANDARD_ERRORS * gap_errors)
    square_passes = squares <= np.maximum(IMAGE_BOUND**2, _STANDARD_ERRORS * square_errors)
    against = "stock Mitsuba's under a test sky"
    cause = None
    if measured["is_specular_room"]:
        cause = "room holds mirrors or glass, where stock Mitsuba's noise would hide a fault"
    elif not gap_passes.all():
        cause = f"mean is {gaps[~gap_passes].max():.1%} off {against}, past {MEAN_BOUND:.0%}"
    elif not square_passes.all():
        worst = math.sqrt(squares[~square_passes].max())
        cause = f"picture is {worst:.1%} off {against}, past {IMAGE_BOUND:.0%}"
    elif gap_errors[-1] > _NOISIEST_MEAN:
        cause = f"picture cannot be checked: stock Mitsuba's mean has {gap_errors[-1]:.0%} of noise"
    name = description.scene.name
    return SelfCheck(error, cause and f"{name} fails relight's self-check: its {cause}")


def _measure(
    description: Description, engine: RelightEngine | FieldEngine, layout: LayoutTracer
) -> Arrays:
    """For each test sky, each figure with its standard error."""
    view, scored = checked_view(description), layout.layout.scored
    if not scored.any():
        scored = ~scored
    spp = _SAMPLES // view.pixels + _SAMPLES_PER_PIXEL
    stock = StockTracer(view, sampler_for(view, spp))
    diameter_deg = _WIDE_SUN_DEG if stock.has_specular else _SHARP_SUN_DEG
    suns = (*_SUNS[:-1], _SUN_FROM_BELOW) if description.whole_sphere else _SUNS
    gaps, squares = [], []
    for seed, sun in enumerate(suns):
        light = Light(_test_sky(*sun, diameter_deg), description.whole_sphere)
        relit, traced = engine.render([light], seed)[0], stock.render(light, spp, seed)
        relit = _reduced(relit, view.height, view.width)
        gaps.append(_mean_gap(relit, traced, scored))
        squares.append(_squared_image_error(relit, traced, scored))
    # A sun that grazes a pane can leave a room 2% too dark, which stock's noise there hides.
    is_room = isinstance(engine, RelightEngine) and engine.spots
    return {
        "mean_gap": np.array(gaps),
        "squared_image_error": np.array(squares),
        "is_specular_room": np.array(bool(is_room and stock.has_specular)),
    }


def _reduced(image: FloatArray, height: int, width: int) -> FloatArray:
    rows = averaging_matrix(height, len(image)) @ image.reshape(len(image), -1)
    return np.asarray(averaging_matrix(width, image.shape[1]) @ rows.reshape(height, -1, 3))


def _test_sky(elevation_deg: float, azimuth_deg: float, diameter_deg: float) -> Sky:
    """A yellow sun in a blue sky that fades at the horizon, where an `envmap` shows a line."""
    u = (np.arange(4 * _ROWS) + 0.5) / (4 * _ROWS)
    directions = dome_directions(u, (np.arange(2 * _ROWS)[:, None] + 0.5) / _ROWS)
    towards = dome_directions(np.array(azimuth_deg / 360), np.array(1 - elevation_deg / 90))
    closeness = directions @ towards
    disc = closeness >= min(np.cos(np.radians(diameter_deg / 2)), closeness.max())
    upper = dome_solid_angles(_ROWS, 4 * _ROWS)
    sun = disc / np.sum(disc * np.concatenate([upper, upper[::-1]]))
    dome = np.sqrt(np.abs(directions[..., 1])) * (1.5 + 0.5 * closeness)
    return Sky(sun[..., None] * _SUN_FLUX + dome[..., None] * _SKY_RADIANCE)


def _mean_gap(relit: FloatArray, traced: Traced, scored: BoolArray) -> tuple[float, float]:
    """The relative difference of the means, and its standard error."""
    ours, theirs, noise = (
        image[scored].sum(axis=1, dtype=np.float64)
        for image in (relit, traced.image, traced.half_difference)
    )
    scale = theirs.sum() or ours.sum() or 1.0
    return float((ours.sum() - theirs.sum()) / scale), float(np.linalg.norm(noise) / scale)


def _squared_image_error(
    relit: FloatArray, traced: Traced, scored: BoolArray
) -> tuple[float, float]:
    """The squared image error of blocks of pixels less stock's noise, and its standard error."""
    side = math.ceil(max(scored.shape) / _BLOCKS)
    row, column = np.nonzero(scored)
    block = np.unique(row // side * _BLOCKS + column // side, return_inverse=True)[1]
    pixels = np.bincount(block)[:, None]

    def block_means(values: FloatArray) -> FloatArray:
        sums = [np.bincount(block, channel) for channel in values[scored].T]
        return np.asarray(np.stack(sums, axis=1) / pixels)

    ours, theirs = block_means(relit), block_means(traced.image)
    variance = block_means(traced.half_difference.astype(np.float64) ** 2) / pixels
    # Not stock's own value, which would weigh a block more for having come out dark.
    scale = np.maximum(ours, traced.image[scored].mean() or 1.0)
    weights = pixels / pixels.sum() / 3 / scale**2
    excess = np.sum(weights * ((ours - theirs) ** 2 - variance))
    return float(excess), float(2**0.5 * np.linalg.norm(np.sum(weights * variance, axis=1)))
