"""Gather the light tracer's rays in the bins that a traced scene's pixels see.

Where rays land thinly they go in wide bins, and where they crowd, as in a focus, in fine ones.
Each is counted once, so no light is lost.
"""

import math
from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import IntArray
from iblrender.engines.aiming import DeviceBeams
from iblrender.engines.bins import WIDENING, BinSizes, count_fine
from iblrender.engines.caustics import LightTracer
from iblrender.engines.hashed import SPARE_ROWS, HashedKeys, hashed, padded
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import opaque_uint, to_uints
from iblrender.engines.relight.direct import Lights
from iblrender.engines.relight.links import DeviceLinks

_PHOTONS_PER_BIN = 7.0  # of the area that they cover, if the peaks gave all the light
_FEWEST_PHOTONS = 2**13
_SMALLEST_SIDE, _MOST_ZOOMED_BINS = 128, 2**16
# In a user's scene glass may magnify a wide bin. With so many times the rays, whatever is brighter
# than the open sun goes in fine ones.
_MARGIN, _MOST_AMPLE_BINS = 4, 2**18
_CROWD = 800  # rays in a wide bin, from which on fine bins are the more exact


@dataclass(eq=False)
class Photons:
    """What one sky sends."""

    beams: DeviceBeams
    count: int
    unit: Jit
    """Bins hold whole numbers of it, whose sum does not depend on the order of the threads."""
    seed: Jit


class _Bins:
    """They stay in the order of their keys, in which a pixel's lie close together."""

    def __init__(self, keys: IntArray) -> None:
        hashes = hashed(keys)
        order = np.argsort(hashes)
        self.count = len(keys)
        self._keys, self._places = HashedKeys(hashes[order]), to_uints(padded(order[:, None]))

    def find(self, key: Jit, value: Jit) -> tuple[Jit, Jit]:
        """The bin of each key, and whether there is one and any light to put in it."""
        row, found = self._keys.find(key, dr.max(value) > 0)
        return dr.gather(mi.UInt32, self._places, row, found), found


class Caustics:
    def __init__(
        self, scene: Jit, sizes: BinSizes, keys: IntArray, links: DeviceLinks, built_in: bool
    ) -> None:
        self.tracer, self.links = LightTracer(scene, sizes), links
        # Every ray looks for its wide bin, and those alone fit in the processor's cache.
        self.fine, self.wide = map(_Bins, np.split(keys, [count_fine(keys)]))
        # The most that one bin can get, per unit of flux.
        self.fullest = max(self.tracer.aperture_bins, sizes.sky**-2)
        # A small picture gets the rays of a larger one: its wide bins would blur a caustic away.
        zoom = max(1.0, _SMALLEST_SIDE / max(scene.sensors()[0].film().size()))
        self.covered_bins = self.tracer.aperture_bins
        if self.covered_bins < _MOST_ZOOMED_BINS:
            self.covered_bins = min(self.covered_bins * zoom**2, _MOST_ZOOMED_BINS)
        if not built_in:
            # Targets get equal numbers of rays, so the largest decides.
            ample = _MARGIN * zoom**2 * self.tracer.targets.even_area / sizes.surface**2
            self.covered_bins = max(self.covered_bins, min(ample, _MOST_AMPLE_BINS))

    def photons(self, lights: Lights, share: float, seed: int) -> Photons:
        """`share` is that of the peaks in the illumination."""
        wanted = max(_PHOTONS_PER_BIN * self.covered_bins * math.sqrt(share), _FEWEST_PHOTONS)
        unit = dr.opaque(mi.Float, float(lights.flux.sum(axis=0).max()) * self.fullest / 2**31)
        return Photons(lights.beams, self.tracer.targets.launched(wanted), unit, opaque_uint(seed))

    def add(self, image: Jit, photons: Photons) -> None:
        def whole(value: Jit) -> Jit:
            return mi.Vector3u(mi.Vector3f(value) / photons.unit + 0.5)

        landed = self.tracer.caustics(photons.beams, photons.count, photons.seed)
        wide, in_view = self.wide.find(landed.wide_key, landed.value)
        # Each wide bin's RGB, and its number of rays.
        crowds = dr.zeros(mi.UInt32, 4 * (self.wide.count + SPARE_ROWS))
        dr.scatter_add(crowds, mi.Vector4u(*whole(landed.value / WIDENING**2), 1), wide, in_view)
        dr.eval(crowds, wide, in_view, landed.key, landed.value)

        bins = dr.zeros(mi.UInt32, 4 * (self.fine.count + self.wide.count + SPARE_ROWS))

        def put(rgb: Jit, place: Jit, active: Jit = True) -> None:
            dr.scatter_add(bins, mi.Vector4u(*rgb, 0), place, active, dr.ReduceMode.Direct)

        fine = landed.value * _fine_part(dr.gather(mi.UInt32, crowds, 4 * wide + 3, in_view))
        put(whole(fine), *self.fine.find(landed.key, fine))
        glints = self.tracer.glints(photons.beams)
        put(whole(glints.value), *self.fine.find(glints.key, glints.value))
        each = dr.arange(mi.UInt32, self.wide.count + SPARE_ROWS)
        crowd = dr.gather(mi.Vector4u, crowds, each)
        kept = mi.Vector3f(crowd.xyz) * (1 - _fine_part(crowd.w))
        put(mi.Vector3u(kept + 0.5), self.fine.count + each)

        def light_in(place: Jit) -> Jit:
            return mi.Color3f(dr.gather(mi.Vector4u, bins, place).xyz) * photons.unit

        self.links.add(image, light_in)
        dr.eval(image)


def _fine_part(rays: Jit) -> Jit:
    """The share of a wide bin's light that goes in its fine ones."""
    return dr.clip(mi.Float(rays) / _CROWD - 0.5, 0, 1)
