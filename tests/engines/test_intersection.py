"""Simple shapes that a kernel tries itself, held to Mitsuba's own search."""

import numpy as np
import pytest

from iblrender.engines.intersection import first_hit, is_blocked
from iblrender.engines.native import dr, mi
from iblrender.engines.variants import choose_variant, using

pytestmark = pytest.mark.usefixtures("in_kernels")


@pytest.fixture
def in_kernels(jit):
    with using(choose_variant("auto")):
        yield


def scene_and_rays(flipped):
    place = mi.ScalarTransform4f
    shapes = {
        "sphere": place().translate([1, 0, 0]).scale(0.7),
        "rectangle": place().translate([0, -1, 0]).scale([3, 1, 2]).rotate([0.96, 0, 0.28], -80),
        "disk": place().translate([-1, 0.5, 0]).scale([1, 0.5, 2]).rotate([0.6, 0.8, 0], 40),
        "cylinder": place().translate([0, 1, -1]).rotate([0.6, 0.8, 0], 30).scale([0.4, 0.4, 2]),
    }
    described = {k: {"type": k, "to_world": v, "flip_normals": flipped} for k, v in shapes.items()}
    rng = np.random.default_rng(0)
    origins, directions = rng.normal(size=(2, 3, 20_000)).astype(np.float32)
    ray = mi.Ray3f(mi.Point3f(origins), dr.normalize(mi.Vector3f(directions)))
    ray.maxt = mi.Float(rng.uniform(0, 8, 20_000))
    return mi.load_dict({"type": "scene", **described}), ray, mi.Bool(rng.random(20_000) < 0.9)


@pytest.mark.parametrize("flipped", [False, True])
def test_hits_are_those_of_the_search(flipped):
    scene, ray, active = scene_and_rays(flipped)
    ours, theirs = first_hit(scene, ray, active), scene.ray_intersect(ray, active)
    assert dr.all(ours.shape == theirs.shape)
    assert all(dr.any(theirs.shape == mi.ShapePtr(shape)) for shape in scene.shapes())
    assert dr.all(is_blocked(scene, ray, active) == theirs.is_valid())
    np.testing.assert_allclose(ours.wi, theirs.wi, atol=1e-3)

    valid = np.array(theirs.is_valid())
    for a, b in zip(*map(parts_of, (ours, theirs)), strict=True):
        np.testing.assert_allclose(np.array(a)[..., valid], np.array(b)[..., valid], atol=1e-3)


def parts_of(hit):
    return hit.t, hit.p, hit.n, hit.uv, hit.sh_frame.n, hit.sh_frame.s, hit.dp_du, hit.dp_dv
