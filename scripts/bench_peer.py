"""Stock Mitsuba at its best, and the converged references that errors are measured against."""

import hashlib
import time
from functools import cache
from pathlib import Path

import numpy as np

import iblrender
from iblrender.catalogue import find_scene
from iblrender.engines.envmap import blank_emitter, set_sky
from iblrender.engines.loading import describe, load
from iblrender.engines.native import mi
from iblrender.engines.variants import choose_variant, using
from iblrender.settings import DEFAULT_SPP

REFERENCES = Path(__file__).parent.parent / "outputs" / "references"
DIFFUSE_SCENES = ("sphere", "panels", "shadow")


@cache
def loaded(scene):
    """Once, with `ldsampler` and `mis_compensation`."""
    return load(describe(find_scene(scene), None), blank_emitter())


def stock(sky, scene, spp, seed=1):
    """An image and the seconds that it took, with rows corrected and kernels warm."""
    with using(choose_variant("auto")):
        set_sky(loaded(scene), sky.dome)
        np.array(mi.render(loaded(scene), spp=4))
        start = time.perf_counter()
        image = np.array(mi.render(loaded(scene), spp=spp, seed=seed))
        return image, time.perf_counter() - start


def reference(sky, scene, spp):
    """By stock Mitsuba; where that cannot converge, by `path` with 64 times its usual rays."""
    if scene not in DIFFUSE_SCENES:
        spp = 64 * DEFAULT_SPP
    with using(choose_variant("auto")):
        digest = describe(find_scene(scene), None).digest
    key = hashlib.sha256(f"{digest} {spp} {sky.dome.shape}".encode() + sky.dome.tobytes())
    path = REFERENCES / f"{scene}-{key.hexdigest()[:16]}.npy"
    if not path.exists():
        if scene in DIFFUSE_SCENES:
            image, _ = stock(sky, scene, spp, seed=99)
        else:
            image = iblrender.render(sky, scene, engine="path", spp=spp, seed=99).image
        REFERENCES.mkdir(parents=True, exist_ok=True)
        np.save(path, image)
    return np.load(path)
