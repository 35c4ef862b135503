"""What pixels see of the sky itself, and of the bins that caustics land in."""

from dataclasses import dataclass

import numpy as np

from iblrender.arrays import FloatArray, IntArray
from iblrender.engines.bins import BinSizes, camera_key, sky_key
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    BRANCHES,
    Landing,
    camera_ray,
    follow,
    lattice,
    opaque_uint,
    specular_shapes,
    to_rows,
    to_uints,
)
from iblrender.engines.relight.receivers import Receivers

_PLANE_SAMPLES = 64  # over the 16 bins that a plain pixel touches
_SAMPLES = 512  # per branch class, on glass and edges
_LANES = 2**20
_OPEN_SKY_BIN = 0.1  # of a glint's: the sky seen directly must stay sharper than a pixel


@dataclass(frozen=True, eq=False)
class Links:
    """Entries of a sparse matrix: each adds weight × what is at `source` to a pixel."""

    pixel: IntArray
    source: FloatArray | IntArray
    """A direction, or a bin's key."""
    weight: FloatArray


@dataclass(frozen=True, eq=False)
class Views:
    open_sky: Links
    mirrored_sky: Links
    bins: Links


def trace_views(scene: Jit, pixels: Receivers, sizes: BinSizes) -> Views:
    has_specular = bool(specular_shapes(scene))
    plane = pixels.extent[:, 1] == 1
    lit_plane = plane & pixels.moment.any(axis=(1, 2))
    jobs = [
        (plane if has_specular else plane & ~lit_plane, _PLANE_SAMPLES, BRANCHES[-1:]),
        (~plane, _SAMPLES, BRANCHES if has_specular else BRANCHES[-1:]),
    ]

    parts = []
    for chosen, samples, branches in jobs:
        numbers, step = np.flatnonzero(chosen), _LANES // samples
        for start in range(0, len(numbers), step):
            for branch in branches:
                run = numbers[start : start + step]
                parts.append(_trace(scene, run, samples, branch, sizes, has_specular))
    return Views(*(_joined([part[kind] for part in parts]) for kind in range(3)))


def _trace(
    scene: Jit, pixels: IntArray, samples: int, branch: int, sizes: BinSizes, has_specular: bool
) -> tuple[Links, Links, Links]:
    lane = dr.arange(mi.UInt32, len(pixels) * samples)
    pixel, index = dr.gather(mi.UInt32, to_uints(pixels), lane // samples), lane % samples
    ray = camera_ray(scene, pixel, index, pixel)
    landing: Landing = follow(scene, ray, lattice(index, 2, pixel), opaque_uint(branch))

    direction, mirrored = landing.sky_direction, landing.events > 0
    key, response = camera_key(landing, sizes)
    fine_key, above = sky_key(direction, sizes.sky * _OPEN_SKY_BIN)
    sees_sky = landing.escaped & above
    key = dr.select(sees_sky & ~mirrored, fine_key, key)
    weight = dr.select(sees_sky, landing.weight, response if has_specular else 0) / samples
    kind = dr.select(sees_sky, dr.select(mirrored, mi.UInt32(1), 0), 2)
    dr.eval(key, weight, kind, direction)

    # One link for all of a pixel's samples that end in one bin.
    keys, weights = np.array(key).reshape(-1, samples), to_rows(weight)
    order = (np.argsort(keys, axis=1) + np.arange(0, keys.size, samples)[:, None]).ravel()
    order = order[np.any(weights[order], axis=1)]
    owner, keys, weights = pixels[order // samples], keys.ravel()[order], weights[order]
    first = np.flatnonzero(
        np.diff(keys, prepend=~keys[:1]).astype(bool) | np.diff(owner, prepend=-1).astype(bool)
    )
    summed = np.add.reduceat(weights, first)
    towards = np.add.reduceat(to_rows(direction)[order] * weights.sum(1, keepdims=True), first)
    towards /= np.maximum(np.linalg.norm(towards, axis=1, keepdims=True), 1e-30)
    kinds, owner, keys = np.array(kind)[order[first]], owner[first].astype(np.uint32), keys[first]
    return (
        Links(owner[kinds == 0], towards[kinds == 0], summed[kinds == 0]),
        Links(owner[kinds == 1], towards[kinds == 1], summed[kinds == 1]),
        Links(owner[kinds > 0], keys[kinds > 0], summed[kinds > 0]),
    )


def _joined(parts: list[Links]) -> Links:
    if not parts:
        return Links(np.zeros(0, np.uint32), np.zeros(0, np.uint64), np.zeros((0, 3), np.float32))
    return Links(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
