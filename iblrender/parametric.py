"""Parametric skies, as baselines. Each is a `skylatlong` map whose sun keeps its flux."""

from collections.abc import Callable

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.color import luminance
from iblrender.base.errors import InputError
from iblrender.engines import sunsky
from iblrender.lighting import Light
from iblrender.sky import Sky
from iblrender.sky.cie import SKY_TYPES, relative_luminance
from iblrender.sky.directions import direction_at, spiral_in_cap
from iblrender.sky.grid import grid_of
from iblrender.sky.model import require_sky
from iblrender.sky.projections import dome_directions, dome_solid_angles
from iblrender.sky.resample import dome_of_size, resample
from iblrender.sky.sun import brightest_cap
from iblrender.sky.sun_edits import disc, sun_of

__all__ = ["cie_sky", "fit_sky", "hosek_sky"]

Model = Callable[[FloatArray, FloatArray, float], FloatArray]
"""RGB radiance for directions, the sun's direction and the model's one parameter."""

DEFAULT_HEIGHT = 256
_MODEL_ROWS = 96  # the models are smooth, and Mitsuba's gives one texel at a time
_FITTING_ROWS = 12
# A fit is judged on these normals of a ball. Those further from the zenith see almost no sky.
_BALL_NORMALS, _BALL_ZENITH_DEG = 128, 120
_LOWEST_SUN_DEG = 0.3  # keeps the whole disc above the horizon


def hosek_sky(
    elevation_deg: float = 45.0,
    azimuth_deg: float = 0.0,
    *,
    turbidity: float = 3.0,
    height: int = DEFAULT_HEIGHT,
) -> Sky:
    """A clear Hošek-Wilkie sky with its sun, in Mitsuba's unit. `turbidity` runs from 1 to 10."""
    sun = _sun_at(elevation_deg, azimuth_deg)
    with sunsky.on_one_variant():
        dome = _dome("hosek", turbidity, sun, height)
        return _with_sun(dome, 1.0, sun, sunsky.sun_flux(sun, turbidity))


def cie_sky(
    elevation_deg: float = 45.0,
    azimuth_deg: float = 0.0,
    *,
    sky_type: int = 12,
    sun_share: float = 0.0,
    height: int = DEFAULT_HEIGHT,
) -> Sky:
    """A grey CIE general sky with a zenith of 1.

    The standard has no sun's disc; `sun_share` adds one with that share of the illumination.
    """
    if not 0 <= sun_share < 1:
        raise InputError(f"sun share {sun_share}: give a number from 0 to below 1.")
    sun = _sun_at(elevation_deg, azimuth_deg)
    dome = _dome("cie", sky_type, sun, height)
    return _with_sun(dome, 1.0, sun, np.full(3, dome.illumination * sun_share / (1 - sun_share)))


def fit_sky(
    capture: Sky,
    model: str | None = None,
    *,
    parameter: float | None = None,
    height: int = DEFAULT_HEIGHT,
) -> Sky:
    """A model's sky with a capture's Integrated Illumination, and its sun's place, flux and colour.

    `model` is "hosek" or "cie", and `parameter` is the turbidity or the CIE type. What is left out
    is chosen so that a matte ball is lit most as by the capture. A lone `parameter` is a turbidity.
    """
    require_sky(capture)
    cap = brightest_cap(capture)
    rest, sun, flux = capture.radiance.copy(), cap.direction, np.zeros(3)
    if cap.is_sun:
        own = sun_of(capture, sun)
        own.add_to(rest, -1)
        flux = own.flux.sum(axis=0)
    else:
        sun = Light(capture).shadow.light_direction
    sunless_illumination = max(capture.illumination - float(luminance(flux)), 0)
    with sunsky.on_one_variant():
        if parameter is None:
            # The smallest float keeps a capture that is all sun from being refused as black.
            sunless = capture.with_radiance(np.maximum(rest, 1e-15, out=rest))
            model, parameter = _best_fit([model] if model else list(_MODELS), sunless, sun, flux)
        dome = _dome(model or "hosek", parameter, sun, height)
    return _with_sun(dome, sunless_illumination / dome.illumination, sun, flux)


def _cie_radiance(directions: FloatArray, sun: FloatArray, sky_type: float) -> FloatArray:
    return np.repeat(relative_luminance(directions, sun, int(sky_type))[..., None], 3, axis=-1)


_MODELS: dict[str, tuple[Model, str, range]] = {
    "hosek": (sunsky.sky_radiance, "Hošek-Wilkie, turbidity", range(1, 11)),
    "cie": (_cie_radiance, "CIE type", range(1, len(SKY_TYPES) + 1)),
}


def _model_named(model: str) -> tuple[Model, str, range]:
    if model not in _MODELS:
        raise InputError(f"model {model!r}: choose from {', '.join(_MODELS)}.")
    return _MODELS[model]


def _sun_at(elevation_deg: float, azimuth_deg: float) -> FloatArray:
    if not (_LOWEST_SUN_DEG <= elevation_deg <= 90 and np.isfinite(azimuth_deg)):
        raise InputError(
            f"sun at {elevation_deg}°, azimuth {azimuth_deg}°: "
            f"give an elevation from {_LOWEST_SUN_DEG} to 90 and a finite azimuth."
        )
    return direction_at(elevation_deg, azimuth_deg)


def _texel_directions(rows: int) -> FloatArray:
    v, u = (np.mgrid[:rows, : 4 * rows] + 0.5) / rows
    return dome_directions(u / 4, v)


def _sampled(radiance: Model, parameter: float, sun: FloatArray, rows: int) -> FloatArray:
    return radiance(_texel_directions(rows), sun, parameter).astype(np.float32)


def _dome(model: str, parameter: float, sun: FloatArray, height: int) -> Sky:
    from scipy.ndimage import zoom

    radiance, label, choices = _model_named(model)
    if not (parameter in choices if model == "cie" else choices[0] <= parameter <= choices[-1]):
        raise InputError(f"{label} {parameter}: give one from {choices[0]} to {choices[-1]}.")
    name = f"{label} {parameter:g}"
    grid_of("skylatlong", height, name=name)  # refuses an impossible size before any work
    texels = _sampled(radiance, parameter, sun, _MODEL_ROWS)
    if height <= _MODEL_ROWS:
        return resample(Sky(texels, "skylatlong", name), "skylatlong", height)
    scale = height / _MODEL_ROWS
    channels = [
        zoom(texels[..., c], scale, order=1, mode="nearest", grid_mode=True) for c in range(3)
    ]
    return Sky(np.stack(channels, axis=-1), "skylatlong", name, copy=False)


def _with_sun(dome: Sky, scale: float, sun: FloatArray, flux: FloatArray) -> Sky:
    radiance = dome.radiance * np.float32(scale)
    disc(dome.grid, sun, sunsky.SUN_DIAMETER_DEG, flux).add_to(radiance)
    return Sky(radiance, "skylatlong", dome.name, copy=False)


def _best_fit(
    models: list[str], sunless: Sky, sun: FloatArray, sun_flux: FloatArray
) -> tuple[str, int]:
    """The model and parameter with the least RMS error in a matte ball's RGB irradiance."""
    rows = _FITTING_ROWS
    normals = spiral_in_cap(np.array([0.0, 1.0, 0.0]), np.radians(_BALL_ZENITH_DEG), _BALL_NORMALS)
    cosines = np.maximum(normals @ _texel_directions(rows).reshape(-1, 3).T, 0)
    from_sun = np.maximum(normals @ sun, 0)[:, None] * sun_flux

    def irradiance(texels: FloatArray) -> FloatArray:
        flux = (texels * dome_solid_angles(rows, 4 * rows)[..., None]).reshape(-1, 3)
        return np.asarray(
            cosines @ flux * (sunless.illumination / luminance(flux).sum()) + from_sun
        )

    wanted = irradiance(dome_of_size(sunless, rows).radiance)

    def error(choice: tuple[str, int]) -> float:
        model, parameter = choice
        lit = irradiance(_sampled(_model_named(model)[0], parameter, sun, rows))
        return float(np.mean((lit - wanted) ** 2))

    return min(((model, each) for model in models for each in _model_named(model)[2]), key=error)
