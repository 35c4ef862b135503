"""The Hošek-Wilkie model, by way of Mitsuba's `sunsky` emitter."""

from contextlib import AbstractContextManager

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.native import Jit, mi
from iblrender.engines.variants import using
from iblrender.sky.directions import spiral_in_cap

SUN_DIAMETER_DEG = 0.5358  # Mitsuba's
_SUN_SAMPLES = 256


def on_one_variant() -> AbstractContextManager[None]:
    """The scalar one, which is the same everywhere. Hold it over many calls: switching is slow."""
    return using("scalar")


def sky_radiance(directions: FloatArray, sun: FloatArray, turbidity: float) -> FloatArray:
    """Without the sun's disc."""
    return _radiance(directions, sun, turbidity, sun_scale=0.0)


def sun_flux(sun: FloatArray, turbidity: float) -> FloatArray:
    """Summed over the disc, limb darkening and all: texel centres would miss it."""
    radius = np.radians(SUN_DIAMETER_DEG / 2)
    # Rounding at the limb moves the sum by 0.4% from one azimuth to another.
    sun = np.array([0.0, sun[1], -np.hypot(sun[0], sun[2])])
    radiance = _radiance(spiral_in_cap(sun, radius, _SUN_SAMPLES), sun, turbidity, sky_scale=0.0)
    return np.asarray(radiance.mean(axis=0) * 2 * np.pi * (1 - np.cos(radius)))


def _radiance(
    directions: FloatArray, sun: FloatArray, turbidity: float, **scales: float
) -> FloatArray:
    with on_one_variant():
        emitter: Jit = mi.load_dict(
            {
                "type": "sunsky",
                "turbidity": float(turbidity),
                "sun_direction": sun.tolist(),
                "to_world": mi.ScalarTransform4f().rotate([1, 0, 0], -90),  # the model is Z-up
                **scales,
            }
        )
        seen, radiance = mi.SurfaceInteraction3f(), []
        for x, y, z in (-directions).reshape(-1, 3).tolist():
            seen.wi = mi.Vector3f(x, y, z)
            value = emitter.eval(seen)
            radiance.append((value.x, value.y, value.z))
    return np.asarray(np.maximum(np.array(radiance).reshape(directions.shape), 0))
