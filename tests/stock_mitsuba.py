"""A scene rendered by Mitsuba alone, with none of iblrender's code."""

import mitsuba as mi
import numpy as np

from iblrender.engines.switching import using


def envmap(radiance, whole_sphere=False):
    """`radiance` is a latlong map. Unless `whole_sphere`, its lower half is taken as black."""
    texels = np.array(radiance, np.float32)
    if not whole_sphere:
        texels[len(texels) // 2 :] = 0
    # Mitsuba's first and last rows lie on the poles, so give it texel centres and borders.
    texels[[0, -1]] *= 12 / 13
    edged = np.concatenate([texels[:1], texels, texels[-1:]])
    rows = np.empty((2 * len(texels) + 1, *texels.shape[1:]), np.float32)
    rows[1::2], rows[::2] = texels, (edged[:-1] + edged[1:]) / 2
    return {
        "type": "envmap",
        "bitmap": mi.Bitmap(rows),
        "mis_compensation": True,
        "to_world": mi.ScalarTransform4f().rotate([0, 1, 0], 180),
    }


def stock_render(path, radiance, spp, *, whole_sphere=False, seed=0, max_depth=-1):
    with using("llvm"):
        loaded = mi.load_file(str(path))
        (sensor,) = loaded.sensors()
        assert sensor.film().rfilter().is_box_filter(), "the scene's film needs a box filter"
        shapes = {f"shape{number}": shape for number, shape in enumerate(loaded.shapes())}
        scene = mi.load_dict({"type": "scene", "sky": envmap(radiance, whole_sphere), **shapes})
        path_tracer = mi.load_dict({"type": "path", "max_depth": max_depth})
        return np.array(mi.render(scene, sensor=sensor, integrator=path_tracer, spp=spp, seed=seed))


def error_beyond_noise(image, first, second):
    """The image error against the picture that two independent renders converge to."""
    mean = (first + second) / 2
    scale = np.maximum(mean, mean.mean())
    return np.sqrt(max(np.mean((image - first) * (image - second) / scale**2), 0))
