"""Stock Mitsuba at its best, and the converged references that errors are measured against."""

import hashlib
import os
import platform
import time
from functools import cache
from pathlib import Path

import numpy as np

import iblrender
from iblrender.engines import library_versions
from iblrender.engines.envmap import emitter, set_sky
from iblrender.engines.loading import describe, load
from iblrender.engines.native import mi
from iblrender.engines.variants import choose_variant, using
from iblrender.scene import find_scene
from iblrender.settings import DEFAULT_SPP
from iblrender.tables.markup import markdown
from iblrender.tables.table import Table

REFERENCES = Path(__file__).parents[2] / "outputs" / "references"
DIFFUSE_SCENES = ("sphere", "panels", "shadow")
REFERENCE_SPP = 4096
_SPP_PER_PASS = 1024
REPEATS = 11


@cache
def loaded(scene, sampler):
    """Once, with `mis_compensation`."""
    return load(describe(find_scene(scene), None), emitter(), sampler=sampler)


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


def reference(sky, scene):
    """By stock Mitsuba; where that cannot converge, by `path` with 64 times its usual rays."""
    with using(choose_variant("auto")):
        digest = describe(find_scene(scene), None).digest
    key = hashlib.sha256(f"{digest} {sky.dome.shape}".encode() + sky.dome.tobytes())
    path = REFERENCES / f"{scene}-{key.hexdigest()[:16]}.npy"
    if not path.exists():
        if scene in DIFFUSE_SCENES:
            # Not by ldsampler, which converges to a slightly wrong picture.
            seeds = range(100, 100 + REFERENCE_SPP // _SPP_PER_PASS)
            passes = [stock(sky, scene, _SPP_PER_PASS, seed, "multijitter")[0] for seed in seeds]
            image = np.mean(passes, axis=0)
        else:
            image = iblrender.render(sky, scene, engine="path", spp=64 * DEFAULT_SPP, seed=99).image
        REFERENCES.mkdir(parents=True, exist_ok=True)
        np.save(path, image)
    return np.load(path)


def ours(sky, scene):
    """The image, and the median seconds from a new Sky to it."""
    times = []
    for _ in range(REPEATS):
        fresh = iblrender.Sky(sky.radiance, sky.projection)
        start = time.perf_counter()
        image = iblrender.render(fresh, scene).image
        times.append(time.perf_counter() - start)
    return image, float(np.median(times))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def machine():
    versions = ", ".join(f"{name} {version}" for name, version in library_versions().items())
    return f"{os.cpu_count()} cores, {platform.machine()}, {choose_variant('auto')}; {versions}"


def print_table(header, rows, text_columns=1):
    print(markdown(Table("", header, rows, text_columns=text_columns)), flush=True)
