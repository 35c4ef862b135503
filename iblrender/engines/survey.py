"""A quick look through a scene's camera, to size bins and to aim rays by."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import follow, ray_through, to_floats, to_rows, to_uints

_PIXELS = 4099  # a prime, so that they fall on no grid
_STEP = 0.1  # of a pixel: both its ends nearly always meet the same mirror


@dataclass(frozen=True, eq=False)
class Survey:
    """What some pixels see, spread over the picture."""

    points: FloatArray
    """What they see first, (n, 3); only of those that see a surface."""
    typical_width: float
    """The median of their widths there."""
    mirrored_share: float
    """The share of them that see the sky by way of mirrors or glass."""
    least_mirrored_angle: float
    """The least that one of those spans of the sky, in radians."""


def survey(scene: Jit) -> Survey:
    width, height = scene.sensors()[0].film().size()
    pixels = np.linspace(0, width * height - 1, _PIXELS).astype(np.int64)
    # All in one kernel: compiling it takes far longer than running it.
    across = np.repeat([0, 1, 0.5 - _STEP / 2, 0.5 + _STEP / 2], _PIXELS)
    ray = ray_through(scene, to_uints(np.tile(pixels, 4)), to_floats(across), 0.5)
    landing = follow(scene, ray, mi.Float(0.5))
    first, direction = landing.first_hit, landing.sky_direction
    position, on_surface = first.p, first.is_valid()
    sky_events = dr.select(landing.escaped, landing.events, 0)
    dr.eval(position, on_surface, direction, sky_events)

    left, right, _, _ = to_rows(position).reshape(4, -1, 3)
    covered = np.array(on_surface).reshape(4, -1)[:2].all(axis=0)
    before, after = to_rows(direction).reshape(4, -1, 3)[2:]
    events, next_events = np.array(sky_events).reshape(4, -1)[2:]
    angles = np.linalg.norm(after - before, axis=1) / _STEP
    mirrored = (events > 0) & (events == next_events)
    return Survey(
        left[covered],
        float(np.median(np.linalg.norm(right - left, axis=1)[covered])) if covered.any() else 1.0,
        float(mirrored.mean()),
        float(angles.min(where=mirrored, initial=np.inf)),
    )
