"""Points on the surfaces, as dense as surfels are needed there."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray
from iblrender.engines.materials import has_delta, is_glossy
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import follow, opaque_uint, ray_through, scramble, uniform
from iblrender.engines.relight.field.lobes import (
    facing_normal,
    matte_albedo,
    mirror_direction,
)

_LANES = 2**18
# Light changes fastest close to another surface. Beside that: the need of an open surface, and of
# one that the camera sees only after one bounce or two.
_OPEN_NEED, _HIDDEN_NEEDS = 0.08, (0.08, 0.03)
_CLOSE = 0.15  # of the radius of the scene's busy part
_DARK_ALBEDO = 0.05  # below this, an error in the light hardly shows
_STEP_BACK = 1e-3  # of a point's distance from the origin: far above its rounding error

_SPARE_POINTS = np.array([[0, 0, 0, 0, 1, 0], [0, 0, 0, 1, 0, 0]], np.float32)


@dataclass(frozen=True, eq=False)
class Pool:
    sphere: FloatArray
    """The centre and radius of the nearer half of what the camera sees."""
    matte: FloatArray
    """Rows of a position just off the surface, and the normal."""
    glossy: FloatArray
    """Rows of a position, the mirror direction, and the origin of a ray that arrives as it did."""
    shows_gloss: BoolArray
    """The pixels in which those were seen, (height, width)."""


def draw_pool(scene: Jit, rays: int, matte_points: int) -> Pool:
    """From so many camera rays. It has a few matte points even if the scene has none."""
    matte, glossy = [], []
    for start in range(0, rays, _LANES):
        index = dr.arange(mi.UInt32, min(_LANES, rays - start)) + opaque_uint(start)
        generations, of_gloss = _follow_camera(scene, index)
        matte.append(generations)
        glossy += of_gloss
    seen, *hidden = (np.concatenate(parts) for parts in zip(*matte, strict=True))
    glossy_rows = np.concatenate(glossy)
    positions = np.concatenate([seen[:, :3], glossy_rows[:, :3], _SPARE_POINTS[:, :3]])
    positions = positions[:: 1 + len(positions) // 2**16]
    centre = np.median(positions, axis=0)
    radius = float(np.median(np.linalg.norm(positions - centre, axis=1))) or 1.0

    closeness = 1 / (1 + seen[:, 7] / (_CLOSE * radius))
    rows = np.concatenate([seen, *hidden])
    hidden_needs = np.repeat(_HIDDEN_NEEDS, [len(part) for part in hidden])
    need = np.concatenate([_OPEN_NEED + closeness, hidden_needs]) * rows[:, 6]
    kept = np.random.default_rng(0).random(len(need)) * need.sum() < need * matte_points
    width, height = scene.sensors()[0].film().size()
    shows_gloss = np.zeros((height, width), bool)
    shows_gloss[*glossy_rows[:, 9:].T.astype(np.intp)] = True
    matte_rows = np.vstack([rows[kept, :6], _SPARE_POINTS])
    return Pool(np.append(centre, radius), matte_rows, glossy_rows[:, :9], shows_gloss)


def _follow_camera(scene: Jit, index: Jit) -> tuple[list[FloatArray], list[FloatArray]]:
    """For each bounce, matte points with their need and clearance; and the glossy points seen."""
    width, height = scene.sensors()[0].film().size()
    across, down = (uniform(~index * 2 + axis) for axis in range(2))
    place = dr.minimum(down * height, height - 0.5), dr.minimum(across * width, width - 0.5)
    ray = ray_through(scene, mi.UInt32(0), across * width, down * height)
    active, is_seen = mi.Bool(True), mi.Bool(True)
    matte, glossy, clearances = [], [], []
    for bounce in range(1 + len(_HIDDEN_NEEDS)):
        numbers = [uniform(scramble(index) + 4 * bounce + each) for each in range(4)]
        # Cubed, so that glass reflects far more often than it would.
        landing = follow(scene, ray, numbers[0] ** 3, active=active)
        hit = landing.hit
        bsdf, active = hit.bsdf(), active & hit.is_valid()
        normal = facing_normal(hit)
        brightness = dr.minimum(dr.max(matte_albedo(bsdf, hit, active)) / _DARK_ALBEDO, 1)
        matte.append((brightness > 0, [*hit.spawn_ray(normal).o, *normal, brightness]))
        shines = active & is_seen & is_glossy(bsdf.flags())
        glossy.append((shines, [*hit.p, *mirror_direction(hit), *step_back(hit), *place]))
        clearances.append(landing.first_hit.t)

        sample, weight = bsdf.sample(mi.BSDFContext(), hit, numbers[1], mi.Point2f(*numbers[2:]))
        ray = hit.spawn_ray(hit.to_world(sample.wo))
        active &= dr.max(weight) > 0
        is_seen &= has_delta(sample.sampled_type)
    matte = [(chosen, [*columns, clearances[1]]) for chosen, columns in matte]
    dr.eval(matte, glossy)
    return [chosen_rows(*each) for each in matte], [chosen_rows(*each) for each in glossy]


def step_back(hit: Jit) -> Jit:
    """The origin of a short ray that arrives as this one did."""
    back = dr.minimum(_STEP_BACK * (dr.max(dr.abs(hit.p)) + hit.t), hit.t / 2)
    return hit.p + hit.to_world(hit.wi) * back


def chosen_rows(chosen: Jit, columns: list[Jit]) -> FloatArray:
    places = np.flatnonzero(np.array(chosen))
    return np.stack([np.asarray(column).take(places) for column in columns], axis=1)
