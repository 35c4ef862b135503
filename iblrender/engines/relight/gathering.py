"""Gather the light tracer's rays in the bins that a traced scene's pixels see.

Where rays land thinly they go in wide bins, and where they crowd, as in a focus, in fine ones.
Each is counted once, so no light is lost.
"""

import math

import numpy as np

from iblrender.base.arrays import IntArray
from iblrender.engines.bins import WIDENING, BinSizes
from iblrender.engines.caustics import LightTracer
from iblrender.engines.hashed import HashedKeys, hashed, padded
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


class Caustics:
    def __init__(
        self, scene: Jit, sizes: BinSizes, keys: IntArray, links: DeviceLinks, built_in: bool
    ) -> None:
        self.tracer, self.links, self.bin_count = LightTracer(scene, sizes), links, len(keys)
        # The bins stay in the order of their keys, in which a pixel's lie close together.
        hashes = hashed(keys)
        order = np.argsort(hashes)
        self._keys, self._places = HashedKeys(hashes[order]), to_uints(padded(order[:, None]))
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

    def add(self, image: Jit, lights: Lights, share: float, seed: int) -> None:
        """`share` is that of the peaks in the illumination."""
        # Whole numbers, whose sum does not depend on the order of the threads.
        unit = dr.opaque(mi.Float, float(lights.flux.sum(axis=0).max()) * self.fullest / 2**31)
        bins = dr.zeros(mi.UInt32, 4 * self.bin_count)

        def put(place: Jit, found: Jit, value: Jit) -> None:
            whole = mi.Vector4u(*mi.Vector3u(mi.Vector3f(value) / unit + 0.5), 0)
            dr.scatter_add(bins, whole, place, found, dr.ReduceMode.Direct)

        photons = max(_PHOTONS_PER_BIN * self.covered_bins * math.sqrt(share), _FEWEST_PHOTONS)
        landed = self.tracer.caustics(lights.beams, photons, opaque_uint(seed))
        wide, in_view = self._find(landed.wide_key, landed.value)
        crowd = dr.zeros(mi.UInt32, self.bin_count)
        dr.scatter_add(crowd, 1, wide, in_view, dr.ReduceMode.Direct)
        dr.eval(crowd, wide, in_view, landed.key, landed.value)

        rays_there = dr.gather(mi.UInt32, crowd, wide, in_view)
        fine_part = dr.clip(mi.Float(rays_there) / _CROWD - 0.5, 0, 1)
        put(wide, in_view & (fine_part < 1), landed.value * (1 - fine_part) / WIDENING**2)
        fine = landed.value * fine_part
        put(*self._find(landed.key, fine), fine)
        glints = self.tracer.glints(lights.beams)
        put(*self._find(glints.key, glints.value), glints.value)

        def light_in(place: Jit) -> Jit:
            red, green, blue, _ = dr.gather(mi.Vector4u, bins, place)
            return mi.Color3f(mi.Float(red), mi.Float(green), mi.Float(blue)) * unit

        self.links.add(image, light_in)
        dr.eval(image)

    def _find(self, key: Jit, value: Jit) -> tuple[Jit, Jit]:
        """The bin of each key, and whether there is one and any light to put in it."""
        row, found = self._keys.find(key, dr.max(value) > 0)
        return dr.gather(mi.UInt32, self._places, row, found), found
