"""Light a traced scene with a sky."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from iblrender.arrays import FloatArray, IntArray
from iblrender.color import luminance
from iblrender.engines.bins import BinSizes, KeyTable, choose_bin_sizes
from iblrender.engines.caustics import LightTracer
from iblrender.engines.loading import Description, load
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import opaque_uint, to_uints
from iblrender.engines.relight.cache import Arrays, load_or_trace
from iblrender.engines.relight.cells import cell_fluxes
from iblrender.engines.relight.direct import BUNDLE, Lights, light_together
from iblrender.engines.relight.receivers import DeviceReceivers, Receivers, trace_pixels
from iblrender.engines.relight.response import Response, trace_response
from iblrender.engines.relight.views import Links, trace_views
from iblrender.engines.sky_lookup import DeviceDome
from iblrender.sky.light import Light

_RAYS_FOR_ALL_LIGHT = 128
_BLOCK_BITS = 15


class RelightEngine:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.scene = load(description)
        arrays = traced_arrays(description)
        self.pixels = DeviceReceivers(_unpack(Receivers, "pixels", arrays))
        self.response = _unpack(Response, "response", arrays)
        self.open_sky = _DeviceLinks.of(_unpack(Links, "open_sky", arrays))
        self.mirrored_sky = _DeviceLinks.of(_unpack(Links, "mirrored_sky", arrays))
        self.bins = _DeviceLinks.of(_unpack(Links, "bins", arrays))
        if self.bins:
            self.bin_keys = KeyTable(arrays["bin_keys"])
            self.light_tracer = LightTracer(self.scene, BinSizes(*arrays["bin_sizes"].tolist()))

    def render(self, light: Light, seed: int) -> FloatArray:
        fluxes = cell_fluxes(light)
        image = self.response.radiance(fluxes)
        seen = dr.zeros(mi.Float, image.size)
        if self.open_sky:
            self.open_sky.add_sky(seen, DeviceDome(light.dome))
        if self.mirrored_sky:
            self.mirrored_sky.add_sky(seen, DeviceDome(light.without_peaks(light.dome)))
        if len(light.peak_places):
            lights = Lights.of(light.beams(seed))
            states = self.response.states[lights.cell]
            rays = _share_rays(lights, states, float(luminance(fluxes.sum(axis=(0, 1)))))
            image += light_together(self.scene, self.pixels, lights, states, rays, seed)
            if self.bins:
                self._add_caustics(seen, lights, seed)
        if self.open_sky or self.mirrored_sky or self.bins:
            image += np.array(seen).reshape(-1, 3)
        # Truncating the rank leaves ripples, which in a pitch-black shadow can dip below zero.
        return np.asarray(np.maximum(image, 0).reshape(self.description.height, -1, 3))

    def _add_caustics(self, image: Jit, lights: Lights, seed: int) -> None:
        tracer, values = self.light_tracer, dr.zeros(mi.Float, 4 * self.bin_keys.size)
        caustics = tracer.caustics(lights.beams, _BLOCK_BITS, opaque_uint(seed))
        for deposit in (tracer.glints(lights.beams), *caustics):
            place, found = self.bin_keys.find(deposit.key)
            carries = found & (dr.max(deposit.value) > 0)
            dr.scatter_add(
                values, mi.Vector4f(*deposit.value, 0), place, carries, dr.ReduceMode.Local
            )
        red, green, blue, _ = dr.gather(mi.Vector4f, values, self.bins.source)
        self.bins.add(image, mi.Color3f(red, green, blue))


def traced_arrays(description: Description) -> Arrays:
    return load_or_trace(description, lambda: _trace(description))


def traced_response(description: Description) -> Response:
    response: Response = _unpack(Response, "response", traced_arrays(description))
    return response


def _trace(description: Description) -> Arrays:
    scene = load(description)
    pixels = trace_pixels(scene, description.pixels)
    sizes = choose_bin_sizes(scene)
    views = trace_views(scene, pixels, sizes)
    bin_keys, bin_numbers = np.unique(views.bins.source, return_inverse=True)
    response = trace_response(scene, description, DeviceReceivers(pixels))
    return {
        **_pack("pixels", pixels),
        **_pack("response", response),
        **_pack("open_sky", views.open_sky),
        **_pack("mirrored_sky", views.mirrored_sky),
        **_pack("bins", Links(views.bins.pixel, bin_numbers.astype(np.uint32), views.bins.weight)),
        "bin_keys": bin_keys,
        "bin_sizes": np.array([sizes.surface, sizes.sky]),
    }


def _share_rays(lights: Lights, states: IntArray, illumination: float) -> IntArray:
    share = luminance(lights.flux) / illumination
    wanted = _RAYS_FOR_ALL_LIGHT * share**0.7
    return np.maximum(2 ** np.round(np.log2(wanted)), BUNDLE).astype(np.int64)


@dataclass(frozen=True, eq=False)
class _DeviceLinks:
    pixel: Jit
    source: Jit
    weight: Jit

    @staticmethod
    def of(links: Links) -> "_DeviceLinks | None":
        if not len(links.pixel):
            return None
        is_direction = links.source.ndim == 2
        source = (
            mi.Vector3f(np.ascontiguousarray(links.source.T))
            if is_direction
            else to_uints(links.source)
        )
        return _DeviceLinks(
            to_uints(links.pixel), source, mi.Color3f(np.ascontiguousarray(links.weight.T))
        )

    def add(self, image: Jit, values: Jit) -> None:
        dr.scatter_add(image, self.weight * values, self.pixel, dr.max(values) > 0)

    def add_sky(self, image: Jit, dome: DeviceDome) -> None:
        self.add(image, dome.radiance(self.source))


def _pack(prefix: str, parts: Any) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in vars(parts).items()}


def _unpack(kind: Any, prefix: str, arrays: Arrays) -> Any:
    return kind(*(arrays[f"{prefix}.{field.name}"] for field in fields(kind)))
