"""Kernels that are launched again for a new sky give what building them anew would."""

import gc

import numpy as np
import pytest
from support import cloudy, overcast, random_sun

from iblrender.engines.loading import describe
from iblrender.engines.native import dr, mi
from iblrender.engines.relight.engine import RelightEngine
from iblrender.engines.replay import replayed
from iblrender.engines.variants import choose_variant, using
from iblrender.lighting import Light
from iblrender.scene import find_scene


@pytest.fixture(autouse=True)
def _in_kernels(jit):
    with using(choose_variant("auto")):
        yield


@pytest.mark.parametrize("scene", ["panels", "glass"])
def test_no_sky_leaves_a_trace_in_the_next(scene):
    rng = np.random.default_rng(1)
    suns = [random_sun(rng, widest_deg=40) for _ in range(10)]
    engine = RelightEngine(describe(find_scene(scene), None))
    for seed, sky in enumerate([cloudy(), overcast(), *suns]):
        [again] = engine.render([Light(sky)], seed)
        with dr.scoped_set_flag(dr.JitFlag.KernelFreezing, False):
            [anew] = engine.render([Light(sky)], seed)
        np.testing.assert_allclose(again, anew, rtol=1e-5, atol=1e-6 * anew.mean())


@pytest.mark.parametrize("scene", ["panels", "glass"])
def test_kernels_that_are_launched_again_make_no_virtual_call(scene):
    engine = RelightEngine(describe(find_scene(scene), None))
    with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
        engine.render([Light(cloudy())], 0)
        kernels = [each["ir"].read() for each in dr.kernel_history([dr.KernelType.JIT])]
    assert kernels
    assert not any("@func_" in kernel for kernel in kernels)


def test_a_scene_that_nothing_uses_is_not_freed_while_kernels_are_recorded():
    def doubled(values):
        litter = [[] for _ in range(30 * gc.get_threshold()[0])]  # enough to start a collection
        return values * (2 + len(litter[0]))

    function, values = replayed(doubled), dr.arange(mi.Float, 5)
    scene = mi.load_dict({"type": "scene", "cube": {"type": "cube"}})
    gc.collect()
    cycle = [scene]
    cycle.append(cycle)
    del cycle, scene
    assert list(function(values)) == [0, 2, 4, 6, 8]
    assert gc.isenabled()
