"""Stock Mitsuba at its best, and how errors are measured against it."""

import os
import platform
import time
from functools import cache

import numpy as np

from iblrender.engines import library_versions
from iblrender.engines.envmap import emitter, set_sky
from iblrender.engines.loading import describe, load
from iblrender.engines.native import mi
from iblrender.engines.variants import choose_variant, using
from iblrender.scene import find_scene
from iblrender.tables.markup import markdown
from iblrender.tables.table import Table


@cache
def loaded(scene, sampler, resolution=None):
    """Once, with `mis_compensation`."""
    return load(describe(find_scene(scene), resolution), emitter(), sampler=sampler)


def stock(sky, scene, spp, seed=1, sampler="ldsampler"):
    """An image and the seconds that it took, with rows corrected and kernels warm.

    The time to hand Mitsuba the sky is left out.
    """
    with using(choose_variant("auto")):
        set_sky(loaded(scene, sampler), sky.dome)
        _warm(scene, sampler, sky.dome.shape)
        start = time.perf_counter()
        image = np.array(mi.render(loaded(scene, sampler), spp=spp, seed=seed))
        return image, time.perf_counter() - start


@cache
def _warm(scene, sampler, shape):
    np.array(mi.render(loaded(scene, sampler), spp=16))


def stock_crop(sky, scene, resolution, corner, side, spp, seed):
    """A square of a large picture, from its top left `corner`, (x, y)."""
    with using(choose_variant("auto")):
        whole = loaded(scene, "multijitter", resolution)
        set_sky(whole, sky.dome)
        parameters = mi.traverse(whole.sensors()[0])
        parameters["film.crop_size"], parameters["film.crop_offset"] = [side, side], list(corner)
        parameters.update()
        return np.array(mi.render(whole, spp=spp, seed=seed))


def error_beyond_noise(image, first, second):
    """The image error against the picture that two independent renders converge to.

    Their noises are unrelated, so they drop out of the product of the two differences.
    """
    mean = (first.astype(float) + second) / 2
    scale = np.maximum(mean, mean.mean())
    return float(np.sqrt(max(np.mean((image - first) * (image - second) / scale**2), 0)))


def machine():
    versions = ", ".join(f"{name} {version}" for name, version in library_versions().items())
    return f"{os.cpu_count()} cores, {platform.machine()}, {choose_variant('auto')}; {versions}"


def print_table(header, rows, text_columns=1):
    print(markdown(Table("", header, rows, text_columns=text_columns)), flush=True)
