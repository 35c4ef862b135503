"""What pixels see of the sky itself, and of the bins that caustics land in."""

from dataclasses import dataclass, fields

import numpy as np

from iblrender.base.arrays import IntArray
from iblrender.engines.bins import BinSizes, camera_key, sky_bin, wide_camera_key
from iblrender.engines.materials import specular_shapes
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    BRANCHES,
    camera_ray,
    follow,
    lattice,
    opaque_uint,
    to_rows,
    to_uints,
)
from iblrender.engines.relight.links import Links, joined, merged
from iblrender.engines.relight.receivers import Receivers

_PLANE_SAMPLES = 256  # over the 16 bins that a plain pixel touches; holds the flux of a focus to 1%
_SAMPLES = 512  # per branch class, on glass and edges
_FINE_LINKS, _WIDE_LINKS = 128, 48  # for a pixel: a reflection meets hundreds of bins, all faintly
_LANES = 2**20
_OPEN_SKY_BIN = 0.1  # of a glint's: the sky seen directly must stay sharper than a pixel


@dataclass(frozen=True, eq=False)
class Views:
    open_sky: Links
    mirrored_sky: Links
    glints: Links
    fine_bins: Links
    wide_bins: Links

    def bins(self) -> Links:
        surfaces = self.fine_bins.thinned(_FINE_LINKS), self.wide_bins.thinned(_WIDE_LINKS)
        return joined([self.glints, *surfaces])


def trace_views(scene: Jit, pixels: Receivers, sizes: BinSizes) -> Views:
    has_specular = bool(specular_shapes(scene))
    plane = pixels.extent[:, 1] == 1
    lit_plane = plane & pixels.moment.any(axis=(1, 2))
    jobs = [
        (plane if has_specular else plane & ~lit_plane, _PLANE_SAMPLES, BRANCHES[-1:]),
        (~plane, _SAMPLES, BRANCHES if has_specular else BRANCHES[-1:]),
    ]

    parts: list[Views] = []
    for chosen, samples, branches in jobs:
        numbers, step = np.flatnonzero(chosen), _LANES // samples
        for start in range(0, len(numbers), step):
            for branch in branches:
                parts.append(_trace(scene, numbers[start : start + step], samples, branch, sizes))
    return Views(*(joined([getattr(part, kind.name) for part in parts]) for kind in fields(Views)))


def _trace(scene: Jit, pixels: IntArray, samples: int, branch: int, sizes: BinSizes) -> Views:
    lane = dr.arange(mi.UInt32, len(pixels) * samples)
    pixel, index = dr.gather(mi.UInt32, to_uints(pixels), lane // samples), lane % samples
    ray = camera_ray(scene, pixel, index, pixel)
    landing = follow(scene, ray, lattice(index, 2, pixel), opaque_uint(branch))

    direction, mirrored = landing.sky_direction, landing.events > 0
    key, response = camera_key(landing, sizes)
    fine_key = sky_bin(direction, sizes.sky * _OPEN_SKY_BIN)
    sky_weight = dr.select(landing.escaped, landing.weight, 0)
    wide = wide_camera_key(landing, sizes, lattice(index, 3, pixel), lattice(index, 2, ~pixel))
    escaped, has_bins = landing.escaped, float(bool(specular_shapes(scene)))
    dr.eval(escaped, key, response, fine_key, sky_weight, mirrored, direction, wide)

    def links(key: Jit, weight: Jit, direction: Jit = None) -> Links:
        directions = None if direction is None else to_rows(direction)
        return merged(
            pixels, np.array(key).reshape(-1, samples), to_rows(weight) / samples, directions
        )

    return Views(
        links(fine_key, dr.select(mirrored, 0, sky_weight), direction),
        links(key, dr.select(mirrored, sky_weight, 0), direction),
        links(key, dr.select(escaped, response, 0) * has_bins),
        links(key, dr.select(escaped, 0, response) * has_bins),
        links(wide[0], wide[1] * has_bins),
    )
