"""Gather the light tracer's rays in the bins that a traced scene's pixels see.

Where rays land thinly they go in wide bins, and where they crowd, as in a focus, in fine ones.
Each is counted once, so no light is lost.
"""

import math

from iblrender.base.arrays import IntArray
from iblrender.engines.bins import WIDENING, BinSizes, KeyTable
from iblrender.engines.caustics import LightTracer
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import opaque_uint
from iblrender.engines.relight.direct import Lights
from iblrender.engines.relight.links import DeviceLinks

_PHOTONS_PER_BIN = 7.0  # of the area that they cover, if the peaks gave all the light
_FEWEST_PHOTONS = 2**13
_SMALLEST_SIDE, _MOST_ZOOMED_BINS = 128, 2**16
_CROWD = 800  # rays in a wide bin, from which on fine bins are the more exact


class Caustics:
    def __init__(self, scene: Jit, sizes: BinSizes, keys: IntArray, links: DeviceLinks) -> None:
        self.tracer, self.keys, self.links = LightTracer(scene, sizes), KeyTable(keys), links
        # The most that one bin can get, per unit of flux.
        self.fullest = max(self.tracer.aperture_bins, sizes.sky**-2)
        # A small picture gets the rays of a larger one: its wide bins would blur a caustic away.
        zoom = max(1.0, _SMALLEST_SIDE / max(scene.sensors()[0].film().size()))
        self.covered_bins = self.tracer.aperture_bins
        if self.covered_bins < _MOST_ZOOMED_BINS:
            self.covered_bins = min(self.covered_bins * zoom**2, _MOST_ZOOMED_BINS)

    def add(self, image: Jit, lights: Lights, share: float, seed: int) -> None:
        """`share` is that of the peaks in the illumination."""
        # Whole numbers, whose sum does not depend on the order of the threads.
        unit = dr.opaque(mi.Float, float(lights.flux.sum(axis=0).max()) * self.fullest / 2**31)
        bins = dr.zeros(mi.UInt32, 4 * self.keys.count)

        def put(place: Jit, found: Jit, value: Jit) -> None:
            whole = mi.Vector4u(*mi.Vector3u(mi.Vector3f(value) / unit + 0.5), 0)
            dr.scatter_add(bins, whole, place, found & (dr.max(value) > 0), dr.ReduceMode.Direct)

        photons = max(_PHOTONS_PER_BIN * self.covered_bins * math.sqrt(share), _FEWEST_PHOTONS)
        landed = self.tracer.caustics(lights.beams, photons, opaque_uint(seed))
        wide, in_view = self.keys.find(landed.wide_key)
        in_view &= dr.max(landed.value) > 0
        crowd = dr.zeros(mi.UInt32, self.keys.count)
        dr.scatter_add(crowd, 1, wide, in_view, dr.ReduceMode.Direct)
        dr.eval(crowd, wide, in_view, landed.key, landed.value)

        fine_part = dr.clip(mi.Float(dr.gather(mi.UInt32, crowd, wide)) / _CROWD - 0.5, 0, 1)
        put(wide, in_view, landed.value * (1 - fine_part) / WIDENING**2)
        put(*self.keys.find(landed.key), landed.value * fine_part)
        glints = self.tracer.glints(lights.beams)
        put(*self.keys.find(glints.key), glints.value)

        def light_in(place: Jit) -> Jit:
            red, green, blue, _ = dr.gather(mi.Vector4u, bins, place)
            return mi.Color3f(mi.Float(red), mi.Float(green), mi.Float(blue)) * unit

        self.links.add(image, light_in)
        dr.eval(image)
