"""What each pixel of a scored scene sees, found by Mitsuba's own rays on any variant."""

from functools import lru_cache

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.cache import load_or_trace
from iblrender.engines.loading import Description, load
from iblrender.engines.native import mi
from iblrender.rendered import Layout

_FINE_SIDE = 768  # rays across the picture, so that few edge pixels pass for whole ones
_GROUND_HEIGHT = 1e-3
_SAME = 1e-3  # albedos and normals closer than this are one surface's


@lru_cache(maxsize=8)
def find_layout(description: Description, variant: str) -> Layout:
    return Layout(**load_or_trace(description, "layout", lambda: vars(_trace(description))))


def _trace(description: Description) -> Layout:
    side = description.width
    zoom = max(2, _FINE_SIDE // side)
    aovs = "albedo:albedo,normal:sh_normal,point:position"
    integrator = mi.load_dict({"type": "aov", "aovs": aovs})
    scene = load(description, zoom=zoom, sampler="independent")
    seen = np.array(mi.render(scene, integrator=integrator, spp=1))[..., -9:]
    rays = (
        seen.reshape(side, zoom, side, zoom, 9).transpose(1, 3, 0, 2, 4).reshape(-1, side, side, 9)
    )
    surface, on_ground = rays[..., :6], rays[..., 7] < _GROUND_HEIGHT

    on_object = ~np.asarray(on_ground.any(axis=0))
    on_panel = on_object & (np.ptp(surface, axis=0).max(axis=-1) < _SAME)
    panel = np.full((side, side), -1)
    panel[on_panel] = _number_alike(surface[0][on_panel])
    offsets = (np.arange(side) + 0.5) / side * 2 - 1
    return Layout(
        scored=np.hypot(offsets[:, None], offsets) <= 1,
        on_ground=np.asarray(on_ground.all(axis=0)),
        on_object=on_object,
        panel=panel,
        level=on_panel & (surface[0, ..., 4] > 1 - _SAME),
        albedo=surface[0, ..., :3].copy(),
    )


def _number_alike(surfaces: FloatArray) -> IntArray:
    # The odd step keeps round albedos and normals off the borders between bins.
    bins = np.round(surfaces / (17.3 * _SAME)).astype(np.int64)
    return np.unique(bins, axis=0, return_inverse=True)[1].ravel()
