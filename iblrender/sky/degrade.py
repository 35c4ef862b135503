"""Spoil a sky the way models and pipelines do. Each function returns a new Sky."""

import math
from collections.abc import Sequence

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.sky.directions import around
from iblrender.sky.model import Sky
from iblrender.sky.resample import resample
from iblrender.sky.sun import SUN_SHARE, brightest_cap
from iblrender.sky.sun_edits import carried, disc, sun_of
from iblrender.sky.transport import transport

_WIDEST_SUN_DEG = 180
# A turn this close to whole columns is one, but for the rounding of its degrees.
_COLUMN_DECIMALS = 6


def expose(sky: Sky, ev: float) -> Sky:
    """Multiply by 2^ev."""
    _require(abs(ev) <= 100, sky, f"an exposure of {ev} EV", "from -100 to 100")
    return sky.with_radiance(sky.radiance * np.float32(2.0**ev))


def clip(sky: Sky, level: float) -> Sky:
    """Cap the luminance of each texel, keeping its colour."""
    _require(0 < level < math.inf, sky, f"a clip at {level}", "above 0")
    scale = level / np.maximum(luminance(sky.radiance), level)
    return sky.with_radiance(sky.radiance * scale[..., None])


def colour_cast(sky: Sky, gains: Sequence[float]) -> Sky:
    """Multiply red, green and blue."""
    valid = len(gains) == 3 and all(0 <= gain < math.inf for gain in gains)
    _require(valid, sky, f"a cast of {tuple(gains)}", "as three gains, none negative")
    return sky.with_radiance(sky.radiance * np.array(gains, np.float32))


def gamma_encode(sky: Sky, gamma: float = 2.2) -> Sky:
    """Raise to 1 / gamma, as for a display, with nothing clipped."""
    _require(0 < gamma < math.inf, sky, f"a gamma of {gamma}", "above 0")
    return sky.with_radiance(sky.radiance ** np.float32(1 / gamma))


def swap_red_and_blue(sky: Sky) -> Sky:
    return sky.with_radiance(sky.radiance[..., ::-1].copy())


def rotate(sky: Sky, degrees: float) -> Sky:
    """Turn clockwise, seen from above: 90° takes a sun from −Z to +X."""
    if not math.isfinite(degrees):
        raise InputError(f"{sky.name}: cannot turn by {degrees} degrees.")
    degrees %= 360
    if degrees == 0:
        return sky
    if sky.grid.projection.cylindrical:
        return sky.with_radiance(_shifted(sky.radiance, degrees / 360 * sky.grid.width))
    return sky.with_radiance(transport(sky.radiance, sky.grid, sky.grid, degrees))


def mirror(sky: Sky) -> Sky:
    """Swap +X and −X, which in every projection is left and right."""
    return sky.with_radiance(sky.radiance[:, ::-1].copy())


def flip(sky: Sky) -> Sky:
    """Turn the image upside down, as a writer that takes its rows in the wrong order does."""
    return sky.with_radiance(sky.grid.projection.upside_down(sky.radiance).copy())


def coarsen(sky: Sky, height: int) -> Sky:
    """The same projection and flux on fewer rows."""
    rows, columns = sky.grid.shape
    _require(1 <= height <= rows, sky, f"a height of {height}", f"from 1 to its own, {rows}")
    return resample(sky, sky.projection, height, max(1, round(columns * height / rows)))


def change_sun(
    sky: Sky, *, gain: float = 1.0, diameter_deg: float | None = None, shift_deg: float = 0.0
) -> Sky:
    """Scale the sun, spread it into a uniform disc of the same flux, or move it.

    The sun is what stands above the surrounding sky in the brightest 2.5° cap. It moves round
    the compass, through `shift_deg` of arc; where its path is too short for that, downwards.
    """
    _require(0 <= gain < math.inf, sky, f"a sun gain of {gain}", "of 0 or more")
    _require(abs(shift_deg) <= 180, sky, f"a sun shift of {shift_deg}°", "from -180 to 180")
    if diameter_deg is not None:
        valid = 0 < diameter_deg <= _WIDEST_SUN_DEG
        _require(
            valid, sky, f"a sun size of {diameter_deg}°", f"above 0 and up to {_WIDEST_SUN_DEG}"
        )
    cap = brightest_cap(sky)
    if not cap.is_sun:
        raise InputError(
            f"{sky.name}: has no sun to change: its brightest cap holds {cap.share:.1%} of the "
            f"light, under {SUN_SHARE:.0%}."
        )
    sun = old = sun_of(sky, cap.direction)
    target = _moved(cap.direction, shift_deg, sky)
    if diameter_deg is not None:
        sun = disc(sky.grid, target, diameter_deg, old.flux.sum(axis=0))
    elif shift_deg:
        sun = carried(old, cap.direction, target)
    radiance = sky.radiance.copy()
    old.add_to(radiance, -1)
    sun.add_to(radiance, gain)
    return sky.with_radiance(radiance)


def _shifted(radiance: FloatArray, columns: float) -> FloatArray:
    whole, fraction = divmod(round(columns, _COLUMN_DECIMALS), 1)
    shifted = np.roll(radiance, int(whole), axis=1)
    if fraction:
        for row in shifted:  # In place, so that a large panorama needs no further copy.
            row[:] = (1 - fraction) * row + fraction * np.roll(row, 1, axis=0)
    return shifted


def _moved(direction: FloatArray, arc_deg: float, sky: Sky) -> FloatArray:
    x, y, z = direction
    reach, half_chord = math.hypot(x, z), math.sin(math.radians(arc_deg) / 2)
    if abs(half_chord) <= reach:
        azimuth = math.atan2(x, -z) + 2 * math.asin(half_chord / max(reach, 1e-12))
        return np.array([reach * math.sin(azimuth), y, -reach * math.cos(azimuth)])
    lower = around(direction, np.radians(np.array(abs(arc_deg))), np.array(-np.pi / 2))
    _require(lower[1] > 0, sky, f"a sun shift of {arc_deg}°", "that keeps it above the horizon")
    return lower


def _require(valid: bool, sky: Sky, what: str, wanted: str) -> None:
    if not valid:
        raise InputError(f"{sky.name}: cannot apply {what}. Give one {wanted}.")
