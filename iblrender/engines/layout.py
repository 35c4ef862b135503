"""What each pixel of a scene sees, found by Mitsuba's own rays on any variant."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.base.errors import InputError
from iblrender.engines.cache import load_or_trace
from iblrender.engines.loading import Description, describe, load
from iblrender.engines.materials import materials_of
from iblrender.engines.native import Jit, mi
from iblrender.engines.variants import using
from iblrender.rendered import Layout

_FINE_SIDE = 768  # rays across the picture, so that few edge pixels pass for whole ones
_GROUND_HEIGHT = 1e-3
_SAME = 1e-3  # albedos and normals closer than this are one surface's
_MOST_PANES = 8  # that the sky is looked for behind


@dataclass(frozen=True)
class LayoutTracer:
    """Traces a scene's layout when it is first asked for."""

    description: Description
    variant: str

    @cached_property
    def layout(self) -> Layout:
        described = self.description
        # A user's copy of a built-in scene has the same digest, but other masks.
        part = "plan" if described.scene.plan_view else "layout"
        with using(self.variant):
            return Layout(**load_or_trace(described, part, lambda: vars(_trace(described))))


def _trace(description: Description) -> Layout:
    scene, longer = description.scene, max(description.width, description.height)
    if describe(scene, longer).digest != description.digest:
        raise InputError(f"{scene.path}: has changed since it was rendered. Render it again.")
    zoom = max(2, _FINE_SIDE // longer)
    aovs = "albedo:albedo,normal:sh_normal" + (",point:position" if scene.plan_view else "")
    integrator = mi.load_dict({"type": "aov", "aovs": aovs})
    loaded = load(description, zoom=zoom, sampler="independent")
    seen = np.array(mi.render(loaded, integrator=integrator, spp=1))[..., -3 * aovs.count(":") :]
    return _plan_view(seen, zoom) if scene.plan_view else _any_view(loaded, seen, zoom)


def _by_pixel(fine: np.ndarray, zoom: int) -> np.ndarray:
    """A picture of rays as (rays of a pixel, height, width, channels)."""
    height, width = fine.shape[0] // zoom, fine.shape[1] // zoom
    blocks = fine.reshape(height, zoom, width, zoom, -1).transpose(1, 3, 0, 2, 4)
    return blocks.reshape(zoom**2, height, width, -1)


def _any_view(scene: Jit, seen: FloatArray, zoom: int) -> Layout:
    covered = _wholly(np.asarray(seen[..., 3:6].any(axis=-1)), zoom)
    bsdfs = (bsdf for _, of_shape in materials_of(scene) for bsdf in of_shape)
    if any(mi.has_flag(bsdf.flags(), mi.BSDFFlags.Null) for bsdf in bsdfs):
        # Sky behind a mask or a thin pane is still sky, unless the picture shows nothing else.
        hiding_sky = covered & _wholly(_stopped(scene), zoom)
        covered = hiding_sky if hiding_sky.any() else covered
    nowhere = np.zeros_like(covered)
    no_panel = np.full(nowhere.shape, -1, np.int8)
    return Layout(covered, nowhere, covered, no_panel, nowhere, seen[::zoom, ::zoom, :3].copy())


def _stopped(scene: Jit) -> BoolArray:
    """Which rays are scattered by a surface, and do not pass straight through all to the sky."""
    paths = {"type": "path", "max_depth": _MOST_PANES + 1, "rr_depth": _MOST_PANES + 1}
    # The film has no alpha, but `aov` writes that of the integrator in it, before its own channel.
    integrator = mi.load_dict({"type": "aov", "aovs": "depth:depth", "paths": paths})
    mi.render(scene, integrator=integrator, spp=1)
    alpha = np.array(scene.sensors()[0].film().bitmap())[..., -2]
    return np.asarray(alpha > 0)


def _wholly(rays: BoolArray, zoom: int) -> BoolArray:
    """The pixels whose rays are all true, and those beside them: a sliver can hold the sun."""
    padded = np.pad(rays, 1, mode="edge")
    rows = padded[:-2] & padded[1:-1] & padded[2:]
    return np.asarray(_by_pixel(rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:], zoom).all(axis=(0, 3)))


def _plan_view(seen: FloatArray, zoom: int) -> Layout:
    rays = _by_pixel(seen, zoom)
    side = rays.shape[1]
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
