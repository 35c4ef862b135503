"""Readings that a picture cannot give, taken by probes that block no light.

Both objects are balls, so their rays are solved in closed form. That serves every variant.
A score is always read from draw 0, so no seed can tip a faint shadow in or out of existence.
"""

from functools import lru_cache
from weakref import WeakKeyDictionary

from iblrender.base.blas import one_blas_thread
from iblrender.lighting.light import light_of
from iblrender.lighting.probes.glass import read_glass
from iblrender.lighting.probes.lighting import probe_lighting
from iblrender.lighting.probes.shadow import read_shadow
from iblrender.rendered import GlassReading, ShadowReading
from iblrender.sky import Sky

# The glass probes and the diagnosis ask for a sky's shadow again.
_shadows: WeakKeyDictionary[Sky, dict[int, ShadowReading]] = WeakKeyDictionary()
_lighting = lru_cache(maxsize=1)(probe_lighting)


def main_shadow(sky: Sky, draw: int = 0) -> ShadowReading:
    by_draw = _shadows.setdefault(sky, {})
    if draw not in by_draw:
        with one_blas_thread():
            by_draw[draw] = read_shadow(_lighting(light_of(sky), draw))
    return by_draw[draw]


def through_glass(sky: Sky, draw: int = 0) -> GlassReading:
    towards = main_shadow(sky, draw).light_direction
    with one_blas_thread():
        return read_glass(_lighting(light_of(sky), draw), towards)
