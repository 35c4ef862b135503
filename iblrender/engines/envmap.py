"""A dome as the `envmap` emitter that lights a scene with exactly its energy."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.lighting.sampling import TOP_ROW_SCALE


def emitter(dome: FloatArray | None = None, whole_sphere: bool = False) -> dict[str, object]:
    """An `envmap` of a dome, for `mi.load_dict`. Without a dome it waits for `set_sky`."""
    rows = np.ones((3, 4, 3), np.float32) if dome is None else corner_aligned(dome, whole_sphere)
    return {
        "type": "envmap",
        "bitmap": mi.Bitmap(rows),
        "mis_compensation": True,
        # The middle of Mitsuba's map faces +Z; ours faces -Z.
        "to_world": mi.ScalarTransform4f().rotate([0, 1, 0], 180),
    }


def set_sky(scene: Jit, dome: FloatArray, whole_sphere: bool = False) -> None:
    """Swap a scene's sky. Not on the scalar variant, which misreads a map of a new size."""
    assert dr.is_jit_v(mi.Float)
    rows = corner_aligned(dome, whole_sphere)
    parameters = mi.traverse(scene.environment())
    # Mitsuba keeps a wrapped column on each side, and silently takes an array without them.
    parameters["data"] = mi.TensorXf(np.concatenate([rows[:, -1:], rows, rows[:, :1]], axis=1))
    parameters.update()


@contextmanager
def lit_by(scene: Jit, dome: FloatArray, whole_sphere: bool) -> Iterator[None]:
    """`set_sky` for a while. A scene that stays loaded would keep 1.3 GB of a 4k sky."""
    try:
        set_sky(scene, dome, whole_sphere)
        yield
    finally:
        set_sky(scene, np.ones((1, 4, 3), np.float32))


def corner_aligned(dome: FloatArray, whole_sphere: bool = False) -> FloatArray:
    """A full panorama whose rows run from pole to pole, black below the dome.

    Mitsuba puts its first row on the pole, where a file's is half a texel below. With a row on
    each texel centre and on each border, its filter equals the texel-centred one.
    """
    height, width, _ = dome.shape
    rows = np.zeros(((2 if whole_sphere else 4) * height + 1, width, 3), np.float32)
    centres, borders = rows[1 : 2 * height : 2], rows[2 : 2 * height - 1 : 2]
    centres[:] = dome
    centres[0] *= TOP_ROW_SCALE
    rows[0] = centres[0]
    if whole_sphere:
        centres[-1] *= TOP_ROW_SCALE
        rows[-1] = centres[-1]
        borders[:] = 0.5 * (centres[:-1] + centres[1:])
        return rows
    borders += 0.5 * centres[:-1]
    borders[:-1] += 0.5 * centres[1:-1]
    # The last row gets half the spread at twice the height: the same flux and elevation, and
    # nothing below the horizon.
    centres[-1] *= 2
    return rows
